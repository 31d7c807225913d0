//! Puts converted Workspaces together with the variables and the provider that they need.

use std::collections::{BTreeMap, HashMap};

use esker_emit::{Arguments, Block, Expression, Identifiers};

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

    pub fn add(&mut self, workspace: &Workspace, mut body: Arguments) {
        body.iter_mut()
            .for_each(|(name, value)| self.find_selectors(name, value, &workspace.namespace));
        let has_policy = body.iter().any(|(name, _)| name == "deletion_policy");
        let name = self.resource_names.take(&workspace.name);
        let block = Block::new("resource", [RESOURCE_TYPE, &name], body);
        self.parts.push(if has_policy { "" } else { NO_POLICY }.to_owned() + &block.to_string());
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

    fn add_key(&mut self, store: Store, selector: &mut Arguments, namespace: &str) {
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
                ("optional", Expression::Bool(flag)) => is_optional = *flag,
                _ => {}
            }
        }
        let keys = self.keys.entry(store).or_default().entry(object).or_default();
        *keys.entry(key).or_insert(true) &= is_optional;
    }

    pub fn text(self) -> String {
        let (mut parts, mut settings) = (Vec::new(), Arguments::new());

        // The two words that a variable cannot be called, among those with a `_`.
        let mut names = Identifiers::besides(["for_each", "depends_on"]);
        for (store, objects) in self.keys {
            let objects = objects.into_iter().map(|(object, keys)| {
                let entries = keys.into_iter().map(|(key, is_optional)| {
                    let name = names.take(&format!("{object}_{key}"));
                    let description = format!("The key {key} of the {} {object}.", store.noun());
                    parts.push(variable(&name, description, store, is_optional));
                    (key, Expression::reference(["var", &name]))
                });
                let entries = Expression::Object(entries.collect());
                (object, entries)
            });
            settings.push((store.setting().into(), Expression::Object(objects.collect())));
        }
        if !settings.is_empty() {
            parts.push(Block::new("provider", ["tfc"], settings).to_string());
        }
        parts.extend(self.parts);
        parts.join("\n")
    }
}

fn variable(name: &str, description: String, store: Store, is_optional: bool) -> String {
    let mut body = vec![
        ("description".into(), Expression::Text(description)),
        ("type".into(), Expression::reference(["string"])),
    ];
    body.extend((store == Store::Secrets).then(|| ("sensitive".into(), Expression::Bool(true))));
    body.extend(is_optional.then(|| ("default".into(), Expression::Null)));
    Block::new("variable", [name], body).to_string()
}
