//! Why a change is planned, as sentences.

use esker_plan::{
    Action, Change, Destruction, Doubt, End, Hop, Obstacle, Reason, Source, Thread, Topic,
};
use esker_value::{InstanceKey, Path, Value};

use super::sentence::{Piece, Sentence, code, say};
use super::sorting::distinct;
use super::study::{Study, kind_of};
use super::upstream::Upstream;

const MOST_LISTED: usize = 3;

/// One end of a chain, and whether it is certain or one of the candidates.
pub(super) type Root = (Sentence, bool);

impl Study<'_> {
    /// Each reads on from "because".
    pub(super) fn why(&self, at: usize) -> Vec<Sentence> {
        let (change, threads) = (&self.plan.changes[at], self.threads(at));
        let threads_said = threads.iter().map(|thread| self.thread(change, thread));
        let mut why = distinct(threads_said);
        if threads.iter().all(|it| matches!(it.topic, Topic::Attribute(_))) {
            why.splice(0..0, reason(change, threads.is_empty()));
        }
        why
    }

    fn thread(&self, change: &Change, thread: &Thread) -> Sentence {
        let Thread { topic, location, sources } = thread;
        let subject = match topic {
            Topic::Attribute(path) if self.is_drift(change, thread) => {
                return self
                    .attribute(change, path)
                    .say(" was changed outside Esker, and applying sets it back");
            }
            Topic::Attribute(path) => self.attribute(change, path).say(verb(change, path)),
            Topic::Wait => say("it waits for a change"),
            Topic::Removal => {
                let place = location
                    .iter()
                    .map(|it| say(": the base has it at ").piece(Piece::BasePlace(it.clone())));
                return place.fold(reason(change, true).unwrap_or_default(), Sentence::then);
            }
            Topic::Argument(name) if change.reason == Some(Reason::Triggered) => {
                let named = sources.iter().map(|it| self.source(thread, it)).collect();
                return code(name).at(" at ", location.as_ref()).say(" names ").list(
                    named,
                    "and",
                    MOST_LISTED,
                );
            }
            Topic::Argument(name) => match change.reason {
                Some(Reason::NoModule) => say("its module's ").code(name).say(" leaves it out"),
                _ => reason(change, true).unwrap_or_default(),
            },
        };
        if sources.iter().all(|source| source.via.is_empty()) {
            return subject.at(", at ", location.as_ref());
        }
        let is_certain = sources.iter().all(|source| source.is_certain);
        let mut named: Vec<_> = sources.iter().map(|it| self.source(thread, it)).collect();
        if is_certain {
            let has_clause = sources.iter().any(|source| source.end.is_change());
            let conjunction = if has_clause { "and also from" } else { "and" };
            return subject.say(", which comes from ").list(named, conjunction, MOST_LISTED);
        }
        named.push(say("the expression itself").at(" at ", location.as_ref()));
        subject.say(", which may come from ").list(distinct(named), "or", MOST_LISTED + 1)
    }

    fn attribute(&self, change: &Change, path: &Path) -> Sentence {
        if path.is_empty() { say("the object") } else { code(self.visible(change, path)) }
    }

    fn source(&self, thread: &Thread, source: &Source) -> Sentence {
        let Some((last, between)) = source.via.split_last() else {
            return say("the expression itself").at(" at ", thread.location.as_ref());
        };
        let through: Vec<_> = between.iter().map(|hop| code(&hop.name)).collect();
        let through = match through.is_empty() {
            true => Sentence::default(),
            false => say(" (through ").list(through, "and", MOST_LISTED).say(")"),
        };
        if let Some((upstream, part)) = Upstream::behind(self.upstream, source) {
            let (said, ends) =
                (code(&last.name).then(through), join_roots(distinct(upstream.ends(part))));
            let lead = if ends.is_empty() { "" } else { ", because of " };
            return said.say(", which changes ").then(upstream.place(part)).say(lead).then(ends);
        }
        let Some(cause) = self.cause(source) else { return end(source).then(through) };
        let change = &self.plan.changes[cause];
        let said = code(&last.name).then(through).say(", which ").say(&fate(change));
        match change.action {
            Action::Create if change.reason.is_none() => said.at(" at ", last.location.as_ref()),
            _ => {
                let roots = join_roots(self.roots(cause));
                said.say(if roots.is_empty() { "" } else { " because of " }).then(roots)
            }
        }
    }

    /// Where the chains of a change end.
    pub(super) fn roots(&self, at: usize) -> Vec<Root> {
        let terminals = self.parents(at).map(|parent| self.terminal(parent));
        let mut roots = self.own_roots(at);
        roots.extend(distinct(terminals).into_iter().flat_map(|at| self.own_roots(at)));
        distinct(roots)
    }

    /// Where a way that leads to no change of this plan ends, in this root module or in another.
    pub(super) fn ends_of(&self, source: &Source) -> Vec<Root> {
        let ends = Upstream::behind(self.upstream, source).map(|(it, part)| it.ends(part));
        ends.filter(|it| !it.is_empty()).unwrap_or_else(|| vec![(end(source), source.is_certain)])
    }

    fn own_roots(&self, at: usize) -> Vec<Root> {
        let (change, threads) = (&self.plan.changes[at], self.threads(at));
        let address = || code(&change.key.address);
        let standing = match change.reason {
            Some(Reason::Tainted) => Some(address().say(" being tainted")),
            Some(Reason::Requested) => Some(say("`-replace` naming ").then(address())),
            _ if threads.is_empty() && self.undoes_drift(change) => {
                Some(address().say(" being deleted outside Esker"))
            }
            _ if threads.is_empty() => {
                let place = self.explain.location(&change.key.address.block());
                Some(place.map_or_else(address, |it| Sentence::default().piece(Piece::Place(it))))
            }
            _ => None,
        };
        let mut roots = Vec::from_iter(standing.map(|it| (it, true)));
        for thread in threads {
            let written = || match (&thread.topic, &thread.location) {
                (Topic::Removal, Some(place)) => {
                    say("the removal of ").piece(Piece::BasePlace(place.clone()))
                }
                (_, Some(place)) => Sentence::default().piece(Piece::Place(place.clone())),
                (Topic::Attribute(path), None) => say("an edit of ")
                    .then(self.attribute(change, path))
                    .say(" in ")
                    .code(change.key.address.block()),
                (_, None) => address(),
            };
            if self.is_drift(change, thread) {
                roots.push((address().say(" being changed outside Esker"), true));
                continue;
            }
            roots.extend(thread.sources.is_empty().then(|| (written(), true)));
            let ends = thread.sources.iter().filter(|source| self.cause(source).is_none());
            roots.extend(ends.flat_map(|it| {
                if it.via.is_empty() { vec![(written(), it.is_certain)] } else { self.ends_of(it) }
            }));
            roots
                .extend(thread.sources.iter().any(|it| !it.is_certain).then(|| (written(), false)));
        }
        roots
    }
}

