//! A service that makes and unwraps the keys with which OpenTofu encrypts state.

use std::sync::Arc;

use crate::settings::Settings;
use crate::store::Result;

/// Checks the settings of a `key_provider` block. It reaches no network, and runs no program.
pub type OpenKeyService = fn(Settings) -> Result<Arc<dyn KeyService>>;

/// One kind of OpenTofu's `key_provider`. Every call blocks, and may come from any thread.
pub trait KeyService: Send + Sync {
    /// A key to encrypt with.
    fn new_key(&self) -> Result<DataKey>;

    /// The key that came with this [`DataKey::metadata`].
    fn key_for(&self, metadata: &[u8]) -> Result<Vec<u8>>;
}

pub struct DataKey {
    pub key: Vec<u8>,
    /// The JSON that OpenTofu stores beside the encrypted data for this kind of key provider.
    pub metadata: Vec<u8>,
}
