//! Planning, saved plans, applying in rounds, and importing.

mod apply;
pub(crate) mod expectation;
mod import;
pub(crate) mod plan_file;
mod planning;
mod promise;
mod saved;

pub use apply::{ApplyListener, ApplyRequest, PlanSource, Summary, Supervision, apply};
pub use expectation::{Agreement, Expectation};
pub use import::import;
pub use plan_file::save_plan;
pub use planning::{PlanRequest, Planned, plan};
pub(crate) use planning::{Planning, read_without_lock};
pub(crate) use promise::Promise;
pub use saved::SavedPlanRequest;
