//! Finding secrets where they recur without their marks: in a provider's echo of an argument, in a
//! key, or in a message.

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use esker_plan::Plan;
use esker_value::{Marks, Quoted, Value};
use foldhash::HashSet;

use super::names::edit_keys;
use crate::diff::mark_object;

const HIDDEN: &str = "(sensitive value)";
/// A shorter secret is hidden only where it stands alone. It would garble ordinary words, and so
/// give itself away.
const SHORTEST_PART: usize = 4;

pub(super) struct Copies {
    parts: AhoCorasick,
    wholes: HashSet<String>,
}

impl Copies {
    pub fn new<'a>(
        plans: impl IntoIterator<Item = &'a Plan>,
        others: &[Value],
    ) -> Result<Self, BuildError> {
        let mut wholes = HashSet::default();
        let mut add = |value: &Value| collect(value, false, &mut wholes);
        others.iter().for_each(&mut add);
        for plan in plans {
            let changes = plan.changes.iter().chain(&plan.drift);
            let sides =
                changes.flat_map(|it| [&it.before, &it.after].map(|side| (&it.key, side.clone())));
            let stored =
                plan.prior.objects.iter().filter_map(|(key, it)| Some((key, it.value().ok()?)));
            for (key, object) in sides.chain(stored) {
                add(&mark_object(object, plan.schema(&key.address.resource).map(|it| &**it)));
            }
            plan.variables.values().for_each(|it| add(&it.value));
            // An output may be sensitive only because one of its parts is.
            let outputs = plan.outputs.values().flat_map(|it| [&it.before, &it.after]);
            outputs.filter(|it| it.items().is_empty()).for_each(&mut add);
        }
        let long = wholes.iter().filter(|secret| secret.len() >= SHORTEST_PART);
        let spellings: HashSet<String> = long.flat_map(|secret| spellings(secret)).collect();
        let parts =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        Ok(Self { parts, wholes })
    }

    fn is_in(&self, text: &str) -> bool {
        self.wholes.contains(text) || self.parts.is_match(text)
    }

    /// Conceals each part of a value that has a secret in it, or in one of its keys.
    pub fn conceal(&self, value: &Value) -> Value {
        let mut keys = value.as_fields().unwrap_or_default().keys().iter();
        match () {
            () if self.wholes.is_empty() || value.marks().is_secret() => value.clone(),
            () if text_of(value).is_some_and(|it| self.is_in(&it))
                || keys.any(|it| self.is_in(it)) =>
            {
                value.clone().with_marks(Marks::CONCEALED)
            }
            () => self.conceal_within(value),
        }
    }

    /// The same for an object, whose attributes' names are its provider's.
    pub fn conceal_within(&self, value: &Value) -> Value {
        match self.wholes.is_empty() || value.items().is_empty() {
            true => value.clone(),
            false => value.with_items(value.items().iter().map(|it| self.conceal(it)).collect()),
        }
    }

    pub fn message(&self, text: &str) -> String {
        let mut hidden = String::new();
        self.parts.replace_all_with(text, &mut hidden, |_, _, out| {
            out.push_str(HIDDEN);
            true
        });
        hidden
    }

    /// An address or a reference, without the keys that hold a secret.
    pub fn name(&self, name: &str) -> String {
        edit_keys(name, |key| match key.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(text) if self.is_in(text) => Quoted(HIDDEN).to_string(),
            _ => key.into(),
        })
    }
}

/// A short number is more likely a count or a port than a copy.
fn text_of(value: &Value) -> Option<String> {
    let number = value.as_number().map(ToString::to_string).filter(|it| it.len() > SHORTEST_PART);
    number.or_else(|| value.as_str().map(Into::into))
}

fn collect(value: &Value, is_within_secret: bool, found: &mut HashSet<String>) {
    let is_secret = is_within_secret || value.marks().is_secret();
    if is_secret || value.deep_marks().is_secret() {
        found.extend(text_of(value).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()));
        value.items().iter().for_each(|item| collect(item, is_secret, found));
    }
}

/// As it is, and as it stands within a string of the language or of JSON.
fn spellings(secret: &str) -> [String; 4] {
    let quoted = [Quoted(secret).to_string(), serde_json::Value::from(secret).to_string()];
    let [hcl, json] = quoted.map(|it| it[1..it.len() - 1].to_owned());
    let as_go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    [secret.into(), hcl, json, as_go]
}
