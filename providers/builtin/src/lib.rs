//! Esker's terraform, null, random, local and time providers (internal).

mod local;
mod logical;
mod null;
mod random;
mod remote_state;
mod terraform;
mod time;

use esker_provider::{Provider, ProviderBuilder, Result};
pub use remote_state::StateReader;

/// The providers that are compiled into Esker. No schema is built until its type is used.
pub fn providers(read_state: StateReader) -> Vec<Provider> {
    vec![
        terraform::provider(read_state),
        null::provider(),
        random::provider(),
        local::provider(),
        time::provider(),
    ]
}

/// For a provider that has neither settings nor a client.
fn builder(source: &str) -> ProviderBuilder<()> {
    ProviderBuilder::new(source, |_| Ok(()))
}

/// Keeps slow work off the threads that run other objects' operations.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
