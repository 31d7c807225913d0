//! What changes for users when one set of schemas gives way to another.

use std::collections::BTreeMap;
use std::fmt;

use esker_value::Schema;
use esker_value::schema::{Attribute, Block, Nesting, Package, Rule, Syntax};

use super::rules::{self, Finding, Rules};
use super::text::{one_line, setter, shown, type_name};

/// It displays as one line.
#[derive(Debug, PartialEq, Eq)]
pub struct Difference {
    /// A configuration or an object that was fine may be refused, changed or replaced.
    pub is_breaking: bool,
    /// The type and the attribute: `data.local_file.filename`.
    pub path: String,
    pub change: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weight = if self.is_breaking { "breaking" } else { "other" };
        write!(f, "{weight:8} {}: {}", one_line(&self.path), one_line(&self.change))
    }
}

/// The differences, breaking ones first and then by path. Providers are paired by name, unless
/// there is one on each side. Settings are compared where both sides have them.
pub fn compare(old: &[Package], new: &[Package]) -> Vec<Difference> {
    let lacks_rules = |side: &[Package]| side.iter().any(|package| package.lacks_rules);
    let has_rules = lacks_rules(old) == lacks_rules(new);
    let mut comparison = Comparison { has_rules, found: Vec::new() };
    let is_single = old.len() == 1 && new.len() == 1;
    let by_name = |side| keyed_packages(side, is_single);
    for (name, pair) in paired(by_name(old), by_name(new)) {
        match pair {
            (Some(old), Some(new)) => comparison.package(old, new),
            (old, _) => comparison.presence(&format!("provider.{name}"), old.is_some()),
        }
    }
    let mut found = comparison.found;
    found.sort_by(|a, b| {
        (!a.is_breaking, &a.path, &a.change).cmp(&(!b.is_breaking, &b.path, &b.change))
    });
    found.dedup();
    found
}

/// Two providers with one name go by their addresses.
fn keyed_packages(side: &[Package], is_single: bool) -> Vec<(&str, &Package)> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    side.iter().for_each(|package| *counts.entry(package.name()).or_default() += 1);
    let keyed = side.iter().map(|package| match counts[package.name()] {
        _ if is_single => ("", package),
        1 => (package.name(), package),
        _ => (package.address.as_str(), package),
    });
    keyed.collect()
}

/// Each key, with what either side has under it.
pub(super) fn paired<K: Ord, V>(
    old: impl IntoIterator<Item = (K, V)>,
    new: impl IntoIterator<Item = (K, V)>,
) -> BTreeMap<K, (Option<V>, Option<V>)> {
    let mut pairs: BTreeMap<_, _> =
        old.into_iter().map(|(key, it)| (key, (Some(it), None))).collect();
    for (key, it) in new {
        pairs.entry(key).or_default().1 = Some(it);
    }
    pairs
}

struct Comparison {
    /// False where one side knows its defaults and rules, and the other does not.
    has_rules: bool,
    found: Vec<Difference>,
}

impl Comparison {
    fn add(&mut self, path: &str, is_breaking: bool, change: impl Into<String>) {
        self.found.push(Difference { is_breaking, path: path.into(), change: change.into() });
    }

    fn add_all(&mut self, path: &str, findings: Vec<Finding>) {
        findings.into_iter().for_each(|(is_breaking, change)| self.add(path, is_breaking, change));
    }

    fn presence(&mut self, path: &str, is_removed: bool) {
        self.add(path, is_removed, if is_removed { "removed" } else { "added" });
    }

    fn package(&mut self, old: &Package, new: &Package) {
        if let (Some(before), Some(after)) = (&old.settings, &new.settings) {
            self.schema(&format!("provider.{}", new.name()), before, after);
        }
        for (key, pair) in paired(&old.types, &new.types) {
            match pair {
                (Some(old), Some(new)) => self.schema(&Package::label(key), old, new),
                (old, _) => self.presence(&Package::label(key), old.is_some()),
            }
        }
    }

    fn schema(&mut self, path: &str, old: &Schema, new: &Schema) {
        if old.version != new.version {
            let change = format!("schema version {} -> {}", old.version, new.version);
            self.add(path, new.version < old.version, change);
        }
        self.deprecation(path, &old.deprecated, &new.deprecated);
        self.block(path, &old.block, &new.block, false);
    }

    fn deprecation(&mut self, path: &str, old: &Option<String>, new: &Option<String>) {
        if old.is_some() != new.is_some() {
            self.add(
                path,
                false,
                if new.is_some() { "now deprecated" } else { "no longer deprecated" },
            );
        }
    }

