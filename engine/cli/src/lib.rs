//! The command line, as a library. It is the only crate that prints, reads a terminal, or looks at
//! the process's working directory and environment.
//!
//! Internal, but for the methods of [`CommandLine`] that the `esker` crate hands on.

mod args;
mod command_line;
mod commands;
mod diagnostics;
mod inert;
mod interrupts;
mod logging;
mod progress;
mod root_output;
mod stream;
mod table;
mod terminal;

pub use command_line::CommandLine;
