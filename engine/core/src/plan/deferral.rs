//! What a plan cannot decide yet. A block is held up in some instances of its module, and so is
//! all that depends on it. Their stored objects stay as they are, and so does what those use.

use std::sync::{Arc, PoisonError};

use esker_lang::{Repetition, Target};
use esker_plan::{Action, Change, Deferral, Destruction, Goal, Obstacle, Plan, Subject};
use esker_state::ObjectKey;
use esker_value::{Diagnostic, Diagnostics, InstanceKey, ModuleInstance};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::{Planner, usage};
use crate::graph::{Kind, Node};
use crate::walk::{Block, Expansion};

/// The nodes that are in the way themselves, with the module instance that their block stands in.
pub(super) type Obstacles = HashMap<(NodeIndex, ModuleInstance), Obstacle>;

impl Planner {
    pub(super) fn defer(&self, node: NodeIndex, module: &ModuleInstance, obstacle: Obstacle) {
        if self.options.goal == Goal::Converge && !self.walk.is_held_up(node, module) {
            self.walk.hold_up(node, module.clone());
            let mut obstacles = self.obstacles.lock().unwrap_or_else(PoisonError::into_inner);
            obstacles.insert((node, module.clone()), obstacle);
        }
    }

    /// Defers a block or a module call wherever its instances are not known.
    pub(super) fn defer_unknown(
        &self,
        node: NodeIndex,
        (module, repetition): (usize, &Repetition),
        expansion: &Expansion,
    ) {
        let (Some(argument), Some(expr)) = (repetition.argument(), repetition.expr()) else {
            return;
        };
        for member in expansion.members.iter().filter(|member| member.is_stand_in) {
            let place = self.walk.place(module, member.copy);
            let mut seen = HashSet::default();
            let references = expr.references().into_iter().filter(|it| {
                place.value_of(it).is_some_and(|value| value.has_unknown())
                    && seen.insert(it.target.clone())
            });
            let obstacle = Obstacle::Unknown {
                argument: argument.into(),
                location: expr.span().into(),
                references: references.map(|it| it.target.to_string()).collect(),
            };
            self.defer(node, &self.walk.copies(module)[member.copy], obstacle);
        }
    }

    /// The obstacle to reading objects through a provider, if there is one.
    pub(super) fn unready_provider(&self, slot: usize) -> Option<Obstacle> {
        let slot = &self.walk.setting.providers.slots[slot];
        (self.options.goal == Goal::Converge && slot.settings().has_pending())
            .then(|| Obstacle::Provider(slot.address.to_string()))
    }

    /// A plan that is applied on its own leaves no trace of a change for a later one to react to.
    pub(super) fn note_pending_trigger(&self, block: &Block) {
        let Block { module, resource, .. } = block;
        let setting = &self.walk.setting;
        let fired = resource.lifecycle.replace_triggered_by.iter().find(|trigger| {
            let target = Target::Resource(trigger.resource.clone());
            let node = setting.graph.target(&setting.config, *module, &target);
            node.is_some_and(|node| self.has_pending(node))
        });
        if let Some(trigger) = fired {
            let summary = format!("{} changes while {} is deferred", trigger.resource, resource.id);
            let mut findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
            findings.pending_triggers.push(summary.clone());
            self.walk.report(
                Diagnostic::warning(summary)
                    .at(trigger.expr.span())
                    .detail("Only an apply that goes straight on to the next plan still sees that.")
                    .help("run `esker apply` with no saved plan and no `-expect`"),
            );
        }
    }

    /// Lists all that is held up, and keeps from destroying what the `waiting` objects use.
    pub(super) fn finish_deferrals(&self, plan: &mut Plan, waiting: &[ObjectKey]) -> Diagnostics {
        let obstacles =
            std::mem::take(&mut *self.obstacles.lock().unwrap_or_else(PoisonError::into_inner));
        if obstacles.is_empty() && plan.deferred.is_empty() {
            return Diagnostics::new();
        }
        let nodes = self.walk.setting.graph.nodes.node_indices();
        for node in nodes.filter(|node| self.scope.wants(*node)) {
            plan.deferred.extend(self.deferrals_at(node, &obstacles));
        }
        let mut problems = self.refuse_standstill(plan, &obstacles);
        list_objects(&mut plan.deferred, waiting);
        problems.extend(spare_what_is_used(plan, waiting));
        plan.deferred.sort_by(|a, b| {
            (!a.obstacle.is_root(), &a.label).cmp(&(!b.obstacle.is_root(), &b.label))
        });
        problems
    }

