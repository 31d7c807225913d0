//! What a plan cannot decide yet. A block is deferred in some instances of its module, which blocks
//! all that depends on it. Their stored objects stay as they are, and so do the objects they use.

use std::sync::{Arc, Mutex, PoisonError};

use esker_lang::{ModuleId, Repetition, Target};
use esker_plan::{Action, Change, Deferral, Destruction, Goal, Obstacle, Plan, Reason, Subject};
use esker_state::ObjectKey;
use esker_value::{Diagnostic, Diagnostics, InstanceKey, ModuleInstance};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::options::PlanOptions;
use super::selection::Targeting;
use super::upstream::Upstream;
use super::usage;
use crate::graph::{Kind, Node};
use crate::providers::ResourceType;
use crate::resource::Block;
use crate::walk::{Expansion, Walk};

/// The nodes that are deferred for a reason of their own, each in an instance of the module that
/// declares its block.
type Obstacles = HashMap<(NodeIndex, ModuleInstance), Obstacle>;

pub(super) struct Deferrals {
    walk: Arc<Walk>,
    /// A plan to destroy or only to refresh defers nothing.
    may_defer: bool,
    /// The labels of what the earlier rounds of this apply deferred for a reason of its own.
    deferred_earlier: HashSet<String>,
    obstacles: Mutex<Obstacles>,
    pending_triggers: Mutex<Vec<String>>,
}

impl Deferrals {
    pub fn new(walk: Arc<Walk>, options: &PlanOptions) -> Self {
        let earlier = options.earlier.iter().flat_map(|plan| &plan.deferred);
        Self {
            walk,
            may_defer: options.goal == Goal::Converge,
            deferred_earlier: roots(earlier).map(|it| it.label.clone()).collect(),
            obstacles: Mutex::default(),
            pending_triggers: Mutex::default(),
        }
    }

    pub fn defer(&self, node: NodeIndex, module: &ModuleInstance, obstacle: Obstacle) {
        if self.may_defer && !self.walk.blocked().contains(node, module) {
            self.walk.blocked().insert(node, module.clone());
            let mut obstacles = self.obstacles.lock().unwrap_or_else(PoisonError::into_inner);
            obstacles.insert((node, module.clone()), obstacle);
        }
    }

    /// Defers a block or a module call wherever its instances are not known.
    pub fn defer_unknown(
        &self,
        node: NodeIndex,
        module: ModuleId,
        repetition: &Repetition,
        expansion: &Expansion,
    ) {
        let (Some(argument), Some(expr)) = (repetition.argument(), repetition.expr()) else {
            return;
        };
        for instance in expansion.instances.iter().filter(|instance| instance.is_placeholder) {
            let scope = self.walk.scope(module, instance.module_instance);
            let mut seen = HashSet::default();
            let references = expr.references().into_iter().filter(|it| {
                scope.value_of(it).is_some_and(|value| value.has_unknown())
                    && seen.insert(it.target.clone())
            });
            let obstacle = Obstacle::Unknown {
                argument: argument.into(),
                location: expr.span().into(),
                references: references.map(|it| it.target.to_string()).collect(),
            };
            self.defer(
                node,
                &self.walk.modules().addresses(module)[instance.module_instance],
                obstacle,
            );
        }
    }

    /// The obstacle to reading objects through a provider, if there is one.
    pub fn unready_provider(&self, ty: &ResourceType) -> Option<Obstacle> {
        let provider = &self.walk.prepared.providers.resolved()[ty.provider_id];
        (self.may_defer && provider.settings().has_pending())
            .then(|| Obstacle::Provider(provider.address.to_string()))
    }

    /// Warns if a deferred block has a `replace_triggered_by` whose source changes now. Once this
    /// plan is applied on its own, a later plan can no longer see that change.
    pub fn note_pending_trigger(&self, upstream: &Upstream, block: &Block) {
        let Block { module, resource, .. } = block;
        let prepared = &self.walk.prepared;
        let fired = resource.lifecycle.replace_triggered_by.iter().find(|trigger| {
            let target = Target::Resource(trigger.resource.clone());
            let node = prepared.graph.target(&prepared.config, *module, &target);
            node.is_some_and(|node| upstream.has_change(node))
        });
        if let Some(trigger) = fired {
            let summary = format!("{} changes while {} is deferred", trigger.resource, resource.id);
            self.pending_triggers
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(summary.clone());
            self.walk.report(
                Diagnostic::warning(summary)
                    .at(trigger.expr.span())
                    .detail(
                        "`replace_triggered_by` sees this change only if the same apply goes on \
                         to plan the deferred resource.",
                    )
                    .help("run `esker apply` with no saved plan and no `-expect`"),
            );
        }
    }

