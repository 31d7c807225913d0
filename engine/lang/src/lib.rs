//! Esker's configuration language: parser, module loader and evaluator (internal).
//!
//! Parsing and evaluating recurse as deep as the limits on nesting allow, so call them on a thread
//! with a large stack.

mod config;
mod constraint;
mod decode;
mod eval;
mod feeds;
mod formula;
mod inputs;
mod reference;
mod spelling;
mod syntax;
#[cfg(test)]
mod testing;
mod unfinished;
mod walk;

pub use config::*;
pub use constraint::Defaults;
pub use decode::decode_body;
use esker_value::Diagnostic;
pub use eval::{Place, Revision, Runtime, Scope, evaluate, evaluate_constant, special_forms};
pub use feeds::{Feeds, Literal, Use};
pub use formula::{Formula, Term};
pub use inputs::{
    Input, InputFlag, automatic_files, gather_inputs, names_in_variable_file, parse_input,
};
pub use reference::{AttributeUse, Reference, Target};
pub use syntax::{
    Attribute, Block, Body, Expr, Label, format, parse_body, parse_cli_json, parse_encryption_json,
    parse_expression,
};
pub use unfinished::is_unfinished;

/// How the summary of an error starts if it says that an object lacks an attribute.
pub const NO_SUCH_ATTRIBUTE: &str = "No such attribute";

/// The error for a part of Terraform's language that Esker lacks.
fn not_supported(what: &str, help: &str) -> Diagnostic {
    Diagnostic::error(format!("Esker does not support {what} yet")).help(help)
}
