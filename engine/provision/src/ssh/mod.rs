//! Reaching a machine over SSH, as a `connection` block says.

mod dial;
mod login;
mod scp;
mod session;
mod settings;

pub use session::Session;
pub use settings::{Platform, Settings};

/// Its text says what went wrong, and reads on from a colon.
type Failure = Box<dyn std::error::Error + Send + Sync>;
