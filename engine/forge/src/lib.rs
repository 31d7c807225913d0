//! Where a change lives: its git repository, and its pull or merge request. Internal.

pub mod git;
mod host;

pub use git::{Base, Fidelity, Repository};
pub use host::{Comment, Host, Posted, Reviewed};
