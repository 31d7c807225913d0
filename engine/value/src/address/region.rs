//! A part of the tree of modules and resources.

use std::fmt;

use super::{Address, InstanceKey, ModuleInstance, ResourceId, dot};

/// A module or a resource, or one instance of either.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Region {
    pub module: ModuleInstance,
    pub resource: Option<(ResourceId, InstanceKey)>,
}

impl Region {
    /// The key of its last part.
    pub fn key(&self) -> &InstanceKey {
        match (&self.resource, self.module.last()) {
            (Some((_, key)), _) => key,
            (None, Some(step)) => &step.key,
            (None, None) => &InstanceKey::None,
        }
    }
}

impl From<Address> for Region {
    fn from(Address { module, resource, key }: Address) -> Self {
        Self { module, resource: Some((resource, key)) }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.module)?;
        let dot = dot(self.module.len());
        self.resource.iter().try_for_each(|(id, key)| write!(f, "{dot}{id}{key}"))
    }
}