    fn block(&mut self, path: &str, old: &Block, new: &Block, in_secret: bool) {
        for (name, pair) in paired(old.iter(), new.iter()) {
            let path = format!("{path}.{name}");
            match pair {
                (Some(old), Some(new)) => self.attribute(&path, old, new, in_secret),
                (None, Some(new)) => self.addition(&path, new),
                _ => self.presence(&path, true),
            }
        }
        if self.has_rules {
            self.add_all(path, rules::compare_blocks(old, new));
        }
    }

    fn addition(&mut self, path: &str, new: &Attribute) {
        // Existing objects hold null, and the default is a change from that.
        let replaces = new.default.is_some() && new.rules.contains(&Rule::Replace);
        let remark = if replaces { ", with a default that replaces objects" } else { "" };
        self.add(path, new.required || replaces, format!("added, {}{remark}", setter(new)));
    }

    fn attribute(&mut self, path: &str, old: &Attribute, new: &Attribute, in_secret: bool) {
        let is_settable = old.is_settable() && new.is_settable();
        let is_secret = in_secret || old.sensitive || new.sensitive;
        self.setters(path, old, new);
        self.shape(path, old, new);
        self.deprecation(path, &old.deprecated, &new.deprecated);
        if old.sensitive != new.sensitive {
            self.add(
                path,
                new.sensitive,
                if new.sensitive { "now sensitive" } else { "no longer sensitive" },
            );
        }
        if self.has_rules {
            self.default(path, old, new, in_secret || old.has_secrets() || new.has_secrets());
            self.add_all(path, Rules::of(old, is_settable).compare(Rules::of(new, is_settable)));
        } else if is_blocks(old) && is_blocks(new) {
            self.add_all(path, Rules::block_count(old).compare(Rules::block_count(new)));
        }
        if let (Some(old), Some(new)) = (old.nested(), new.nested()) {
            self.block(path, &old.block, &new.block, is_secret);
        }
    }

    fn setters(&mut self, path: &str, old: &Attribute, new: &Attribute) {
        let flags = |it: &Attribute| (it.required, it.optional, it.computed);
        if flags(old) == flags(new) || setter(old) == setter(new) && self.has_rules {
            return;
        }
        // Without defaults to tell apart, "optional" must mean the same on both sides.
        let word = |it: &Attribute| match it.optional && it.computed && !self.has_rules {
            true => "optional and computed",
            false => setter(it),
        };
        let is_breaking = new.required
            || (old.is_settable() && !new.is_settable())
            || (old.computed && !new.computed);
        self.add(path, is_breaking, format!("{} -> {}", word(old), word(new)));
    }

    fn shape(&mut self, path: &str, old: &Attribute, new: &Attribute) {
        let is_breaking = match (old.nested(), new.nested()) {
            (Some(old), Some(new)) => (old.nesting != new.nesting).then_some(true),
            (None, None) => (old.shape != new.shape).then_some(true),
            // Every value of a plain object type also fits nested attributes of that type.
            (None, Some(_)) => Some(old.ty() != new.ty()),
            (Some(_), None) => Some(old.constraint() != new.constraint()),
        };
        if let Some(is_breaking) = is_breaking {
            self.add(path, is_breaking, format!("type {} -> {}", type_name(old), type_name(new)));
        }
        let syntax = |it: &Attribute| it.nested().map_or(Syntax::Attribute, |it| it.syntax);
        let is_collection = new.nested().is_some_and(|it| it.nesting != Nesting::Single);
        match (syntax(old), syntax(new)) {
            _ if !old.is_settable() || !new.is_settable() => {}
            (Syntax::Blocks, Syntax::Attribute) => {
                self.add(path, true, "no longer written as blocks")
            }
            (Syntax::Either, Syntax::Attribute) if self.has_rules => {
                self.add(path, true, "no longer written as blocks");
            }
            (Syntax::Attribute | Syntax::Either, Syntax::Blocks) => {
                self.add(path, true, "now written only as blocks");
            }
            (Syntax::Blocks, Syntax::Either) if is_collection => {
                self.add(path, false, "may now be an attribute, and is null if left out");
            }
            (Syntax::Blocks, Syntax::Either) => self.add(path, false, "may now be an attribute"),
            _ => {}
        }
    }

    fn default(&mut self, path: &str, old: &Attribute, new: &Attribute, is_secret: bool) {
        // By their text, so that a change of type alone is not also a change of default.
        let text = |it: &Attribute, is_secret| it.default.as_ref().map(|it| shown(it, is_secret));
        if text(old, false) != text(new, false) {
            let word = |it| text(it, is_secret).unwrap_or_else(|| "none".into());
            // Where a value had to be given, no configuration relies on a default.
            let is_breaking = !old.required;
            self.add(path, is_breaking, format!("default {} -> {}", word(old), word(new)));
        }
    }
}

fn is_blocks(attribute: &Attribute) -> bool {
    attribute.nested().is_some_and(|nested| nested.syntax == Syntax::Blocks)
}
