//! What an author's `list` gives for each object.

use esker_value::{Text, Value};

use crate::protocol::Listed;

/// An object that [`Resource::list`](crate::Resource::list) has found.
#[derive(Clone, Debug)]
#[must_use]
pub struct Found {
    pub(crate) id: String,
    name: Option<String>,
    attributes: Vec<(Text, Value)>,
}

impl Found {
    /// `id` is what [`Resource::import`](crate::Resource::import) takes for the object. Esker takes the object
    /// to be managed if a state has one of this type whose `id` attribute is the same.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), name: None, attributes: Vec::new() }
    }

    /// What people call the object, if that is not its id.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Has Esker recognise the object in a state by this attribute, and not by `id`. If it is called
    /// several times, all the attributes must match. The value is shown, so it must be no secret.
    pub fn known_by(mut self, attribute: &str, value: impl Into<Value>) -> Self {
        self.attributes.push((attribute.into(), value.into()));
        self
    }

    pub(crate) fn into_listed(self, object: Option<Value>) -> Listed {
        let Self { id, name, mut attributes } = self;
        if attributes.is_empty() {
            attributes.push(("id".into(), id.as_str().into()));
        }
        let (import_id, identity) = (Some(id.as_str().into()), Value::object(attributes));
        Listed {
            display_name: name.unwrap_or(id),
            identity,
            identity_version: 0,
            import_id,
            object,
        }
    }
}
