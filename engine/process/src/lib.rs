//! Child processes that end when Esker does, and that its signals do not reach. Internal.
//!
//! Each provider binary and each command runs in a process group of its own, so a signal to Esker's
//! group, such as Ctrl-C, reaches only Esker, which then stops them in order.

#[cfg(unix)]
mod group;
#[cfg(unix)]
mod terminal;

#[cfg(not(unix))]
pub use elsewhere::{Group, reclaim_terminal, run_as_terminal_helper};
#[cfg(unix)]
pub use {
    group::Group,
    terminal::{reclaim_terminal, run_as_terminal_helper},
};

/// Other systems have no process groups. A child there ends only if its caller kills it.
#[cfg(not(unix))]
mod elsewhere {
    use std::path::Path;
    use std::process::{Command, ExitCode};

    pub struct Group;

    impl Group {
        pub fn around(_: &mut Command, _: Option<&Path>) -> std::io::Result<Self> {
            Ok(Self)
        }

        pub fn release(self) {}
    }

    pub fn reclaim_terminal() {}

    pub fn run_as_terminal_helper() -> Option<ExitCode> {
        None
    }
}
