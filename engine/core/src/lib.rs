//! The dependency graph, the planner and the applier. Internal.
//!
//! Every command walks the same graph of blocks. `walk` evaluates all but the resources, and each
//! command says what a resource's node does. A module uses only those on the lines above it:
//!
//! 1. `problems`, `schedule`, `event`, `engine`, `variables`, `assumptions`
//! 2. `graph`, `refactor`,  `needs`
//! 3. `providers`
//! 4. `resource`, `schemas`
//! 5. `prepared`, `drafting`
//! 6. `walk`
//! 7. `order`, `evaluated`, `validate`
//! 8. `plan`, `apply`, `import`, `console`, `query`
//! 9. `offline`, `explain`, `instructions`, `testing`, `generate`

mod apply;
mod assumptions;
mod console;
mod drafting;
mod engine;
mod evaluated;
mod event;
mod explain;
mod generate;
mod graph;
mod import;
mod instructions;
mod needs;
mod offline;
mod order;
mod plan;
mod prepared;
mod problems;
mod providers;

mod query;
mod refactor;
mod resource;
mod schedule;
mod schemas;
mod testing;
#[cfg(test)]
mod tests;
mod validate;
mod variables;
mod walk;

pub use apply::{Applied, ApplyOptions};
pub use console::Console;
pub use drafting::Drafts;
pub use engine::{Engine, Plugins};
pub use esker_provider::protocol::{CancellationToken, Listed};
pub use evaluated::Evaluated;
pub use event::{Event, Observer, Provision, Step};
pub use explain::Explainer;
pub use generate::Generated;
pub use graph::{diagram, output_sources};
pub use needs::Need;
pub use offline::Offline;
pub use plan::{Foreseen, Foresight, PlanOptions, Refresh, Selection, twins};
pub use query::{Listing, QueryOptions};
pub use resource::keeps_known_values;
pub use schedule::STACK_BYTES;
pub use testing::{Aftermath, is_failed_check, sift_failures, untested_checks};
pub use variables::{Missing, resolve_variables};
