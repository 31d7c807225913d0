//! A plan as plain data, the plan file, and Terraform's JSON for plans and state. Internal.

mod file;
pub mod json;
mod model;

pub use file::PlanFileError;
pub use model::{
    Action, Cause, Change, Counts, Feed, Goal, Location, OutputChange, Plan, Reason, Variable,
};
