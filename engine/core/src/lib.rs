//! The dependency graph, the planner and the applier. Internal.
//!
//! Every command walks the same graph of blocks. `walk` evaluates all but the resources, and each
//! of `validate`, `plan`, `apply` and `console` says what a resource's node does.

mod apply;
mod console;
mod dependencies;
mod event;
mod explain;
mod graph;
mod import;
mod instructions;
mod offline;
mod packages;
mod plan;
mod providers;
mod refactor;
mod replay;
mod resource;
mod schedule;
mod sources;
mod stored;
mod testing;
mod validate;
mod variables;
mod walk;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use apply::{Applied, ApplyOptions};
pub use console::Console;
use esker_lang::Runtime;
pub use esker_provider::protocol::CancellationToken;
use esker_provider::protocol::Provider;
use esker_value::function::{Functions, Phase};
use esker_value::{Diagnostic, Environment, ProviderSource};
pub use event::{Event, Observer, Provision, Step};
pub use explain::{Evaluated, Explainer};
pub use graph::diagram;
pub use offline::Offline;
pub use plan::{PlanOptions, Selection};
pub use sources::Need;
pub use testing::{Aftermath, is_failed_check, sift_failures};
pub use variables::{Missing, resolve_variables};

/// The functions and providers that a program was built with. Its methods run on tokio, whose
/// threads need stacks of [`STACK_BYTES`].
#[derive(Clone)]
pub struct Engine {
    functions: Arc<Functions>,
    providers: Arc<[Arc<dyn Provider>]>,
    /// The built-in providers whose binaries run instead, because another version is pinned.
    pinned_out: Vec<ProviderSource>,
    plugins: Option<Arc<dyn Plugins>>,
    environment: Environment,
    locked_providers: Arc<[ProviderSource]>,
}

/// Finds the providers that are not built in.
pub trait Plugins: Send + Sync {
    /// Gives the same provider each time.
    fn find(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic>;
}

/// Enough for the deepest expression and value that the limits allow.
pub const STACK_BYTES: usize = 64 << 20;

impl Engine {
    /// Of two providers with one source, the earlier is used.
    pub fn new(
        functions: Functions,
        providers: Vec<Arc<dyn Provider>>,
        environment: Environment,
    ) -> Self {
        Self {
            functions: Arc::new(functions),
            providers: providers.into(),
            pinned_out: Vec::new(),
            plugins: None,
            environment,
            locked_providers: Arc::default(),
        }
    }

    /// The providers of `.terraform.lock.hcl`, which show what registry the folder is used with.
    #[must_use]
    pub fn with_locked_providers(self, sources: Vec<ProviderSource>) -> Self {
        Self { locked_providers: sources.into(), ..self }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The same engine, for another folder, other variables or another revision.
    #[must_use]
    pub fn in_environment(&self, environment: Environment) -> Self {
        Self { environment, ..self.clone() }
    }

    #[must_use]
    pub fn with_plugins(self, plugins: Arc<dyn Plugins>) -> Self {
        Self { plugins: Some(plugins), ..self }
    }

    /// For what is evaluated while modules are loaded, when no time is known.
    pub fn static_runtime(&self) -> Runtime {
        Runtime::new(self.functions.clone(), self.environment.clone(), Phase::Validate, UNIX_EPOCH)
    }

    /// For a test file's variables, in which the time and random ids are known at once.
    pub fn test_runtime(&self) -> Runtime {
        Runtime::new(
            self.functions.clone(),
            self.environment.clone(),
            Phase::Apply,
            SystemTime::now(),
        )
    }
}
