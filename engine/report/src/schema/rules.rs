//! Compares rules by what they allow, whatever their order, wording or grouping.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::schema::{
    Attribute, Block, Literal, Measure, Relation, Requirement, Rule, Wording,
};
use esker_value::{Number, Quoted};

use super::compare::paired;

/// Whether a change is breaking, and its words.
pub(super) type Finding = (bool, String);

/// The rules of one attribute or block, in a form in which equal meanings are equal.
#[derive(Default)]
pub(super) struct Rules {
    /// By the levels of "each element" around them, the measure, and whether it is the upper one.
    bounds: BTreeMap<(usize, Measure, bool), Number>,
    /// By the levels of "each element" around them.
    choices: BTreeMap<usize, BTreeSet<String>>,
    /// Rules that are either the same or not, by their words.
    facts: BTreeMap<String, Stakes>,
    /// Rules that are code, by what they are.
    custom: BTreeMap<String, BTreeSet<(bool, String)>>,
    replaces: Replaces,
}

/// Which of adding and removing a rule is breaking.
#[derive(Clone, Copy, PartialEq)]
enum Stakes {
    Neither,
    Adding,
    Both,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Replaces {
    #[default]
    Never,
    Sometimes,
    Always,
}

const CONDITION: &str = "replace condition";

/// A rule across attributes that only the new block has restricts no old configuration if it is
/// about attributes that are new too.
pub(super) fn compare_blocks(old: &Block, new: &Block) -> Vec<Finding> {
    let is_new = |name: &String| old.get(name.split('.').next().unwrap_or(name)).is_none();
    let mut after = Rules::new(&new.rules);
    for rule in &new.rules {
        let Rule::Across(relation, names) = rule else { continue };
        for names in parts(relation, names) {
            let is_harmless = match relation {
                Relation::ConflictsWith => names.iter().any(is_new),
                Relation::AlsoRequires => is_new(&names[0]),
                _ => false,
            };
            if is_harmless {
                after.facts.insert(across(relation, &names), Stakes::Neither);
            }
        }
    }
    Rules::new(&old.rules).compare(after)
}

/// Splits a rule about a first attribute and several others into pairs, and sorts what has no order.
fn parts(relation: &Relation, names: &[String]) -> Vec<Vec<String>> {
    let sorted = |names: &[String]| Vec::from_iter(names.iter().cloned().collect::<BTreeSet<_>>());
    let Some((first, others)) = names.split_first() else { return Vec::new() };
    let pairs = others.iter().filter(|it| *it != first).map(|it| vec![first.clone(), it.clone()]);
    match relation {
        Relation::ConflictsWith => pairs.map(|pair| sorted(&pair)).collect(),
        Relation::AlsoRequires => pairs.collect(),
        _ => vec![sorted(names)],
    }
}

fn across(relation: &Relation, names: &[String]) -> String {
    match relation {
        Relation::ConflictsWith => format!("rule {}", names.join(" conflicts with ")),
        Relation::AlsoRequires => format!("rule {}", names.join(" requires ")),
        Relation::ExactlyOne => format!("rule exactly one of {}", names.join(", ")),
        Relation::AtLeastOne => format!("rule at least one of {}", names.join(", ")),
        Relation::Custom(_) => format!("custom rule on {}", names.join(", ")),
    }
}

/// The words of a pattern such as `^(auto|manual)$`, which is how CRDs often give choices.
fn alternatives(pattern: &str) -> Option<BTreeSet<String>> {
    let group = pattern.strip_prefix("^(")?.strip_suffix(")$")?;
    let group = group.strip_prefix("?:").unwrap_or(group);
    let is_literal = group.chars().all(|c| c.is_ascii_alphanumeric() || "|_-:/".contains(c));
    is_literal.then(|| group.split('|').map(|word| Quoted(word).to_string()).collect())
}

fn element(levels: usize) -> String {
    "element ".repeat(levels)
}

impl Rules {
    /// Leaves out what has no effect: checks where no value can be set, and keeping the state of
    /// what a default or the configuration always gives.
    pub fn of(attribute: &Attribute, is_settable: bool) -> Self {
        Self::new(attribute.rules.iter().filter(|rule| match rule {
            Rule::Check(_) | Rule::Warning(_) => is_settable,
            Rule::KeepState => attribute.computed && attribute.default.is_none(),
            _ => true,
        }))
    }

    fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Self {
        let mut all = Self::default();
        rules.into_iter().for_each(|rule| all.add(rule));
        if all.replaces == Replaces::Always {
            all.custom.remove(CONDITION);
        }
        all
    }

    /// The one rule that Terraform's format holds: how many blocks there may be.
    pub fn block_count(attribute: &Attribute) -> Self {
        let mut bounds = Self::new(&attribute.rules).bounds;
        bounds.retain(|(levels, _, is_upper), limit| {
            *levels == 0 && (*is_upper || (attribute.required && *limit > Number::from(1)))
        });
        Self { bounds, ..Self::default() }
    }

    fn add(&mut self, rule: &Rule) {
        match rule {
            Rule::Replace => self.replaces = Replaces::Always,
            Rule::ReplaceIf(wording) => {
                if self.replaces == Replaces::Never {
                    self.replaces = Replaces::Sometimes;
                }
                self.add_custom(CONDITION.into(), wording);
            }
            Rule::KeepState => self.add_fact("UseStateForUnknown".into(), Stakes::Neither),
            Rule::StateFunc => self.add_fact("state function".into(), Stakes::Both),
            Rule::Equality(_) => self.add_fact("own equality".into(), Stakes::Neither),
            Rule::Check(requirement) => self.add_check(requirement, 0),
            Rule::Warning(Requirement::Custom(_)) => {
                self.add_fact("custom warning".into(), Stakes::Neither)
            }
            Rule::Warning(it) => self.add_fact(format!("warning \"{it}\""), Stakes::Neither),
            Rule::Across(relation, names) => {
                for names in parts(relation, names) {
                    match relation {
                        Relation::Custom(wording) => {
                            self.add_custom(across(relation, &names), wording)
                        }
                        _ => self.add_fact(across(relation, &names), Stakes::Adding),
                    }
                }
            }
            Rule::Default(code) => self.add_fact(format!("default from `{code}`"), Stakes::Both),
            Rule::Opaque(code) => self.add_fact(format!("unknown rule `{code}`"), Stakes::Both),
            Rule::Note(_) => {}
        }
    }

    fn add_fact(&mut self, words: String, stakes: Stakes) {
        self.facts.insert(words, stakes);
    }

    fn add_custom(&mut self, what: String, wording: &Wording) {
        self.custom.entry(what).or_default().insert(match wording {
            Wording::Prose(text) => (false, text.clone()),
            Wording::Code(code) => (true, code.split_whitespace().collect::<Vec<_>>().join(" ")),
        });
    }

    fn add_check(&mut self, requirement: &Requirement, levels: usize) {
        let of = element(levels);
        match requirement {
            Requirement::Whole => self.add_fact(format!("{of}whole number check"), Stakes::Adding),
            Requirement::Within { measure, least, most } => {
                self.add_bound((levels, *measure, false), least);
                self.add_bound((levels, *measure, true), most);
            }
            Requirement::OneOf(choices) => {
                self.add_choices(levels, choices.iter().map(|it| it.0.to_string()).collect());
            }
            Requirement::Matches(pattern) => match alternatives(pattern) {
                Some(choices) => self.add_choices(levels, choices),
                None => self.add_fact(format!("{of}pattern `{pattern}`"), Stakes::Adding),
            },
            Requirement::Each(inner) => self.add_check(inner, levels + 1),
            Requirement::Custom(wording) => self.add_custom(format!("{of}custom check"), wording),
        }
    }

    fn add_bound(&mut self, key: (usize, Measure, bool), limit: &Option<Literal>) {
        if let Some(limit) = limit.as_ref().and_then(|it| it.0.as_number())
            && is_tighter(key.2, self.bounds.get(&key), Some(limit))
        {
            self.bounds.insert(key, limit.clone());
        }
    }

    fn add_choices(&mut self, levels: usize, choices: BTreeSet<String>) {
        let both = self.choices.remove(&levels).map(|earlier| &earlier & &choices);
        self.choices.insert(levels, both.unwrap_or(choices));
    }

