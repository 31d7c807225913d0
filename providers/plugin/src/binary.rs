//! A provider's executable: its schemas, and the process that answers for it.

use std::path::PathBuf;
use std::sync::Arc;

use esker_provider::Result;
use esker_value::{Diagnostic, Diagnostics, Environment, ProviderSource};
use tokio::sync::OnceCell;

use crate::catalog::Catalog;
use crate::process::{BACKGROUND, Conditions, Process};
use crate::wire::{Method, Nothing, problems, schema::Schemas};

pub struct Binary {
    pub source: ProviderSource,
    executable: PathBuf,
    /// Those of the first process.
    pub conditions: Conditions,
    schema_cache: Option<PathBuf>,
    catalog: OnceCell<Result<Catalog, Diagnostics>>,
    /// Serves all that needs no configuration, and the first configuration too.
    pub first: OnceCell<Result<Arc<Process>>>,
}

impl Binary {
    pub fn new(
        source: ProviderSource,
        executable: PathBuf,
        environment: Environment,
        schema_cache: Option<PathBuf>,
    ) -> Self {
        let (conditions, (catalog, first)) =
            (Conditions { environment, is_offline: false }, Default::default());
        Self { source, executable, conditions, schema_cache, catalog, first }
    }

    pub async fn catalog(self: &Arc<Self>) -> Result<&Catalog, Diagnostics> {
        if !self.catalog.initialized() {
            let this = self.clone();
            BACKGROUND
                .spawn(async move { _ = this.catalog.get_or_init(|| this.load()).await })
                .await?;
        }
        self.catalog.get_or_init(|| self.load()).await.as_ref().map_err(Clone::clone)
    }

    async fn load(&self) -> Result<Catalog, Diagnostics> {
        if let Some(cached) = self.schema_cache.as_deref().and_then(Catalog::read) {
            return Ok(cached);
        }
        let process =
            self.first.get_or_init(|| self.start(&self.conditions, None)).await.clone()?;
        let mut schemas: Schemas = process.call(Method::GET_SCHEMA, Nothing {}).await?;
        problems(std::mem::take(&mut schemas.diagnostics)).or_ok(())?;
        let catalog = Catalog::new(process.protocol, schemas);
        // Without a cache, the next command asks again.
        let _ = self.schema_cache.as_deref().map(|path| catalog.write(path));
        Ok(catalog)
    }

    pub async fn first_process(self: &Arc<Self>) -> Result<Arc<Process>, Diagnostics> {
        if let Some(started) = self.first.get() {
            return Ok(started.clone()?);
        }
        let this = self.clone();
        let starting = BACKGROUND.spawn(async move {
            let catalog = this.catalog().await?;
            Ok(this
                .first
                .get_or_init(|| this.start(&this.conditions, Some(catalog)))
                .await
                .clone()?)
        });
        starting.await?
    }

    pub async fn another_process(
        self: &Arc<Self>,
        conditions: Conditions,
    ) -> Result<Arc<Process>, Diagnostics> {
        let this = self.clone();
        BACKGROUND
            .spawn(async move { Ok(this.start(&conditions, Some(this.catalog().await?)).await?) })
            .await?
    }

    /// An older provider sets itself up when it is asked for its schemas, known or not.
    async fn start(
        &self,
        conditions: &Conditions,
        known: Option<&Catalog>,
    ) -> Result<Arc<Process>> {
        let process = Process::start(&self.source.name, &self.executable, conditions).await?;
        if known.is_some_and(|catalog| !catalog.capabilities.is_schema_call_optional) {
            process.call::<Nothing>(Method::GET_SCHEMA, Nothing {}).await?;
        }
        Ok(Arc::new(process))
    }

    /// An error that says what the provider did wrong.
    pub fn fault(&self, deed: &str) -> Diagnostic {
        Diagnostic::error(format!("The provider `{}` {deed}", self.source.name))
            .help("this is a fault in the provider; please report it")
    }
}
