//! A plan with its causes: what each change comes from, and whose doing it is.

use std::cell::{OnceCell, RefCell};

use esker_plan::{Action, Change, End, Explain, Plan, Reason, Source, Thread, Topic};
use esker_state::ObjectKey;
use esker_value::schema::Attribute;
use esker_value::{Path, Schema, Search, SecretFinder, Step, Text, Value};
use foldhash::HashSet;

use super::model::{Class, Kind, Origin};
use super::upstream::Upstream;
use crate::copies::secrets_of;
use crate::diff::{mark_object, visible_part};

/// All that is known about a plan.
pub struct Evidence<'a> {
    pub plan: &'a Plan,
    pub explain: &'a dyn Explain,
    pub base: Option<BaseEvidence<'a>>,
    /// Values with secret parts that the plans do not hold.
    pub secrets: &'a [Value],
    /// The other root modules whose planned outputs it starts from.
    pub upstream: &'a [Upstream],
}

pub struct BaseEvidence<'a> {
    pub plan: &'a Plan,
    /// Whether it is planned against the same state, or else is taken as applied.
    pub is_pending: bool,
    /// Explains the branch's changes by how the two revisions differ.
    pub explain: &'a dyn Explain,
}

pub(super) struct Study<'a> {
    pub plan: &'a Plan,
    pub explain: &'a dyn Explain,
    pub secrets: SecretFinder,
    pub upstream: &'a [Upstream],
    base: Option<&'a BaseEvidence<'a>>,
    threads: Vec<OnceCell<Vec<Thread>>>,
    terminals: RefCell<Vec<Option<usize>>>,
}

fn find<'a>(changes: &'a [Change], key: &ObjectKey) -> Option<&'a Change> {
    changes.binary_search_by(|change| change.key.cmp(key)).ok().map(|at| &changes[at])
}

/// What a change does besides moving or importing its object.
pub(super) fn kind_of(change: &Change) -> Option<Kind> {
    Some(match change.action {
        Action::NoOp => return None,
        Action::Create => Kind::Create,
        Action::Read => Kind::Read,
        Action::Update => Kind::Update,
        Action::Replace => Kind::Replace,
        Action::Delete => Kind::Destroy,
        Action::Forget => Kind::Forget,
    })
}

