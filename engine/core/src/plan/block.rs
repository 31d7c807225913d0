//! Pairing a block's instances with the stored objects and the `import` blocks.

use std::sync::Arc;

use esker_lang::Resource;
use esker_plan::{Goal, Obstacle};
use esker_state::{Object, ObjectKey};
use esker_value::{Address, Code, Diagnostic, Diagnostics, Mode, Value};
use foldhash::HashMap;

use super::context::Context;
use super::decider::Decider;
use super::finding::{Coverage, Finding};
use super::instance::InstancePlanner;
use super::orphan::OrphanPlanner;
use super::prior::StoredObject;
use crate::graph::{Kind, names_itself, provisioner_references};
use crate::problems::Result;
use crate::refactor::{imported_twice, undeclared_import};
use crate::resource::Block;
use crate::walk::{Expansion, ImportTarget, Instance};

/// One block's objects: its instances first, and then the stored objects that match none of them.
pub(super) struct BlockPlanner {
    block: Block,
    expansion: Arc<Expansion>,
    /// For each instance.
    pairs: Vec<Pair>,
    orphans: Vec<StoredObject>,
    imports: HashMap<Address, ImportTarget>,
}

/// An instance's address, and what the state has there.
struct Pair {
    key: ObjectKey,
    stored: Option<Arc<Object>>,
}

impl BlockPlanner {
    /// Expands the block, claims its stored objects, and defers it where it cannot be planned yet.
    pub fn new(cx: &Context, decider: &impl Decider, block: Block) -> Result<Self> {
        let expansion = cx.walk.expand(&block);
        let expansion =
            expansion.map_err(|errors| errors.map(|error| error.or_at(block.resource.span)))?;
        cx.deferrals.defer_unknown(
            block.node,
            block.module,
            &block.resource.repetition,
            &expansion,
        );
        let expansion = Arc::new(expansion);
        if let Some(pass) = cx.prior.pass() {
            pass.note_expansion(block.node, expansion.clone());
        }
        let mut this = Self::pair(cx, block, expansion);
        if cx.options.goal == Goal::Converge {
            refuse_references_to_siblings(&this.block.resource, &this.expansion)?;
            this.imports = this.imports(cx, decider)?;
            this.defer_unreadable(cx);
            let (Self { block, expansion, pairs, .. }, config) = (&this, &cx.walk.prepared.config);
            if !pairs.is_empty() {
                let module = &config.modules[block.module].module;
                block.ty.refuse_meta(module.provider_meta(&block.resource))?;
            }
            for (instance, pair) in expansion.instances.iter().zip(pairs) {
                if cx.walk.modules().is_real(block.module, instance) {
                    cx.prior.refuse_moved_away(config, &pair.key.address)?;
                }
            }
        }
        Ok(this)
    }

    pub fn object_count(&self) -> usize {
        self.pairs.len() + self.orphans.len()
    }

    /// `at` is below [`Self::object_count`].
    pub async fn plan_object(
        &self,
        cx: &Context,
        decider: &impl Decider,
        at: usize,
    ) -> Result<Finding> {
        let (block, (key, stored)) = (&self.block, self.object(at));
        let found = match (self.expansion.instances.get(at), stored) {
            (None, Some(object)) => {
                let prepared = &cx.walk.prepared;
                let ty = prepared.providers.of_object(&prepared.config, key, object);
                OrphanPlanner::new(cx, decider, key, object)
                    .plan(Some(block.node), ty.as_deref())
                    .await
            }
            _ => {
                let planner = InstancePlanner::new(
                    cx,
                    decider,
                    block,
                    &self.expansion.instances[at],
                    key,
                    stored,
                );
                planner.plan(self.imports.get(&key.address)).await
            }
        };
        match found {
            Err(problems)
                if cx.options.goal == Goal::Converge
                    && problems.iter().any(|it| it.code == Some(Code::Deferred)) =>
            {
                cx.deferrals.defer(block.node, &key.address.module, Obstacle::Requested);
                Ok(self.deferred(cx, at))
            }
            found => found.inspect_err(|_| cx.note_failure(key)),
        }
    }

    /// A block is deferred with all its instances, so a deferral that a provider asked for takes
    /// back what was planned for the others.
    pub fn withdraw_deferred(&self, cx: &Context, findings: &mut [Finding]) {
        if !cx.walk.blocked().contains_node(self.block.node) {
            return;
        }
        for (at, finding) in findings.iter_mut().enumerate() {
            if matches!(
                cx.reason_to_skip(Some(self.block.node), &finding.key.address),
                Some(Coverage::Deferred(_))
            ) {
                *finding = self.deferred(cx, at);
            }
        }
    }

    pub fn key(&self, at: usize) -> &ObjectKey {
        self.object(at).0
    }

    fn object(&self, at: usize) -> (&ObjectKey, Option<&Arc<Object>>) {
        match self.pairs.get(at) {
            Some(Pair { key, stored }) => (key, stored.as_ref()),
            None => {
                let StoredObject { key, object } = &self.orphans[at - self.pairs.len()];
                (key, Some(object))
            }
        }
    }

