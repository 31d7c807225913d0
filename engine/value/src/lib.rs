//! The vocabulary that all of Esker shares: values, types, schemas, addresses and diagnostics.
//!
//! Internal. Provider authors use what `esker-provider` re-exports.

mod address;
mod convert;
mod diagnostic;
mod duration;
mod environment;
pub mod function;
mod identity;
mod intern;
pub mod json;
pub mod limits;
mod marks;
pub mod moment;
mod number;
mod path;
pub mod schema;
mod secrets;
mod source;
mod switch;
mod text;
mod types;
mod value;

pub use address::{
    Address, AddressError, BlockAddress, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep,
    Pattern, Patterns, ProviderAddress, ProviderSource, Region, ResourceId,
};
pub use convert::{ConvertError, convert, convert_strictly, converted_type, unify};
pub use diagnostic::{Code, Diagnostic, Diagnostics, Report, Severity, did_you_mean};
pub use duration::parse_go_duration;
pub use environment::{Environment, Profile, without_dots};
pub use identity::Identity;
pub use marks::Marks;
pub use number::{Number, NumberError, Precision};
pub use path::{Path, Step};
pub use schema::Schema;
pub use secrets::{HIDDEN, Search, SecretFinder, Secrets, names_credential};
pub use source::{Position, Source, Span, decode_text, read_text};
pub use switch::parse_go_bool;
pub use text::{Quoted, Text, is_identifier, is_printable, printable, quote_as_go};
pub use types::{Names, ObjectType, Type, TypeKind};
pub use value::{Bound, Fields, Found, Refinement, Same, Symbol, Value, View};

/// The version of Terraform's language that Esker implements, which is what tools ask for.
pub const LANGUAGE_VERSION: &str = "1.15.0";
/// The same for OpenTofu's language.
pub const OPENTOFU_VERSION: &str = "1.11.0";
