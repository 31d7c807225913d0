//! Where a change lives: its git repository, and its pull or merge request. Internal.

pub mod git;

pub use git::{Base, Repository};
