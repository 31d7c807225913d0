//! Converting a value to a type, by Terraform's rules.

mod types;
mod unify;

use std::fmt;

pub use types::converted_type;
pub use unify::unify;

use crate::{
    Fields, Number, ObjectType, Path, Quoted, Refinement, Step, Text, Type, TypeKind, Value, View,
    did_you_mean,
};

/// Why a value does not convert. It tells nothing about the inside of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConvertError {
    /// The part at fault.
    pub path: Path,
    pub message: String,
    pub help: Option<String>,
}

impl ConvertError {
    const STRAY: &str = "there is no such attribute";

    /// Whether strict conversion found an attribute that the type lacks, at the end of `path`.
    pub fn is_stray_attribute(&self) -> bool {
        self.message == Self::STRAY
    }

    fn new(message: impl Into<String>) -> Self {
        Self { path: Path::root(), message: message.into(), help: None }
    }

    fn mismatch(from: Type, to: Type) -> Self {
        match (from.kind(), to.kind()) {
            (TypeKind::Tuple(given), TypeKind::Tuple(wanted)) => Self::new(format!(
                "a tuple of {} elements is required, not of {}",
                wanted.len(),
                given.len()
            )),
            _ => Self::new(format!("{} is required, not {}", to.describe(), from.describe())),
        }
    }

    fn missing(name: &str) -> Self {
        Self::new(format!("the attribute {} is required", Quoted(name)))
    }

    fn mixed() -> Self {
        Self::new("all elements must have the same type")
    }

    /// The same error, seen from one level further out.
    pub fn within(mut self, step: Step) -> Self {
        self.path.prepend(step);
        self
    }
}

impl fmt::Display for ConvertError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "at `{}`, ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConvertError {}

type Converted<T = Value> = Result<T, ConvertError>;

/// Converts a value, keeping its marks. Attributes that an object type lacks are dropped, and
/// optional ones that the value lacks become null.
pub fn convert(value: &Value, to: Type) -> Converted {
    Converter { strict: false }.convert(value, to)
}

/// Like [`convert`], but an attribute that an object type lacks is an error, at any depth.
pub fn convert_strictly(value: &Value, to: Type) -> Converted {
    Converter { strict: true }.convert(value, to)
}

#[derive(Clone, Copy)]
struct Converter {
    strict: bool,
}

impl Converter {
    fn convert(self, value: &Value, to: Type) -> Converted {
        if value.ty() == to || to.is_dynamic() {
            return Ok(value.clone());
        }
        match self.convert_unmarked(value, to) {
            Ok(converted) => Ok(converted.derived_from(value, to).with_marks(value.marks())),
            // The keys of a secret are secret too.
            Err(_) if value.marks().is_secret() && to.depth() > 0 => {
                Err(ConvertError::new(format!("the sensitive value cannot be converted to {to}")))
            }
            Err(error) => Err(error),
        }
    }

