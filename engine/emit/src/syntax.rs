//! What can be written.

use esker_value::{Path, Value, View};

/// The arguments of a block or the entries of an object, in the order in which they are written.
pub type Arguments = Vec<(String, Expression)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Null,
    Bool(bool),
    Number(esker_value::Number),
    Text(String),
    /// A name and its steps, such as `var.zones[0]`, or a keyword such as `string`.
    Reference(Path),
    /// `"${reference}text"`.
    Suffixed(Path, String),
    Call(&'static str, Box<Expression>),
    List(Vec<Expression>),
    Object(Arguments),
}

impl Expression {
    /// `names` are the parts between the dots.
    pub fn reference<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Reference(names.into_iter().fold(Path::root(), |path, name| path.attr(name)))
    }

    /// The value as it is, whatever marks it has. An unknown is written as null.
    pub fn literal(value: &Value) -> Self {
        Self::around(value, &mut Self::literal)
    }

    /// The value, with each of its elements as `element` writes it.
    pub fn around(value: &Value, element: &mut dyn FnMut(&Value) -> Self) -> Self {
        match value.view() {
            View::Null | View::Unknown => Self::Null,
            View::Bool(value) => Self::Bool(value),
            View::Number(number) => Self::Number(number.clone()),
            View::String(text) => Self::Text(text.to_string()),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                Self::List(items.iter().map(element).collect())
            }
            View::Map(fields) | View::Object(fields) => Self::Object(
                fields.iter().map(|(key, value)| (key.to_string(), element(value))).collect(),
            ),
        }
    }
}

/// It displays as a top-level block, with a line break at its end.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The lines above it, without their `#`.
    pub comment: Vec<String>,
    pub type_name: String,
    pub labels: Vec<String>,
    pub arguments: Arguments,
    pub blocks: Vec<Block>,
}

impl Block {
    pub fn new<'a>(
        type_name: &str,
        labels: impl IntoIterator<Item = &'a str>,
        arguments: Arguments,
    ) -> Self {
        let labels = labels.into_iter().map(Into::into).collect();
        Self { type_name: type_name.into(), labels, arguments, ..Self::default() }
    }
}
