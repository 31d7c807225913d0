//! What a binary does with no configuration, and the processes that serve its configurations.

use std::sync::Arc;

use async_trait::async_trait;
use esker_provider::protocol::{
    self, ConfigureRequest, Instance, MoveRequest, SchemaRequest, UpgradeRequest, ValidateRequest,
};
use esker_value::function::Function;
use esker_value::{
    Diagnostics, LANGUAGE_VERSION, Mode, ProviderAddress, ProviderSource, Schema, Text, Value,
};
use tokio::sync::Mutex;

use crate::binary::Binary;
use crate::connection::Connection;
use crate::msgpack::encode;
use crate::process::{Conditions, Process};
use crate::wire::{self, CAPABILITIES, Method, problems};
use crate::{Result, checks, function, offline};

/// A configuration's latest settings, and the process that has them.
struct Configured {
    address: ProviderAddress,
    conditions: Conditions,
    settings: Value,
    process: Arc<Process>,
}

pub struct Plugin {
    binary: Arc<Binary>,
    /// Each walk asks again, and some providers take seconds to answer.
    verdicts: Mutex<Vec<(Value, Diagnostics)>>,
    configured: Mutex<Vec<Configured>>,
}

impl Plugin {
    pub fn new(binary: Binary) -> Self {
        Self { binary: Arc::new(binary), verdicts: Mutex::default(), configured: Mutex::default() }
    }

    async fn unconfigured(&self) -> Result<Connection> {
        Ok(Connection::new(self.binary.clone(), self.binary.first_process().await?))
    }

    /// A provider may keep a client that it made from earlier settings, so other settings get
    /// another process. So does a test's clean-up after an interrupt.
    async fn process_for(
        &self,
        request: ConfigureRequest<'_>,
        is_offline: bool,
    ) -> Result<Arc<Process>> {
        let (binary, mut configured) = (&self.binary, self.configured.lock().await);
        let conditions = Conditions { environment: request.environment.clone(), is_offline };
        let is_first = conditions == binary.conditions
            && configured.iter().all(|it| it.conditions != conditions);
        let is_same =
            |it: &Configured| it.address == *request.address && it.conditions == conditions;
        let process = match configured.iter().find(|it| is_same(it)) {
            Some(it) if it.settings == *request.settings && !it.process.was_stopped() => {
                it.process.clone()
            }
            _ if is_first => binary.first_process().await?,
            _ => binary.another_process(conditions.clone()).await?,
        };
        configured.retain(|it| !is_same(it));
        let (address, settings) = (request.address.clone(), request.settings.clone());
        configured.push(Configured { address, conditions, settings, process: process.clone() });
        Ok(process)
    }

    async fn connect(
        &self,
        process: Arc<Process>,
        settings: Option<&Value>,
    ) -> Result<Arc<dyn protocol::Connection>> {
        let mut connection = Connection::new(self.binary.clone(), process);
        if let Some(settings) = settings {
            let request = wire::Configure {
                terraform_version: LANGUAGE_VERSION.into(),
                config: encode(settings, self.binary.catalog().await?.settings()?.ty()),
                capabilities: CAPABILITIES,
            };
            let reply: wire::Verdict = connection.process.call(Method::CONFIGURE, request).await?;
            connection.warnings = problems(reply.diagnostics);
        }
        connection.warnings.clone().or_ok(Arc::new(connection))
    }

    async fn judge_settings(&self, settings: &Value) -> Result<Diagnostics> {
        let schema = self.binary.catalog().await?.settings()?;
        checks::block_counts(&schema.block, settings).or_ok(())?;
        let request = wire::ValidateSettings { config: encode(settings, schema.ty()) };
        let process = self.binary.first_process().await?;
        let reply: wire::SettingsVerdict = process.call(Method::VALIDATE_SETTINGS, request).await?;
        Ok(problems(reply.diagnostics))
    }

    async fn judge(&self, request: ValidateRequest<'_>) -> Result<Diagnostics> {
        let schema = self.binary.catalog().await?.schema(request.mode, request.type_name)?;
        checks::block_counts(&schema.block, request.config).or_ok(())?;
        let method = match request.mode {
            Mode::Managed => Method::VALIDATE,
            Mode::Data => Method::VALIDATE_DATA,
            Mode::Ephemeral => Method::VALIDATE_EPHEMERAL,
        };
        let request = wire::Configuration {
            type_name: request.type_name.into(),
            config: encode(request.config, schema.ty()),
            capabilities: CAPABILITIES,
        };
        let reply: wire::Verdict = self.binary.first_process().await?.call(method, request).await?;
        Ok(problems(reply.diagnostics))
    }
}

#[async_trait]
impl protocol::Provider for Plugin {
    fn source(&self) -> ProviderSource {
        self.binary.source.clone()
    }

    async fn settings_schema(&self) -> Result<Arc<Schema>> {
        Ok(self.binary.catalog().await?.settings()?)
    }

    async fn meta_schema(&self) -> Result<Option<Arc<Schema>>> {
        Ok(self.binary.catalog().await?.meta()?)
    }

    async fn type_names(&self, mode: Mode) -> Result<Vec<Text>> {
        Ok(self.binary.catalog().await?.type_names(mode))
    }

    async fn schema(&self, request: SchemaRequest<'_>) -> Result<Option<Arc<Schema>>> {
        Ok(self.binary.catalog().await?.find(request.mode, request.type_name)?)
    }

    fn function(&self, name: &str) -> Result<Box<dyn Function>> {
        function::find(&self.binary, name)
    }

    async fn validate_settings(&self, settings: &Value) -> Diagnostics {
        let mut verdicts = self.verdicts.lock().await;
        if let Some((_, verdict)) = verdicts.iter().find(|(known, _)| known == settings) {
            return verdict.clone();
        }
        let (Ok(verdict) | Err(verdict)) = self.judge_settings(settings).await;
        verdicts.push((settings.clone(), verdict.clone()));
        verdict
    }

    async fn validate(&self, request: ValidateRequest<'_>) -> Diagnostics {
        let (Ok(verdict) | Err(verdict)) = self.judge(request).await;
        verdict
    }

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Result<Value> {
        self.unconfigured().await?.upgraded(request).await
    }

    async fn move_object(&self, request: MoveRequest<'_>) -> Result<Option<Instance>> {
        if !self.binary.catalog().await?.capabilities.moves_objects {
            return Ok(None);
        }
        self.unconfigured().await?.moved(request).await.map(Some)
    }

    async fn configure(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>> {
        self.connect(self.process_for(request, false).await?, Some(request.settings)).await
    }

    async fn configure_offline(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>> {
        let schema = self.binary.catalog().await?.settings()?;
        let settings = offline::harmless_settings(&schema, request.settings, request.environment);
        self.connect(self.process_for(request, true).await?, settings.as_ref()).await
    }

    async fn shut_down(&self) {
        let configured = std::mem::take(&mut *self.configured.lock().await);
        let first = self.binary.first.get().and_then(|started| started.clone().ok());
        for process in configured.into_iter().map(|it| it.process).chain(first) {
            process.shut_down().await;
        }
    }
}
