//! Puts converted Workspaces together with the variables and the provider that they need.

use std::collections::{BTreeMap, HashMap, HashSet};

use esker_value::Text;

use super::hcl::{Body, Expression, block};
use super::manifest::Workspace;
use crate::RESOURCE_TYPE;
use crate::sources::Store;

const NO_POLICY: &str = "\
# The manifest has no deletionPolicy. To the operator that means \"retain\", but here it means \"soft\":
# destroying deletes the workspace, unless it manages resources. To keep it, set
# deletion_policy = \"retain\".
";

#[derive(Default)]
pub struct Module {
    /// Resources and comments.
    parts: Vec<String>,
    resource_names: Identifiers,
    /// The namespace in which each Secret or ConfigMap was first met.
    namespaces: HashMap<(&'static str, String), String>,
    /// Whether each key of each object is optional wherever it is used.
    keys: BTreeMap<Store, BTreeMap<String, BTreeMap<String, bool>>>,
}

impl Module {
    pub fn skip(&mut self, what: &str) {
        self.parts.push(format!("# Skipped {what}.\n"));
    }

    pub fn add(&mut self, workspace: &Workspace, mut body: Body) {
        body.iter_mut()
            .for_each(|(name, value)| self.find_selectors(name, value, &workspace.namespace));
        let has_policy = body.iter().any(|(name, _)| name == "deletion_policy");
        let header =
            format!("resource {RESOURCE_TYPE:?} {:?}", self.resource_names.take(&workspace.name));
        self.parts
            .push(if has_policy { "" } else { NO_POLICY }.to_owned() + &block(&header, &body));
    }

    fn find_selectors(&mut self, name: &str, value: &mut Expression, namespace: &str) {
        match (value, Store::ALL.into_iter().find(|store| store.selector() == name)) {
            (Expression::Object(selector), Some(store)) => self.add_key(store, selector, namespace),
            (Expression::Object(body), None) => {
                body.iter_mut()
                    .for_each(|(name, value)| self.find_selectors(name, value, namespace));
            }
            (Expression::List(items), _) => {
                items.iter_mut().for_each(|item| self.find_selectors(name, item, namespace));
            }
            _ => {}
        }
    }

    fn add_key(&mut self, store: Store, selector: &mut Body, namespace: &str) {
        let (mut object, mut key, mut is_optional) = (String::new(), String::new(), false);
        for (field, value) in selector {
            match (field.as_str(), value) {
                ("name", Expression::Text(name)) => {
                    // Objects with one name in two namespaces are two objects.
                    let first = self.namespaces.entry((store.noun(), name.clone()));
                    if first.or_insert_with(|| namespace.into()) != namespace {
                        *name = format!("{namespace}/{name}");
                    }
                    object.clone_from(name);
                }
                ("key", Expression::Text(text)) => key.clone_from(text),
                ("optional", Expression::Bare(flag)) => is_optional = flag == "true",
                _ => {}
            }
        }
        let keys = self.keys.entry(store).or_default().entry(object).or_default();
        *keys.entry(key).or_insert(true) &= is_optional;
    }

    pub fn text(self) -> String {
        let (mut parts, mut settings) = (Vec::new(), Body::new());
        let mut names = Identifiers::default();
        // The two words that a variable cannot be called, among those with a `_`.
        names.taken.extend(["for_each", "depends_on"].map(String::from));
        for (store, objects) in self.keys {
            let objects = objects.into_iter().map(|(object, keys)| {
                let entries = keys.into_iter().map(|(key, is_optional)| {
                    let name = names.take(&format!("{object}_{key}"));
                    let description = format!("The key {key} of the {} {object}.", store.noun());
                    parts.push(variable(&name, description, store, is_optional));
                    (key, Expression::Bare(format!("var.{name}")))
                });
                let entries = Expression::Object(entries.collect());
                (object, entries)
            });
            settings.push((store.setting().into(), Expression::Object(objects.collect())));
        }
        if !settings.is_empty() {
            parts.push(block("provider \"tfc\"", &settings));
        }
        parts.extend(self.parts);
        parts.join("\n")
    }
}

fn variable(name: &str, description: String, store: Store, is_optional: bool) -> String {
    let bare = |name: &str, source: &str| (name.to_owned(), Expression::Bare(source.into()));
    let mut body =
        vec![("description".into(), Expression::Text(description)), bare("type", "string")];
    body.extend((store == Store::Secrets).then(|| bare("sensitive", "true")));
    body.extend(is_optional.then(|| bare("default", "null")));
    block(&format!("variable {name:?}"), &body)
}

/// Makes names valid and distinct. They hold nothing that a shell refuses after `TF_VAR_`.
#[derive(Default)]
struct Identifiers {
    taken: HashSet<String>,
    /// The last number that each name was given.
    numbers: HashMap<String, usize>,
}

impl Identifiers {
    fn take(&mut self, name: &str) -> String {
        let mut base = Text::from(name).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !base.starts_with(|c: char| !c.is_ascii_digit()) {
            base.insert(0, '_');
        }
        let (number, mut name) = (self.numbers.entry(base.clone()).or_insert(1), base.clone());
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{base}_{number}");
        }
        name
    }
}
