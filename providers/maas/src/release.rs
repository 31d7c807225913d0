//! Giving a machine back.

use std::time::Duration;

use esker_provider::{Diagnostic, Object, Op, Result};

use crate::api::{Api, Form};
use crate::lease::{Lease, Traces};
use crate::machine::{self, ALLOCATED, DEPLOYING, Machine, NEW, READY};

/// Times that a release is sent, each after a look has shown that the last one did nothing.
const ATTEMPTS: usize = 3;

pub(crate) fn erasing(instance: &Object) -> Form {
    let is_on = |name| instance[name].as_bool() == Some(true);
    let (secure, quick) = (is_on("release_erase_secure"), is_on("release_erase_quick"));
    let options = [
        ("erase", is_on("release_erase") || secure || quick),
        ("secure_erase", secure),
        ("quick_erase", quick),
    ];
    options
        .into_iter()
        .filter(|(_, is_on)| *is_on)
        .map(|(name, _)| (name, "true".to_owned()))
        .collect()
}

/// `machine` has just been found to be ours. Its tags and name are put back first, since the next
/// user may have it the moment that it is free.
pub(crate) async fn run(
    api: &Api,
    op: &mut Op<'_>,
    (lease, machine): (&Lease, &Machine),
    erasing: Form,
    limit: Duration,
) -> Result<()> {
    let id = machine.system_id.as_str();
    remove_traces(api, op, id, lease.traces(machine)).await?;
    request(api, lease, id, erasing).await?;
    match machine::wait(api, op, id, limit, Machine::is_being_released).await? {
        // The last two mean that it has been taken again already.
        None | Some(Machine { status: NEW | READY | ALLOCATED | DEPLOYING, .. }) => Ok(()),
        Some(machine) => {
            Err(Diagnostic::error(format!("The release failed: {}", machine.describe())))
        }
    }
}

pub(crate) async fn remove_traces(
    api: &Api,
    op: &mut Op<'_>,
    id: &str,
    traces: Traces<'_>,
) -> Result<()> {
    for tag in traces.tags {
        api.untag(id, tag).await?;
    }
    if let Some(hostname) = traces.original_hostname {
        match api.rename(id, hostname).await {
            // Another machine has taken the name, which must not keep this one allocated.
            Err(error) if error.status() == Some(400) => op.warn(error.into()),
            result => result?,
        }
    }
    Ok(())
}

/// Never repeated blindly: by then an administrator's release could hit the next user's machine.
async fn request(api: &Api, lease: &Lease, id: &str, erasing: Form) -> Result<()> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        match api.release(id, erasing.clone()).await {
            Err(error) if error.may_have_acted() && attempts < ATTEMPTS => {
                if lease.find(api, Some(id)).await?.is_none() {
                    return Ok(());
                }
            }
            result => return Ok(result?),
        }
    }
}
