//! Plans, state and values as text for people. Internal.
//!
//! `diff` and `reasons` work out what to say, and `terminal` lays it out.
//! `review` is for pull requests.

mod copies;
mod diff;
mod dot;
mod history;
mod html;
mod mermaid;
mod reasons;
pub mod review;
pub mod schema;
pub mod state_page;
mod terminal;
mod visible;

pub use dot::write_dot;
pub use history::{Difference, differences, leaves};
pub use mermaid::write_mermaid;
pub use terminal::{value_text, write_object, write_outputs, write_plan};

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Use ANSI colours.
    pub color: bool,
    /// Print secret values in place of `(sensitive value)`.
    pub show_sensitive: bool,
    /// Head a plan's changes with OpenTofu's line, at which tools such as tfcmt cut it.
    pub is_for_tools: bool,
}

/// As in "1 object" and "2 objects".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
