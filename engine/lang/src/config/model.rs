//! A loaded configuration: the tree of modules, and the blocks in each.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{
    BlockAddress, ModulePath, Path, ProviderAddress, ProviderSource, Region, ResourceId, Span,
    Text, Type, Value,
};

use super::Provisioner;
use crate::{Body, Defaults, Expr, Reference};

/// A position in [`Config::modules`].
pub type ModuleId = usize;

/// Every reference in it names something that is declared, and is allowed where it stands.
pub struct Config {
    /// The root first, and each module before its children.
    pub modules: Vec<ModuleNode>,
    /// Every provider configuration that is written, and every empty one that a resource implies.
    pub providers: Vec<ProviderConfig>,
    /// For each folder, the `.hcl` files that are ignored because it also has Terraform files.
    pub ignored_files: BTreeMap<String, Vec<super::IgnoredFile>>,
    /// The blocks that a test overrides.
    pub(super) overridden: super::suite::Overrides,
}

/// One call of a module. Calls of the same folder share its `Module`.
#[derive(Clone)]
pub struct ModuleNode {
    pub path: ModulePath,
    /// `path.module`: relative to the root module, with `/`, and `.` for the root.
    pub dir: String,
    /// The value of its call's `source`, and empty for the root.
    pub source: Text,
    pub module: Arc<Module>,
    /// The calling module, and the block in it. `None` for the root.
    pub caller: Option<(ModuleId, Arc<ModuleCall>)>,
    pub children: BTreeMap<Text, ModuleId>,
    /// For each provider that its resources name, a position in [`Config::providers`].
    pub providers: BTreeMap<ProviderName, usize>,
    /// For each of those that is one instance of a provider with `for_each`: the module whose call
    /// chooses the instance, and the key in that call.
    pub provider_keys: BTreeMap<ProviderName, (ModuleId, Expr)>,
}

pub struct ProviderConfig {
    pub address: ProviderAddress,
    /// The name that its module gives the provider.
    pub local_name: Text,
    /// Whether `required_providers` gives the source. Otherwise it is implied by the name.
    pub has_source: bool,
    /// The module in whose scope `block` is evaluated.
    pub module: ModuleId,
    pub block: Option<Arc<ProviderBlock>>,
    /// The block, or else the first resource that implies it.
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Module {
    /// The files that it was read from, by name.
    pub files: Vec<&'static esker_value::Source>,
    pub variables: BTreeMap<Text, Arc<Variable>>,
    pub locals: BTreeMap<Text, Arc<Local>>,
    pub outputs: BTreeMap<Text, Arc<Output>>,
    pub resources: BTreeMap<ResourceId, Arc<Resource>>,
    pub calls: BTreeMap<Text, Arc<ModuleCall>>,
    pub checks: BTreeMap<Text, Arc<Check>>,
    pub moves: Vec<Moved>,
    pub removals: Vec<Removed>,
    /// Only the root module has any.
    pub imports: Vec<Arc<Import>>,
    pub provider_blocks: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    pub required_providers: BTreeMap<Text, RequiredProvider>,
    pub required_versions: Vec<super::RequiredVersion>,
    pub backend: Option<super::Backend>,
    /// OpenTofu's `encryption` blocks, as written.
    pub encryption: Vec<crate::Block>,
    /// The `provider_meta` blocks, by the provider's local name.
    pub provider_metas: BTreeMap<Text, crate::Block>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Text,
    pub description: Option<Text>,
    /// `None` if there is no `type` argument.
    pub ty: Option<Type>,
    /// The defaults of `optional()` attributes in the type.
    pub defaults: Defaults,
    /// Already converted to the type.
    pub default: Option<Value>,
    pub default_span: Option<Span>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    /// What to use instead.
    pub deprecated: Option<Text>,
    pub validations: Vec<Condition>,
    /// The block's header, as are the spans of all blocks.
    pub span: Span,
}

#[derive(Clone)]
pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub span: Span,
}

impl Condition {
    pub fn expressions(&self) -> [&Expr; 2] {
        [&self.condition, &self.error_message]
    }
}

pub struct Local {
    pub name: Text,
    pub value: Expr,
    pub span: Span,
}

#[derive(Clone)]
pub struct Output {
    pub name: Text,
    pub description: Option<Text>,
    pub value: Expr,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// What its value is converted to.
    pub(super) constraint: Option<(Type, Defaults)>,
    /// What to use instead.
    pub deprecated: Option<Text>,
    pub preconditions: Vec<Condition>,
    pub depends_on: Vec<Reference>,
    pub span: Span,
}

#[derive(Clone)]
pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    /// One instance with no key, or none.
    Enabled(Expr),
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }

    /// The name of the argument that `expr` is.
    pub fn argument(&self) -> Option<&'static str> {
        match self {
            Self::Single => None,
            Self::Count(_) => Some("count"),
            Self::ForEach(_) => Some("for_each"),
            Self::Enabled(_) => Some("enabled"),
        }
    }

    pub fn has_keys(&self) -> bool {
        matches!(self, Self::Count(_) | Self::ForEach(_))
    }
}

