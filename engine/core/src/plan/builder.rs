//! Collects what was found for each object, and assembles the plan.

use std::sync::Arc;

use esker_plan::{Action, Change, Deferral, Plan};
use esker_state::{Edit, Object, ObjectKey, State};
use esker_value::{Address, Mode};
use foldhash::HashSet;

use super::context::Context;
use super::finding::{Coverage, Finding};
use super::{causes, outputs};
use crate::problems::Result;

/// The parts of the plan, in no order yet.
#[derive(Default)]
pub(super) struct PlanBuilder {
    refreshed: Vec<(ObjectKey, Arc<Object>)>,
    drift: Vec<Change>,
    changes: Vec<Change>,
    unchanged: Vec<Address>,
    waiting: Vec<ObjectKey>,
    deferred: Vec<Deferral>,
}

/// A plan before the rules that need all of it have run.
pub(super) struct Draft {
    pub plan: Plan,
    /// The stored objects that are deferred. Sorted.
    pub waiting: Vec<ObjectKey>,
}

impl PlanBuilder {
    pub fn add(&mut self, found: Vec<Finding>) {
        for Finding { key, refreshed, drift, change, coverage, .. } in found {
            let is_object = refreshed.is_some() && key.address.resource.mode == Mode::Managed;
            match coverage {
                Coverage::Planned if is_object && change.is_none() => {
                    self.unchanged.push(key.address.clone());
                }
                Coverage::Deferred(entry) if is_object => {
                    self.waiting.push(key.clone());
                    self.deferred.extend(entry.map(|entry| *entry));
                }
                _ => {}
            }
            self.refreshed.extend(refreshed.map(|object| (key, object)));
            self.drift.extend(drift);
            self.changes.extend(change);
        }
    }

    /// `stored` is the state before any move or refresh. `is_whole` is false if planning has failed.
    pub fn build(self, cx: &Context, stored: &State, is_whole: bool) -> Result<Draft> {
        let Self { refreshed, mut drift, mut changes, mut unchanged, mut waiting, deferred } = self;
        drift.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        changes.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        unchanged.sort_unstable();
        waiting.sort_unstable();
        let mut prior = State {
            version: stored.version.clone(),
            objects: refreshed.into_iter().collect(),
            outputs: stored.outputs.clone(),
            intents: stored.intents.clone(),
            foreign_fields: stored.foreign_fields.clone(),
            is_shared: stored.is_shared,
            is_ahead_of_store: stored.is_ahead_of_store,
        };
        if !is_whole {
            // What was not reached stays as it is stored.
            let known = changes
                .iter()
                .chain(&drift)
                .map(|it| it.previous_address.as_ref().unwrap_or(&it.key.address));
            let known: HashSet<&Address> = known.collect();
            for (key, object) in
                stored.objects.iter().filter(|(key, _)| !known.contains(&key.address))
            {
                prior.objects.entry(key.clone()).or_insert_with(|| object.clone());
            }
        }
        let mut state_edits = stored.edits_to(&prior);
        // An intent stays open until a plan has looked at its object.
        let looked_at = stored.intents.iter().filter(|intent| {
            let address = &intent.key.address;
            let node = cx.walk.prepared.node_of(address);
            cx.targeting.covers(node, address)
                && !node.is_some_and(|node| cx.walk.blocked().contains(node, &address.module))
                && waiting.binary_search(&intent.key).is_err()
        });
        state_edits.extend(looked_at.map(|intent| Edit::End(intent.key.clone())));
        let prepared = &cx.walk.prepared;
        let is_planned =
            |node| is_whole && cx.targeting.wants(node) && !cx.walk.blocked().contains_node(node);
        let moved = changes.iter().filter(|it| it.action == Action::NoOp && it.import_id.is_none());
        let as_stored = unchanged
            .iter()
            .map(|it| ObjectKey::from(it.clone()))
            .chain(moved.map(|it| it.key.clone()));
        let unread =
            cx.prior.pass().map(|_| as_stored.filter(|key| !cx.prior.must_read(key)).count());
        let plan = Plan {
            goal: cx.options.goal,
            time: cx.walk.runtime().plan_time,
            sources: prepared.config.saved_sources(),
            variables: cx.walk.variables().clone(),
            prior,
            state_edits,
            drift,
            feeds: causes::feeds(&prepared.config, &changes),
            changes,
            unchanged,
            unread,
            is_targeted: cx.targeting.is_narrowed(),
            address_flags: cx.options.address_flags(),
            is_errored: !is_whole,
            deferred,
            pending_triggers: cx.deferrals.take_pending_triggers(),
            checks: cx.walk.verdicts().take_checks(prepared, is_planned),
            suggestions: Vec::new(),
            outputs: if is_whole { outputs::changes(cx, stored)? } else { Default::default() },
            schemas: prepared.providers.schemas(),
        };
        Ok(Draft { plan, waiting })
    }
}