    fn deferred(&self, cx: &Context, at: usize) -> Finding {
        let (key, stored) = self.object(at);
        Finding {
            value: Value::unknown(self.block.ty.schema.ty()),
            ..cx.prior.kept(key, stored, Coverage::Deferred(None))
        }
    }

    /// Makes the block's value and its changes known to the nodes after it. `findings` has one
    /// entry for each object, in order.
    pub fn publish(&self, cx: &Context, findings: &[Finding]) {
        let block = &self.block;
        let values: Vec<Value> =
            findings[..self.pairs.len()].iter().map(|it| it.value.clone()).collect();
        cx.walk.publish_block(block, &self.expansion, &values);
        if block.ty.mode != Mode::Managed || cx.options.goal != Goal::Converge {
            return;
        }
        let changes = findings.iter().filter_map(|finding| finding.change.as_ref());
        cx.triggers.note(changes.clone());
        cx.upstream.note(&cx.walk, block, changes);
        let is_waiting =
            |it: &Finding| matches!(it.coverage, Coverage::Deferred(_)) && it.refreshed.is_some();
        if findings.iter().any(is_waiting) {
            cx.deferrals.note_pending_trigger(&cx.upstream, block);
        }
    }

    fn pair(cx: &Context, block: Block, expansion: Arc<Expansion>) -> Self {
        let claimed = cx.walk.prepared.block_address(block.node).map(|it| cx.prior.claim(&it));
        let mut objects: HashMap<ObjectKey, Arc<Object>> =
            claimed.into_iter().flatten().map(|it| (it.key, it.object)).collect();
        let pair = |instance: &Instance| {
            let key = ObjectKey::from(cx.walk.address(&block, instance));
            let is_real = cx.walk.modules().is_real(block.module, instance);
            Pair { stored: is_real.then(|| objects.remove(&key)).flatten(), key }
        };
        let pairs = expansion.instances.iter().map(pair).collect();
        let orphans =
            objects.into_iter().map(|(key, object)| StoredObject { key, object }).collect();
        Self { block, expansion, pairs, orphans, imports: HashMap::default() }
    }

    /// The `import` blocks that have something to do, by address.
    fn imports(
        &self,
        cx: &Context,
        decider: &impl Decider,
    ) -> Result<HashMap<Address, ImportTarget>> {
        let (block, graph) = (&self.block, &cx.walk.prepared.graph);
        let mut imports = HashMap::<Address, ImportTarget>::default();
        let mut problems = Diagnostics::new();
        for node in graph.before(block.node) {
            let Kind::Import(import) = &graph.nodes[node].kind else { continue };
            let Some(all) = decider.import_targets(cx, import)? else {
                for module in cx.walk.modules().addresses(block.module) {
                    cx.deferrals.defer(block.node, module, Obstacle::Import(import.span.into()));
                }
                continue;
            };
            for target in all {
                let (address, span) = (target.address.clone(), target.span);
                if let Some(other) = imports.insert(address.clone(), target) {
                    problems.push(imported_twice(&address, span, other.span));
                }
            }
        }
        if imports.is_empty() {
            return Ok(imports);
        }
        let has_object: HashMap<&Address, bool> =
            self.pairs.iter().map(|it| (&it.key.address, it.stored.is_some())).collect();
        imports.retain(|address, target| {
            let is_covered = cx.targeting.covers(Some(block.node), address)
                && !cx.walk.blocked().contains(block.node, &address.module);
            match has_object.get(address) {
                None if is_covered => problems.push(undeclared_import(address).at(target.span)),
                Some(false) if is_covered && target.id.has_pending() => {
                    cx.deferrals.defer(
                        block.node,
                        &address.module,
                        Obstacle::Import(target.span.into()),
                    );
                }
                Some(false) => return is_covered,
                _ => {}
            }
            false
        });
        problems.or_ok(imports)
    }

    /// Defers the block wherever it has objects to read through a provider that is not ready.
    fn defer_unreadable(&self, cx: &Context) {
        let Self { block, pairs, orphans, imports, .. } = self;
        let obstacle =
            cx.deferrals.unready_provider(&block.ty).filter(|_| block.ty.mode == Mode::Managed);
        let Some(obstacle) = obstacle else { return };
        let existing = pairs.iter().filter(|it| it.stored.is_some()).map(|it| &it.key);
        let to_read =
            existing.chain(orphans.iter().map(|it| &it.key)).filter(|key| cx.prior.may_read(key));
        for address in to_read.map(|key| &key.address).chain(imports.keys()) {
            if cx.targeting.covers(Some(block.node), address) {
                cx.deferrals.defer(block.node, &address.module, obstacle.clone());
            }
        }
    }
}

/// Instances are created side by side, so the provisioner of one cannot see the others.
fn refuse_references_to_siblings(
    resource: &Resource,
    expansion: &Expansion,
) -> Result<(), Diagnostic> {
    let has_siblings = expansion
        .instances
        .windows(2)
        .any(|pair| pair[0].module_instance == pair[1].module_instance);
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
