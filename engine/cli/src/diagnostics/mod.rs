//! Errors and warnings, as text for people and as JSON for editors.

mod excerpt;
mod group;
pub(crate) mod json;
mod text;

pub(crate) use text::{render, tame};
