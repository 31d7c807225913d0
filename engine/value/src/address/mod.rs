//! The names of modules, resources and providers, as users and state files write them.

mod parse;
mod pattern;
mod provider;
mod region;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub use parse::AddressError;
pub use pattern::{Pattern, Patterns};
pub use provider::{ProviderAddress, ProviderSource};
pub use region::Region;
use serde::{Deserialize, Serialize};

use crate::{Number, Quoted, Text, Value};

/// Which instance of a block: none, a `count` index, or a `for_each` key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum InstanceKey {
    #[default]
    None,
    Index(u64),
    Key(Text),
}

impl InstanceKey {
    /// The key that a string is, or the index that a whole number is.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value.as_text() {
            Some(key) => Some(Self::Key(key.clone())),
            None => Some(Self::Index(value.as_i64()?.try_into().ok()?)),
        }
    }

    /// The index or the key as a value, if there is one.
    pub fn to_value(&self) -> Option<Value> {
        match self {
            Self::None => None,
            Self::Index(index) => {
                Some(i64::try_from(*index).map_or((*index).into(), Number::count).into())
            }
            Self::Key(key) => Some(key.into()),
        }
    }
}

/// A module in the configuration, as the names of the calls that lead to it: `module.a.module.b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModulePath(Arc<[Text]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn child(&self, name: Text) -> Self {
        self.iter().cloned().chain([name]).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModuleStep {
    pub name: Text,
    pub key: InstanceKey,
}

/// One instance of a module: `module.a[0].module.b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn child(&self, name: Text, key: InstanceKey) -> Self {
        self.iter().cloned().chain([ModuleStep { name, key }]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.split_last().map(|(_, rest)| rest.iter().cloned().collect())
    }

    /// Its first `depth` steps.
    pub fn prefix(&self, depth: usize) -> Self {
        self[..depth].iter().cloned().collect()
    }

    /// The steps that lead to `path` as well.
    pub fn shared_with(&self, path: &[Text]) -> Self {
        self.prefix(self.iter().zip(path).take_while(|(step, name)| step.name == **name).count())
    }

    pub fn path(&self) -> ModulePath {
        self.iter().map(|step| step.name.clone()).collect()
    }
}

/// With no keys.
impl From<&ModulePath> for ModuleInstance {
    fn from(path: &ModulePath) -> Self {
        path.iter().map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None }).collect()
    }
}

/// Shallower modules come first, as in Terraform's listings.
impl Ord for ModuleInstance {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.len(), &self.0).cmp(&(other.len(), &other.0))
    }
}

impl PartialOrd for ModuleInstance {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

macro_rules! sequence_of_steps {
    ($($sequence:ty: $step:ty),*) => {$(
        impl Deref for $sequence {
            type Target = [$step];

            fn deref(&self) -> &[$step] {
                &self.0
            }
        }

        impl FromIterator<$step> for $sequence {
            fn from_iter<I: IntoIterator<Item = $step>>(steps: I) -> Self {
                Self(steps.into_iter().collect())
            }
        }
    )*};
}

sequence_of_steps!(ModulePath: Text, ModuleInstance: ModuleStep);

/// Whether a block is a `data`, a `resource` or an `ephemeral` block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Data,
    Managed,
    Ephemeral,
    /// A `list` block of a query file.
    List,
}

impl Mode {
    /// What messages call a block of this mode.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Data => "data source",
            Self::Managed => "resource",
            Self::Ephemeral => "ephemeral resource",
            Self::List => "list",
        }
    }

    /// What comes before the type in an address.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Data => "data.",
            Self::Managed => "",
            Self::Ephemeral => "ephemeral.",
            Self::List => "list.",
        }
    }
}

/// A `resource` or `data` block within its module: `data.local_file.a`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceId {
    pub mode: Mode,
    pub type_name: Text,
    pub name: Text,
}

/// A `resource` or `data` block in the configuration: `module.a.local_file.b`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockAddress {
    pub module: ModulePath,
    pub resource: ResourceId,
}

impl BlockAddress {
    /// The address that it has if neither it nor its modules have keys.
    pub fn without_keys(&self) -> Address {
        let module = ModuleInstance::from(&self.module);
        Address { module, resource: self.resource.clone(), key: InstanceKey::None }
    }
}

/// One instance of a resource: `module.a[0].local_file.b["x"]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    pub module: ModuleInstance,
    pub resource: ResourceId,
    pub key: InstanceKey,
}

impl Address {
    pub fn block(&self) -> BlockAddress {
        BlockAddress { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn with_key(&self, key: InstanceKey) -> Self {
        Self { key, ..self.clone() }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => write!(f, "[{}]", Quoted(key)),
        }
    }
}

/// The dot that follows a module's address, unless that is the root.
fn dot(steps_before: usize) -> &'static str {
    if steps_before == 0 { "" } else { "." }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(at, name)| write!(f, "{}module.{name}", dot(at)))
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = self.iter().enumerate();
        steps.try_for_each(|(at, step)| write!(f, "{}module.{}{}", dot(at), step.name, step.key))
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}.{}", self.mode.prefix(), self.type_name, self.name)
    }
}

impl fmt::Display for BlockAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, dot(self.module.len()), self.resource)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}{}", self.module, dot(self.module.len()), self.resource, self.key)
    }
}