/// It reads on from "from".
pub(super) fn join_roots(roots: Vec<Root>) -> Sentence {
    let (certain, candidates): (Vec<_>, Vec<_>) =
        roots.into_iter().partition(|(_, is_certain)| *is_certain);
    let [mut named, candidates] =
        [certain, candidates].map(|roots| distinct(roots.into_iter().map(|(root, _)| root)));
    let lead = match candidates.len() {
        _ if named.is_empty() => "",
        1 => "perhaps ",
        _ => "either ",
    };
    named.extend((!candidates.is_empty()).then(|| say(lead).list(candidates, "or", MOST_LISTED)));
    Sentence::default().list(named, "and", MOST_LISTED)
}

pub(super) fn fate(change: &Change) -> String {
    let verb =
        if change.doubt.is_some() && change.action != Action::NoOp { "may be" } else { "is" };
    let idle = if change.import_id.is_some() { "imported" } else { "moved" };
    format!("{verb} {}", kind_of(change).map_or(idle, |kind| kind.participle()))
}

fn end(source: &Source) -> Sentence {
    let Some(Hop { name, location }) = source.via.last() else { return Sentence::default() };
    let said = code(name).at(" at ", location.as_ref());
    if source.end == End::Untold { said.say(" (the plan has no more detail)") } else { said }
}

pub(super) fn verb(change: &Change, path: &Path) -> &'static str {
    let [old, new] = [&change.before, &change.after].map(|side| side.at(path));
    match old.zip(new) {
        Some((old, new)) if change.doubt.is_some() && !old.surely_differs(new) => " may change",
        _ if new.is_some_and(|it| it.is_unknown() && Value::has_pending(it)) => " becomes unknown",
        _ => " changes",
    }
}

