//! Pairing a block's instances with the stored objects, and planning them side by side.

use std::sync::{Arc, PoisonError};

use esker_lang::{Repetition, Resource};
use esker_plan::{Action, Change, Goal, Reason};
use esker_state::{Object, ObjectKey};
use esker_value::{Diagnostic, Diagnostics, InstanceKey, Mode, Value};
use foldhash::{HashMap, HashSet};

use super::{Planner, Stored};
use crate::graph::{names_itself, provisioner_references};
use crate::providers::{ResourceType, declaration};
use crate::schedule;
use crate::walk::{Block, Expansion, Visited};

/// What planning found for one object.
pub(super) struct Finding {
    pub key: ObjectKey,
    /// What expressions see.
    pub value: Value,
    /// Its row in the refreshed state.
    pub refreshed: Option<Arc<Object>>,
    pub drift: Option<Change>,
    pub change: Option<Change>,
}

impl Finding {
    pub fn new(key: ObjectKey, value: Value) -> Self {
        Self { key, value, refreshed: None, drift: None, change: None }
    }
}

/// One block's work: its members first, and then the stored objects that match none of them.
struct Work {
    block: Block,
    expansion: Expansion,
    /// For each member.
    stored: Vec<(ObjectKey, Option<Arc<Object>>)>,
    surplus: Vec<Stored>,
}

/// Instances are created side by side, so the provisioner of one cannot see the others.
fn refuse_references_to_siblings(
    resource: &Resource,
    expansion: &Expansion,
) -> Result<(), Diagnostic> {
    let has_siblings = expansion.members.windows(2).any(|pair| pair[0].copy == pair[1].copy);
    match provisioner_references(resource)
        .find(|it| has_siblings && names_itself(resource, &it.target))
    {
        Some(reference) => Err(Diagnostic::error(format!(
            "Cycle: the instances of {} depend on each other",
            resource.id
        ))
        .at(reference.span)
        .help("write `self` for the instance that is being provisioned")),
        None => Ok(()),
    }
}

impl Planner {
    pub(super) async fn plan_block(self: &Arc<Self>, block: Block) -> Visited {
        let expansion = self.walk.expand(&block);
        let expansion =
            expansion.map_err(|errors| errors.map(|error| error.or_at(block.resource.span)))?;
        if self.options.goal == Goal::Converge {
            refuse_references_to_siblings(&block.resource, &expansion)?;
        }
        let work = Arc::new(self.pair(block, expansion));
        let (planner, shared) = (self.clone(), work.clone());
        let findings = self.find_each(work.stored.len() + work.surplus.len(), move |at| {
            let (planner, work) = (planner.clone(), shared.clone());
            async move { planner.plan_one(&work, at).await }
        });
        let findings = findings.await?;

        let Work { block, expansion, .. } = &*work;
        let values: Vec<Value> =
            findings[..work.stored.len()].iter().map(|it| it.value.clone()).collect();
        self.walk.publish_block(block, expansion, &values);
        if block.ty.mode == Mode::Managed && self.options.goal == Goal::Converge {
            self.note_pending(block, &findings);
        }
        self.record(findings);
        Ok(())
    }