    fn deferrals_at(&self, node: NodeIndex, obstacles: &Obstacles) -> Vec<Deferral> {
        let setting = &self.walk.setting;
        let Node { module, kind } = &setting.graph.nodes[node];
        let (module, subject, has_keys) = match (kind, &setting.config.modules[*module].caller) {
            (Kind::Expand, Some((parent, call))) => {
                (*parent, Subject::Module(call.name.clone()), call.repetition.has_keys())
            }
            (Kind::Resource(it), _) if it.check.is_none() => {
                (*module, Subject::Resource(it.id.clone()), it.repetition.has_keys())
            }
            (Kind::Output(output), None) => (0, Subject::Output(output.name.clone()), false),
            _ => return Vec::new(),
        };
        let copies = self.walk.copies(module).iter().enumerate();
        let deferrals = copies.filter_map(|(copy, instance)| {
            let cause = self.walk.held_up_by(node, instance)?;
            let obstacle = obstacles.get(&(node, instance.clone())).cloned();
            let name = || setting.graph.name(&setting.config, cause);
            let keys = if has_keys { "[*]" } else { "" };
            Some(Deferral {
                label: subject.within(&self.walk.module_label(module, copy)) + keys,
                module: instance.clone(),
                subject: subject.clone(),
                obstacle: obstacle.unwrap_or_else(|| Obstacle::After(name())),
                objects: Vec::new(),
            })
        });
        deferrals.collect()
    }

    /// Errors for the obstacles that applying this plan would not remove.
    fn refuse_standstill(&self, plan: &Plan, obstacles: &Obstacles) -> Diagnostics {
        let setting = &self.walk.setting;
        let written = plan.shown_changes().filter(|change| change.writes());
        let written = written.filter_map(|change| setting.node_of(&change.key.address));
        let follows_a_change = setting.graph.following(written);
        let mut stuck: Vec<_> =
            obstacles.iter().filter(|((node, _), _)| !follows_a_change[node.index()]).collect();
        stuck.sort_by_key(|(place, _)| *place);
        let stuck = stuck.into_iter().map(|((node, _), obstacle)| {
            let error = standstill(&setting.graph.name(&setting.config, *node), obstacle);
            setting
                .graph
                .repetition_span(&setting.config, *node)
                .into_iter()
                .fold(error, Diagnostic::at)
        });
        let problems: Diagnostics = stuck.collect();

        let earlier = self.options.earlier.iter().flat_map(|plan: &Arc<Plan>| &plan.deferred);
        let met: HashSet<&str> = roots(earlier).map(|it| it.label.as_str()).collect();
        let is_news = roots(plan.deferred.iter()).any(|it| !met.contains(it.label.as_str()));
        match problems.is_empty() && !(is_news && plan.changes.iter().any(Change::writes)) {
            true => {
                roots(plan.deferred.iter()).map(|it| standstill(&it.label, &it.obstacle)).collect()
            }
            false => problems,
        }
    }
}

fn roots<'a>(all: impl Iterator<Item = &'a Deferral>) -> impl Iterator<Item = &'a Deferral> {
    all.filter(|deferral| deferral.obstacle.is_root())
}

fn standstill(name: &str, obstacle: &Obstacle) -> Diagnostic {
    Diagnostic::error(format!("{name} cannot be planned, because {obstacle}"))
        .detail("Nothing that this plan does would make that known, so another would fare no better.")
        .help("`timestamp()` and `uuid()` are never known in a plan, nor is what `-target` leaves out")
}

fn spare_what_is_used(plan: &mut Plan, waiting: &[ObjectKey]) -> Diagnostics {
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
            _ => problems.push(impasse(&change.key, user)),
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
        // From a module whose instances are not known on, a deferral's steps have no keys.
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

fn impasse(replaced: &ObjectKey, user: &ObjectKey) -> Diagnostic {
    let (name, block) = (&replaced.address, user.address.block());
    Diagnostic::error(format!("{name} must be replaced, but {user} uses it and is deferred"))
        .detail(format!(
            "The replacement would destroy it first, before anyone can tell what becomes of {block}."
        ))
        .help(format!(
            "give it `create_before_destroy`, or destroy {block} first with `-target`; \
             `-target` on {name} replaces it regardless"
        ))
}