/// A `resource`, `data`, `ephemeral` or `list` block.
pub struct Resource {
    pub id: ResourceId,
    /// From the `provider` argument, or else from the type's name.
    pub provider: ProviderName,
    /// Chooses the instance, if the provider has `for_each`.
    pub provider_key: Option<Expr>,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    /// Without the arguments and blocks above and below.
    pub body: Body,
    pub provisioners: Vec<Provisioner>,
    pub lifecycle: Lifecycle,
    /// The `check` block that this data source stands in, which alone may refer to it.
    pub check: Option<Text>,
    /// Set for a `list` block, whose `config` block is `body`.
    pub listing: Option<Box<Listing>>,
    /// It is only the target of an `import` block, and has no arguments until they are generated.
    pub is_unwritten: bool,
    pub span: Span,
}

/// What only a `list` block has.
pub struct Listing {
    pub include_resource: Option<Expr>,
    pub limit: Option<Expr>,
}

impl Resource {
    /// The arguments of a `list` block that are outside its `config` block.
    pub fn list_arguments(&self) -> impl Iterator<Item = &Expr> {
        self.listing.iter().flat_map(|it| it.include_resource.iter().chain(&it.limit))
    }
}

#[derive(Default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    /// If false, an object is forgotten where it would be destroyed.
    pub destroy: Option<bool>,
    /// It has one value for all instances.
    pub prevent_destroy: Option<Expr>,
    pub ignore_changes: Ignored,
    pub replace_triggered_by: Vec<Trigger>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
}

impl Lifecycle {
    pub fn skips_destroy(&self) -> bool {
        self.destroy == Some(false)
    }

    pub fn has_conditions(&self) -> bool {
        self.conditions().next().is_some()
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.preconditions.iter().chain(&self.postconditions)
    }
}

#[derive(Default)]
pub enum Ignored {
    #[default]
    Nothing,
    Paths(Vec<(Path, Span)>),
    All,
}

/// An element of `replace_triggered_by`.
pub struct Trigger {
    pub resource: ResourceId,
    /// The instance's key if it has one, and then the way to an attribute.
    pub steps: Vec<Selector>,
    /// The whole reference.
    pub expr: Expr,
}

pub enum Selector {
    Name(Text),
    Key(Expr),
}

impl Selector {
    pub fn key(&self) -> Option<&Expr> {
        match self {
            Self::Name(_) => None,
            Self::Key(key) => Some(key),
        }
    }
}

pub struct Check {
    pub name: Text,
    pub assertions: Vec<Condition>,
    pub span: Span,
}

/// Both ends are relative to the block's module. If neither ends in a key, all instances move.
#[derive(Clone)]
pub struct Moved {
    pub from: Region,
    pub to: Region,
    pub span: Span,
}

#[derive(Clone)]
pub struct Removed {
    /// Relative to the block's module, and with no keys.
    pub from: Region,
    /// Or else the objects are forgotten.
    pub destroys: bool,
    pub provisioners: Vec<Provisioner>,
    pub span: Span,
}

pub struct Import {
    /// The module calls of `to`, each with its key.
    pub calls: Vec<(Text, Option<Expr>)>,
    pub resource: ResourceId,
    pub key: Option<Expr>,
    /// The argument `id`, or else `identity`.
    pub id: Expr,
    pub has_identity: bool,
    pub for_each: Option<Expr>,
    pub provider: Option<ProviderName>,
    pub span: Span,
}

impl Import {
    pub fn block(&self) -> BlockAddress {
        let module = self.calls.iter().map(|(name, _)| name.clone()).collect();
        BlockAddress { module, resource: self.resource.clone() }
    }

    /// Whether its target is a block of the root module with one instance.
    pub fn can_be_generated(&self) -> bool {
        self.calls.is_empty() && self.key.is_none()
    }

    /// The expressions that are evaluated for each element of `for_each`.
    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.calls.iter().flat_map(|(_, key)| key).chain(&self.key).chain([&self.id])
    }
}

pub struct ModuleCall {
    pub name: Text,
    pub(super) source: Expr,
    pub(super) version: Option<Expr>,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    /// Unless loading gave an error, each names a variable, and no required one is left out.
    pub arguments: BTreeMap<Text, Expr>,
    /// By the module's name for the configuration.
    pub providers: BTreeMap<ProviderName, PassedProvider>,
    /// Whether to keep quiet about what is deprecated inside the module.
    pub ignores_deprecations: bool,
    pub span: Span,
}

/// The right side of an entry in `providers`.
#[derive(Clone)]
pub struct PassedProvider {
    pub name: ProviderName,
    /// Chooses the instance, if the provider has `for_each`.
    pub key: Option<Expr>,
    pub span: Span,
}

/// A provider configuration as one module names it: `aws` or `aws.east`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    pub local_name: Text,
    pub alias: Option<Text>,
}

#[derive(Clone)]
pub struct ProviderBlock {
    pub name: ProviderName,
    /// The deprecated place for a constraint.
    pub version: Option<Text>,
    /// `Single` or `ForEach`.
    pub repetition: Repetition,
    /// Without `alias`, `for_each` and `version`.
    pub body: Body,
    /// Set for a test's `mock_provider`, which is never configured.
    pub mock: Option<Arc<super::Mock>>,
    pub span: Span,
}

#[derive(Clone)]
pub struct RequiredProvider {
    pub source: Option<ProviderSource>,
    pub version: Option<Text>,
    pub configuration_aliases: Vec<ProviderName>,
    pub span: Span,
}
