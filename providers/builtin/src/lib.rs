//! Esker's terraform, null, random, local and time providers (internal).

mod local;
mod logical;
mod null;
mod random;
mod terraform;
mod time;

use esker_provider::{Provider, ProviderBuilder, Result};

/// The providers that are compiled into Esker. No schema is built until its type is used.
pub fn providers() -> Vec<Provider> {
    vec![
        terraform::provider(),
        null::provider(),
        random::provider(),
        local::provider(),
        time::provider(),
    ]
}

/// None of these providers has settings or a client.
fn builder(source: &str) -> ProviderBuilder<()> {
    ProviderBuilder::new(source, |_| Ok(()))
}

/// Keeps slow work off the threads that run other objects' operations.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
