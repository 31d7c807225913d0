//! A part of the tree of modules and resources.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Address, InstanceKey, ModuleInstance, ResourceId, dot};

/// A module or a resource, or one instance of either.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

    /// The same, with another key on its last part.
    pub fn with_key(&self, key: InstanceKey) -> Self {
        match (&self.resource, self.module.split_last()) {
            (Some((id, _)), _) => Self { resource: Some((id.clone(), key)), ..self.clone() },
            (None, Some((last, above))) => {
                let module = self.module.prefix(above.len()).child(last.name.clone(), key);
                Self { module, resource: None }
            }
            (None, None) => self.clone(),
        }
    }

    /// Itself, and then each module instance around it.
    pub fn and_outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |region| {
            let module = match region.resource {
                Some(_) => region.module.clone(),
                None => region.module.parent()?,
            };
            (!module.is_empty()).then_some(Self { module, resource: None })
        })
    }

    pub fn without_keys(&self) -> Self {
        Self {
            module: ModuleInstance::from(&self.module.path()),
            resource: self.resource.as_ref().map(|(id, _)| (id.clone(), InstanceKey::None)),
        }
    }

    /// The same, seen from outside the module that it is relative to.
    pub fn within(&self, module: &ModuleInstance) -> Self {
        Self { module: module.iter().chain(&*self.module).cloned().collect(), ..self.clone() }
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