    /// Sorted.
    pub fn take_pending_triggers(&self) -> Vec<String> {
        let mut all = std::mem::take(
            &mut *self.pending_triggers.lock().unwrap_or_else(PoisonError::into_inner),
        );
        all.sort_unstable();
        all
    }

    /// Lists all that is blocked, and postpones the destroys of what the `waiting` objects use.
    pub fn finish(
        &self,
        targeting: &Targeting,
        plan: &mut Plan,
        waiting: &[ObjectKey],
    ) -> Diagnostics {
        let obstacles =
            std::mem::take(&mut *self.obstacles.lock().unwrap_or_else(PoisonError::into_inner));
        if obstacles.is_empty() && plan.deferred.is_empty() {
            return Diagnostics::new();
        }
        let nodes = self.walk.prepared.graph.nodes.node_indices();
        for node in nodes.filter(|node| targeting.wants(*node)) {
            plan.deferred.extend(self.deferrals_at(node, &obstacles));
        }
        let mut problems = self.refuse_lasting_obstacles(plan, &obstacles);
        list_objects(&mut plan.deferred, waiting);
        problems.extend(postpone_destroys(plan, waiting));
        plan.deferred.sort_by(|a, b| {
            (!a.obstacle.is_root(), &a.label).cmp(&(!b.obstacle.is_root(), &b.label))
        });
        problems
    }

    fn deferrals_at(&self, node: NodeIndex, obstacles: &Obstacles) -> Vec<Deferral> {
        let prepared = &self.walk.prepared;
        let Node { module, kind } = &prepared.graph.nodes[node];
        let (module, subject, has_keys) = match (kind, &prepared.config.modules[*module].caller) {
            (Kind::Expand, Some((parent, call))) => {
                (*parent, Subject::Module(call.name.clone()), call.repetition.has_keys())
            }
            (Kind::Resource(it), _) if it.check.is_none() => {
                (*module, Subject::Resource(it.id.clone()), it.repetition.has_keys())
            }
            (Kind::Output(output), None) => (0, Subject::Output(output.name.clone()), false),
            _ => return Vec::new(),
        };
        let modules = self.walk.modules().addresses(module).iter().enumerate();
        let deferrals = modules.filter_map(|(id, address)| {
            let cause = self.walk.blocked().cause(node, address)?;
            let obstacle = obstacles.get(&(node, address.clone())).cloned();
            let name = || prepared.graph.name(&prepared.config, cause);
            let keys = if has_keys { "[*]" } else { "" };
            Some(Deferral {
                label: subject.within(&self.walk.modules().label(module, id)) + keys,
                module: address.clone(),
                subject: subject.clone(),
                obstacle: obstacle.unwrap_or_else(|| Obstacle::After(name())),
                objects: Vec::new(),
            })
        });
        deferrals.collect()
    }

    /// Errors for the obstacles that applying this plan would not remove.
    fn refuse_lasting_obstacles(&self, plan: &Plan, obstacles: &Obstacles) -> Diagnostics {
        let prepared = &self.walk.prepared;
        let written =
            plan.changes.iter().filter(|it| it.writes() && it.reason != Some(Reason::Check));
        let written = written.filter_map(|change| prepared.node_of(&change.key.address));
        let follows_a_change = prepared.graph.following(written);
        let mut stuck: Vec<_> =
            obstacles.iter().filter(|((node, _), _)| !follows_a_change[node.index()]).collect();
        // What a provider waits for need not be among the block's dependencies.
        stuck.retain(|(_, obstacle)| **obstacle != Obstacle::Requested);
        stuck.sort_by_key(|(key, _)| *key);
        let stuck = stuck.into_iter().map(|((node, _), obstacle)| {
            let error = never_known(&prepared.graph.name(&prepared.config, *node), obstacle);
            prepared
                .graph
                .repetition_span(&prepared.config, *node)
                .into_iter()
                .fold(error, Diagnostic::at)
        });
        let problems: Diagnostics = stuck.collect();

        let has_new_obstacle =
            roots(plan.deferred.iter()).any(|it| !self.deferred_earlier.contains(&it.label));
        match problems.is_empty() && !(has_new_obstacle && plan.changes.iter().any(Change::writes))
        {
            true => {
                roots(plan.deferred.iter()).map(|it| never_known(&it.label, &it.obstacle)).collect()
            }
            false => problems,
        }
    }
}

