//! Modifiers, validators and checks across attributes, as data that can be compared.
//! Each displays as its description.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Value;
use crate::json::{Plain, decode_untyped};

/// Something that holds for an attribute or an object, beyond its type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Replace,
    ReplaceIf(Wording),
    KeepState,
    StateFunc,
    Equality(String),
    Check(Requirement),
    /// A check whose failure is only a warning.
    Warning(Requirement),
    /// A check across attributes of the block that holds it. A name may have dots.
    Across(Relation, Vec<String>),
    /// A default that is not a plain value, as its file gives it.
    Default(String),
    /// A part of a file that its reader cannot interpret, and that may do anything.
    Opaque(String),
    /// A sentence that restricts nothing.
    Note(String),
}

/// All that is known of a rule that is code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wording {
    /// Its author's description. Other words need not mean another rule.
    Prose(String),
    /// Its definition, such as Go or CEL.
    Code(String),
}

/// What a validator asks of one value. It displays as "must be at least 1".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    Whole,
    /// Both bounds are included.
    Within {
        measure: Measure,
        #[serde(deserialize_with = "bound")]
        least: Option<Literal>,
        #[serde(deserialize_with = "bound")]
        most: Option<Literal>,
    },
    OneOf(Vec<Literal>),
    Matches(String),
    Each(#[serde(deserialize_with = "crate::limits::deeper")] Box<Requirement>),
    Custom(Wording),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The number itself.
    Value,
    /// A string's characters.
    Length,
    /// A collection's elements.
    Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// If the first is set, none of the others is.
    ConflictsWith,
    /// If the first is set, all the others are.
    AlsoRequires,
    ExactlyOne,
    AtLeastOne,
    Custom(Wording),
}

/// A rule's parameter. In JSON it is the bare value.
#[derive(Clone, Debug, PartialEq)]
pub struct Literal(pub Value);

impl Requirement {
    pub fn within(measure: Measure, least: Option<Value>, most: Option<Value>) -> Self {
        let is_no_bound = |least: &Value| measure != Measure::Value && least.as_i64() == Some(0);
        let least = least.filter(|least| !is_no_bound(least));
        Self::Within { measure, least: least.map(Literal), most: most.map(Literal) }
    }

    pub fn one_of(choices: impl IntoIterator<Item = Value>) -> Self {
        Self::OneOf(choices.into_iter().map(Literal).collect())
    }

    pub fn each(self) -> Self {
        Self::Each(Box::new(self))
    }
}

impl Relation {
    /// What it asks of the attributes at `paths`.
    pub fn statement(&self, paths: &[impl fmt::Display]) -> String {
        let paths: Vec<String> = paths.iter().map(|path| format!("`{path}`")).collect();
        let (first, rest) = paths.split_at(paths.len().min(1));
        let (first, all) = (first.concat(), listed(&paths, "and"));
        match self {
            Self::ConflictsWith => format!("{first} cannot be set with {}", listed(rest, "or")),
            Self::AlsoRequires => format!("{first} also requires {}", listed(rest, "and")),
            Self::ExactlyOne => format!("Exactly one of {all} must be set"),
            Self::AtLeastOne => format!("At least one of {all} must be set"),
            Self::Custom(wording) => format!("{all} {}", Requirement::Custom(wording.clone())),
        }
    }
}

fn listed(words: &[String], conjunction: &str) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => {
            format!("{} {conjunction} {last}", most.join(", "))
        }
        _ => words.concat(),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replace => f.write_str("Changing it replaces the object."),
            Self::ReplaceIf(Wording::Code(code)) => {
                write!(f, "Changing it may replace the object: `{code}`.")
            }
            Self::KeepState => f.write_str("It keeps its value through an update."),
            Self::StateFunc => {
                f.write_str("Plans and state hold a value derived from it, not the value itself.")
            }
            Self::ReplaceIf(Wording::Prose(text)) | Self::Equality(text) | Self::Note(text) => {
                f.write_str(text)
            }
            Self::Check(requirement) => write!(f, "{}.", requirement.statement()),
            Self::Warning(requirement) => {
                write!(f, "{} (otherwise Esker warns).", requirement.statement())
            }
            Self::Across(relation, names) => write!(f, "{}.", relation.statement(names)),
            Self::Default(code) => write!(f, "Its default comes from `{code}`."),
            Self::Opaque(code) => write!(f, "Its schema also says `{code}`."),
        }
    }
}

impl Requirement {
    fn statement(&self) -> String {
        match self {
            Self::Each(inner) => format!("Each element {inner}"),
            _ => format!("It {self}"),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => f.write_str("must be a whole number that fits in 64 bits"),
            Self::Within { measure, least, most } => {
                let (words, last) = match (least, most) {
                    (Some(least), Some(most)) if least == most => ("exactly".into(), most),
                    (Some(least), Some(most)) => (format!("between {} and", least.0), most),
                    (Some(least), None) => ("at least".into(), least),
                    (None, Some(most)) => ("at most".into(), most),
                    (None, None) => return f.write_str("has no bounds"),
                };
                let plural = if last.0.as_i64() == Some(1) { "" } else { "s" };
                match measure {
                    Measure::Value => write!(f, "must be {words} {}", last.0),
                    Measure::Length => write!(f, "must have {words} {} character{plural}", last.0),
                    Measure::Size => write!(f, "must have {words} {} element{plural}", last.0),
                }
            }
            Self::OneOf(choices) => {
                let choices: Vec<String> = choices.iter().map(|it| it.0.to_string()).collect();
                write!(f, "must be one of {}", choices.join(", "))
            }
            Self::Matches(pattern) => write!(f, "must match `{pattern}`"),
            Self::Each(inner) => write!(f, "has elements of which each {inner}"),
            Self::Custom(Wording::Prose(requirement)) => f.write_str(requirement),
            Self::Custom(Wording::Code(code)) => write!(f, "must satisfy `{code}`"),
        }
    }
}

fn bound<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Literal>, D::Error> {
    match Option::<Literal>::deserialize(deserializer)? {
        Some(it) if it.0.as_number().is_none() => Err(de::Error::custom("a bound is not a number")),
        bound => Ok(bound),
    }
}

impl Serialize for Literal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => Plain(&self.0).serialize(serializer),
            false => self.0.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Value::deserialize(deserializer).map(Self);
        }
        let json = serde_json::Value::deserialize(deserializer)?;
        decode_untyped(&json.to_string()).map(Self).map_err(de::Error::custom)
    }
}
