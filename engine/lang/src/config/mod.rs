//! From folders to a checked tree of modules.

mod arguments;
mod backend;
mod calls;
mod check;
mod files;
mod lifecycle;
mod loader;
mod model;
mod module;
mod overrides;
mod providers;
mod refactoring;
mod resource;
mod settings;
mod statics;
mod suite;
#[cfg(test)]
mod tests;
mod tree;
mod variable;
mod version;

pub use backend::{Backend, BackendSettings, backend_settings};
pub use files::{is_other_tools_name, looks_foreign, read_regular, unreadable};
pub use loader::{Loaded, SavedSources, load, load_helper, load_root, load_saved};
pub use model::*;
pub use statics::Surroundings;
pub use suite::{Checkable, Expectation, Mock, TestFile, TestRun, TestValues, Values, read_tests};
pub use version::{Constraints, Version};
