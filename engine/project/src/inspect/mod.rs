//! Questions about the state and its history. None takes a lock, or changes anything.

pub(crate) mod addresses;
mod blame;
mod diff;
mod history;
mod log;
mod objects;
mod redaction;
mod sql;
mod status;
mod whole;

pub use blame::{Attribution, blame};
pub use diff::{StateDiff, SubjectDiff, diff};
pub use history::{Moment, time_text};
pub(crate) use history::{no_state, run_at, serial_of, state_at, with_history};
pub use log::{Log, log};
pub use objects::{Found, find, impact, list};
pub(crate) use redaction::Redactor;
pub use redaction::{Redacted, Shown};
pub use sql::query;
pub use status::{OpenOperation, Status, status};
pub use whole::{Document, Overview, RedactedState, outputs, overview, show};
