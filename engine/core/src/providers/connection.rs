//! The connection of one provider configuration, which all its resource types share.

use std::sync::{Arc, PoisonError, RwLock};

use esker_provider::protocol::Connection;
use esker_value::Value;

struct Connected {
    connection: Arc<dyn Connection>,
    settings: Value,
}

/// Empty until a walk configures the provider. A later walk replaces what is in it.
#[derive(Clone, Default)]
pub(super) struct SharedConnection(Arc<RwLock<Option<Connected>>>);

impl SharedConnection {
    /// For a connection that needs no configuring.
    pub fn to(connection: impl Connection + 'static) -> Self {
        let shared = Self::default();
        shared.set(Arc::new(connection), Value::NULL);
        shared
    }

    pub fn set(&self, connection: Arc<dyn Connection>, settings: Value) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) =
            Some(Connected { connection, settings });
    }

    pub fn get(&self) -> Option<Arc<dyn Connection>> {
        let connected = self.0.read().unwrap_or_else(PoisonError::into_inner);
        connected.as_ref().map(|it| it.connection.clone())
    }

    /// With their marks, or null while the provider is not configured.
    pub fn settings(&self) -> Value {
        let connected = self.0.read().unwrap_or_else(PoisonError::into_inner);
        connected.as_ref().map_or(Value::NULL, |it| it.settings.clone())
    }
}
