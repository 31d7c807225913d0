//! End-to-end tests: the real binaries, run in temporary folders.
//!
//! `cargo test` builds all that they need. With a filter it skips examples, so run
//! `cargo build --examples` first.

#![allow(
    clippy::disallowed_methods,
    reason = "the environment says which servers and cases to use"
)]

mod adoption;
mod applier;
mod backend;
mod batch;
mod beside_terraform;
mod command_line;
mod convergence;
mod corpus;
mod encryption;
mod format;
mod growth;
mod hcl_files;
mod history;
mod inspecting_roots;
mod inspection;
mod install;
mod json_files;
mod kube;
mod language;
mod lifecycle;
mod maas;
mod modifiers;
mod module_tests;
mod modules;
mod moving_out;
mod overrides;
mod planner;
mod plugins;
mod post;
#[cfg(unix)]
mod postgres;
mod project;
mod read_only;
mod refresh_changed;
mod rescue;
mod review;
mod roots;
mod sandbox;
mod schemas;
mod scripts;
mod secrets;
mod shared;
mod shared_cloud;
mod shared_encryption;
mod signals;
mod spot;
mod state;
mod state_editing;
mod streams;
mod tfc;
mod threefold;
mod values;
mod workspaces;
