//! The backends and the key providers that a program was built with.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_state::{PgStore, Postgres};
use esker_store::{FileStore, OpenKeyService, OpenStore, Settings};
use esker_value::{Diagnostic, Environment, Value};

pub(crate) const LOCAL: &str = "local";
pub(crate) const PG: &str = "pg";

#[derive(Clone)]
pub(crate) struct Catalog {
    stores: BTreeMap<&'static str, OpenStore>,
    key_services: BTreeMap<&'static str, OpenKeyService>,
}

impl Default for Catalog {
    fn default() -> Self {
        let pg: OpenStore = |settings| Ok(Arc::new(PgStore::new(Postgres::new(settings)?)));
        Self {
            stores: [(LOCAL, esker_store::local::open as OpenStore), (PG, pg)].into(),
            key_services: BTreeMap::new(),
        }
    }
}

impl Catalog {
    pub fn add_store(&mut self, kind: &'static str, open: OpenStore) {
        self.stores.insert(kind, open);
    }

    pub fn add_key_service(&mut self, kind: &'static str, open: OpenKeyService) {
        self.key_services.insert(kind, open);
    }

    pub fn key_services(&self) -> &BTreeMap<&'static str, OpenKeyService> {
        &self.key_services
    }

    pub fn store(
        &self,
        kind: &str,
        values: &Value,
        environment: &Environment,
    ) -> Result<Arc<dyn FileStore>, Diagnostic> {
        let open = self.stores.get(kind).ok_or_else(|| {
            let kinds = Vec::from_iter(self.stores.keys().copied());
            Diagnostic::error(format!("Esker does not support {} yet", describe(kind)))
                .detail(format!("The supported backends are: {}.", kinds.join(", ")))
                .help("to switch, configure a supported backend and run `terraform init -migrate-state`")
                .suggest(kind, kinds)
        })?;
        open(settings(kind, values, environment))
    }
}

pub(crate) fn settings(kind: &str, values: &Value, environment: &Environment) -> Settings {
    Settings::new(describe(kind), values, environment)
}

pub(crate) fn describe(kind: &str) -> String {
    match kind {
        "cloud" => "the `cloud` block".into(),
        _ => format!("the backend `{}`", kind.escape_debug()),
    }
}
