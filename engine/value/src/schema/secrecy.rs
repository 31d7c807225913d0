//! What a schema tells about the secrets in an object.

use super::{Attribute, Block, Nested, Nesting};
use crate::{Marks, Search, SecretFinder, Secrets, Value};

impl Block {
    /// Marks what the schema says is secret in one of this block's objects. It also conceals each
    /// computed value that repeats one of the object's secrets.
    pub fn mark_secrets(&self, object: Value) -> Value {
        self.mark_secrets_with(object, Secrets::default())
    }

    /// Like [`mark_secrets`](Self::mark_secrets), with more secrets that the object may repeat.
    pub fn mark_secrets_with(&self, object: Value, mut secrets: Secrets) -> Value {
        let object = self.mark_declared(object, false);
        self.collect_secrets(&object, &mut secrets);
        match secrets.is_empty() {
            true => object,
            false => self.conceal_copies(&object, &secrets.finder(Search::SameObject)),
        }
    }

    fn attributes_of<'a>(
        &'a self,
        object: &'a Value,
    ) -> Option<impl Iterator<Item = (&'a Attribute, &'a Value)>> {
        let fits = object.ty().as_object().map(|it| it.names()) == Some(self.names());
        fits.then(|| self.attributes.iter().zip(object.items()))
    }

    /// A mark in a set goes to the whole set, so there a secret that is null marks nothing.
    fn mark_declared(&self, object: Value, is_in_set: bool) -> Value {
        let Some(attributes) = self.has_secrets.then(|| self.attributes_of(&object)).flatten()
        else {
            return object;
        };
        let items = attributes.map(|(attribute, item)| {
            let mut item = match attribute.nested() {
                Some(nested) if nested.block.has_secrets => {
                    let is_in_set = is_in_set || nested.nesting == Nesting::Set;
                    nested.map(item, |it| nested.block.mark_declared(it.clone(), is_in_set))
                }
                _ => item.clone(),
            };
            if let Some(original) = attribute.copy_of.as_ref().and_then(|name| object.get(name)) {
                item = item.with_marks_at(&original.marked_paths(Marks::SECRET), Marks::CONCEALED);
            }
            let is_secret = attribute.sensitive && !(is_in_set && item.is_null());
            if is_secret { item.with_marks(Marks::SENSITIVE) } else { item }
        });
        object.with_items(items.collect())
    }

    /// A schema calls an attribute sensitive whatever it holds, so a short value there is more
    /// likely a setting such as `1` than a secret. One that the configuration marks is a secret.
    fn collect_secrets(&self, object: &Value, secrets: &mut Secrets) {
        let attributes = self.attributes_of(object).filter(|_| object.deep_marks().is_secret());
        for (attribute, item) in attributes.into_iter().flatten() {
            match attribute.has_secrets() {
                true => secrets.add_distinctive(item),
                false => secrets.add(item),
            }
        }
    }

    /// Conceals each computed value of an object that repeats one of the secrets.
    pub fn conceal_copies(&self, object: &Value, secrets: &SecretFinder) -> Value {
        let Some(attributes) = self.attributes_of(object) else { return object.clone() };
        let items = attributes.map(|(attribute, item)| match attribute.nested() {
            _ if item.marks().is_secret() => item.clone(),
            _ if attribute.computed => secrets.conceal(item),
            Some(nested) => nested.map(item, |it| nested.block.conceal_copies(it, secrets)),
            None => item.clone(),
        });
        object.with_items(items.collect())
    }
}

impl Nested {
    /// Changes each object in a value of this shape.
    fn map(&self, value: &Value, change: impl Fn(&Value) -> Value) -> Value {
        match self.nesting {
            Nesting::Single => change(value),
            _ => value.with_items(value.items().iter().map(change).collect()),
        }
    }
}
