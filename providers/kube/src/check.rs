//! Checks a configuration against its CRD, with no cluster. CEL rules are left to the server.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use esker_value::schema::{
    Attribute, Block, Literal, Measure, Nesting, Requirement, Rule, Wording,
};
use esker_value::{Diagnostic, Diagnostics, Number, Path, TypeKind, Value, convert_strictly};
use regex::Regex;

use crate::kind::part;

#[derive(Default)]
pub struct Checker {
    /// `None` for one that only Go can read, which the server then checks.
    patterns: Mutex<BTreeMap<String, Option<Regex>>>,
}

/// Where a value is. Within a secret, whose keys may be secret too, the path goes no further.
#[derive(Clone, Default)]
struct FieldPath {
    path: Path,
    is_secret: bool,
}

impl FieldPath {
    fn within(&self, outer: &Value, extend: impl FnOnce(&Path) -> Path) -> Self {
        let is_secret = self.is_secret || outer.marks().is_secret();
        Self { path: if is_secret { self.path.clone() } else { extend(&self.path) }, is_secret }
    }

    fn error(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("`{}` {what}", self.path)).on(self.path.clone())
    }
}

impl Checker {
    pub fn check(&self, manifest: &Block, config: &Value) -> Diagnostics {
        let mut found = Diagnostics::new();
        self.members(manifest, config, &FieldPath::default(), &mut found);
        found
    }

    fn members(
        &self,
        block: &Block,
        object: &Value,
        field_path: &FieldPath,
        found: &mut Diagnostics,
    ) {
        for (name, attribute) in block.iter() {
            let field_path = field_path.within(object, |path| path.attr(name));
            match part(object, &[name]) {
                value if value.is_null() && attribute.required => {
                    found.push(field_path.error("is required"))
                }
                value if value.is_null() || value.is_unknown() => {}
                value => self.attribute(attribute, value, &field_path, found),
            }
        }
    }

    /// The engine has checked shapes and types, except where it sees `any`.
    fn attribute(
        &self,
        attribute: &Attribute,
        value: &Value,
        field_path: &FieldPath,
        found: &mut Diagnostics,
    ) {
        let ty = attribute.ty();
        let fitted = match ty.kind() {
            TypeKind::Dynamic => Some(value.clone()),
            _ if attribute.nested().is_none() && !ty.has_dynamic() => {
                convert_strictly(value, attribute.constraint()).ok()
            }
            TypeKind::List(_) => value.as_sequence().map(|_| value.clone()),
            _ => value.as_fields().map(|_| value.clone()),
        };
        let Some(value) = &fitted else {
            return found.push(field_path.error(format!("must be of the type {}", ty.describe())));
        };
        for rule in &attribute.rules {
            if let Rule::Check(requirement) = rule {
                self.requirement(requirement, value, field_path, found);
            }
        }
        match attribute.nested() {
            None => {}
            Some(nested) if nested.nesting == Nesting::Single => {
                self.object(&nested.block, value, field_path, found)
            }
            Some(nested) => {
                elements(value, field_path).for_each(|(it, field_path)| {
                    self.object(&nested.block, it, &field_path, found)
                });
            }
        }
    }

    fn object(
        &self,
        block: &Block,
        object: &Value,
        field_path: &FieldPath,
        found: &mut Diagnostics,
    ) {
        let Some(fields) = object.as_fields() else {
            return found
                .extend((!object.is_unknown()).then(|| field_path.error("must be an object")));
        };
        for name in fields.keys().iter().filter(|name| block.get(name).is_none()) {
            let error = field_path
                .within(object, |path| path.attr(name))
                .error("is not a field of the CRD");
            found.push(error.suggest(name, block.names().iter()));
        }
        self.members(block, object, field_path, found);
    }

    fn requirement(
        &self,
        wanted: &Requirement,
        value: &Value,
        field_path: &FieldPath,
        found: &mut Diagnostics,
    ) {
        let is_met = match wanted {
            _ if value.is_null() || value.is_unknown() => true,
            Requirement::Each(inner) => {
                return elements(value, field_path)
                    .for_each(|(it, field_path)| self.requirement(inner, it, &field_path, found));
            }
            Requirement::Whole => value.as_i64().is_some(),
            Requirement::OneOf(choices) => {
                !value.ty().is_primitive() || choices.iter().any(|choice| choice.0 == *value)
            }
            Requirement::Matches(pattern) => {
                value.as_str().is_none_or(|text| self.matches(pattern, text))
            }
            Requirement::Within { measure, least, most } => {
                measured(*measure, value).is_none_or(|size| {
                    let bound = |bound: &Option<Literal>| bound.as_ref()?.0.as_number().cloned();
                    bound(least).is_none_or(|it| it <= size)
                        && bound(most).is_none_or(|it| size <= it)
                })
            }
            Requirement::Custom(Wording::Code(code)) if code == "x-kubernetes-int-or-string" => {
                let is_either = value.as_i64().is_some() || value.as_str().is_some();
                return found.extend(
                    (!is_either).then(|| field_path.error("must be a whole number or a string")),
                );
            }
            Requirement::Custom(_) => true,
        };
        found.extend((!is_met).then(|| field_path.error(wanted)));
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        let mut patterns = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        let compiled = patterns.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok());
        compiled.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }
}

fn elements<'a>(
    value: &'a Value,
    field_path: &'a FieldPath,
) -> impl Iterator<Item = (&'a Value, FieldPath)> {
    let placed =
        move |(at, item)| (item, field_path.within(value, |path| path.join(value.step_to(at))));
    value.items().iter().enumerate().map(placed)
}

fn measured(measure: Measure, value: &Value) -> Option<Number> {
    match measure {
        Measure::Value => value.as_number().cloned(),
        Measure::Length => Some(value.as_str()?.chars().count().into()),
        // What is null is not sent, and what is unknown may turn out null.
        Measure::Size if value.items().iter().any(Value::is_unknown) => None,
        Measure::Size
            if value.ty().as_object().is_some() && value.items().iter().any(Value::is_null) =>
        {
            None
        }
        Measure::Size => value.known_length().map(Into::into),
    }
}
