//! A provider's executable: its schemas, and the process that answers for it.

use std::sync::Arc;

use esker_provider::Result;
use esker_provider::protocol::Launch;
use esker_value::{Diagnostic, Diagnostics, Environment, ProviderSource};
use tokio::sync::{Mutex, OnceCell};

use crate::catalog::Catalog;
use crate::process::{BACKGROUND, Conditions, Process};
use crate::schema_cache::SchemaCache;
use crate::shared_catalogs;
use crate::wire::schema::{IdentitySchemas, Schemas};
use crate::wire::{Method, Nothing, problems};

pub struct Binary {
    pub source: ProviderSource,
    launch: Launch,
    /// Those of the first process.
    pub conditions: Conditions,
    catalog: OnceCell<Result<Arc<Catalog>, Diagnostics>>,
    /// Serves all that needs no configuration, and the first configuration too.
    first: Mutex<Option<Result<Arc<Process>>>>,
}

impl Binary {
    pub fn new(source: ProviderSource, launch: Launch, environment: Environment) -> Self {
        let (conditions, (catalog, first)) =
            (Conditions { environment, is_offline: false }, Default::default());
        Self { source, launch, conditions, catalog, first }
    }

    pub async fn catalog(self: &Arc<Self>) -> Result<&Catalog, Diagnostics> {
        if !self.catalog.initialized() {
            let this = self.clone();
            BACKGROUND
                .spawn(async move { _ = this.catalog.get_or_init(|| this.find_catalog()).await })
                .await?;
        }
        self.catalog.get_or_init(|| self.find_catalog()).await.as_deref().map_err(Clone::clone)
    }

    async fn find_catalog(&self) -> Result<Arc<Catalog>, Diagnostics> {
        let Launch::Executable { path, schema_cache } = &self.launch else {
            return self.load().await.map(Arc::new);
        };
        let build = (path.clone(), schema_cache.clone());
        shared_catalogs::get(build, &self.conditions.environment, self.load()).await
    }

    async fn load(&self) -> Result<Catalog, Diagnostics> {
        let cache = match &self.launch {
            Launch::Executable { schema_cache: Some(path), .. } => {
                Some(SchemaCache::new(path.clone(), &self.conditions.environment))
            }
            _ => None,
        };
        if let Some((protocol, schemas)) = cache.as_ref().and_then(SchemaCache::read) {
            return Ok(Catalog::new(protocol, schemas));
        }
        let process = self.first(None).await?;
        let mut schemas: Schemas = process.call(Method::GET_SCHEMA, Nothing {}).await?;
        problems(std::mem::take(&mut schemas.diagnostics)).or_ok(())?;
        let IdentitySchemas { identities, diagnostics } =
            process.call_if_known(Method::GET_IDENTITY_SCHEMAS, Nothing {}).await?;
        schemas.identities = problems(diagnostics).or_ok(identities)?;
        // Without a cache, the next command asks again.
        let _ = cache.map(|cache| cache.write(process.protocol, &schemas));
        Ok(Catalog::new(process.protocol, schemas))
    }

    pub async fn first_process(self: &Arc<Self>) -> Result<Arc<Process>, Diagnostics> {
        if let Some(started) = self.first.try_lock().ok().and_then(|first| first.clone()) {
            return Ok(started?);
        }
        let this = self.clone();
        BACKGROUND.spawn(async move { Ok(this.first(Some(this.catalog().await?)).await?) }).await?
    }

    /// A failure is kept for the first call that needs the process.
    pub fn start_in_background(self: &Arc<Self>) {
        let this = self.clone();
        BACKGROUND.spawn(async move { this.first_process().await.is_ok() });
    }

    /// The first process, if it has been started. The next call that needs one starts another.
    pub async fn take_first(&self) -> Option<Arc<Process>> {
        self.first.lock().await.take()?.ok()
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

    /// It holds the lock only on [`BACKGROUND`], where no function call can block its holder.
    async fn first(&self, known: Option<&Catalog>) -> Result<Arc<Process>> {
        let mut first = self.first.lock().await;
        match &*first {
            Some(started) => started.clone(),
            None => first.insert(self.start(&self.conditions, known).await).clone(),
        }
    }

    /// An older provider sets itself up when it is asked for its schemas, known or not.
    async fn start(
        &self,
        conditions: &Conditions,
        known: Option<&Catalog>,
    ) -> Result<Arc<Process>> {
        let name = &self.source.name;
        let process = match &self.launch {
            Launch::Executable { path, .. } => Process::start(name, path, conditions).await?,
            Launch::Running { .. } if conditions.is_offline => {
                return Err(Diagnostic::error(format!(
                    "An offline review cannot use the running provider `{name}`"
                ))
                .help(
                    "the running provider may have credentials, so unset TF_REATTACH_PROVIDERS",
                ));
            }
            Launch::Running { protocol, network, address } => {
                Process::attach(name, *protocol, network, address).await?
            }
        };
        if known.is_some_and(|catalog| !catalog.capabilities.is_schema_call_optional) {
            process.call::<Nothing>(Method::GET_SCHEMA, Nothing {}).await?;
        }
        Ok(Arc::new(process))
    }

    /// An error that says what the provider did wrong.
    pub fn fault(&self, deed: &str) -> Diagnostic {
        Diagnostic::error(format!("The provider `{}` {deed}", self.source.name))
            .help("this is a bug in the provider; please report it")
    }
}
