//! The commands that show runs, and what they changed.

pub(super) mod blame;
pub(super) mod diff;
pub(super) mod log;
pub(super) mod report;
mod run;
pub(super) mod status;
