//! The plugin bridge: any Terraform provider binary, on protocol 5 or 6, as one more provider.
//! Internal.

mod binary;
mod catalog;
mod checks;
mod connection;
mod ephemeral;
mod function;
mod msgpack;
mod objects;
mod offline;
mod process;
mod proposal;
mod provider;
mod schema;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use esker_provider::Provider;
use esker_value::{Diagnostics, Environment, ProviderSource};
// For fuzzing.
pub use {msgpack::decode, msgpack::encode, wire::DynamicValue};

type Result<T> = std::result::Result<T, Diagnostics>;

/// The provider in `executable`, which starts when it is first needed, in `environment`. A
/// configuration from another environment gets a process of its own. The schemas are kept in the
/// file `schema_cache`, whose name must change whenever the executable does.
pub fn provider(
    source: ProviderSource,
    executable: PathBuf,
    environment: Environment,
    schema_cache: Option<PathBuf>,
) -> Provider {
    Arc::new(provider::Plugin::new(binary::Binary::new(
        source,
        executable,
        environment,
        schema_cache,
    )))
}