    fn pair(&self, block: Block, expansion: Expansion) -> Work {
        let claim = |address| {
            self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner).remove(&address)
        };
        let claimed = self.walk.setting.block_address(block.node).and_then(claim);
        let mut objects: HashMap<ObjectKey, Arc<Object>> = claimed.into_iter().flatten().collect();
        let stored = expansion.members.iter().map(|member| {
            let key = ObjectKey::from(self.walk.address(&block, member));
            let object = objects.remove(&key);
            (key, object)
        });
        let stored = stored.collect();
        // A data source that is no longer asked for is simply forgotten.
        let surplus = objects.into_iter().filter(|_| block.ty.mode == Mode::Managed).collect();
        Work { block, expansion, stored, surplus }
    }

    async fn plan_one(&self, work: &Work, at: usize) -> Visited<Finding> {
        let Work { block, expansion, stored, surplus } = work;
        let Some((key, object)) = stored.get(at) else {
            return self.plan_delete(&block.ty, &surplus[at - stored.len()]).await;
        };
        let member = &expansion.members[at];
        match (block.ty.mode, self.options.goal, object) {
            (Mode::Data, ..) => self.plan_data(block, member, key, object.as_ref()).await,
            (_, Goal::Converge, _) => self.plan_managed(block, member, key, object.as_ref()).await,
            (_, Goal::Destroy, Some(object)) => {
                self.plan_delete(&block.ty, &(key.clone(), object.clone())).await
            }
            (_, Goal::Destroy, None) => {
                Ok(Finding::new(key.clone(), Value::unknown(block.ty.schema.ty())))
            }
        }
    }

    /// Plans to delete each object that no block took up.
    pub(super) async fn plan_unclaimed(self: &Arc<Self>) -> Visited {
        let unclaimed =
            std::mem::take(&mut *self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner));
        let setting = &self.walk.setting;
        let typed = unclaimed
            .into_values()
            .flatten()
            .filter(|(key, _)| key.address.resource.mode == Mode::Managed);
        let typed = typed.map(|stored| {
            let ty = setting.providers.of_object(&setting.config, &stored.0, &stored.1);
            let missing = || Diagnostic::error("No provider serves this object").about(&stored.0);
            Ok((ty.ok_or_else(missing)?.clone(), stored))
        });
        let (planner, orphans) = (self.clone(), Arc::new(typed.collect::<Visited<Vec<_>>>()?));
        let findings = self.find_each(orphans.len(), move |at| {
            let (planner, orphans) = (planner.clone(), orphans.clone());
            async move { planner.plan_delete(&orphans[at].0, &orphans[at].1).await }
        });
        self.record(findings.await?);
        Ok(())
    }

    async fn find_each<F>(
        self: &Arc<Self>,
        count: usize,
        find: impl Fn(usize) -> F + Send + Sync + 'static,
    ) -> Visited<Vec<Finding>>
    where
        F: Future<Output = Visited<Finding>> + Send + 'static,
    {
        let planner = self.clone();
        let results = schedule::for_each(count, self.options.parallelism, move |at| {
            let (planner, finding) = (planner.clone(), find(at));
            async move {
                let _permit = planner.permits.acquire().await;
                finding.await
            }
        });
        let mut problems = Diagnostics::new();
        let findings: Vec<Finding> =
            results.await?.into_iter().filter_map(|result| problems.keep(result)).collect();
        if findings.len() == count { Ok(findings) } else { Err(problems) }
    }

    async fn plan_delete(&self, ty: &ResourceType, stored: &Stored) -> Visited<Finding> {
        let (key, (current, drift)) = (&stored.0, self.refresh(ty, stored).await?);
        let mut finding =
            Finding { drift, ..Finding::new(key.clone(), Value::unknown(ty.schema.ty())) };
        if let Some(current) = current {
            finding.value = current.instance.value.clone();
            let change =
                self.change(ty, key, Action::Delete, current.instance.value, ty.absent().value);
            finding.change = Some(Change { reason: self.delete_reason(key), ..change });
            finding.refreshed = Some(current.object);
        }
        Ok(finding)
    }

    fn delete_reason(&self, key: &ObjectKey) -> Option<Reason> {
        if self.options.goal == Goal::Destroy || key.deposed.is_some() {
            return None;
        }
        let block = declaration(&self.walk.setting.config, &key.address);
        Some(match (block.map(|(_, it)| it.as_ref()), &key.address.key) {
            (None, _) => Reason::NoBlock,
            _ if !self.walk.has_module(&key.address.module) => Reason::NoModule,
            (Some(Resource { repetition: Repetition::Count(_), .. }), InstanceKey::Index(_)) => {
                Reason::CountIndex
            }
            (Some(Resource { repetition: Repetition::ForEach(_), .. }), InstanceKey::Key(_)) => {
                Reason::EachKey
            }
            _ => Reason::WrongRepetition,
        })
    }

    pub(super) fn change(
        &self,
        ty: &ResourceType,
        key: &ObjectKey,
        action: Action,
        before: Value,
        after: Value,
    ) -> Change {
        let previous_address = self.moves.get(&key.address).cloned();
        Change {
            previous_address,
            ..Change::new(key.clone(), ty.address.clone(), action, before, after)
        }
    }

    fn note_pending(&self, block: &Block, findings: &[Finding]) {
        let changes = findings.iter().filter_map(|finding| finding.change.as_ref());
        let changed: HashSet<_> = changes
            .filter(|it| it.action != Action::NoOp)
            .map(|it| &it.key.address.module)
            .collect();
        if !changed.is_empty() {
            let copies =
                self.walk.copies(block.module).iter().map(|it| changed.contains(it)).collect();
            self.pending[block.node.index()].get_or_init(|| copies);
        }
    }

    fn record(&self, found: Vec<Finding>) {
        let mut findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        for Finding { key, refreshed, drift, change, .. } in found {
            if change.is_none() && refreshed.is_some() && key.address.resource.mode == Mode::Managed
            {
                findings.unchanged.push(key.address.clone());
            }
            findings.refreshed.extend(refreshed.map(|object| (key, object)));
            findings.drift.extend(drift);
            findings.changes.extend(change);
        }
    }
}
