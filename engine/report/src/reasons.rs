//! Why a change is planned, in words.

use esker_plan::{Action, Cause, Change, Destruction, Feed, Plan, Reason};
use esker_value::{Address, BlockAddress, InstanceKey, Path, Step, Value};
use foldhash::{HashMap, HashSet};

use crate::diff::{mark_object, visible_part};

/// The description of the unconditional rule, which `# forces replacement` already tells.
const PLAIN_RULE: &str = "Changing it replaces the object.";
const MAX_CAUSES: usize = 5;
const MAX_CANDIDATES: usize = 3;

pub(crate) struct Reasons<'a> {
    plan: &'a Plan,
    reveals: bool,
    feeds: HashMap<(&'a BlockAddress, &'a str), Vec<&'a Feed>>,
}

impl<'a> Reasons<'a> {
    pub fn new(plan: &'a Plan, reveals: bool) -> Self {
        let mut feeds: HashMap<_, Vec<_>> = HashMap::default();
        for (block, all) in &plan.feeds {
            for feed in all {
                feeds.entry((block, feed.argument.as_str())).or_default().push(feed);
            }
        }
        Self { plan, reveals, feeds }
    }

    /// Remarks to put under the change's heading, one for each line.
    pub fn of(&self, change: &Change) -> Vec<String> {
        let mut remarks = Vec::new();
        // tfcmt looks for a move on the line right after the heading.
        if let Some(previous) =
            change.previous_address.as_ref().filter(|_| change.action != Action::NoOp)
        {
            remarks.push(format!("moved from {previous}"));
        }
        if let Some(id) = &change.import_id {
            let id = if self.reveals { id.unmarked_deep() } else { id.clone() };
            remarks.push(format!("imported from {id}"));
        }
        if change.key.deposed.is_some() {
            remarks.push("left over from a replacement that did not finish".into());
        }
        match change.reason {
            Some(reason) => remarks
                .extend(because(reason, &change.key.address).map(|it| format!("because {it}"))),
            None if change.action == Action::Update && change.before == change.after => {
                remarks.push("only its sensitivity changes; its values stay the same".into());
            }
            None => {}
        }
        if let Some(Feed { reference, location, .. }) = change.trigger.as_deref() {
            remarks.push(format!(
                "because {reference} changes, which `replace_triggered_by` names at {location}"
            ));
        }
        if change.action == Action::Replace {
            self.explain_replacement(change, &mut remarks);
            remarks.extend(match &change.destruction {
                Destruction::Last(Some(dependant)) => Some(format!(
                    "created first, as {dependant} depends on it and has `create_before_destroy`"
                )),
                Destruction::Later => {
                    Some("the old object is kept until the deferred resources are planned".into())
                }
                Destruction::Never => Some("the old object is removed from the state, but is not destroyed, because of `destroy = false`".into()),
                _ => None,
            });
        }
        remarks
    }

    fn explain_replacement(&self, change: &Change, remarks: &mut Vec<String>) {
        let schema = self.plan.schema(&change.key.address.resource).map(|it| &**it);
        let objects = [&change.before, &change.after].map(|it| mark_object(it.clone(), schema));
        let mut seen = HashSet::default();
        let causes = change.causes.iter().filter(|cause| cause.replaces);
        let mut causes = causes
            .map(|it| {
                (it, if self.reveals { &it.path[..] } else { visible_part(&it.path, &objects) })
            })
            .filter(|(_, path)| seen.insert(*path));
        for (cause, path) in causes.by_ref().take(MAX_CAUSES) {
            let subject = match path {
                [] => "the object".to_owned(),
                _ => format!("`{}`", path.iter().cloned().collect::<Path>()),
            };
            let is_unknown = change.after.at(path).is_some_and(Value::is_unknown);
            let verb = if is_unknown { "becomes unknown" } else { "changes" };
            let source = self.source(&change.key.address.block(), cause).unwrap_or_default();
            remarks.push(format!("because {subject} {verb}{source}"));
            let rule = cause.rule.as_ref().filter(|rule| *rule != PLAIN_RULE);
            remarks.extend(
                rule.map(|rule| format!("the rule for {subject}: {}", rule.trim_end_matches('.'))),
            );
        }
        match causes.count() {
            0 => {}
            more => remarks.push(format!("and {more} more, marked below")),
        }
    }

    /// A feed is known only for a whole argument, so for a part of one it is just a candidate.
    fn source(&self, block: &BlockAddress, cause: &Cause) -> Option<String> {
        let (Step::Attr(argument) | Step::Key(argument)) = cause.path.first()? else { return None };
        let feeds = self.feeds.get(&(block, argument.as_str()))?;
        let verb = if feeds.len() == 1 && cause.path.len() == 1 { "comes" } else { "may come" };
        let mut named: Vec<String> =
            feeds.iter().take(MAX_CANDIDATES).map(|it| self.describe(block, it)).collect();
        if feeds.len() > MAX_CANDIDATES {
            named.push(format!("{} more", feeds.len() - MAX_CANDIDATES));
        }
        Some(format!(", which {verb} from {}", named.join("; or ")))
    }

    fn describe(&self, block: &BlockAddress, Feed { reference, location, .. }: &Feed) -> String {
        let name = reference.strip_prefix("var.").filter(|_| block.module.is_empty());
        match name.and_then(|name| self.plan.variables.get(name)?.origin.as_ref()) {
            Some(origin) => format!("{reference} at {location}, set at {origin}"),
            None => format!("{reference} at {location}"),
        }
    }
}

fn because(reason: Reason, address: &Address) -> Option<String> {
    let key = &address.key;
    Some(match reason {
        // The heading, the causes or the trigger tell these.
        Reason::Tainted | Reason::Requested | Reason::CannotUpdate | Reason::Triggered => {
            return None;
        }
        Reason::Check => "it is in a `check` block".into(),
        Reason::Foreseen => "another root module changes its outputs".into(),
        Reason::Disabled => "`enabled` is false".into(),
        Reason::Incomplete => "the last apply left it unfinished".into(),
        Reason::Vanished => "it was deleted outside Esker".into(),
        Reason::NoBlock | Reason::NoMoveTarget => {
            format!("{} is not in the configuration", address.block())
        }
        Reason::NoModule => format!("{} is not in the configuration", address.module),
        Reason::WrongRepetition => match key {
            InstanceKey::None => "its block now has `count` or `for_each`".into(),
            InstanceKey::Index(_) => "its block no longer has `count`".into(),
            InstanceKey::Key(_) => "its block no longer has `for_each`".into(),
        },
        Reason::CountIndex => format!("index {key} is not below `count`"),
        Reason::EachKey => format!("key {key} is not in `for_each`"),
        Reason::KeptByConfig => "its block has `destroy = false`".into(),
        Reason::KeptByState => "its block had `destroy = false` when it was last applied".into(),
        Reason::ConfigUnknown => "an argument is not known yet".into(),
        Reason::DependencyPending => "something that it depends on has a change pending".into(),
    })
}

/// What `-refresh=changed` has left out, as the end of a sentence.
pub(crate) fn unread_objects(count: usize) -> String {
    match count {
        0 => "every object was read".into(),
        1 => "1 object was not read, so any drift in it is not shown".into(),
        _ => format!("{count} objects were not read, so any drift in them is not shown"),
    }
}
