//! Pairing a block's instances with the stored objects, and planning them side by side.

use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

use esker_lang::Resource;
use esker_plan::{Action, Change, Deferral, Goal, Obstacle};
use esker_state::{Object, ObjectKey};
use esker_value::{Address, Diagnostic, Diagnostics, Mode, Value};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::{Planner, Stored, load};
use crate::graph::{Kind, names_itself, provisioner_references};
use crate::providers::ResourceType;
use crate::walk::{Block, Expansion, Visited, Wanted};
use crate::{import, schedule};

/// What planning found for one object.
pub(super) struct Finding {
    pub key: ObjectKey,
    /// What expressions see.
    pub value: Value,
    /// Its row in the refreshed state.
    pub refreshed: Option<Arc<Object>>,
    pub drift: Option<Change>,
    pub change: Option<Change>,
    pub standing: Standing,
}

pub(super) enum Standing {
    Planned,
    /// This plan chooses no action for it, and says nothing of its staying as it is.
    LeftOut,
    /// With an entry of its own, if it has no block to be listed under.
    Deferred(Option<Box<Deferral>>),
}

impl Finding {
    pub fn new(key: ObjectKey, value: Value) -> Self {
        Self { key, value, refreshed: None, drift: None, change: None, standing: Standing::Planned }
    }
}

/// One block's work: its members first, and then the stored objects that match none of them.
struct Work {
    block: Block,
    expansion: Expansion,
    /// For each member.
    stored: Vec<(ObjectKey, Option<Arc<Object>>)>,
    surplus: Vec<Stored>,
    imports: HashMap<Address, Wanted>,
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
        self.defer_unknown(block.node, (block.module, &block.resource.repetition), &expansion);
        let mut work = self.pair(block, expansion);
        if self.options.goal == Goal::Converge {
            refuse_references_to_siblings(&work.block.resource, &work.expansion)?;
            work.imports = self.imports_to(&work)?;
            self.defer_unreadable(&work);
            let config = &self.walk.setting.config;
            if !work.stored.is_empty() {
                let module = &config.modules[work.block.module].module;
                work.block.ty.refuse_meta(module.provider_meta(&work.block.resource))?;
            }
            let mut members =
                work.stored.iter().enumerate().filter(|(at, _)| self.is_real(&work, *at));
            members
                .try_for_each(|(_, (key, _))| self.moves.refuse_vacated(config, &key.address))?;
        }
        let work = Arc::new(work);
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

    /// Whether a member is an instance, and no stand-in for unknown ones nor within one.
    fn is_real(&self, Work { block, expansion, .. }: &Work, at: usize) -> bool {
        let member = &expansion.members[at];
        !member.is_stand_in && self.walk.is_definite(block.module, member.copy)
    }

