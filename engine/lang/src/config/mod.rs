//! From folders to a checked tree of modules.

mod additions;
mod arguments;
mod backend;
mod calls;
mod check;
mod files;
mod ignored;
mod lifecycle;
mod loader;
mod model;
mod module;
mod overrides;
mod providers;
mod provisioner;
mod refactoring;
mod release;
mod resource;
mod settings;
mod statics;
mod suite;
mod survey;
#[cfg(test)]
mod tests;
mod tree;
mod variable;
mod version;

pub use additions::{Additions, check_new_file, read_queries};
pub use backend::{Backend, evaluate_statically};
pub use files::{is_hcl_file, is_terraform_file, read_regular, unreadable};
pub use ignored::{IgnoredFile, refuse_ignored_backends};
pub use loader::{
    Loaded, SavedSources, joined, load, load_helper, load_root, load_saved, load_state_settings,
};
pub use model::*;
pub use provisioner::{Provisioner, ProvisionerKind};
pub use release::RequiredVersion;
pub use resource::implied_provider;
pub use statics::Surroundings;
pub use suite::{Checkable, Expectation, Mock, TestFile, TestRun, TestValues, Values, read_tests};
pub use survey::{
    ModuleFolder, ModuleFolders, Partial, PartialSettings, REMOTE_STATE, RemoteRead, Survey,
    terragrunt_source,
};
pub use version::{Constraints, Version};
