//! Which code runs each provider: a built-in one, or a binary that `init` has installed.

mod binaries;
pub(crate) mod pins;
mod unmanaged;

pub(crate) use binaries::Binaries;
pub use binaries::Bridge;
pub(crate) use unmanaged::Unmanaged;
