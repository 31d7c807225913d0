//! The names of providers and of their configurations.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{InstanceKey, ModulePath, dot};
use crate::Text;

/// Where a provider comes from: `registry.opentofu.org/hashicorp/random`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProviderSource {
    pub host: Text,
    pub namespace: Text,
    pub name: Text,
}

impl ProviderSource {
    /// The host of a source that names none.
    pub const DEFAULT_HOST: &str = "registry.opentofu.org";
    const TERRAFORM_HOST: &str = "registry.terraform.io";

    /// The source that a local name stands for when `required_providers` gives it none.
    pub fn implied_by(name: &str) -> Self {
        let (host, namespace) = match name {
            "terraform" => ("terraform.io", "builtin"),
            _ => (Self::DEFAULT_HOST, "hashicorp"),
        };
        Self { host: host.into(), namespace: namespace.into(), name: name.into() }
    }

    /// For a group in [`Self::as_among`] that speaks only for Terraform's registry.
    pub fn any_of_terraforms() -> Self {
        Self { host: Self::TERRAFORM_HOST.into(), namespace: "*".into(), name: "*".into() }
    }

    /// Whether both name one provider. The two public registries serve the same ones.
    pub fn is_same_provider(&self, other: &Self) -> bool {
        self.namespace == other.namespace
            && self.name == other.name
            && (self.host == other.host || (self.is_public() && other.is_public()))
    }

    /// The same provider, on the host that the first of `groups` to have it gives it. Failing that,
    /// the default host gives way to the one that the first group with a public provider uses.
    #[must_use]
    pub fn as_among(self, groups: &[&[&Self]]) -> Self {
        if let Some(same) = groups.iter().copied().flatten().find(|it| it.is_same_provider(&self)) {
            return Self::clone(same);
        }
        let group = groups.iter().find(|group| group.iter().any(|it| it.is_public()));
        // Where a group has both, Terraform's is the one that OpenTofu reads too.
        let is_terraforms =
            group.is_some_and(|group| group.iter().any(|it| it.host == Self::TERRAFORM_HOST));
        match is_terraforms && self.is_public() {
            true => Self { host: Self::TERRAFORM_HOST.into(), ..self },
            false => self,
        }
    }

    fn is_public(&self) -> bool {
        [Self::DEFAULT_HOST, Self::TERRAFORM_HOST].contains(&&*self.host)
    }
}

/// One configuration of a provider: `provider["registry.opentofu.org/hashicorp/aws"].east`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProviderAddress {
    /// The module that has the `provider` block.
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Text>,
    /// The instance, if the `provider` block has `for_each`.
    pub key: Option<Text>,
}

impl ProviderAddress {
    /// Whether both name one `provider` block, whatever their keys.
    pub fn is_same_block(&self, other: &Self) -> bool {
        (&self.module, &self.alias) == (&other.module, &other.alias)
            && self.source.is_same_provider(&other.source)
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}provider[\"{}\"]", self.module, dot(self.module.len()), self.source)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.key.iter().try_for_each(|key| InstanceKey::Key(key.clone()).fmt(f))
    }
}
