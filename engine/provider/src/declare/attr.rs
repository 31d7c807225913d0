//! One attribute of a schema.

use esker_value::schema::{Attribute, Nesting, Shape, Syntax};
use esker_value::{Type, Value};

use super::SchemaBuilder;
use super::modifier::Modifier;
use super::validator::{Validator, whole_number};

/// A function of the author's, with the sentence that tells users what it does.
pub(crate) struct Described<F: ?Sized> {
    pub description: String,
    pub call: Box<F>,
}

pub(crate) type Comparison = dyn Fn(&Value, &Value) -> bool + Send + Sync;
type StateFunc = dyn Fn(&str) -> String + Send + Sync;

/// The parts of an attribute that are code, and so cannot be in its `Schema`.
#[derive(Default)]
pub(crate) struct Behaviour {
    pub modifiers: Vec<Modifier>,
    pub validators: Vec<Validator>,
    pub equality: Option<Described<Comparison>>,
    pub state_func: Option<Box<StateFunc>>,
}

/// An attribute. Start from a function such as [`string`], then say who sets it, with
/// [`required`](Self::required), [`optional`](Self::optional), [`computed`](Self::computed) or
/// [`default`](Self::default).
#[must_use]
pub struct Attr {
    pub(super) data: Attribute,
    pub(super) objects: Option<(Nesting, SchemaBuilder)>,
    pub(super) syntax: Syntax,
    pub(super) behaviour: Behaviour,
}

fn plain(ty: Type) -> Attr {
    let data = Attribute::new(Shape::Plain(ty));
    Attr { data, objects: None, syntax: Syntax::Either, behaviour: Behaviour::default() }
}

fn nested(nesting: Nesting, schema: SchemaBuilder) -> Attr {
    let attr = plain(Type::DYNAMIC).description(schema.description.clone());
    Attr { objects: Some((nesting, schema)), ..attr }
}

/// A string.
pub fn string() -> Attr {
    plain(Type::STRING)
}

/// A number.
pub fn number() -> Attr {
    plain(Type::NUMBER)
}

/// A whole number that fits in an `i64`.
pub fn integer() -> Attr {
    number().validator(whole_number())
}

/// `true` or `false`.
pub fn boolean() -> Attr {
    plain(Type::BOOL)
}

/// A value of any type. It cannot be inside a list, a set or a map of objects.
pub fn any() -> Attr {
    plain(Type::DYNAMIC)
}

/// A list of plain values.
pub fn list(element: Type) -> Attr {
    plain(Type::list(element))
}

/// A set of plain values.
pub fn set(element: Type) -> Attr {
    plain(Type::set(element))
}

/// A map of plain values.
pub fn map(element: Type) -> Attr {
    plain(Type::map(element))
}

/// One object with attributes of its own.
pub fn object(schema: SchemaBuilder) -> Attr {
    nested(Nesting::Single, schema)
}

/// A list of objects with attributes of their own.
pub fn object_list(schema: SchemaBuilder) -> Attr {
    nested(Nesting::List, schema)
}

/// A set of objects with attributes of their own.
pub fn object_set(schema: SchemaBuilder) -> Attr {
    nested(Nesting::Set, schema)
}

/// A map of objects with attributes of their own.
pub fn object_map(schema: SchemaBuilder) -> Attr {
    nested(Nesting::Map, schema)
}

impl Attr {
    /// Says what it is for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.data.description = description.into();
        self
    }

    /// The configuration must set it.
    pub fn required(mut self) -> Self {
        self.data.required = true;
        self
    }

    /// The configuration may set it.
    pub fn optional(mut self) -> Self {
        self.data.optional = true;
        self
    }

    /// The provider sets it. If it is also optional, the provider does so where the configuration
    /// does not.
    pub fn computed(mut self) -> Self {
        self.data.computed = true;
        self
    }

    /// Makes it optional, with this value wherever the configuration leaves it out or null.
    pub fn default(mut self, value: impl Into<Value>) -> Self {
        self.data.default = Some(value.into());
        self.optional().computed()
    }

    /// Keeps it out of plans, logs and errors.
    pub fn sensitive(mut self) -> Self {
        self.data.sensitive = true;
        self
    }

    /// Says that it repeats a sibling, so that what is secret there is hidden here too.
    pub fn copy_of(mut self, sibling: &str) -> Self {
        self.data.copy_of = Some(sibling.into());
        self
    }

    /// Warns wherever it is set. `advice` says what to use instead.
    pub fn deprecated(mut self, advice: impl Into<String>) -> Self {
        self.data.deprecated = Some(advice.into());
        self
    }

    /// Nested objects are written only as blocks, and a collection with none is empty, not null.
    /// Without this, they may be written as blocks or as an attribute.
    pub fn blocks_only(mut self) -> Self {
        self.syntax = Syntax::Blocks;
        self
    }

    /// Nested objects are written only as an attribute.
    pub fn attribute_only(mut self) -> Self {
        self.syntax = Syntax::Attribute;
        self
    }

    /// Adds a plan modifier. Their order does not matter.
    pub fn modifier(mut self, modifier: impl Into<Modifier>) -> Self {
        self.behaviour.modifiers.push(modifier.into());
        self
    }

    /// Adds a check on its configured value.
    pub fn validator(mut self, validator: Validator) -> Self {
        self.behaviour.validators.push(validator);
        self
    }

    /// Plans and state hold `function(value)`, such as a hash, in place of this string. The real
    /// value is in [`Op::inputs`](crate::Op::inputs). The function must be deterministic.
    pub fn state_func(mut self, function: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        self.behaviour.state_func = Some(Box::new(function));
        self
    }

    /// Gives it an equality of its own: where `equal(old, new)` holds, the old value stays. The two
    /// are known and differ, and either may be null. `description` is a sentence for users.
    pub fn equal_if(
        mut self,
        description: impl Into<String>,
        equal: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.behaviour.equality =
            Some(Described { description: description.into(), call: Box::new(equal) });
        self
    }
}