    pub fn compare(mut self, mut new: Self) -> Vec<Finding> {
        let mut found = Vec::new();
        if self.replaces != new.replaces {
            let change = match (self.replaces, new.replaces) {
                (_, Replaces::Never) => "a change no longer replaces",
                (Replaces::Never, Replaces::Always) => "a change now replaces",
                (Replaces::Never, _) => "a change may now replace",
                (_, Replaces::Always) => "a change now always replaces",
                _ => "a change no longer always replaces",
            };
            found.push((new.replaces > self.replaces, change.into()));
            self.custom.remove(CONDITION);
            new.custom.remove(CONDITION);
        }
        for (key, (old, new)) in paired(self.bounds, new.bounds) {
            found.extend((old != new).then(|| bound_change(key, old, new)));
        }
        for (levels, (old, new)) in paired(self.choices, new.choices) {
            found.extend(choice_changes(&element(levels), old, new));
        }
        for (words, pair) in paired(self.facts, new.facts) {
            found.extend(match pair {
                (None, Some(stakes)) => Some((stakes != Stakes::Neither, format!("added {words}"))),
                (Some(stakes), None) => Some((stakes == Stakes::Both, format!("removed {words}"))),
                _ => None,
            });
        }
        for (what, (old, new)) in paired(self.custom, new.custom) {
            found.extend(custom_changes(&what, old.unwrap_or_default(), new.unwrap_or_default()));
        }
        found
    }
}

fn is_tighter(is_upper: bool, old: Option<&Number>, new: Option<&Number>) -> bool {
    new.is_some_and(|new| old.is_none_or(|old| if is_upper { new < old } else { new > old }))
}

fn bound_change(key: (usize, Measure, bool), old: Option<Number>, new: Option<Number>) -> Finding {
    let (levels, measure, is_upper) = key;
    let end = if is_upper { "maximum" } else { "minimum" };
    let noun = match measure {
        Measure::Value => "",
        Measure::Length => " length",
        Measure::Size => " size",
    };
    let word = |limit: &Option<Number>| limit.as_ref().map_or("none".into(), Number::to_string);
    let change = format!("{}{end}{noun} {} -> {}", element(levels), word(&old), word(&new));
    (is_tighter(is_upper, old.as_ref(), new.as_ref()), change)
}

fn choice_changes(
    of: &str,
    old: Option<BTreeSet<String>>,
    new: Option<BTreeSet<String>>,
) -> Vec<Finding> {
    let listed = |choices: BTreeSet<String>| Vec::from_iter(choices).join(", ");
    match (old, new) {
        (Some(old), Some(new)) => {
            [(true, "no longer", &old - &new), (false, "now also", &new - &old)]
                .into_iter()
                .filter(|(.., choices)| !choices.is_empty())
                .map(|(is_breaking, how, it)| {
                    (is_breaking, format!("{of}{how} allows {}", listed(it)))
                })
                .collect()
        }
        (None, Some(new)) => vec![(true, format!("{of}now allows only {}", listed(new)))],
        (old, None) => {
            vec![(false, format!("{of}no longer limited to {}", listed(old.unwrap_or_default())))]
        }
    }
}

/// Two definitions that differ are two rules. A description may be of any rule on the other side.
fn custom_changes(
    what: &str,
    old: BTreeSet<(bool, String)>,
    new: BTreeSet<(bool, String)>,
) -> Vec<Finding> {
    // Descriptions sort last, to be taken first.
    let only = |these: &BTreeSet<_>, those| Vec::from_iter((these - those).into_iter().rev());
    let (mut removed, mut added) = (only(&old, &new), only(&new, &old));
    let mut found = Vec::new();
    while let (Some((false, _)), Some(_)) | (Some(_), Some((false, _))) =
        (removed.last(), added.last())
    {
        let (before, after) = (removed.pop(), added.pop());
        // Between two descriptions there is only a change of wording to see.
        if before.into_iter().chain(after).any(|(is_code, _)| is_code) {
            found.push((false, format!("{what} is on both sides, but cannot be compared")));
        }
    }
    let named = |(is_code, text): (bool, String)| match is_code {
        true => format!("{what} `{text}`"),
        false => format!("{what} \"{text}\""),
    };
    found.extend(removed.into_iter().map(|it| (false, format!("removed {}", named(it)))));
    found.extend(added.into_iter().map(|it| (true, format!("added {}", named(it)))));
    found
}
