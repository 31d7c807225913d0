//! Reading. Only the chain can say that something is gone; a node that is silent is an error.

use esker_provider::{Diagnostic, Object, Op, Result};

use super::ledger::{Condition, Ledger, Stage};
use super::wait::failures;
use super::{Held, Solution};
use crate::grid::Grid;
use crate::wire::Deployment;

const REPAIR: &str = "the next apply makes it as the configuration says";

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
            "add funds to the account; its workloads are paused, and are deleted when the period ends",
        ));
    }
    let held = op.cancellable(holdings(grid, &ledger)).await??;
    for (node, deployment) in &held {
        let strays = ledger.compare(*node, deployment);
        for (name, condition) in strays.iter().filter(|_| ledger.stage == Stage::Done) {
            let words =
                if *condition == Condition::Missing { "is missing" } else { "has been changed" };
            op.warn(Diagnostic::warning(format!("`{name}` {words} on node {node}")).help(REPAIR));
        }
        let mut failed = deployment.workloads.clone();
        failed.retain(|it| matches!(it.result.state.as_str(), "error" | "deleted"));
        failed.sort_by(|a, b| a.name.cmp(&b.name));
        if !failed.is_empty() {
            op.warn(failures(*node, &failed).help(
                "to make it again, give it another name, or use `-replace`, which loses the resource's disks",
            ));
        }
        if let Err(foreign) = require_own(&ledger, *node, deployment, |_| false) {
            op.warn(foreign);
        }
    }
    if !audit.cancelled.is_empty() {
        ledger.stage = Stage::Updating;
    }
    let object = prior.clone().fill_from(&S::observe(prior, &held)?)?;
    ledger.store(op, object).map(Some)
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
        "Contract {contract} on node {node} holds `{names}`, which the state lacks"
    ))
    .help("Esker updates that deployment only if the configuration has all that it holds"))
}