/// The deferrals that have a reason of their own.
fn roots<'a>(all: impl Iterator<Item = &'a Deferral>) -> impl Iterator<Item = &'a Deferral> {
    all.filter(|deferral| deferral.obstacle.is_root())
}

fn never_known(name: &str, obstacle: &Obstacle) -> Diagnostic {
    let error = Diagnostic::error(format!("{name} cannot be planned, because {obstacle}"));
    if *obstacle == Obstacle::Requested {
        return error
            .detail("No remaining change could provide what the resource needs.")
            .help("check that what the object needs exists, such as its CRD");
    }
    error
        .detail(
            "No change in this plan would make that value known, so planning again would not help.",
        )
        .help(
            "`timestamp()` and `uuid()` are never known during a plan, and neither are new \
             values of resources that `-target` leaves out",
        )
}

fn postpone_destroys(plan: &mut Plan, waiting: &[ObjectKey]) -> Diagnostics {
    let mut problems = Diagnostics::new();
    if waiting.is_empty() || !plan.changes.iter().any(Change::destroys) {
        return problems;
    }
    let used = usage::dependencies(&plan.prior, &waiting.iter().collect::<Vec<_>>());
    let mut postponed = Vec::new();
    plan.changes.retain_mut(|change| {
        let user = used.from(&change.key.address).filter(|_| change.destroys());
        let Some(user) = user.map(|at| &waiting[at]) else { return true };
        match change.action {
            Action::Delete => {
                postponed.push(of_object(&change.key, Obstacle::UsedBy(user.to_string())))
            }
            _ if change.creates_first() => change.destruction = Destruction::Later,
            _ => problems.push(replaced_while_used(&change.key, user)),
        }
        change.action != Action::Delete
    });
    plan.deferred.extend(postponed);
    problems
}

/// The deferral of one stored object.
pub(super) fn of_object(key: &ObjectKey, obstacle: Obstacle) -> Deferral {
    let subject = Subject::Resource(key.address.resource.clone());
    let (module, label) = (key.address.module.clone(), key.to_string());
    Deferral { module, subject, label, obstacle, objects: vec![key.clone()] }
}

/// Lists each waiting object under its block, unless it has a deferral of its own.
fn list_objects(deferred: &mut Vec<Deferral>, waiting: &[ObjectKey]) {
    let listed: HashSet<_> = deferred.iter().flat_map(|it| it.objects.clone()).collect();
    let of_blocks = deferred.iter().enumerate().filter(|(_, it)| it.objects.is_empty());
    let positions: HashMap<_, _> =
        of_blocks.map(|(at, it)| ((it.module.clone(), it.subject.clone()), at)).collect();
    for key in waiting.iter().filter(|key| !listed.contains(key)) {
        let (steps, subject) =
            (&key.address.module, Subject::Resource(key.address.resource.clone()));
        // A deferral's address has no keys from the first module whose instances are not known.
        let position = (0..=steps.len()).rev().find_map(|known| {
            let open = steps[known..].iter();
            let module = open.fold(steps.prefix(known), |it, step| {
                it.child(step.name.clone(), InstanceKey::None)
            });
            positions.get(&(module, subject.clone()))
        });
        match position {
            Some(at) => deferred[*at].objects.push(key.clone()),
            None => deferred.push(of_object(key, Obstacle::After(steps.path().to_string()))),
        }
    }
}

fn replaced_while_used(replaced: &ObjectKey, user: &ObjectKey) -> Diagnostic {
    let (name, block) = (&replaced.address, user.address.block());
    Diagnostic::error(format!(
        "{name} must be replaced, but {user} uses it and is deferred"
    ))
    .detail(format!(
        "The replacement would destroy the old object before the changes to {block} can be planned."
    ))
    .help(format!(
        "set `create_before_destroy` on the replaced resource, or destroy {block} first with \
         `-target`; to replace {name} anyway, use `-target` on it"
    ))
}
