//! The plugin bridge: any Terraform provider binary, on protocol 5 or 6, as one more provider.
//! Internal.

mod binary;
mod catalog;
mod checks;
mod connection;
mod deferral;
mod ephemeral;
mod function;
mod identity;
mod msgpack;
mod objects;
mod offline;
mod process;
mod proposal;
mod provider;
mod schema;
mod schema_cache;
mod shared_catalogs;
mod wire;

use std::sync::Arc;

use esker_provider::Provider;
use esker_provider::protocol::Launch;
use esker_value::{Diagnostics, Environment, ProviderSource};
// For fuzzing.
pub use {msgpack::decode, msgpack::encode, wire::DynamicValue};

type Result<T> = std::result::Result<T, Diagnostics>;

/// A provider that starts when it is first needed, in `environment`. A configuration from another
/// environment gets a process of its own.
pub fn provider(source: ProviderSource, launch: Launch, environment: Environment) -> Provider {
    Arc::new(provider::Plugin::new(binary::Binary::new(source, launch, environment)))
}
