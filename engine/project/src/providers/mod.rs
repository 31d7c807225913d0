//! Which code runs each provider: a built-in one, or a binary that `init` has installed.

mod binaries;
pub(crate) mod pins;
mod unmanaged;

pub use binaries::Bridge;
pub(crate) use binaries::{Binaries, Lifetime};
pub(crate) use unmanaged::Unmanaged;
