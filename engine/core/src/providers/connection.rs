//! The connection of one provider configuration, which all its resource types share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use esker_provider::protocol::Connection;
use esker_value::{Text, Value};

struct Connected {
    connection: Arc<dyn Connection>,
    settings: Value,
}

/// Empty until a walk configures the provider. A later walk replaces what is in it.
#[derive(Clone, Default)]
pub(super) struct SharedConnection {
    own: Arc<RwLock<Option<Connected>>>,
    /// A configuration with `for_each` has a connection for each key, and none of its own.
    instances: Arc<Mutex<BTreeMap<Text, SharedConnection>>>,
}

impl SharedConnection {
    /// For a connection that needs no configuring.
    pub fn to(connection: impl Connection + 'static) -> Self {
        let shared = Self::default();
        shared.set(Arc::new(connection), Value::NULL);
        shared
    }

    pub fn set(&self, connection: Arc<dyn Connection>, settings: Value) {
        *self.own.write().unwrap_or_else(PoisonError::into_inner) =
            Some(Connected { connection, settings });
    }

    pub fn get(&self) -> Option<Arc<dyn Connection>> {
        let connected = self.own.read().unwrap_or_else(PoisonError::into_inner);
        connected.as_ref().map(|it| it.connection.clone())
    }

    /// It may be asked for before it is configured, and also if it never will be.
    pub fn instance(&self, key: &Text) -> Self {
        self.instances
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.clone())
            .or_default()
            .clone()
    }

    /// Those of the instances that are configured.
    pub fn keys(&self) -> Vec<Text> {
        let instances = self.instances.lock().unwrap_or_else(PoisonError::into_inner);
        instances.iter().filter(|(_, it)| it.get().is_some()).map(|(key, _)| key.clone()).collect()
    }

    /// With their marks, or null while the provider is not configured. With `for_each`, it is an
    /// object of the settings of each instance.
    pub fn settings(&self) -> Value {
        if let Some(connected) = &*self.own.read().unwrap_or_else(PoisonError::into_inner) {
            return connected.settings.clone();
        }
        match &self.keys()[..] {
            [] => Value::NULL,
            keys => Value::object(keys.iter().map(|key| (key, self.instance(key).settings()))),
        }
    }
}
