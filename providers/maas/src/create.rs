//! Allocating, naming, tagging and deploying a machine. At every step, whatever is allocated is
//! either on record or released again.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use esker_provider::{Diagnostic, Object, Op, Result, Value};

use crate::api::{Api, Form, form};
use crate::lease::Lease;
use crate::machine::{self, ALLOCATED, DEPLOYED, DEPLOYING, Machine};
use crate::{allocation, release, schema};

pub(crate) async fn run(api: &Api, op: &mut Op<'_>) -> Result<Object> {
    let inputs = op.inputs().clone();
    let agent_name = format!("esker-{}", uuid::Uuid::new_v4());
    let mut lease = Lease { agent_name: Some(agent_name.clone()), ..Lease::default() };
    lease.faulty_machines = api.faulty.lock().await.clone();
    lease.note_configuration(op.config());
    // With the agent's name on disk, a refresh finds the machine even if no answer ever comes.
    lease.store(op)?;
    op.save(op.planned()).await?;
    let machine = allocate(api, op, &lease, &agent_name).await?;

    let id = machine.system_id.as_str();
    if lease.faulty_machines.contains(id) {
        let warning = Diagnostic::warning(format!("Trying the machine {id} again"));
        op.warn(warning.detail(
            "This machine was broken or failed to deploy earlier, but no other machine matches.",
        ));
    }
    lease.added_tags = inputs.get::<Option<Vec<String>>>("deploy_tags")?.unwrap_or_default();
    lease.added_tags.retain(|tag| !machine.tag_names.contains(tag));
    let new_name = inputs["deploy_hostname"]
        .as_str()
        .filter(|name| !name.is_empty() && *name != machine.hostname);
    lease.original_hostname = new_name.map(|_| machine.hostname.clone());
    lease.note_event(api, &machine).await;
    lease.store(op)?;
    let object = identified(op.planned(), &machine)?;
    op.save(object.clone()).await?;

    if let Err(error) = start(api, id, new_name, &lease.added_tags, deployment(&inputs)).await? {
        let error = match inputs["install_kvm"].as_bool() {
            Some(true) if error.to_string().contains("install_kvm") => {
                error.help("MAAS 4.0 and later cannot deploy a host for virtual machines; remove `install_kvm`")
            }
            _ => error,
        };
        return Err(undo(api, op, &lease, id, error).await);
    }
    let limit = schema::timeout(&inputs, "create");
    let failure =
        match machine::wait(api, op, id, limit, |machine| machine.status == DEPLOYING).await? {
            Some(machine) if machine.status == DEPLOYED => {
                return machine.fill(object, &lease.configured_facts);
            }
            Some(machine) => machine.describe(),
            None => format!("{id} no longer exists, or belongs to another user"),
        };
    Err(Diagnostic::error(format!("The deployment failed: {failure}"))
        .help("the machine is left as it is so that you can investigate; the next apply releases it, and allocates another machine if one matches"))
}

async fn allocate(api: &Api, op: &mut Op<'_>, lease: &Lease, agent_name: &str) -> Result<Machine> {
    let error = match allocation::run(api, op.inputs(), agent_name, &lease.faulty_machines).await {
        Ok(machine) => return Ok(machine),
        Err(error) => error,
    };
    if !error.may_have_acted() {
        op.discard_saved();
        return Err(error.into());
    }
    // MAAS may still be at work on the request, so the record stays even if nothing is found.
    let help = "a machine may have been allocated despite the error; the next apply looks for that machine and releases it";
    lease.find(api, None).await.ok().flatten().ok_or_else(|| Diagnostic::from(error).help(help))
}

/// Gives the inner error if the deploy certainly has not begun, and the outer if nobody can tell.
async fn start(
    api: &Api,
    id: &str,
    hostname: Option<&str>,
    tags: &[String],
    deployment: Form,
) -> Result<Result<()>> {
    let prepared = async {
        if let Some(hostname) = hostname {
            api.rename(id, hostname).await?;
        }
        for tag in tags {
            api.tag(id, tag).await?;
        }
        Ok(())
    };
    if let error @ Err(_) = prepared.await {
        return Ok(error);
    }
    match api.deploy(id, deployment).await {
        Ok(()) => Ok(Ok(())),
        Err(error) if error.may_have_acted() => match api.machine(id).await {
            Ok(Some(machine)) if machine.status != ALLOCATED => Ok(Ok(())),
            Ok(_) => Ok(Err(error.into())),
            Err(_) => Err(error.into()),
        },
        Err(error) => Ok(Err(error.into())),
    }
}

/// Gives the machine back, unerased, as nothing was installed on it. `cause` stays the error.
async fn undo(
    api: &Api,
    op: &mut Op<'_>,
    lease: &Lease,
    id: &str,
    mut cause: Diagnostic,
) -> Diagnostic {
    let limit = schema::timeout(op.inputs(), "delete");
    let released = match lease.find(api, Some(id)).await {
        Ok(Some(machine)) => release::run(api, op, (lease, &machine), Form::new(), limit).await,
        found => found.map(drop).map_err(Diagnostic::from),
    };
    let Err(failure) = released else {
        op.discard_saved();
        return cause;
    };
    let details = [cause.detail.take(), Some(format!("Releasing {id} also failed: {failure}"))];
    cause
        .detail(details.into_iter().flatten().collect::<Vec<_>>().join("\n"))
        .help("the machine is in the state, and the next apply releases it")
}

/// Sets the id, and the names that the configuration left to MAAS.
fn identified(planned: Object, machine: &Machine) -> Result<Object> {
    let names = [
        ("id", &machine.system_id),
        ("system_id", &machine.system_id),
        ("hostname", &machine.hostname),
    ];
    names.into_iter().try_fold(planned, |object, (name, value)| {
        if object[name].is_unknown() { object.with(name, value.as_str()) } else { Ok(object) }
    })
}

fn deployment(inputs: &Object) -> Form {
    let user_data =
        Value::from(BASE64_STANDARD.encode(inputs["user_data"].as_str().unwrap_or_default()));
    let names = ["distro_series", "hwe_kernel", "comment", "install_kvm", "install_rackd"];
    form(names.into_iter().map(|name| (name, &inputs[name])).chain([("user_data", &user_data)]))
}
