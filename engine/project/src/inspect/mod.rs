//! Questions about the state and its history. None takes a lock, or changes anything.

pub(crate) mod addresses;
mod blame;
mod chronicle;
mod diff;
mod history;
pub(crate) mod impact;
pub(crate) mod links;
mod log;
mod objects;
pub(crate) mod page;
mod redaction;
pub(crate) mod sql;
mod status;
mod versions;
pub(crate) mod views;
pub(crate) mod whole;

pub use blame::{Attribution, blame};
pub use diff::{StateDiff, SubjectDiff, diff};
pub use history::{Moment, time_text};
pub(crate) use history::{no_state, run_at, serial_of, state_at, state_if_any, with_history};
pub use impact::{Direction, Reached, impact};
pub use log::{Log, log};
pub use objects::{Found, find, list};
pub use page::page;
pub(crate) use redaction::Redactor;
pub use redaction::{Redacted, Shown};
pub use sql::query;
pub use status::{OpenOperation, Status, status};
pub use whole::{Document, Overview, RedactedState, outputs, overview, show};