impl<'a> Study<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        let Evidence { plan, explain, base, secrets, upstream } = evidence;
        let secrets = secrets_of(base.iter().map(|it| it.plan).chain([*plan]), secrets);
        Self {
            plan,
            explain: *explain,
            secrets: secrets.finder(Search::Anywhere),
            base: base.as_ref(),
            upstream,
            threads: plan.changes.iter().map(|_| OnceCell::new()).collect(),
            terminals: vec![None; plan.changes.len()].into(),
        }
    }

    pub fn schema(&self, change: &Change) -> Option<&'a Schema> {
        self.plan.schema(&change.key.address.resource).map(|it| &**it)
    }

    /// The object before and after, with all that is secret marked.
    pub fn objects(&self, change: &Change) -> [Value; 2] {
        let marked =
            [&change.before, &change.after].map(|it| mark_object(it.clone(), self.schema(change)));
        marked.map(|object| self.secrets.conceal_within(&object))
    }

    /// As much of a path as names nothing inside a secret.
    pub fn visible(&self, change: &Change, path: &Path) -> Path {
        match path.len() {
            0 | 1 => path.clone(),
            _ => visible_part(path, &self.objects(change)).iter().cloned().collect(),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.base.is_some_and(|base| !base.is_pending)
    }

    /// What applying the base would do, if that is known.
    pub fn pending(&self) -> Option<&'a Plan> {
        self.base.filter(|base| base.is_pending).map(|base| base.plan)
    }

    pub fn pending_change(&self, change: &Change) -> Option<&'a Change> {
        let origin = change
            .previous_address
            .clone()
            .map(|address| ObjectKey { address, ..change.key.clone() });
        let pending = &self.pending()?.changes;
        find(pending, &change.key).or_else(|| find(pending, &origin?))
    }

    pub fn is_pending_at(&self, change: &Change, path: &[Step]) -> bool {
        self.pending_change(change).is_some_and(|it| it.after.at(path) == change.after.at(path))
    }

    fn is_pending(&self, change: &Change) -> bool {
        self.pending_change(change)
            .is_some_and(|it| it.action == change.action && it.after == change.after)
    }

    pub fn threads(&self, at: usize) -> &[Thread] {
        self.threads[at].get_or_init(|| {
            let change = &self.plan.changes[at];
            let mut threads = self.trace(change);
            // What only the provider sets follows from the rest.
            let is_derived = |thread: &Thread| match (&thread.topic, self.schema(change)) {
                (Topic::Attribute(path), Some(schema)) => {
                    attribute(schema, path).is_some_and(|it| it.computed && !it.optional)
                }
                _ => false,
            };
            if !threads.iter().all(is_derived) {
                threads.retain(|it| !is_derived(it));
            }
            threads
        })
    }

    /// Comparing the revisions cannot explain what both would do.
    fn trace(&self, change: &Change) -> Vec<Thread> {
        let Some(base) = self.base.filter(|_| !self.is_pending(change)) else {
            return self.explain.threads(change);
        };
        let mut threads = base.explain.threads(change);
        let plain = self.pending_change(change).map(|_| self.explain.threads(change));
        for (thread, plain) in threads.iter_mut().zip(plain.unwrap_or_default()) {
            if matches!(&thread.topic, Topic::Attribute(path) if self.is_pending_at(change, path)) {
                *thread = plain;
            }
        }
        let is_edited = |thread: &Thread| {
            let is_pending =
                matches!(&thread.topic, Topic::Attribute(path) if self.is_pending_at(change, path));
            !is_pending && thread.sources.first().is_none_or(|it| it.end == End::Origin)
        };
        threads.sort_by_key(|thread| !is_edited(thread));
        threads
    }

    /// Where a part of an output comes from, by comparing the revisions if they differ in it.
    pub fn output_thread(&self, name: &Text, part: &Path) -> Option<Thread> {
        let value = |plan: &'a Plan| plan.outputs.get(name).and_then(|it| it.after.at(part));
        let base = self.base.filter(|base| value(base.plan) != value(self.plan));
        base.map_or(self.explain, |it| it.explain).output(name, part)
    }

    /// The change that a way ends at.
    pub fn cause(&self, source: &Source) -> Option<usize> {
        let End::Change(key, _) = &source.end else { return None };
        self.plan.position(key)
    }

    /// The other changes that bring one about.
    pub fn parents(&self, at: usize) -> impl Iterator<Item = usize> {
        let change = &self.plan.changes[at];
        let threads = self.threads(at).iter().filter(|it| !self.is_drift(change, it));
        threads.flat_map(|it| &it.sources).filter_map(|it| self.cause(it))
    }

    /// The change at the start of the first chain that leads to one.
    pub fn terminal(&self, mut at: usize) -> usize {
        let (mut terminals, mut passed) = (self.terminals.borrow_mut(), HashSet::default());
        while terminals[at].is_none() && passed.insert(at) {
            at = self.parents(at).next().unwrap_or(at);
        }
        let terminal = terminals[at].unwrap_or(at);
        passed.into_iter().for_each(|at| terminals[at] = Some(terminal));
        terminal
    }

    pub fn is_drift(&self, change: &Change, thread: &Thread) -> bool {
        matches!(&thread.topic, Topic::Attribute(path) if self.sets_back(change, path))
    }

    fn sets_back(&self, change: &Change, path: &Path) -> bool {
        let drift = find(&self.plan.drift, &change.key);
        drift.is_some_and(|it| {
            it.before.at(path) != it.after.at(path) && it.before.at(path) == change.after.at(path)
        })
    }

    /// Whether all that it does is to undo what happened outside.
    pub fn undoes_drift(&self, change: &Change) -> bool {
        let is_computed = |path: &Path| self.schema(change).is_some_and(|it| is_computed(it, path));
        let is_asked_for = |path: &Path| {
            !(change.after.at(path).is_some_and(Value::is_unknown) && is_computed(path))
        };
        let mut paths =
            change.causes.iter().map(|it| &it.path).filter(|it| is_asked_for(it)).peekable();
        match (change.action, change.reason) {
            (Action::Create, _) => find(&self.plan.drift, &change.key).is_some(),
            (_, None | Some(Reason::CannotUpdate)) => {
                paths.peek().is_some() && paths.all(|it| self.sets_back(change, it))
            }
            _ => false,
        }
    }

    fn follows_from_drift(&self, at: usize) -> bool {
        let undoes = |at: usize| self.undoes_drift(&self.plan.changes[at]);
        let follows =
            |source: &Source| self.cause(source).is_some_and(|it| undoes(self.terminal(it)));
        let all_follow = |it: &Thread| !it.sources.is_empty() && it.sources.iter().all(follows);
        undoes(at) || (!self.threads(at).is_empty() && self.threads(at).iter().all(all_follow))
    }

    pub fn class(&self, at: usize) -> Option<Class> {
        let change = &self.plan.changes[at];
        let origin = match () {
            () if self.pending().is_some() && !self.is_pending(change) => Origin::Change,
            () if !self.plan.drift.is_empty() && self.follows_from_drift(at) => Origin::Drift,
            () if self.pending().is_some() => Origin::Pending,
            () => Origin::Change,
        };
        let (is_certain, creates_first) = (change.doubt.is_none(), change.creates_first());
        let forgets_old = change.action == Action::Replace && change.forgets();
        Some(Class { kind: kind_of(change)?, origin, is_certain, creates_first, forgets_old })
    }
}

pub(super) fn argument(path: &[Step]) -> Option<&Text> {
    let (Step::Attr(name) | Step::Key(name)) = path.first()? else { return None };
    Some(name)
}

fn attribute<'s>(schema: &'s Schema, path: &[Step]) -> Option<&'s Attribute> {
    schema.block.get(argument(path)?)
}

pub(super) fn is_computed(schema: &Schema, path: &[Step]) -> bool {
    attribute(schema, path).is_some_and(|it| it.computed)
}
