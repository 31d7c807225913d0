//! What the nodes and edges of a configuration's graph stand for.

use std::sync::Arc;

use esker_lang::{Check, Import, Local, ModuleId, Output, Resource, Variable};
use esker_value::Span;

/// A position in `Config::providers`. Later positions are the implied configurations of providers
/// that only the state still uses.
pub(crate) type ProviderId = usize;

pub(crate) struct Node {
    pub module: ModuleId,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// Makes the module's instances. All else in the module comes after it.
    Expand,
    /// Follows all else in the module, and holds the value of `module.NAME`.
    Finish,
    Variable(Arc<Variable>),
    /// A variable's validations, which stand between it and its users.
    Validate(Arc<Variable>),
    Local(Arc<Local>),
    Output(Arc<Output>),
    Provider(ProviderId),
    Resource(Arc<Resource>),
    /// It stores no objects, so other nodes treat it like a local value.
    Ephemeral(Arc<Resource>),
    /// A resource's `prevent_destroy`, which a plan to destroy needs without the resource.
    PreventDestroy(Arc<Resource>),
    Check(Arc<Check>),
    /// Comes before the resource that it imports to.
    Import(Arc<Import>),
}

/// The reference that makes an edge, unless structure alone does.
pub(crate) type Edge = Option<Span>;
