//! Why a change happens: the attributes that differ, the rules that acted, and what feeds them.

use std::collections::BTreeMap;

use esker_lang::Config;
use esker_plan::{Action, Cause, Change, Feed};
use esker_provider::protocol::Effect;
use esker_value::{BlockAddress, Path, Value, View};
use foldhash::HashSet;

/// The provider's rules, and then each outermost difference that no rule accounts for.
pub(super) fn of_change(before: &Value, after: &Value, effects: Vec<Effect>) -> Vec<Cause> {
    let mut paths = Vec::new();
    if !after.is_null() {
        collect_differences(before, after, &mut Path::root(), &mut paths);
    }
    let explained: HashSet<&[_]> = effects.iter().map(|effect| &effect.path[..]).collect();
    paths.retain(|path| !(0..=path.len()).any(|length| explained.contains(&path[..length])));
    let rules = effects.into_iter().map(|Effect { path, rule, replaces }| Cause {
        path,
        rule: Some(rule),
        replaces,
    });
    rules.chain(paths.into_iter().map(|path| Cause { path, rule: None, replaces: false })).collect()
}

/// Goes down only where both sides have the same keys or length, and never into a secret.
fn collect_differences(before: &Value, after: &Value, path: &mut Path, found: &mut Vec<Path>) {
    if before == after {
        return;
    }
    let is_alike = match (before.view(), after.view()) {
        _ if (before.marks() | after.marks()).is_secret() => false,
        (View::Object(a) | View::Map(a), View::Object(b) | View::Map(b)) => a.keys() == b.keys(),
        (View::List(a) | View::Tuple(a), View::List(b) | View::Tuple(b)) => a.len() == b.len(),
        _ => false,
    };
    if !is_alike || before.items() == after.items() {
        return found.push(path.clone());
    }
    for (at, (old, new)) in before.items().iter().zip(after.items()).enumerate() {
        path.push(after.step_to(at));
        collect_differences(old, new, path, found);
        path.pop();
    }
}

/// The references in the arguments of each block that has a change to explain.
pub(super) fn feeds(config: &Config, changes: &[Change]) -> BTreeMap<BlockAddress, Vec<Feed>> {
    let mut feeds = BTreeMap::new();
    for change in changes
        .iter()
        .filter(|it| matches!(it.action, Action::Update | Action::Replace | Action::Read))
    {
        let Some((_, resource)) = config.declaration(&change.key.address) else { continue };
        feeds.entry(change.key.address.block()).or_insert_with(|| {
            let mut seen = HashSet::default();
            let arguments = resource.body.references_by_argument().into_iter();
            let pairs = arguments
                .flat_map(|(argument, all)| all.into_iter().map(move |it| (argument.clone(), it)));
            let pairs =
                pairs.filter(|(argument, it)| seen.insert((argument.clone(), it.target.clone())));
            let feed = |(argument, it): (_, esker_lang::Reference)| Feed {
                argument,
                reference: it.target.to_string(),
                location: it.span.into(),
            };
            pairs.map(feed).collect()
        });
    }
    feeds
}
