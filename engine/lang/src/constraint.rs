//! Type constraints, such as `list(object({ size = optional(number, 8) }))`.

use std::collections::BTreeMap;

use esker_value::limits::VALUE_DEPTH;
use esker_value::{ConvertError, Diagnostic, Text, Type, TypeKind, Value, View, convert};

use crate::eval::evaluate_constant;
use crate::syntax::{Call, Expr, Item, Kind};

const KEYWORDS: [&str; 4] = ["string", "number", "bool", "any"];
const CONSTRUCTORS: [&str; 5] = ["list", "set", "map", "tuple", "object"];

/// The defaults of the `optional()` attributes in a type, at any depth.
#[derive(Clone, Debug, Default, Hash)]
pub struct Defaults(Level);

#[derive(Clone, Debug, Default, Hash)]
enum Level {
    #[default]
    None,
    Elements(Box<Defaults>),
    Positions(Vec<Defaults>),
    /// Each with its own default, and those inside it.
    Attributes(BTreeMap<Text, (Option<Value>, Defaults)>),
}

type Constraint = Result<(Type, Defaults), Diagnostic>;

pub(crate) fn parse_constraint(expr: &Expr) -> Constraint {
    let ty = match (&expr.kind, expr.as_keyword().map(Text::as_str)) {
        (Kind::Call(call), _) => {
            return constructed(call)
                .and_then(within_limit)
                .map_err(|error| error.or_at(expr.span));
        }
        (_, Some("string")) => Type::STRING,
        (_, Some("number")) => Type::NUMBER,
        (_, Some("bool")) => Type::BOOL,
        (_, Some("any")) => Type::DYNAMIC,
        (_, Some(name)) => return Err(misused(name).at(expr.span)),
        _ => {
            let help = "write a type without quotes, such as `string` or `list(number)`";
            return Err(Diagnostic::error("Expected a type").help(help).at(expr.span));
        }
    };
    Ok((ty, Defaults::default()))
}

fn within_limit((ty, defaults): (Type, Defaults)) -> Constraint {
    if ty.depth() > VALUE_DEPTH {
        let summary = format!("This type is nested deeper than the limit of {VALUE_DEPTH} levels");
        return Err(Diagnostic::error(summary));
    }
    Ok((ty, defaults))
}

fn misused(name: &str) -> Diagnostic {
    let form = match name {
        "list" | "set" | "map" => &format!("{name}(string)"),
        "tuple" => "tuple([string, number])",
        "object" => "object({ name = string })",
        "optional" => "object({ name = optional(string, \"default\") })",
        _ if KEYWORDS.contains(&name) => name,
        _ => {
            return Diagnostic::error(format!("There is no type `{name}`"))
                .help("the primitive types are `string`, `number` and `bool`; `any` accepts every type")
                .suggest(name, KEYWORDS.iter().chain(&CONSTRUCTORS));
        }
    };
    Diagnostic::error(format!("Invalid use of `{name}` in a type"))
        .help(format!("write it as in `{form}`"))
}

fn constructed(call: &Call) -> Constraint {
    let [argument] = &*call.arguments else { return Err(misused(&call.name)) };
    let collection = match call.name.as_str() {
        "list" => Type::list,
        "set" => Type::set,
        "map" => Type::map,
        "tuple" if let Some(items) = argument.as_tuple() => return tuple(items),
        "object" if let Some(items) = argument.as_object() => return object(items),
        name => return Err(misused(name)),
    };
    let (element, inner) = parse_constraint(argument)?;
    let level = if inner.is_empty() { Level::None } else { Level::Elements(Box::new(inner)) };
    Ok((collection(element), Defaults(level)))
}

fn tuple(items: &[Expr]) -> Constraint {
    let (types, inner): (Vec<Type>, Vec<Defaults>) =
        items.iter().map(parse_constraint).collect::<Result<_, _>>()?;
    let level =
        if inner.iter().all(Defaults::is_empty) { Level::None } else { Level::Positions(inner) };
    Ok((Type::tuple(&types), Defaults(level)))
}

