//! The objects that an author's code takes and returns.

use std::ops::Index;

use esker_value::json::{Plain, decode_untyped};
use esker_value::{ConvertError, Diagnostic, Type, TypeKind, Value, convert};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::guard::providers_fault;
use crate::layout::{NULL, is_present, without_unknowns};

/// The attributes of a resource, a data source or a provider's settings. It is cheap to clone.
///
/// `object["name"]` gives an attribute as a [`Value`], or null if there is no such attribute.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub(crate) value: Value,
    /// The schema's type, which differs from the value's where an attribute is `any`.
    ty: Type,
}

impl Object {
    pub(crate) fn new(value: &Value, ty: Type) -> Self {
        Self { value: value.clone(), ty }
    }

    /// Reads one attribute through serde. Unknown parts read as null, so ask for an `Option`
    /// unless it is sure to be set.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.locate(name)?;
        deserialize(&self[name], &format!("`{name}`")).map_err(|error| error.on(name))
    }

    /// Reads all attributes through serde. Unknown parts read as null.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        deserialize(&self.value, "the object")
    }

    /// Sets one attribute, converting `value` to its type.
    pub fn with(self, name: &str, value: impl Into<Value>) -> Result<Self> {
        let (at, ty) = self.locate(name)?;
        let value = convert(&value.into().unmarked_deep(), ty)
            .map_err(|error| misfit(error.within(esker_value::Step::Attr(name.into()))))?;
        let mut items = self.value.items().to_vec();
        let Some(slot) = items.get_mut(at) else {
            return Err(providers_fault(format!("There is no object in which to set `{name}`")));
        };
        *slot = value;
        Ok(Self { value: self.value.with_items(items), ..self })
    }

    /// Sets every attribute for which `data`, such as a service's reply, has a field of the same
    /// name. Other fields are ignored, and other attributes stay. The same holds inside an object,
    /// a map's entries and a list that keeps its length; a set is taken whole.
    pub fn fill_from(self, data: &impl Serialize) -> Result<Self> {
        let data = decode_untyped(&serde_json::to_string(data)?)?;
        if data.as_fields().is_none() {
            return Err(providers_fault("An object can be filled only from a struct or a map"));
        }
        let value = convert(&merged(&self.value, &data, self.ty), self.ty).map_err(misfit)?;
        Ok(Self { value, ..self })
    }

    /// Hides parts of a data source's result from people, but not from the language.
    #[doc(hidden)]
    #[must_use]
    pub fn concealing(self, paths: &[esker_value::Path]) -> Self {
        Self { value: self.value.with_marks_at(paths, esker_value::Marks::CONCEALED), ..self }
    }

    pub(crate) fn locate(&self, name: &str) -> Result<(usize, Type)> {
        let object = self.ty.as_object();
        object.and_then(|it| it.names().position(name).zip(it.get(name))).ok_or_else(|| {
            let names = object.iter().flat_map(|it| it.names().as_slice());
            providers_fault(format!("The schema has no attribute `{name}`")).suggest(name, names)
        })
    }
}

impl Index<&str> for Object {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.value.get(name).unwrap_or(&NULL)
    }
}

/// Shows no values, as any of them may be a secret.
impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Object").finish_non_exhaustive()
    }
}

fn misfit(error: ConvertError) -> Diagnostic {
    providers_fault(format!("The provider's value does not match its schema: {error}"))
}

fn deserialize<T: DeserializeOwned>(value: &Value, what: &str) -> Result<T> {
    let json = Plain(&without_unknowns(value)).to_json()?;
    serde_json::from_str(&json).map_err(|error| {
        // Serde's messages quote the value, which may be a secret. Keep only what it wanted.
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
        let mut error = Diagnostic::error(format!("The provider cannot read {what}"));
        error.detail = match message.rsplit_once(", expected ") {
            Some((_, wanted)) => Some(format!("it expects {wanted}")),
            None => message.starts_with("missing field").then(|| message.to_owned()),
        };
        error
    })
}

/// `data` laid over `base`, in a form that converts to `ty`.
fn merged(base: &Value, data: &Value, ty: Type) -> Value {
    let under = |key: &str| base.get(key).unwrap_or(&NULL);
    match (ty.kind(), data.as_fields(), data.as_sequence()) {
        (TypeKind::Object(object), Some(fields), _) => {
            Value::object(object.iter().map(|(name, ty)| match fields.get(name) {
                Some(data) => (name, merged(under(name), data, ty)),
                None => (name, under(name).clone()),
            }))
        }
        (TypeKind::Map(ty), Some(fields), _) => {
            Value::object(fields.iter().map(|(key, data)| (key, merged(under(key), data, ty))))
        }
        (TypeKind::List(ty), _, Some(items))
            if is_present(base) && base.items().len() == items.len() =>
        {
            Value::tuple(base.items().iter().zip(items).map(|(base, data)| merged(base, data, ty)))
        }
        (TypeKind::List(ty) | TypeKind::Set(ty), _, Some(items)) => {
            Value::tuple(items.iter().map(|data| merged(&NULL, data, ty)))
        }
        _ => data.clone(),
    }
}
