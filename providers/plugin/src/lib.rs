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
mod listing;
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

/// A provider that runs in `environment`. A configuration from another environment gets a process
/// of its own. Unless it `starts_now`, in the background, it starts when it is first needed.
pub fn provider(
    source: ProviderSource,
    launch: Launch,
    environment: Environment,
    starts_now: bool,
) -> Provider {
    let binary = Arc::new(binary::Binary::new(source, launch, environment));
    if starts_now {
        binary.start_in_background();
    }
    Arc::new(provider::Plugin::new(binary))
}
