//! The part of a row that holds values: the JSON of Terraform's version 4 state file.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use esker_value::json::{self, JsonError, Plain, Typed};
use esker_value::{Identity, Marks, Path, Schema, Step, Text, Type, Value};
use serde::de::DeserializeOwned;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::StateError;
use crate::tfstate::RESOURCE_FIELD;

/// Esker's own field: the paths that are [`Marks::CONCEALED`].
const CONCEALED_FIELD: &str = "esker_concealed";
/// OpenTofu's record of `lifecycle { destroy = false }`.
const SKIP_DESTROY_FIELD: &str = "skip_destroy";
/// The other fields of an instance in Terraform 1.15 and OpenTofu 1.11, which Esker only keeps.
const KEPT_FIELDS: [&str; 3] = ["attributes_flat", "depends_on", "provider"];
const IDENTITY_FIELD: &str = "identity";
const IDENTITY_VERSION_FIELD: &str = "identity_schema_version";

/// A JSON object, split into its fields and no further.
pub(crate) type RawFields<'a> = BTreeMap<String, &'a RawValue>;

/// An instance object of the state file, less the fields that have columns of their own.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payload(pub(crate) Arc<str>);

/// An output of the state file: its value, its type, and whether it is sensitive.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output(pub(crate) Arc<str>);

/// A payload, read but for its attributes.
pub struct Contents<'a> {
    pub schema_version: u64,
    /// JSON in the shape of that version of the schema.
    pub attributes: &'a str,
    pub private: Vec<u8>,
    pub identity: Option<Identity>,
    sensitive: Vec<Path>,
    concealed: Vec<Path>,
    foreign: RawFields<'a>,
}

impl Payload {
    /// Stores a wholly known object. Fields of `earlier` that Esker does not know are carried over.
    pub fn new(
        value: &Value,
        schema: &Schema,
        private: &[u8],
        identity: Option<&Identity>,
        earlier: Option<&Self>,
    ) -> Result<Self, JsonError> {
        let foreign = earlier.and_then(|earlier| earlier.contents().ok()).map(|it| it.foreign);
        json_object(|fields| {
            fields.serialize_entry("schema_version", &schema.version)?;
            fields.serialize_entry("attributes", &Typed(value, schema.ty()))?;
            fields
                .serialize_entry("sensitive_attributes", &stored_paths(value, Marks::SENSITIVE))?;
            if !private.is_empty() {
                fields.serialize_entry("private", &BASE64_STANDARD.encode(private))?;
            }
            if let Some(Identity { version, json }) = identity {
                fields.serialize_entry(IDENTITY_VERSION_FIELD, version)?;
                fields.serialize_entry(IDENTITY_FIELD, serde_json::from_str::<&RawValue>(json)?)?;
            }
            write_concealed(value, fields)?;
            foreign.iter().flatten().try_for_each(|(name, raw)| fields.serialize_entry(name, raw))
        })
        .map(Self)
    }

    /// A quick test that says no where it cannot tell, as for a payload that was pushed.
    pub fn has_schema_version(&self, version: u64) -> bool {
        self.own_start().is_some_and(|(stored, _)| stored == version)
    }

    /// The schema version and what follows it, if [`Self::new`] wrote this. The fields of a pushed
    /// payload are sorted, so there `attributes` comes first.
    fn own_start(&self) -> Option<(u64, &str)> {
        let (version, rest) = self.0.strip_prefix("{\"schema_version\":")?.split_once(',')?;
        Some((version.parse().ok()?, rest))
    }

