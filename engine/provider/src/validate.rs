//! Runs a schema's validators and rules over a configuration.

use esker_value::{Diagnostic, Diagnostics, Path, Severity, Value};

use crate::Result;
use crate::declare::compile::Spec;
use crate::declare::rule::{Kind, Rule};
use crate::declare::validator::{Check, Validator};
use crate::guard::guarded;
use crate::layout::{Field, Layout, NULL, is_present};

pub(crate) fn validate(spec: &Spec, name: &str, config: &Value) -> Result<Diagnostics> {
    guarded(|| {
        let mut found = Diagnostics::new();
        found.extend(spec.schema.deprecated.iter().map(|advice| deprecation(name, advice)));
        check_object(&spec.layout, Part::root(config), &mut found);
        found
    })
}

/// The first error that a field's own default would get.
pub(crate) fn default_fault(field: &Field) -> Option<Diagnostic> {
    let mut found = Diagnostics::new();
    let part = Part { value: field.data.default.as_ref()?, ..Part::root(&NULL).field(field) };
    check_field(field, &part, &mut found);
    found.into_iter().find(Diagnostic::is_error)
}

fn deprecation(name: impl std::fmt::Display, advice: &str) -> Diagnostic {
    Diagnostic::warning(format!("`{name}` is deprecated")).help(advice)
}

/// A part of the configuration.
#[derive(Clone)]
struct Part<'a> {
    value: &'a Value,
    path: Path,
    /// Whether it, or something around it, is a secret by its marks or by the schema.
    is_secret: bool,
}

impl<'a> Part<'a> {
    fn root(value: &'a Value) -> Self {
        Self { value, path: Path::root(), is_secret: value.marks().is_secret() }
    }

    /// An attribute of an unknown object is unknown, and one of a null object is null.
    fn field(&self, field: &Field) -> Self {
        let value = self.value.get(&field.name).unwrap_or(self.value);
        let is_secret = self.is_secret || field.data.sensitive || value.marks().is_secret();
        Self { value, path: self.path.attr(&field.name), is_secret }
    }

    fn elements(&self) -> impl Iterator<Item = Self> {
        // The keys of a secret map are secret too.
        let hides_keys = self.is_secret && self.value.as_fields().is_some();
        self.value.items().iter().enumerate().map(move |(at, value)| Self {
            value,
            path: if hides_keys {
                self.path.clone()
            } else {
                self.path.join(self.value.step_to(at))
            },
            is_secret: self.is_secret || value.marks().is_secret(),
        })
    }

    fn holds_secret(&self, field: &Field) -> bool {
        self.is_secret || self.value.deep_marks().is_secret() || has_sensitive(field)
    }
}

fn has_sensitive(field: &Field) -> bool {
    field.data.sensitive
        || field.inner().is_some_and(|inner| inner.fields.iter().any(has_sensitive))
}

fn check_object(layout: &Layout, object: Part<'_>, found: &mut Diagnostics) {
    if !is_present(object.value) {
        return;
    }
    for (field, value) in layout.fields.iter().zip(object.value.items()) {
        let has_checks = !field.behaviour.validators.is_empty()
            || field.nested.is_some()
            || field.data.deprecated.is_some();
        if has_checks && is_present(value) {
            check_field(field, &object.field(field), found);
        }
    }
    found
        .extend(layout.rules.iter().filter_map(|rule| check_rule(rule, layout, &object)).flatten());
}

fn check_field(field: &Field, part: &Part<'_>, found: &mut Diagnostics) {
    if let Some(advice) = &field.data.deprecated
        && field.is_set(part.value) == Some(true)
    {
        found.push(deprecation(&part.path, advice).on(part.path.clone()));
    }
    for validator in &field.behaviour.validators {
        check_value(validator, validator.severity, field, part, found);
    }
    match field.inner() {
        Some(inner) if field.is_single() => check_object(inner, part.clone(), found),
        Some(inner) => part.elements().for_each(|object| check_object(inner, object, found)),
        None => {}
    }
}

fn check_value(
    validator: &Validator,
    severity: Severity,
    field: &Field,
    part: &Part<'_>,
    found: &mut Diagnostics,
) {
    const LONGEST_SHOWN: usize = 200;
    let value = part.value;
    let failure = match &validator.check {
        _ if !is_present(value) => None,
        Check::Each(inner) => {
            return part.elements().for_each(|it| check_value(inner, severity, field, &it, found));
        }
        Check::Size(range) => {
            let wrong = value.known_length().filter(|length| !range.contains(length));
            wrong.map(|length| format!("it has {length}"))
        }
        Check::Value(_, test) if !value.has_unknown() => test(&value.unmarked_deep()).err(),
        Check::Value(..) | Check::Broken(_) => None,
    };
    let Some(mut reason) = failure else { return };
    if reason.is_empty() && value.ty().is_primitive() && value.weight() <= LONGEST_SHOWN {
        reason = format!("it is {value}");
    }
    let summary = format!("`{}` {}", part.path, validator.requirement);
    let mut error = failed(summary, reason, part.holds_secret(field)).on(part.path.clone());
    error.severity = severity;
    found.push(error);
}

fn failed(summary: String, reason: String, is_secret: bool) -> Diagnostic {
    let error = Diagnostic::error(summary);
    if is_secret || reason.is_empty() { error } else { error.detail(reason) }
}

fn check_rule(rule: &Rule, layout: &Layout, object: &Part<'_>) -> Option<Vec<Diagnostic>> {
    let resolve = |name: &String| {
        let route = layout.route(name)?;
        Some((*route.last()?, route.iter().fold(object.clone(), |part, field| part.field(field))))
    };
    let parts: Vec<(&Field, Part<'_>)> = rule.names.iter().map(resolve).collect::<Option<_>>()?;
    let set: Vec<Option<bool>> = parts.iter().map(|(field, it)| field.is_set(it.value)).collect();
    let count = set.iter().filter(|is_set| **is_set == Some(true)).count();
    let is_none = set.iter().all(|is_set| *is_set == Some(false));
    let values = parts.iter().map(|(field, it)| field.or_default(it.value).unmarked_deep());
    let mut reason = String::new();
    let is_broken = match &rule.kind {
        Kind::ConflictsWith => set[0] == Some(true) && count > 1,
        Kind::AlsoRequires => set[0] == Some(true) && set.contains(&Some(false)),
        Kind::ExactlyOne => is_none || count > 1,
        Kind::AtLeastOne => is_none,
        Kind::Custom { .. } if parts.iter().any(|(_, part)| part.value.has_unknown()) => false,
        Kind::Custom { test, .. } => {
            test(&values.collect::<Vec<_>>()).map_err(|why| reason = why).is_err()
        }
        Kind::Located { search, .. } => {
            let places = search(&Value::object(rule.names.iter().map(String::as_str).zip(values)));
            let errors = places.into_iter().map(|(place, words)| {
                let path: Path = object.path.iter().chain(place.iter()).cloned().collect();
                Diagnostic::error(format!("`{path}` {words}")).on(path)
            });
            return Some(errors.collect());
        }
    };
    is_broken.then(|| {
        let paths: Vec<&Path> = parts.iter().map(|(_, part)| &part.path).collect();
        let is_secret = parts.iter().any(|(field, part)| part.holds_secret(field));
        let culprit = set.iter().position(|is_set| *is_set == Some(true)).unwrap_or(0);
        vec![
            failed(rule.relation().statement(&paths), reason, is_secret).on(paths[culprit].clone()),
        ]
    })
}
