//! What a plan holds besides its changes: what it leaves for later, and what its conditions gave.

use std::fmt;

use esker_state::ObjectKey;
use esker_value::{InstanceKey, ModuleInstance, ModulePath, Region, ResourceId, Text};
use serde::{Deserialize, Serialize};

use crate::Location;

/// A block, within its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Subject {
    Module(Text),
    Resource(ResourceId),
    Output(Text),
    Check(Text),
    Variable(Text),
}

/// What cannot be planned until this plan has been applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deferral {
    /// The step of a module that is itself deferred has no key.
    pub module: ModuleInstance,
    pub subject: Subject,
    /// Its address, with `[*]` for each key that is not known.
    pub label: String,
    pub obstacle: Obstacle,
    /// The existing objects that wait with it, which a later plan may destroy. Sorted.
    pub objects: Vec<ObjectKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// Its `count`, `for_each` or `enabled`, and the references in that which are unknown.
    Unknown { argument: Text, location: Location, references: Vec<String> },
    /// The `import` block here has an argument that is not known.
    Import(Location),
    /// Its objects must be read through this provider, whose settings are not known.
    Provider(String),
    /// Its provider has asked for the deferral.
    Requested,
    /// It depends on this, which is deferred.
    After(String),
    /// Its destroy waits for this deferred object, which uses it.
    UsedBy(String),
    /// The plan is another engine's.
    Untold,
}

impl Obstacle {
    /// Whether it is in the way itself, and not just through another deferral.
    pub fn is_root(&self) -> bool {
        !matches!(self, Self::After(_) | Self::UsedBy(_))
    }
}

/// The conditions of one block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub module: ModulePath,
    pub subject: Subject,
    pub verdict: Verdict,
    pub instances: Vec<CheckedInstance>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckedInstance {
    pub module: ModuleInstance,
    pub key: InstanceKey,
    pub verdict: Verdict,
    /// Those of the conditions that failed.
    pub messages: Vec<String>,
}

/// Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    Pass,
    Unknown,
    Fail,
    Error,
}

/// A `moved` block for the root module, which would spare a destroy and a create.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Suggestion {
    pub from: Region,
    pub to: Region,
}

impl Subject {
    /// Its address in a module, or in an instance of one.
    pub fn within(&self, module: &impl fmt::Display) -> String {
        let module = module.to_string();
        format!("{module}{}{self}", if module.is_empty() { "" } else { "." })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(name) => write!(f, "module.{name}"),
            Self::Resource(id) => write!(f, "{id}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Check(name) => write!(f, "check.{name}"),
            Self::Variable(name) => write!(f, "var.{name}"),
        }
    }
}

/// It reads on from "because".
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { argument, location, references } => {
                write!(f, "`{argument}` at {location} is not known yet")?;
                match references.is_empty() {
                    true => Ok(()),
                    false => write!(f, "; it comes from {}", references.join(" and ")),
                }
            }
            Self::Import(location) => write!(f, "the `import` at {location} is not known yet"),
            Self::Provider(name) => write!(f, "the settings of {name} are not known yet"),
            Self::Requested => f.write_str("its provider needs other changes to be applied first"),
            Self::After(other) => write!(f, "it depends on {other}"),
            Self::UsedBy(other) => write!(f, "{other} may still use it"),
            Self::Untold => f.write_str("something that it needs is not known yet"),
        }
    }
}
