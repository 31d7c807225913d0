//! A schema with its behaviour attached, and the ways to walk a value by it.

use esker_value::schema::{Attribute, Nesting, Syntax};
use esker_value::{Text, Type, Value};

use crate::declare::attr::Behaviour;
use crate::declare::rule::Rule;

pub(crate) static NULL: Value = Value::NULL;

/// The attributes of one object, in the order of its `items`.
pub(crate) struct Layout {
    pub fields: Vec<Field>,
    pub rules: Vec<Rule>,
    // Each says what there is at any depth, so that a walk that would find nothing is skipped.
    pub has_defaults: bool,
    pub has_state_funcs: bool,
    pub has_equalities: bool,
    pub may_replace: bool,
}

pub(crate) struct Field {
    pub name: Text,
    pub ty: Type,
    pub data: Attribute,
    pub nested: Option<(Nesting, Layout)>,
    pub behaviour: Behaviour,
}

/// An attribute of an object, by position. Every attribute of a null object is null.
pub(crate) fn item(object: &Value, at: usize) -> &Value {
    object.items().get(at).unwrap_or(&NULL)
}

/// Whether there is a value to look into.
pub(crate) fn is_present(value: &Value) -> bool {
    !value.is_null() && !value.is_unknown()
}

/// The value with null for each unknown part.
pub(crate) fn without_unknowns(value: &Value) -> Value {
    match value {
        _ if value.is_unknown() => Value::null(value.ty()),
        _ if value.has_unknown() => {
            value.with_items(value.items().iter().map(without_unknowns).collect())
        }
        _ => value.clone(),
    }
}

impl Layout {
    pub fn new(fields: Vec<Field>, rules: Vec<Rule>) -> Self {
        let has = |own: fn(&Field) -> bool, inner: fn(&Self) -> bool| {
            fields.iter().any(|field| own(field) || field.inner().is_some_and(inner))
        };
        Self {
            has_defaults: has(|it| it.data.default.is_some(), |it| it.has_defaults),
            has_state_funcs: has(|it| it.behaviour.state_func.is_some(), |it| it.has_state_funcs),
            has_equalities: has(|it| it.behaviour.equality.is_some(), |it| it.has_equalities),
            may_replace: has(
                |it| it.behaviour.modifiers.iter().any(|it| it.may_replace()),
                |it| it.may_replace,
            ),
            fields,
            rules,
        }
    }

    /// Each field, with its value in both objects.
    pub fn zip<'a>(
        &'a self,
        a: &'a Value,
        b: &'a Value,
    ) -> impl Iterator<Item = (&'a Field, &'a Value, &'a Value)> {
        self.fields.iter().enumerate().map(|(at, field)| (field, item(a, at), item(b, at)))
    }

    /// The fields that a name such as `network.cidr` leads through.
    pub fn route(&self, name: &str) -> Option<Vec<&Field>> {
        let mut layout = Some(self);
        let step = |name: &str| {
            let field = layout?.fields.iter().find(|field| field.name == name)?;
            layout = field.inner().filter(|_| field.is_single());
            Some(field)
        };
        name.split('.').map(step).collect()
    }

    /// Passes each attribute through `change`, outer ones first, in every nested object whose
    /// layout is `relevant`.
    pub fn rewrite(
        &self,
        object: &Value,
        relevant: fn(&Self) -> bool,
        change: &mut dyn FnMut(&Field, &Value) -> Value,
    ) -> Value {
        if !relevant(self) || !is_present(object) {
            return object.clone();
        }
        let items = self.fields.iter().zip(object.items()).map(|(field, value)| {
            let value = change(field, value);
            match field.inner().filter(|inner| relevant(inner)) {
                Some(inner) => {
                    field.map_objects(&value, |_, it| inner.rewrite(it, relevant, change))
                }
                None => value,
            }
        });
        object.with_items(items.collect())
    }

    pub fn with_defaults(&self, config: &Value) -> Value {
        self.rewrite(config, |it| it.has_defaults, &mut |field, value| {
            field.or_default(value).clone()
        })
    }
}

impl Field {
    pub fn inner(&self) -> Option<&Layout> {
        self.nested.as_ref().map(|(_, layout)| layout)
    }

    pub fn is_single(&self) -> bool {
        matches!(self.nested, Some((Nesting::Single, _)))
    }

    pub fn or_default<'a>(&'a self, value: &'a Value) -> &'a Value {
        self.data.default.as_ref().filter(|_| value.is_null()).unwrap_or(value)
    }

    /// Whether the provider chooses its value where the configuration gives none.
    pub fn is_providers(&self) -> bool {
        self.data.computed && self.data.default.is_none()
    }

    /// Whether a configuration that has `wanted` here leaves the value to the provider.
    pub fn is_left_open(&self, wanted: &Value) -> bool {
        wanted.is_null() && self.is_providers()
    }

    /// `None` while the value is unknown, as it may turn out null.
    pub fn is_set(&self, value: &Value) -> Option<bool> {
        let is_blocks = self.data.nested().is_some_and(|it| it.syntax == Syntax::Blocks);
        let is_absent = value.is_null() || (is_blocks && self.objects(value).is_empty());
        (!value.is_unknown()).then_some(!is_absent)
    }

    /// The nested objects in one of its values.
    pub fn objects<'a>(&self, value: &'a Value) -> &'a [Value] {
        if self.is_single() && is_present(value) {
            std::slice::from_ref(value)
        } else {
            value.items()
        }
    }

    /// Rebuilds one of its values, with each of `objects` changed.
    pub fn map_objects(
        &self,
        value: &Value,
        mut change: impl FnMut(usize, &Value) -> Value,
    ) -> Value {
        if self.is_single() && is_present(value) {
            return change(0, value);
        }
        value.with_items(value.items().iter().enumerate().map(|(at, it)| change(at, it)).collect())
    }
}
