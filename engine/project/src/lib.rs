//! What Esker does with a root module's folder. Internal.
//!
//! A [`Session`] opens a [`Project`] for each root module, and each public module here does one
//! kind of work on a project. Nothing in this crate prints, reads a terminal, or looks at the
//! process's working directory or environment.
//!
//! Every call blocks. To work on several projects at once, give each a thread with a stack of
//! [`esker_core::STACK_BYTES`]. Their providers share the session's runtime.

pub mod adopt;
mod data_folder;
pub mod evaluate;
mod files;
mod gitignore;
pub mod init;
pub mod inspect;
pub mod inspect_all;
pub mod install;
mod keys;
mod load;
pub mod manage;
mod paths;
pub mod policy;
mod project;
mod prompter;
mod providers;
pub mod requirements;
mod result;
pub mod review;
pub mod roots;
pub mod run;
mod runtime;
pub mod schemas;
mod session;
mod state;
pub mod test;

pub use files::OutputFile;
pub use load::Variables;
pub use project::Project;
pub use prompter::{Approval, Prompter};
pub use providers::Bridge;
pub use result::Result;
pub use session::{Invocation, Session};
pub use state::{LockOptions, RemoteStates};
