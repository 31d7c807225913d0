//! A plan as plain data, the plan file, and Terraform's JSON for plans and state. Internal.

mod diagram;
mod digest;
mod explanation;
mod file;
mod foreign;
mod joint_digest;
pub mod json;
mod model;
mod remarks;
mod rulings;
mod share;
mod stored_checks;

pub use diagram::{Diagram, DiagramEdge, DiagramNode};
pub use digest::{Digest, Fingerprint, Instructions};
pub use explanation::{End, Explain, Hop, Source, Thread, Topic};
pub use file::PlanFileError;
pub use foreign::Foreign;
pub use joint_digest::JointDigest;
pub use model::{
    Action, Cause, Change, Counts, Destruction, Doubt, Feed, Goal, Location, OutputChange, Plan,
    Reason, Variable,
};
pub use remarks::{Checked, CheckedInstance, Deferral, Obstacle, Subject, Suggestion, Verdict};
pub use rulings::{Ruling, RulingLevel, Rulings};
pub use share::Share;