    /// Most payloads have nothing but attributes, whose end can then be found without reading them.
    fn plain_contents(&self) -> Option<Contents<'_>> {
        let (schema_version, rest) = self.own_start()?;
        let attributes = rest.strip_prefix("\"attributes\":").filter(|it| it.starts_with('{'))?;
        let attributes = attributes.strip_suffix(",\"sensitive_attributes\":[]}")?;
        let (private, identity, sensitive, concealed, foreign) = Default::default();
        Some(Contents {
            schema_version,
            attributes,
            private,
            identity,
            sensitive,
            concealed,
            foreign,
        })
    }

    /// Whether the object's block had `destroy = false` when it was last applied.
    pub fn skips_destroy(&self) -> bool {
        let is_set = |it: Contents<'_>| {
            it.foreign.get(SKIP_DESTROY_FIELD).is_some_and(|raw| raw.get() == "true")
        };
        self.0.contains("\"skip_destroy\":true") && self.contents().is_ok_and(is_set)
    }

    /// The same payload, with [`Self::skips_destroy`] as given.
    #[must_use]
    pub fn with_skip_destroy(self, skips: bool) -> Self {
        let rewrite = || {
            self.rewritten(SKIP_DESTROY_FIELD, |fields| match skips {
                true => fields.serialize_entry(SKIP_DESTROY_FIELD, &true),
                false => Ok(()),
            })
        };
        (skips != self.skips_destroy()).then(rewrite).and_then(Result::ok).unwrap_or(self)
    }

    /// The same payload, with the concealed parts of `value`, which was read from it.
    pub fn concealing(&self, value: &Value) -> Result<Self, StateError> {
        self.rewritten(CONCEALED_FIELD, |fields| write_concealed(value, fields))
    }

    /// With what `write` writes in the place of one field.
    fn rewritten(
        &self,
        name: &str,
        write: impl FnOnce(&mut FieldWriter<'_, '_>) -> serde_json::Result<()>,
    ) -> Result<Self, StateError> {
        let mut rest = split(&self.0)?;
        rest.remove(name);
        let rewritten = json_object(|fields| {
            // The quick ways to read a payload rely on this order.
            for name in ["schema_version", "attributes", "sensitive_attributes"] {
                rest.remove(name).iter().try_for_each(|raw| fields.serialize_entry(name, raw))?;
            }
            rest.iter().try_for_each(|(name, raw)| fields.serialize_entry(name, raw))?;
            write(fields)
        });
        rewritten.map(Self).map_err(StateError::damaged)
    }

    /// A quick test that says yes where it cannot tell.
    pub(crate) fn may_have_marks(&self) -> bool {
        let after = self.0.rsplit_once("\"sensitive_attributes\":").map(|(_, after)| after);
        after.is_none_or(|after| !after.starts_with("[]") || after.contains(CONCEALED_FIELD))
    }

    pub fn contents(&self) -> Result<Contents<'_>, StateError> {
        if let Some(contents) = self.plain_contents() {
            return Ok(contents);
        }
        let mut fields = split(&self.0)?;
        let private: String = take(&mut fields, "private")?;
        let attributes =
            fields.remove("attributes").map(RawValue::get).filter(|it| it.starts_with('{'));
        let version = take(&mut fields, IDENTITY_VERSION_FIELD)?;
        let identity = fields.remove(IDENTITY_FIELD).map(RawValue::get).filter(|it| *it != "null");
        Ok(Contents {
            identity: identity.map(|json| Identity { version, json: json.into() }),
            schema_version: take(&mut fields, "schema_version")?,
            attributes: attributes
                .ok_or_else(|| StateError::damaged("an object has no `attributes`"))?,
            private: BASE64_STANDARD.decode(private).map_err(|_| bad_field("private"))?,
            sensitive: take_paths(&mut fields, "sensitive_attributes")?,
            concealed: take_paths(&mut fields, CONCEALED_FIELD)?,
            foreign: fields,
        })
    }
}

impl Contents<'_> {
    pub fn has_secrets(&self) -> bool {
        !self.sensitive.is_empty()
    }

    /// The names of the non-empty fields, of the instance or of its resource, whose meaning Esker
    /// does not know.
    pub fn unknown_fields(&self) -> Result<Vec<String>, StateError> {
        let mut fields = self.foreign.clone();
        let of_resource = fields.remove(RESOURCE_FIELD).map(|raw| split(raw.get())).transpose()?;
        fields.retain(|name, raw| match name.as_str() {
            SKIP_DESTROY_FIELD => raw.get() != "true",
            name => !KEPT_FIELDS.contains(&name),
        });
        let is_empty =
            |raw: &RawValue| ["null", "false", "0", "\"\"", "[]", "{}"].contains(&raw.get());
        let all = fields.into_iter().chain(of_resource.into_iter().flatten());
        Ok(all.filter(|(_, raw)| !is_empty(raw)).map(|(name, _)| name).collect())
    }

    /// Puts the stored marks on the object that was read from `attributes`.
    pub fn mark(&self, value: Value) -> Value {
        value
            .with_marks_at(&self.sensitive, Marks::SENSITIVE)
            .with_marks_at(&self.concealed, Marks::CONCEALED)
    }

    pub fn value(&self, ty: Option<Type>) -> Result<Value, StateError> {
        let Some(ty) = ty else { return self.untyped_value() };
        Ok(self.mark(json::decode(self.attributes, ty).map_err(StateError::damaged)?))
    }

    /// With no type, a path may miss its part, which can lie inside a wrapper that gives its type.
    /// So the whole attribute is marked.
    fn untyped_value(&self) -> Result<Value, StateError> {
        let value = json::decode_untyped(self.attributes).map_err(StateError::damaged)?;
        let reachable = |path: &Path| match value.at(path) {
            Some(_) => path.clone(),
            None => path.iter().take(1).cloned().collect(),
        };
        let [sensitive, concealed]: [Vec<Path>; 2] =
            [&self.sensitive, &self.concealed].map(|paths| paths.iter().map(reachable).collect());
        Ok(value
            .with_marks_at(&sensitive, Marks::SENSITIVE)
            .with_marks_at(&concealed, Marks::CONCEALED))
    }
}

