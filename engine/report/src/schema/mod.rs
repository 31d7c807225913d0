//! Schemas as documentation, and the differences between two of them.

mod compare;
mod markdown;
mod rules;
mod text;

pub use compare::{Difference, compare};
pub use markdown::markdown;
