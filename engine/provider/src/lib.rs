//! Write providers for Esker.

#[doc(hidden)]
pub mod protocol;