impl Output {
    /// An output is sensitive as a whole, or not at all.
    pub fn new(value: &Value) -> Result<Self, JsonError> {
        json_object(|fields| {
            fields.serialize_entry("value", &Plain(value))?;
            fields.serialize_entry("type", &value.ty())?;
            if value.marks().is_sensitive() {
                fields.serialize_entry("sensitive", &true)?;
            }
            write_concealed(value, fields)
        })
        .map(Self)
    }

    pub fn value(&self) -> Result<Value, StateError> {
        let mut fields = split(&self.0)?;
        let raw = |name| fields.get(name).map(|raw| raw.get()).ok_or_else(|| bad_field(name));
        let ty = Type::from_json(raw("type")?).map_err(StateError::damaged)?;
        let value = match ty.is_dynamic() {
            true => json::decode_untyped(raw("value")?),
            false => json::decode(raw("value")?, ty),
        };
        let marks = if take(&mut fields, "sensitive")? { Marks::SENSITIVE } else { Marks::empty() };
        let concealed = take_paths(&mut fields, CONCEALED_FIELD)?;
        Ok(value
            .map_err(StateError::damaged)?
            .with_marks_at(&concealed, Marks::CONCEALED)
            .with_marks(marks))
    }
}

macro_rules! opaque_in_logs {
    ($($secret:ty),*) => {$(
        impl fmt::Debug for $secret {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "({} bytes)", self.0.len())
            }
        }
    )*};
}

opaque_in_logs!(Payload, Output);

type FieldWriter<'a, 'b> =
    <&'a mut serde_json::Serializer<&'b mut Vec<u8>> as Serializer>::SerializeMap;

fn json_object(
    write: impl FnOnce(&mut FieldWriter<'_, '_>) -> serde_json::Result<()>,
) -> Result<Arc<str>, JsonError> {
    let mut bytes = Vec::with_capacity(1024);
    let mut serializer = serde_json::Serializer::new(&mut bytes);
    let mut fields = serializer.serialize_map(None)?;
    write(&mut fields)?;
    fields.end()?;
    Ok(str::from_utf8(&bytes).expect("JSON is text").into())
}

fn write_concealed(value: &Value, fields: &mut FieldWriter<'_, '_>) -> serde_json::Result<()> {
    if !value.deep_marks().contains(Marks::CONCEALED) {
        return Ok(());
    }
    fields.serialize_entry(CONCEALED_FIELD, &stored_paths(value, Marks::CONCEALED))
}

pub(crate) fn split(json: &str) -> Result<RawFields<'_>, StateError> {
    serde_json::from_str(json).map_err(|_| StateError::damaged("a JSON object is malformed"))
}

/// Removes and reads a field. One that is absent or null is the default.
pub(crate) fn take<T: DeserializeOwned + Default>(
    fields: &mut RawFields<'_>,
    name: &str,
) -> Result<T, StateError> {
    let Some(raw) = fields.remove(name) else { return Ok(T::default()) };
    serde_json::from_str::<Option<T>>(raw.get())
        .map(Option::unwrap_or_default)
        .map_err(|_| bad_field(name))
}

pub(crate) fn bad_field(name: &str) -> StateError {
    StateError::Damaged(format!("the field `{name}` is missing or malformed"))
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
enum StoredStep {
    GetAttr(Text),
    Index(StoredKey),
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    value: serde_json::Value,
    r#type: serde_json::Value,
}

fn stored_paths(value: &Value, marks: Marks) -> Vec<Vec<StoredStep>> {
    let index = |value, ty: &str| StoredStep::Index(StoredKey { value, r#type: ty.into() });
    let stored = |step: &Step| match step {
        Step::Attr(name) => StoredStep::GetAttr(name.clone()),
        Step::Key(key) => index(key.as_str().into(), "string"),
        Step::Index(position) => index((*position).into(), "number"),
    };
    value.marked_paths(marks).iter().map(|path| path.iter().map(stored).collect()).collect()
}

/// A path stops before a key that is neither a string nor an index, which is a set's element.
fn take_paths(fields: &mut RawFields<'_>, name: &str) -> Result<Vec<Path>, StateError> {
    let step = |stored| match stored {
        StoredStep::GetAttr(name) => Some(Step::Attr(name)),
        StoredStep::Index(StoredKey { value, .. }) => match value.as_str() {
            Some(key) => Some(Step::Key(key.into())),
            None => Some(Step::Index(value.as_u64()?.try_into().ok()?)),
        },
    };
    let paths: Vec<Vec<StoredStep>> = take(fields, name)?;
    Ok(paths.into_iter().map(|path| path.into_iter().map_while(step).collect()).collect())
}

/// The values of stored outputs, with their marks.
pub fn decode_outputs(
    outputs: &BTreeMap<Text, Output>,
) -> Result<BTreeMap<Text, Value>, StateError> {
    outputs.iter().map(|(name, output)| Ok((name.clone(), output.value()?))).collect()
}
