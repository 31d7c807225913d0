//! A loaded configuration: the tree of modules, and the blocks in each.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{
    ModulePath, ProviderAddress, ProviderSource, ResourceId, Span, Text, Type, Value,
};

use crate::{Body, Defaults, Expr, Reference};

/// A position in [`Config::modules`].
pub type ModuleId = usize;

/// Every reference in it names something that is declared, and is allowed where it stands.
pub struct Config {
    /// The root first, and each module before its children.
    pub modules: Vec<ModuleNode>,
    /// Every provider configuration that is written, and every empty one that a resource implies.
    pub providers: Vec<ProviderConfig>,
    /// The `.hcl` files that were taken for another tool's because of what they hold.
    pub skipped_files: Vec<String>,
}

/// One call of a module. Calls of the same folder share its `Module`.
pub struct ModuleNode {
    pub path: ModulePath,
    /// `path.module`: relative to the root module, with `/`, and `.` for the root.
    pub dir: String,
    pub module: Arc<Module>,
    /// The calling module, and the block in it. `None` for the root.
    pub caller: Option<(ModuleId, Arc<ModuleCall>)>,
    pub children: BTreeMap<Text, ModuleId>,
    /// For each provider that its resources name, a position in [`Config::providers`].
    pub providers: BTreeMap<ProviderName, usize>,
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

#[derive(Default)]
pub struct Module {
    /// The files that it was read from, by name.
    pub files: Vec<&'static esker_value::Source>,
    pub variables: BTreeMap<Text, Arc<Variable>>,
    pub locals: BTreeMap<Text, Arc<Local>>,
    pub outputs: BTreeMap<Text, Arc<Output>>,
    pub resources: BTreeMap<ResourceId, Arc<Resource>>,
    pub calls: BTreeMap<Text, Arc<ModuleCall>>,
    pub provider_blocks: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    pub required_providers: BTreeMap<Text, RequiredProvider>,
}

pub struct Variable {
    pub name: Text,
    pub description: Option<Text>,
    /// `None` if there is no `type` argument.
    pub ty: Option<Type>,
    /// The defaults of `optional()` attributes in the type.
    pub defaults: Defaults,
    /// Already converted to the type.
    pub default: Option<Value>,
    pub sensitive: bool,
    pub nullable: bool,
    pub validations: Vec<Condition>,
    /// The block's header, as are the spans of all blocks.
    pub span: Span,
}

pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub span: Span,
}

pub struct Local {
    pub name: Text,
    pub value: Expr,
    pub span: Span,
}

pub struct Output {
    pub name: Text,
    pub description: Option<Text>,
    pub value: Expr,
    pub sensitive: bool,
    pub depends_on: Vec<Reference>,
    pub span: Span,
}

pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
}

/// A `resource` or `data` block.
pub struct Resource {
    pub id: ResourceId,
    /// From the `provider` argument, or else from the type's name.
    pub provider: ProviderName,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    /// Without the arguments and blocks above and below.
    pub body: Body,
    pub provisioners: Vec<Provisioner>,
    pub span: Span,
}

/// A `local-exec` provisioner. One that runs at destroy refers only to `self`, `count.index`,
/// `each.key`, `path` and `terraform`.
pub struct Provisioner {
    pub at_destroy: bool,
    pub continues_on_failure: bool,
    /// Without `when` and `on_failure`.
    pub body: Body,
    pub span: Span,
}

pub struct ModuleCall {
    pub name: Text,
    pub source: Text,
    pub repetition: Repetition,
    pub depends_on: Vec<Reference>,
    /// Each names a variable of the module, and no required variable is left out.
    pub arguments: BTreeMap<Text, Expr>,
    /// The module's name for a provider configuration, and the caller's.
    pub providers: BTreeMap<ProviderName, (ProviderName, Span)>,
    pub span: Span,
}

/// A provider configuration as one module names it: `aws` or `aws.east`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    pub local_name: Text,
    pub alias: Option<Text>,
}

pub struct ProviderBlock {
    pub name: ProviderName,
    /// Without `alias`.
    pub body: Body,
    pub span: Span,
}

pub struct RequiredProvider {
    pub source: Option<ProviderSource>,
    pub version: Option<Text>,
    pub configuration_aliases: Vec<ProviderName>,
    pub span: Span,
}
