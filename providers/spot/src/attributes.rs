//! What several schemas have in common, and how Spot's fields become attributes.

use esker_provider::validator::{length, matches, predicate};
use esker_provider::{Attr, SchemaBuilder, UseStateForUnknown, integer, object, string};
use serde_json::Value as Json;

pub(crate) const USE_NAME: &str = "use `name`";
pub(crate) const USE_CLOUDSPACE_NAME: &str = "use `cloudspace_name`";

/// A resource and its data source declare the same attributes, but only the resource plans them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Resource,
    Data,
}

impl Side {
    /// What the user sets in a resource, as `settable` says, and the data source reports.
    pub fn setting(self, attr: Attr, about: &str, settable: impl FnOnce(Attr) -> Attr) -> Attr {
        let attr = attr.description(about);
        if self == Self::Resource { settable(attr) } else { attr.computed() }
    }

    /// What Spot sets. An update leaves it as it is, and the next refresh brings the new value.
    pub fn status(self, attr: Attr, about: &str) -> Attr {
        self.setting(attr, about, |attr| attr.computed().modifier(UseStateForUnknown))
    }

    /// An optional setting that the published schema lets a data source have too.
    pub fn optional(self, attr: Attr) -> Attr {
        if self == Self::Resource { attr.optional() } else { attr.optional().computed() }
    }
}

pub(crate) fn reported_text(about: &str) -> Attr {
    string().computed().description(about)
}

pub(crate) fn reported_count(about: &str) -> Attr {
    integer().computed().description(about)
}

pub(crate) fn reported_object(schema: SchemaBuilder) -> Attr {
    object(schema).computed()
}

pub(crate) fn last_updated() -> Attr {
    reported_text("When Esker last created or updated the resource.")
}

/// One of the attributes by which a data source finds its object.
pub(crate) fn key(about: &str) -> Attr {
    reported_text(about).optional()
}

pub(crate) fn kubernetes_name(attr: Attr) -> Attr {
    attr.validator(length(1..=63)).validator(matches("^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$"))
}

/// The published pattern allows capitals, which the server refuses.
pub(crate) fn cloudspace_name(attr: Attr) -> Attr {
    let is_lower_case =
        predicate("should have no uppercase letters, because Spot rejects them", |name| {
            !name.as_str().is_some_and(|name| name.contains(char::is_uppercase))
        });
    kubernetes_name(attr).validator(is_lower_case.warning())
}

/// Spot leaves out a field that is empty.
pub(crate) fn text(field: &Json) -> &str {
    field.as_str().unwrap_or_default()
}

pub(crate) fn text_or_null(field: &Json) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

/// Spot leaves out a field that is 0.
pub(crate) fn count(field: &Json) -> i64 {
    field.as_i64().unwrap_or_default()
}

/// Adds the fields of one JSON object to another.
pub(crate) fn joined(mut object: Json, more: Json) -> Json {
    if let (Json::Object(fields), Json::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