    fn pair(&self, block: Block, expansion: Expansion) -> Work {
        let claim = |address| {
            self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner).remove(&address)
        };
        let claimed = self.walk.setting.block_address(block.node).and_then(claim);
        let mut objects: HashMap<ObjectKey, Arc<Object>> = claimed.into_iter().flatten().collect();
        let (stored, surplus, imports) = Default::default();
        let mut work = Work { block, expansion, stored, surplus, imports };
        for (at, member) in work.expansion.members.iter().enumerate() {
            let key = ObjectKey::from(self.walk.address(&work.block, member));
            let object = self.is_real(&work, at).then(|| objects.remove(&key)).flatten();
            work.stored.push((key, object));
        }
        Work { surplus: objects.into_iter().collect(), ..work }
    }

    /// The `import` blocks that have something to do, by address.
    fn imports_to(&self, Work { block, stored, .. }: &Work) -> Visited<HashMap<Address, Wanted>> {
        let (graph, mut imports) =
            (&self.walk.setting.graph, HashMap::<Address, Wanted>::default());
        let mut problems = Diagnostics::new();
        for node in graph.before(block.node) {
            let Kind::Import(import) = &graph.nodes[node].kind else { continue };
            let is_offline = self.offline.is_some();
            let Some(all) = self.walk.imports(import)?.or(is_offline.then(Vec::new)) else {
                let obstacle = Obstacle::Import(import.span.into());
                self.walk
                    .copies(block.module)
                    .iter()
                    .for_each(|it| self.defer(block.node, it, obstacle.clone()));
                continue;
            };
            for wanted in all {
                let (address, span) = (wanted.address.clone(), wanted.span);
                if let Some(other) = imports.insert(address.clone(), wanted) {
                    let error = Diagnostic::error(format!("{address} is imported twice"));
                    problems.push(error.at(span).also(other.span, "also imported here"));
                }
            }
        }
        if imports.is_empty() {
            return Ok(imports);
        }
        let has_object: HashMap<&Address, bool> =
            stored.iter().map(|(key, object)| (&key.address, object.is_some())).collect();
        imports.retain(|address, wanted| {
            let is_open = self.scope.covers(Some(block.node), address)
                && !self.walk.is_held_up(block.node, &address.module);
            match has_object.get(address) {
                None if is_open => problems.push(import::undeclared(address).at(wanted.span)),
                Some(false) if is_open && wanted.id.has_pending() => {
                    self.defer(block.node, &address.module, Obstacle::Import(wanted.span.into()));
                }
                Some(false) => return is_open,
                _ => {}
            }
            false
        });
        problems.or_ok(imports)
    }

    /// Defers the block wherever it has objects to read through a provider that is not ready.
    fn defer_unreadable(&self, Work { block, stored, surplus, imports, .. }: &Work) {
        let obstacle =
            self.unready_provider(block.ty.slot).filter(|_| block.ty.mode == Mode::Managed);
        let Some(obstacle) = obstacle else { return };
        let existing = stored.iter().filter(|(_, object)| object.is_some()).map(|(key, _)| key);
        let to_read =
            existing.chain(surplus.iter().map(|(key, _)| key)).filter(|key| self.must_read(key));
        for address in to_read.map(|key| &key.address).chain(imports.keys()) {
            if self.scope.covers(Some(block.node), address) {
                self.defer(block.node, &address.module, obstacle.clone());
            }
        }
    }

    async fn plan_one(&self, work: &Work, at: usize) -> Visited<Finding> {
        let Work { block, expansion, stored, surplus, imports } = work;
        let Some((key, object)) = stored.get(at) else {
            let stored = &surplus[at - stored.len()];
            return self.plan_leftover(Some(block.node), Some(&block.ty), stored).await;
        };
        let (member, object, ty) = (&expansion.members[at], object.as_ref(), &block.ty);
        let absent = || Finding::new(key.clone(), Value::unknown(ty.schema.ty()));
        if let Some(standing) = self.reason_to_skip(Some(block.node), &key.address) {
            let mut finding = self.kept(key, object, standing);
            finding.value = match (object, &finding.standing) {
                (Some(object), Standing::LeftOut) => load(ty, object).await?.value,
                _ => absent().value,
            };
            return Ok(finding);
        }
        match (ty.mode, self.options.goal, object) {
            _ if !self.is_real(work, at) => Ok(absent()),
            (Mode::Data, ..) => self.plan_data(block, member, key, object).await,
            (_, Goal::Converge, _) => {
                self.plan_managed(block, member, (key, object), imports.get(&key.address)).await
            }
            (_, _, None) => Ok(absent()),
            (_, Goal::Destroy, Some(object)) => {
                self.plan_leftover(Some(block.node), Some(ty), &(key.clone(), object.clone())).await
            }
            (_, Goal::Refresh, Some(object)) => {
                self.walk.require_preconditions(block, member, &key.address)?;
                let finding = self.only_refresh(ty, &(key.clone(), object.clone())).await?;
                self.walk.require_postconditions(block, member, &key.address, &finding.value)?;
                Ok(finding)
            }
        }
    }

    pub(super) fn reason_to_skip(
        &self,
        node: Option<NodeIndex>,
        address: &Address,
    ) -> Option<Standing> {
        if !self.scope.covers(node, address) {
            return Some(Standing::LeftOut);
        }
        self.walk.is_held_up(node?, &address.module).then_some(Standing::Deferred(None))
    }

    /// An object stays as it is stored, though it may have moved.
    pub(super) fn kept(
        &self,
        key: &ObjectKey,
        object: Option<&Arc<Object>>,
        standing: Standing,
    ) -> Finding {
        let moved = object.zip(self.origins.get(&key.address)).map(|(object, origin)| {
            let value = object.value().unwrap_or(Value::NULL);
            let change = Change::new(
                key.clone(),
                object.provider.clone(),
                Action::NoOp,
                value.clone(),
                value,
            );
            Change { previous_address: Some(origin.clone()), ..change }
        });
        Finding {
            refreshed: object.cloned(),
            change: moved,
            standing,
            ..Finding::new(key.clone(), Value::UNKNOWN)
        }
    }

    pub(super) async fn find_each<F>(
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

    pub(super) fn change(
        &self,
        ty: &ResourceType,
        key: &ObjectKey,
        action: Action,
        before: Value,
        after: Value,
    ) -> Change {
        let previous_address = self.origins.get(&key.address).cloned();
        Change {
            previous_address,
            ..Change::new(key.clone(), ty.address.clone(), action, before, after)
        }
    }

    fn note_pending(&self, block: &Block, findings: &[Finding]) {
        let changes = || findings.iter().filter_map(|finding| finding.change.as_ref());
        self.changed.iter().for_each(|changed| changed.note(changes()));
        let is_doubted = changes().any(|change| change.doubt.is_some());
        self.doubts_before[block.node.index()].fetch_or(is_doubted, Ordering::Relaxed);
        let changed: HashSet<_> = changes()
            .filter(|it| it.action != Action::NoOp)
            .map(|it| &it.key.address.module)
            .collect();
        if !changed.is_empty() {
            let copies =
                self.walk.copies(block.module).iter().map(|it| changed.contains(it)).collect();
            self.pending[block.node.index()].get_or_init(|| copies);
        }
        let is_waiting =
            |it: &Finding| matches!(it.standing, Standing::Deferred(_)) && it.refreshed.is_some();
        if findings.iter().any(is_waiting) {
            self.note_pending_trigger(block);
        }
    }

    pub(super) fn record(&self, found: Vec<Finding>) {
        let mut findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        for Finding { key, refreshed, drift, change, standing, .. } in found {
            let is_object = refreshed.is_some() && key.address.resource.mode == Mode::Managed;
            match standing {
                Standing::Planned if is_object && change.is_none() => {
                    findings.unchanged.push(key.address.clone());
                }
                Standing::Deferred(entry) if is_object => {
                    findings.waiting.push(key.clone());
                    findings.deferred.extend(entry.map(|entry| *entry));
                }
                _ => {}
            }
            findings.refreshed.extend(refreshed.map(|object| (key, object)));
            findings.drift.extend(drift);
            findings.changes.extend(change);
        }
    }
}
