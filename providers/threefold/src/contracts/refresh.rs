//! Reading. Only the chain can say that something is gone; a node that is silent is an error.

use esker_provider::{Diagnostic, Object, Op, Result};

use super::ledger::{Condition, Ledger, Stage};
use super::wait::failures;
use super::{Held, Solution, tenants};
use crate::grid::Grid;
use crate::relay::Gap;
use crate::socket::adding;
use crate::wire::{Deployment, Workload};

const REPAIR: &str = "the next apply restores it to match the configuration";

pub(super) async fn run<S: Solution>(
    grid: &Grid,
    op: &mut Op<'_>,
    prior: &Object,
) -> Result<Option<Object>> {
    let mut ledger = Ledger::of(prior, op.private())?;
    let audit = op.cancellable(ledger.audit(&grid.chain)).await??;
    if ledger.ids().is_empty() {
        return Ok(None);
    }
    // It is only to be cancelled, and the node may be why it failed.
    if ledger.stage == Stage::Creating {
        return ledger.store(op, prior.clone()).map(Some);
    }
    for id in &audit.cancelled {
        op.warn(Diagnostic::warning(format!("Contract {id} has been cancelled")).help(REPAIR));
    }
    for id in &audit.unpaid {
        op.warn(Diagnostic::warning(format!("Contract {id} is unpaid, and in its grace period")).help(
            "add funds to the account; the contract's workloads are paused, and will be deleted when the grace period ends",
        ));
    }
    if !audit.cancelled.is_empty() {
        ledger.stage = Stage::Updating;
    }
    let held = op.cancellable(readable_holdings(grid, &ledger)).await??;
    ledger.is_unread = held.is_err();
    let held = match held {
        Ok(held) => held,
        Err(reason) => {
            op.warn(reason.help(
                "the plan includes an update for this resource, and applying that update completes the twin's record",
            ));
            return ledger.store(op, prior.clone()).map(Some);
        }
    };
    for (node, deployment) in &held {
        let strays = ledger.compare(*node, deployment);
        for (name, condition) in strays.iter().filter(|_| ledger.stage == Stage::Done) {
            let words = match condition {
                Condition::Missing => "is missing",
                Condition::Altered => "has been changed",
                Condition::Failed | Condition::Intact => continue,
            };
            op.warn(Diagnostic::warning(format!("`{name}` {words} on node {node}")).help(REPAIR));
        }
        if let Some(warning) = failure_warning(*node, deployment) {
            op.warn(warning);
        }
        if let Err(foreign) = require_own(&ledger, *node, deployment, |_| false) {
            op.warn(foreign);
        }
    }
    let cut_off = tenants::cut_off(grid, S::tenants(prior)?, &held, &mut ledger);
    for tenant in op.cancellable(cut_off).await?? {
        op.warn(tenant.warning("has lost"));
    }
    let object = prior.clone().fill_from(&S::observe(prior, &held)?)?;
    ledger.store(op, object).map(Some)
}

fn failure_warning(node: u32, held: &Deployment) -> Option<Diagnostic> {
    let mut failed = Vec::from_iter(held.workloads.iter().filter(|it| it.has_failed()).cloned());
    failed.sort_by(|a, b| a.name.cmp(&b.name));
    let names = Vec::from_iter(held.with_dependents(Workload::has_failed)).join("`, `");
    let is_store = |it: &Workload| matches!(it.kind.as_str(), "zmount" | "zdb");
    let loss = if failed.iter().any(is_store) { "; a recreated disk or 0-db is empty" } else { "" };
    let help = format!("the next apply recreates `{names}`{loss}");
    (!failed.is_empty()).then(|| failures(node, &failed).help(help))
}

/// The inner error says how the twin's record keeps the nodes from answering.
async fn readable_holdings(grid: &Grid, ledger: &Ledger) -> Result<Result<Held>> {
    let unread =
        |gap: Gap| adding(gap.error(), "Esker has read the contracts, but not the nodes.".into());
    Ok(match grid.relay.gap(&grid.chain).await? {
        None => Ok(holdings(grid, ledger).await?),
        Some(Gap::Key) => Err(unread(Gap::Key)),
        Some(Gap::Relay) => holdings(grid, ledger)
            .await
            .map_err(|cause| adding(unread(Gap::Relay), cause.summary.to_string())),
    })
}

/// A deployment that its node does not know counts as an empty one.
pub(super) async fn holdings(grid: &Grid, ledger: &Ledger) -> Result<Held> {
    let all = ledger.contracts.iter().map(|(node, contract)| async move {
        Ok((*node, grid.node(*node).deployment(*contract).await?.unwrap_or_default()))
    });
    let all: Vec<Result<_>> = futures_util::future::join_all(all).await;
    all.into_iter().collect()
}

/// An update drops what it does not list, and no plan would have shown that for these.
pub(super) fn require_own(
    ledger: &Ledger,
    node: u32,
    held: &Deployment,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    let mut names: Vec<&str> = held.workloads.iter().map(|it| it.name.as_str()).collect();
    names.retain(|name| !ledger.has_sent(node, name) && !is_wanted(name));
    names.sort_unstable();
    if names.is_empty() {
        return Ok(());
    }
    let (contract, names) = (held.contract_id, names.join("`, `"));
    Err(Diagnostic::error(format!(
        "Contract {contract} on node {node} contains `{names}`, which is not in the state"
    ))
    .help("Esker updates this deployment only if the configuration includes all of its workloads"))
}
