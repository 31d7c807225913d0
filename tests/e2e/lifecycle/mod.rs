//! What the recorded scenarios cannot cover, as the peers lack it or do otherwise.

mod deferral;
mod ephemeral;
mod graph;
mod keeping;
mod narrowing;
mod refactoring;
mod settings;

/// A `terraform_data` block.
fn data(name: &str, arguments: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{arguments}\n}}\n")
}
