//! Esker with providers of your own.
//!
//! This crate and [`provider`] (the crate `esker-provider`) are Esker's public Rust API. Every
//! other `esker-*` crate is internal, and may change in any release.
//!
//! ```no_run
//! # fn my_provider() -> esker::provider::Provider { unreachable!() }
//! fn main() -> std::process::ExitCode {
//!     esker::command_line().provider(my_provider()).run()
//! }
//! ```
//!
//! The cargo features `maas`, `spot`, `tfc` and `threefold` each add the provider of that name, and
//! are on by default. [`testing`] runs a provider's resources in a test.
#![warn(missing_docs)]

mod assembly;
pub mod testing;

pub use esker_cli::CommandLine;
pub use esker_provider as provider;

/// The whole command line, with the function library, the backends, the built-in providers and the plugin bridge.
pub fn command_line() -> CommandLine {
    let command_line = CommandLine::new(assembly::session());
    #[cfg(feature = "tfc")]
    let command_line = command_line.converter(esker_tfc::convert);
    command_line
}
