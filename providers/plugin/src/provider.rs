//! What a binary does with no configuration, and the processes that serve its configurations.

use std::sync::Arc;

use async_trait::async_trait;
use esker_provider::protocol::{
    self, Answer, ConfigureRequest, MoveRequest, SchemaRequest, UpgradeRequest, ValidateRequest,
};
use esker_value::function::Function;
use esker_value::{Diagnostics, Mode, ProviderAddress, ProviderSource, Schema, Text, Type, Value};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::binary::Binary;
use crate::connection::Connection;
use crate::msgpack::encode;
use crate::process::{BACKGROUND, Conditions, Process};
use crate::wire::{self, Method, problems};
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
    /// The processes that are being shut down, which nothing waits for until the command ends.
    ending: Mutex<JoinSet<()>>,
}

impl Plugin {
    pub fn new(binary: Arc<Binary>) -> Self {
        let (verdicts, configured, ending) = Default::default();
        Self { binary, verdicts, configured, ending }
    }

    async fn unconfigured(&self) -> Result<Connection> {
        Ok(Connection::unconfigured(self.binary.clone(), self.binary.first_process().await?))
    }

    /// A provider may keep a client that it made from earlier settings, so other settings get
    /// another process. So does a test's clean-up after an interrupt.
    async fn process_for(
        &self,
        request: ConfigureRequest<'_>,
        conditions: Conditions,
    ) -> Result<Arc<Process>> {
        let (binary, mut configured) = (&self.binary, self.configured.lock().await);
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

    async fn judge_settings(&self, settings: &Value) -> Result<Diagnostics> {
        let schema = self.binary.catalog().await?.settings()?;
        checks::block_counts(&schema.block, settings).or_ok(())?;
        let request = wire::ValidateSettings { config: encode(settings, schema.ty()) };
        let process = self.binary.first_process().await?;
        let reply: wire::SettingsVerdict = process.call(Method::VALIDATE_SETTINGS, request).await?;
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

    async fn identity_constraint(&self, type_name: &str) -> Result<Option<Type>> {
        Ok(self.binary.catalog().await?.identity(type_name)?.map(|(_, ty)| ty))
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
        let (Ok(verdict) | Err(verdict)) =
            async { self.unconfigured().await?.validated(request).await }.await;
        verdict
    }

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Result<Value> {
        let answer = self.unconfigured().await?.upgraded(request).await?;
        answer.diagnostics.or_ok(answer.object.value)
    }

    async fn move_object(&self, request: MoveRequest<'_>) -> Result<Option<Answer>> {
        if !self.binary.catalog().await?.capabilities.moves_objects {
            return Ok(None);
        }
        self.unconfigured().await?.moved(request).await.map(Some)
    }

    async fn configure(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>> {
        let conditions = Conditions { environment: request.environment.clone(), is_offline: false };
        let process = self.process_for(request, conditions.clone()).await?;
        Ok(Arc::new(
            Connection::unconfigured(self.binary.clone(), process)
                .configured(request.settings, conditions)
                .await?,
        ))
    }

    async fn configure_offline(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>> {
        let schema = self.binary.catalog().await?.settings()?;
        let settings = offline::harmless_settings(&schema, request.settings, request.environment);
        let conditions = Conditions { environment: request.environment.clone(), is_offline: true };
        Ok(Arc::new(
            offline::OfflineConnection::start(self.binary.clone(), conditions, settings).await?,
        ))
    }

    async fn start_afresh(&self) {
        let configured = std::mem::take(&mut *self.configured.lock().await);
        if configured.iter().any(|it| it.conditions == self.binary.conditions) {
            self.binary.take_first().await;
        }
        let mut ending = self.ending.lock().await;
        for Configured { process, .. } in configured {
            ending.spawn_on(async move { process.shut_down().await }, BACKGROUND.handle());
        }
    }

    async fn shut_down(&self) {
        self.start_afresh().await;
        if let Some(first) = self.binary.take_first().await {
            first.shut_down().await;
        }
        std::mem::take(&mut *self.ending.lock().await).join_all().await;
    }
}