/// With no key in it, so that it holds for a group. `is_alone` says that no thread tells more.
pub(super) fn reason(change: &Change, is_alone: bool) -> Option<Sentence> {
    if change.key.deposed.is_some() {
        return Some(say("it is left over from a replacement that did not finish"));
    }
    Some(say(match change.reason? {
        Reason::CannotUpdate if !is_alone => return None,
        Reason::CannotUpdate => "its provider cannot update it",
        Reason::Tainted => "it is tainted",
        Reason::Requested => "`-replace` names it",
        Reason::Triggered => {
            "something in `replace_triggered_by` changes; the plan does not say what"
        }
        Reason::Incomplete => "the last apply left it unfinished",
        Reason::Vanished => "it was deleted outside Esker",
        Reason::NoBlock => "its block is not in the configuration",
        Reason::NoMoveTarget => "it moves to a block that is not in the configuration",
        Reason::NoModule => "its module instance is not in the configuration",
        Reason::Disabled => "`enabled` is false",
        Reason::WrongRepetition => match change.key.address.key {
            InstanceKey::None => "its block now has `count` or `for_each`",
            InstanceKey::Index(_) => "its block no longer has `count`",
            InstanceKey::Key(_) => "its block no longer has `for_each`",
        },
        Reason::CountIndex => "its index is not below `count`",
        Reason::EachKey => "its key is not in `for_each`",
        Reason::KeptByConfig => "its block has `destroy = false`",
        Reason::KeptByState => "its block had `destroy = false` when it was last applied",
        Reason::ConfigUnknown => "an argument is not known yet",
        Reason::DependencyPending => "something that it depends on has a change pending",
        Reason::Foreseen => "another root module changes its outputs",
        Reason::Check => "it is in a `check` block",
    }))
}

pub(super) fn doubt(doubt: &Doubt) -> Sentence {
    let start = say("Offline, it is not known ");
    match doubt {
        Doubt::Values { arguments, is_updated } => {
            let named = if arguments.is_empty() {
                vec![say("an argument")]
            } else {
                arguments.iter().map(code).collect()
            };
            let said = start.say("whether ").list(named, "or", MOST_LISTED);
            let said = said.say(" changes, as it depends on a value that only state, a service or a missing variable has");
            said.say(if *is_updated { ". It is updated in any case" } else { "" })
        }
        Doubt::Trigger => start.say("whether anything in `replace_triggered_by` changes"),
        Doubt::Instances => start.say("which instances its block has"),
        Doubt::Existence => {
            start.say("whether it exists already, and so is updated or replaced instead")
        }
        Doubt::Import => start.say("whether the imported object needs an update or a replacement"),
        Doubt::Provider(reason) => start
            .say("what its provider would plan, which needs its service or the real object: ")
            .code(reason),
    }
}

pub(super) fn destruction(change: &Change) -> Option<Sentence> {
    match &change.destruction {
        Destruction::Last(Some(dependant)) if change.creates_first() => Some(
            say("Created first, as ")
                .code(dependant)
                .say(" depends on it and has `create_before_destroy`"),
        ),
        Destruction::Later => {
            Some(say("The old object is kept until the deferred resources are planned"))
        }
        _ => None,
    }
}

/// It reads on from "because".
pub(super) fn obstacle(obstacle: &Obstacle) -> Sentence {
    match obstacle {
        Obstacle::Unknown { argument, location, references } => {
            let said = code(argument).at(" at ", Some(location)).say(" is not known yet");
            let lead = if references.is_empty() { "" } else { "; it comes from " };
            said.say(lead).list(references.iter().map(code).collect(), "and", MOST_LISTED)
        }
        Obstacle::Import(location) => {
            say("the `import`").at(" at ", Some(location)).say(" is not known yet")
        }
        Obstacle::Provider(name) => say("the settings of ").code(name).say(" are not known yet"),
        Obstacle::Requested => say("its provider needs other changes to be applied first"),
        Obstacle::After(other) => say("it depends on ").code(other),
        Obstacle::UsedBy(other) => code(other).say(" may still use it"),
        Obstacle::Untold => say("something that it needs is not known yet"),
    }
}
