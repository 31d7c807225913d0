//! A part of a parsed file that knows its place, for errors.

use std::fmt::Display;

use esker_value::json::decode_untyped;
use esker_value::schema::Rule;
use esker_value::{Diagnostic, Quoted, Value, is_identifier};
use serde_json::{Map, Value as Json};

use crate::Result;

/// Places and paths repeat names, so a long one would cost its length many times over.
const NAME_BYTES: usize = 512;

/// A key whose value is null counts as absent.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub json: &'a Json,
    place: String,
}

impl<'a> Node<'a> {
    pub fn root(json: &'a Json) -> Self {
        Self { json, place: String::new() }
    }

    /// One of several documents, counted from 1.
    pub fn document(json: &'a Json, number: usize) -> Self {
        Self { json, place: format!("(document {number})") }
    }

    pub fn fault(&self, reason: impl Display) -> Diagnostic {
        Diagnostic::error(match self.place.trim_start_matches('.') {
            "" => format!("At the top, {reason}."),
            place => format!("At `{place}`, {reason}."),
        })
    }

    fn child(&self, key: &str, json: &'a Json) -> Self {
        let place = match is_identifier(key) {
            true => format!("{}.{key}", self.place),
            false => format!("{}[{}]", self.place, Quoted(key)),
        };
        Self { json, place }
    }

    fn fields(&self) -> Result<&'a Map<String, Json>> {
        self.json.as_object().ok_or_else(|| self.fault("expected an object"))
    }

    pub fn get(&self, key: &str) -> Result<Option<Self>> {
        Ok(self.fields()?.get(key).filter(|it| !it.is_null()).map(|json| self.child(key, json)))
    }

    pub fn need(&self, key: &str) -> Result<Self> {
        self.get(key)?.ok_or_else(|| self.fault(format!("`{key}` is missing")))
    }

    pub fn string(&self) -> Result<&'a str> {
        self.json.as_str().ok_or_else(|| self.fault("expected a string"))
    }

    pub fn value(&self) -> Result<Value> {
        decode_untyped(&self.json.to_string()).map_err(|error| self.fault(error))
    }

    /// The string under a key, unless it is empty.
    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        Ok(self.get(key)?.map(|it| it.string()).transpose()?.filter(|text| !text.is_empty()))
    }

    pub fn owned(&self, key: &str) -> Result<Option<String>> {
        Ok(self.text(key)?.map(String::from))
    }

    pub fn name(&self, key: &str) -> Result<&'a str> {
        let node = self.need(key)?;
        node.checked_name(node.string()?)
    }

    fn checked_name(&self, name: &'a str) -> Result<&'a str> {
        match name.len() {
            0 => Err(self.fault("a name is empty")),
            1..=NAME_BYTES => Ok(name),
            _ => Err(self.fault(format!("a name is longer than the limit of {NAME_BYTES} bytes"))),
        }
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        let Some(node) = self.get(key)? else { return Ok(false) };
        node.json.as_bool().ok_or_else(|| node.fault("expected true or false"))
    }

    pub fn number(&self, key: &str) -> Result<Option<Value>> {
        match self.get(key)? {
            Some(node) if !node.json.is_number() => Err(node.fault("expected a number")),
            node => node.map(|it| it.value()).transpose(),
        }
    }

    /// The elements of the array under a key.
    pub fn items(&self, key: &str) -> Result<Vec<Self>> {
        let Some(node) = self.get(key)? else { return Ok(Vec::new()) };
        let items = node.json.as_array().ok_or_else(|| node.fault("expected an array"))?;
        let item = |(at, json)| Self { json, place: format!("{}[{at}]", node.place) };
        Ok(items.iter().enumerate().map(item).collect())
    }

    pub fn strings(&self, key: &str) -> Result<Vec<&'a str>> {
        self.items(key)?.iter().map(Self::string).collect()
    }

    /// The members of the object under a key.
    pub fn entries(&self, key: &str) -> Result<Vec<(&'a str, Self)>> {
        let Some(node) = self.get(key)? else { return Ok(Vec::new()) };
        let entry =
            |(name, json): (&'a String, _)| Ok((node.checked_name(name)?, node.child(name, json)));
        node.fields()?.iter().map(entry).collect()
    }

    /// The keys that are not among `known`, which is a list of words.
    pub fn other_keys(&self, known: &str) -> Result<Vec<&'a str>> {
        let fields = self.fields()?.iter().filter(|(_, json)| !json.is_null());
        let keys = fields.map(|(key, _)| key.as_str());
        Ok(keys.filter(|key| !known.split_whitespace().any(|it| it == *key)).collect())
    }

    /// An opaque rule for each key that is not among `known`.
    pub fn leftovers(&self, known: &str) -> Result<Vec<Rule>> {
        Ok(self.other_keys(known)?.iter().map(|key| Rule::Opaque(self.quote(key))).collect())
    }

    /// An error for a key that is not among `known`.
    pub fn only(&self, known: &str) -> Result<()> {
        self.other_keys(known)?.first().map_or(Ok(()), |key| {
            let error = self.fault(format!("the key {} is not known", Quoted(key)));
            Err(error.suggest(key, known.split_whitespace()))
        })
    }

    /// The error for a string that is not among `known`.
    pub fn none_of(&self, known: &str) -> Diagnostic {
        let words: Vec<&str> = known.split_whitespace().collect();
        let error = self.fault(format!("expected one of {}", words.join(", ")));
        error.suggest(self.json.as_str().unwrap_or_default(), words)
    }

    /// A key and its value, on one line.
    pub fn quote(&self, key: &str) -> String {
        format!("{key}: {}", self.json[key])
    }
}
