//! YAML documents as trees that know their places.

use std::fmt;

use esker_value::{Diagnostic, Source, Span};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

pub struct Node {
    pub data: Data<Node>,
    /// That of its key, if it has one.
    pub span: Span,
}

pub enum Data<T> {
    Null,
    Bool(bool),
    /// No field of a manifest that matters is a number.
    Number,
    Text(String),
    List(Vec<T>),
    Map(Vec<(String, T)>),
}

impl Node {
    /// A field that is not null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let field = self.fields().iter().find(|(other, _)| other == name);
        field.map(|(_, node)| node).filter(|node| !matches!(node.data, Data::Null))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match &self.get(name)?.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn fields(&self) -> &[(String, Self)] {
        match &self.data {
            Data::Map(fields) => fields,
            _ => &[],
        }
    }

    /// Takes a field out.
    pub fn take(&mut self, name: &str) -> Option<Self> {
        let Data::Map(fields) = &mut self.data else { return None };
        let at = fields.iter().position(|(other, _)| other == name)?;
        Some(fields.remove(at).1)
    }

    /// An error for each field that is not among `known`.
    pub fn unknown_fields(&self, known: &[impl AsRef<str>]) -> Vec<Diagnostic> {
        let unknown =
            self.fields().iter().filter(|it| known.iter().all(|name| name.as_ref() != it.0));
        let error = |(name, node): &(String, Self)| {
            let summary = format!("A Workspace has no field `{}` here", name.escape_debug());
            Diagnostic::error(summary).at(node.span).suggest(name, known)
        };
        unknown.map(error).collect()
    }
}

pub fn documents(source: &'static Source) -> Result<Vec<Node>, Diagnostic> {
    let documents =
        serde_saphyr::from_multiple::<Spanned<Data<Parsed>>>(source.text()).map_err(|error| {
            let reason = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let at = error.location().map_or(source.span(0..0), |at| span(source, at));
            Diagnostic::error("The YAML cannot be read").detail(reason).at(at)
        })?;
    Ok(documents.into_iter().map(|it| Parsed(it.value, it.referenced).placed(source)).collect())
}

fn span(source: &'static Source, at: Location) -> Span {
    let counted = || source.text().char_indices().nth(at.span().offset() as usize).map(|it| it.0);
    let start = at.span().byte_offset().map(|at| at as usize).or_else(counted);
    let start = start.unwrap_or(source.text().len());
    source.span(start..start + at.span().byte_len().unwrap_or_default() as usize)
}

struct Parsed(Data<Parsed>, Location);

impl Parsed {
    fn placed(self, source: &'static Source) -> Node {
        let data = match self.0 {
            Data::Null => Data::Null,
            Data::Bool(value) => Data::Bool(value),
            Data::Number => Data::Number,
            Data::Text(text) => Data::Text(text),
            Data::List(items) => {
                Data::List(items.into_iter().map(|it| it.placed(source)).collect())
            }
            Data::Map(fields) => {
                Data::Map(fields.into_iter().map(|(name, it)| (name, it.placed(source))).collect())
            }
        };
        Node { data, span: span(source, self.1) }
    }
}

impl<'de> Deserialize<'de> for Data<Parsed> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Data<Parsed>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Data::Null)
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Data::Bool(value))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Data::Number)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Data::Number)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Data::Number)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Data::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<Spanned<Self::Value>>()? {
            items.push(Parsed(item.value, item.referenced));
        }
        Ok(Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, value)) = access.next_entry::<Spanned<String>, Self::Value>()? {
            fields.push((name.value, Parsed(value, name.defined)));
        }
        Ok(Data::Map(fields))
    }
}
