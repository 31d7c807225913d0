//! A plan as plain data, the plan file, and Terraform's JSON for plans and state. Internal.

mod diagram;
mod file;
pub mod json;
mod model;
mod remarks;

pub use diagram::{Diagram, DiagramEdge, DiagramNode};
pub use file::PlanFileError;
pub use model::{
    Action, Cause, Change, Counts, Destruction, Feed, Goal, Location, OutputChange, Plan, Reason,
    Variable,
};
pub use remarks::{Checked, CheckedInstance, Deferral, Obstacle, Subject, Suggestion, Verdict};
