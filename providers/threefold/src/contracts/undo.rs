//! Cancelling contracts, for a delete or after a failure. No node needs to answer.

use esker_provider::{Diagnostic, Object, Op, Result};

use super::Solution;
use super::ledger::{Ledger, Stage};
use super::refresh::holdings;
use super::rollout::Rollout;
use crate::chain::records::Call;
use crate::grid::Grid;
use crate::socket::adding;

/// Tries every one. The error names those that are left.
pub(super) async fn cancel(
    grid: &Grid,
    op: &Op<'_>,
    ledger: &mut Ledger,
    ids: Vec<u64>,
) -> Result<()> {
    let (mut left, mut last) = (Vec::new(), None);
    for id in ids {
        let cancelled = async { Ok(grid.chain.submit(&Call::Cancel(id)).await?) };
        match op.cancellable(cancelled).await.flatten() {
            Ok(_) => ledger.forget(id),
            Err(error) => {
                left.push(id.to_string());
                last = Some(error);
            }
        }
    }
    last.map_or(Ok(()), |last| {
        let summary = format!(
            "These contracts may still be active, and are recorded in the state: {}",
            left.join(", ")
        );
        Err(Diagnostic::error(summary).detail(last.to_string()))
    })
}

pub(super) async fn delete(grid: &Grid, op: &mut Op<'_>, prior: &Object) -> Result<()> {
    let mut ledger = Ledger::of(prior, op.private())?;
    op.cancellable(ledger.require_owner(&grid.chain)).await??;
    op.cancellable(ledger.resolve_pending(&grid.chain)).await??;
    let ids = ledger.ids();
    let Err(error) = cancel(grid, op, &mut ledger, ids).await else { return Ok(()) };
    if ledger.stage == Stage::Done {
        ledger.stage = Stage::Updating;
    }
    let object = ledger.store(op, prior.clone())?;
    op.save(object).await?;
    Err(error)
}

/// Takes back the contracts that a failed rollout made, and saves whatever is left.
pub(super) async fn abandon<S: Solution>(
    mut rollout: Rollout<'_, '_>,
    before: Ledger,
    mut cause: Diagnostic,
) -> Diagnostic {
    let Rollout { grid, op, ledger, made, .. } = &mut rollout;
    let known = ledger.ids();
    if op.cancellable(ledger.resolve_pending(&grid.chain)).await.flatten().is_err()
        && ledger.pending.is_some()
    {
        let line = "A contract may have been created. The state records how to find it, and the next plan looks for it.";
        cause = adding(cause, line.into());
    }
    let doomed = Vec::from_iter(
        ledger.ids().into_iter().filter(|id| made.contains(id) || !known.contains(id)),
    );
    if let Err(also) = cancel(grid, op, ledger, doomed).await {
        cause = adding(cause, also.to_string());
    }
    match record::<S>(rollout, before).await {
        Ok(()) => cause,
        Err(also) => adding(cause, also.to_string()),
    }
}

async fn record<S: Solution>(mut rollout: Rollout<'_, '_>, before: Ledger) -> Result<()> {
    let Rollout { grid, op, ledger, object, has_touched, is_taken_everywhere, .. } = &mut rollout;
    if !*has_touched && ledger.pending.is_none() && ledger.ids() == before.ids() {
        before.store(op, object.clone())?;
        op.discard_saved();
        return Ok(());
    }
    if *is_taken_everywhere {
        // If a node is silent, the next refresh fills this in.
        if let Ok(Ok(held)) = op.cancellable(holdings(grid, ledger)).await {
            held.iter().for_each(|(node, deployment)| drop(ledger.compare(*node, deployment)));
            *object = object.clone().fill_from(&S::observe(object, &held)?)?;
        }
    }
    rollout.save().await
}