fn object(items: &[Item]) -> Constraint {
    let (mut attributes, mut defaults) = (BTreeMap::new(), BTreeMap::new());
    for Item { key, value, .. } in items {
        let error = |summary: String| Diagnostic::error(summary).at(key.span);
        let name =
            key.as_literal_text().ok_or_else(|| error("Expected an attribute name".into()))?;
        let (ty, default, is_optional) = match &value.kind {
            Kind::Call(call) if call.name == "optional" => match &*call.arguments {
                [ty] => (ty, None, true),
                [ty, default] => (ty, Some(default), true),
                _ => return Err(misused("optional").at(value.span)),
            },
            _ => (value, None, false),
        };
        let (ty, inner) = parse_constraint(ty)?;
        let default = default.map(|default| default_value(default, ty)).transpose()?;
        if attributes.insert(name, (ty, is_optional)).is_some() {
            return Err(error(format!("The type has the attribute `{name}` twice")));
        }
        if default.is_some() || !inner.is_empty() {
            defaults.insert(name.clone(), (default.map(|value| inner.fill(&value)), inner));
        }
    }
    let attributes = attributes.into_iter().map(|(name, (ty, flag))| (name.clone(), ty, flag));
    let level = if defaults.is_empty() { Level::None } else { Level::Attributes(defaults) };
    Ok((Type::object_constraint(attributes), Defaults(level)))
}

fn default_value(default: &Expr, ty: Type) -> Result<Value, Diagnostic> {
    convert(&evaluate_constant(default)?, ty).map_err(|error| {
        mismatch("The default does not match the attribute's type", error).at(default.span)
    })
}

/// The error for a value that does not convert.
pub(crate) fn mismatch(summary: &str, error: ConvertError) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(format!("{summary}: {error}"));
    diagnostic.help = error.help;
    diagnostic
}

impl Defaults {
    /// All the defaults, each at a place of its own.
    pub fn to_value(&self) -> Value {
        match &self.0 {
            Level::None => Value::NULL,
            Level::Elements(inner) => inner.to_value(),
            Level::Positions(all) => Value::tuple(all.iter().map(Self::to_value)),
            Level::Attributes(all) => Value::object(all.iter().map(|(name, (own, inner))| {
                (name, Value::tuple([own.clone().unwrap_or(Value::NULL), inner.to_value()]))
            })),
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self.0, Level::None)
    }

    /// Fills in the defaults, and converts to the type that they came with.
    pub(crate) fn convert(&self, value: &Value, ty: Type) -> Result<Value, ConvertError> {
        convert(&self.fill(value), ty)
    }

    /// Gives a default to each attribute that is missing or null. What has the wrong shape stays
    /// as it is, for conversion to refuse.
    pub(crate) fn fill(&self, value: &Value) -> Value {
        let items = value.items().iter();
        match (&self.0, value.view()) {
            _ if let Some(symbol) = value.symbol().filter(|_| !self.is_empty()) => {
                value.with_symbol(symbol.and(self))
            }
            (Level::Elements(inner), _) => rebuilt(value, items.map(|it| inner.fill(it)).collect()),
            (Level::Positions(inner), View::Tuple(_)) if inner.len() == items.len() => value
                .with_items(inner.iter().zip(items).map(|(inner, it)| inner.fill(it)).collect()),
            (Level::Attributes(attributes), View::Map(fields) | View::Object(fields)) => {
                let filled = attributes.iter().filter_map(|(name, (default, inner))| {
                    let value = match (fields.get(name), default) {
                        (Some(given), Some(default)) if given.is_null() => default.clone(),
                        (Some(given), Some(default))
                            if given.is_unknown() && !default.is_null() =>
                        {
                            not_null(given).derived_from(given, default)
                        }
                        (Some(given), _) => inner.fill(given),
                        (None, default) => default.clone()?,
                    };
                    Some((name, value))
                });
                let given = fields.iter().map(|(name, value)| (name, value.clone()));
                Value::object(given.chain(filled)).with_marks(value.marks())
            }
            _ => value.clone(),
        }
    }
}

/// An unknown that a default would replace if it were null, so that nothing else is certain.
fn not_null(unknown: &Value) -> Value {
    match unknown.refinement().not_null {
        true => unknown.clone(),
        false => Value::unknown_not_null(unknown.ty()).with_marks(unknown.marks()),
    }
}

/// A collection around other items, which may no longer have one type.
fn rebuilt(collection: &Value, items: Vec<Value>) -> Value {
    let is_uniform = items.iter().all(|item| item.ty() == items[0].ty());
    let loose = match (collection.ty().kind(), collection.as_fields()) {
        (TypeKind::Tuple(_) | TypeKind::Object(_), _) => return collection.with_items(items),
        _ if is_uniform => return collection.with_items(items),
        (_, Some(fields)) => Value::object(fields.keys().iter().zip(items)),
        _ if collection.known_length().is_none() => Value::UNKNOWN,
        _ => Value::tuple(items),
    };
    loose.with_marks(collection.marks())
}