    fn convert_unmarked(self, value: &Value, to: Type) -> Converted {
        Ok(match (value.view(), to.kind()) {
            (View::Null, _) => Value::null(converted_type(value.ty(), to)?),
            (View::Unknown, _) => self.unknown(value, to)?,
            (View::Bool(value), TypeKind::String) => value.to_string().into(),
            (View::Number(number), TypeKind::String) => number.to_string().into(),
            (View::String(text), TypeKind::Number) => {
                text.parse::<Number>().map_err(|error| ConvertError::new(error.to_string()))?.into()
            }
            (View::String(text), TypeKind::Bool) => match text.as_str() {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => return Err(ConvertError::new(r#"a bool is required: "true" or "false""#)),
            },
            (View::Set(_), TypeKind::List(_)) if value.known_length().is_none() => {
                Value::unknown(converted_type(value.ty(), to)?)
            }
            (
                View::List(_) | View::Set(_) | View::Tuple(_),
                TypeKind::List(element) | TypeKind::Set(element),
            )
            | (View::Map(_) | View::Object(_), TypeKind::Map(element)) => {
                self.collection(value, to, element)?
            }
            (View::Tuple(items), TypeKind::Tuple(types)) if items.len() == types.len() => {
                let items = types.iter().enumerate().map(|(at, ty)| self.item(value, at, *ty));
                Value::tuple(items.collect::<Converted<Vec<_>>>()?)
            }
            (View::Map(fields) | View::Object(fields), TypeKind::Object(object)) => {
                self.object(value, fields, object)?
            }
            _ => return Err(ConvertError::mismatch(value.ty(), to)),
        })
    }

    fn item(self, parent: &Value, at: usize, to: Type) -> Converted {
        self.convert(&parent.items()[at], to).map_err(|error| error.within(parent.step_to(at)))
    }

    fn unknown(self, value: &Value, to: Type) -> Converted {
        let (from, known) = (value.ty(), value.refinement());
        if self.strict {
            refuse_extra_attributes(from, to)?;
        }
        let ty = converted_type(from, to)?;
        let mut refinement = Refinement { not_null: known.not_null, ..Refinement::default() };
        if ty.element().is_some() && !from.is_dynamic() {
            let length = from.children().len();
            (refinement.min_length, refinement.max_length) = match from.element() {
                Some(_) => (known.min_length, known.max_length),
                None => (length, Some(length)),
            };
            if let TypeKind::Set(_) = ty.kind() {
                refinement.min_length = refinement.min_length.min(1);
            }
        }
        Ok(Value::refined(ty, refinement))
    }

    fn collection(self, value: &Value, to: Type, wanted: Type) -> Converted {
        let items = (0..value.items().len()).map(|at| self.item(value, at, wanted));
        let mut items = items.collect::<Converted<Vec<_>>>()?;
        let mut element = match items.first() {
            Some(first) => first.ty(),
            None => types::element_type(value.ty().children(), wanted)?,
        };
        if items.iter().any(|item| item.ty() != element) {
            let types: Vec<Type> = items.iter().map(Value::ty).collect();
            let mut common = unify(&types).ok_or_else(ConvertError::mixed)?;
            // A bare null stands beside collections in a map, but not in a list or a set.
            if common.is_dynamic() && (value.as_fields().is_some() || value.has_unknown_type()) {
                let decided: Vec<Type> = types.into_iter().filter(|ty| !ty.is_dynamic()).collect();
                common = unify(&decided).unwrap_or(common);
            }
            let unified = items.iter().enumerate().map(|(at, item)| {
                convert(item, common).map_err(|error| error.within(value.step_to(at)))
            });
            items = unified.collect::<Converted<_>>()?;
            element = items[0].ty();
            if items.iter().any(|item| item.ty() != element) {
                let later =
                    Value::unknown(to.with_children(&[common])).with_marks(value.deep_marks());
                return value.has_unknown_type().then_some(later).ok_or_else(ConvertError::mixed);
            }
        }
        Ok(match (to.kind(), value.as_fields()) {
            (_, Some(fields)) => Value::map(element, fields.keys().iter().zip(items)),
            (TypeKind::Set(_), _) => Value::set(element, items),
            _ => Value::list(element, items),
        })
    }

    fn object(self, value: &Value, fields: Fields<'_>, object: ObjectType<'_>) -> Converted {
        if self.strict {
            refuse_extra_keys(fields.keys(), object)?;
        }
        let items = object.iter().enumerate().map(|(at, (name, ty))| match fields.position(name) {
            Some(position) => self.item(value, position, ty),
            None if object.is_optional(at) => Ok(Value::null(ty)),
            None => {
                let strays = fields.keys().iter().filter(|key| object.get(key).is_none());
                let help = strays.into_iter().find_map(|key| {
                    did_you_mean(key, [name]).map(|hint| format!("found {}; {hint}", Quoted(key)))
                });
                Err(ConvertError { help, ..ConvertError::missing(name) })
            }
        });
        Ok(Value::object_of(object.names(), items.collect::<Converted<_>>()?))
    }
}

fn refuse_extra_keys(keys: &[Text], object: ObjectType<'_>) -> Converted<()> {
    let Some(key) = keys.iter().find(|key| object.get(key).is_none()) else { return Ok(()) };
    let help = did_you_mean(key, object.names().iter());
    let error = ConvertError { help, ..ConvertError::new(ConvertError::STRAY) };
    Err(error.within(Step::Attr(key.clone())))
}

/// Finds a stray attribute in the type of an unknown, before apply would find it in the value.
fn refuse_extra_attributes(from: Type, to: Type) -> Converted<()> {
    if let (Some(given), Some(wanted)) = (from.as_object(), to.as_object()) {
        refuse_extra_keys(&given.names(), wanted)?;
        return given.iter().try_for_each(|(name, ty)| {
            let inner = refuse_extra_attributes(ty, wanted.get(name).unwrap_or(ty));
            inner.map_err(|error| error.within(Step::Attr(name.clone())))
        });
    }
    let Some(element) = to.element() else { return Ok(()) };
    from.children().iter().try_for_each(|child| refuse_extra_attributes(*child, element))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Marks;
    use crate::json::decode_untyped;

    fn value(json: &str) -> Value {
        decode_untyped(json).unwrap()
    }

    fn type_as(json: &str, to: Type) -> String {
        convert(&value(json), to)
            .map_or_else(|error| error.to_string(), |value| value.ty().to_string())
    }

    #[test]
    fn any_is_decided_by_the_elements() {
        let list = Type::list(Type::DYNAMIC);
        assert_eq!(type_as(r#"[1, "a", null]"#, list), "list(string)");
        assert_eq!(type_as("[[1], [2, 3]]", list), "list(list(number))");
        assert_eq!(type_as(r#"[{}, {"a": "x"}]"#, list), "list(map(string))");
        assert_eq!(type_as(r#"[{"a": null}, {"a": 1}]"#, list), "list(object({a = number}))");
        assert_eq!(type_as("[1, true]", list), "all elements must have the same type");
    }

    #[test]
    fn only_strict_conversion_refuses_a_stray_key() {
        let disks = Type::list(Type::object_constraint([("size".into(), Type::NUMBER, true)]));
        let given = value(r#"[{"size": 1}, {"sise": 2}]"#);
        assert_eq!(convert(&given, disks).unwrap().to_string(), "[{size = 1}, {size = null}]");
        let error = convert_strictly(&given, disks).unwrap_err();
        assert_eq!(error.path.to_string(), "[1].sise");
        assert!(error.is_stray_attribute());
        assert_eq!(error.help.unwrap(), "did you mean `size`?");
        assert!(convert_strictly(&Value::unknown(given.ty()), disks).is_err());
    }

    #[test]
    fn an_error_hides_the_keys_of_a_secret() {
        let secret = value(r#"{"hunter2": "x"}"#).with_marks(Marks::SENSITIVE);
        let error = convert(&secret, Type::map(Type::NUMBER)).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
