//! Planning in a process that may crash or hang, since it lacks its service. One object that does
//! that must not take the others with it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use esker_provider::protocol::{
    self, Answer, ApplyRequest, Connection as _, DataRequest, ImportRequest, PlanRequest,
    ReadRequest,
};
use esker_value::{Code, Diagnostic, Schema, Value};
use tokio::sync::RwLock;

use super::NOWHERE;
use crate::Result;
use crate::binary::Binary;
use crate::connection::Connection;
use crate::process::Conditions;

/// A provider may try its service again and again for many minutes.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct OfflineConnection {
    binary: Arc<Binary>,
    conditions: Conditions,
    /// `None` if it is left unconfigured.
    settings: Option<Value>,
    /// Locked for writing while one object is tried alone.
    current: Arc<RwLock<Connection>>,
}

fn needs_service(summary: &str) -> Answer {
    Answer::new(Value::NULL.into(), Diagnostic::error(summary).code(Code::NeedsService).into())
}

fn has_tried_network(problem: &Diagnostic) -> bool {
    problem.detail.iter().chain([&problem.summary]).any(|it| it.contains(NOWHERE))
}

fn crashed() -> Answer {
    needs_service("The provider crashes when it cannot reach its service")
}

fn not_offline() -> Answer {
    needs_service("An offline review can only plan")
}

impl OfflineConnection {
    pub async fn start(
        binary: Arc<Binary>,
        conditions: Conditions,
        settings: Option<Value>,
    ) -> Result<Self> {
        let connection = connect(&binary, &conditions, settings.as_ref()).await?;
        let current = Arc::new(RwLock::new(connection));
        Ok(Self { binary, conditions, settings, current })
    }

    /// `None` if the process has ended.
    async fn attempt(&self, current: &Connection, request: PlanRequest<'_>) -> Option<Answer> {
        let Ok(mut answer) = tokio::time::timeout(PATIENCE, current.plan(request)).await else {
            return Some(needs_service("The provider timed out waiting for its service"));
        };
        if answer.diagnostics.has_errors() && current.process.has_ended() {
            return None;
        }
        answer.diagnostics = answer.diagnostics.map(|problem| match has_tried_network(&problem) {
            true => problem.code(Code::NeedsService),
            false if self.settings.is_none() => problem.code(Code::Unconfigured),
            false => problem,
        });
        Some(answer)
    }

    /// The crash may have been another object's doing.
    async fn attempt_alone(&self, request: PlanRequest<'_>) -> Result<Answer> {
        let mut current = self.current.write().await;
        if current.process.has_ended() {
            *current = connect(&self.binary, &self.conditions, self.settings.as_ref()).await?;
        }
        Ok(self.attempt(&current, request).await.unwrap_or_else(crashed))
    }
}

async fn connect(
    binary: &Arc<Binary>,
    conditions: &Conditions,
    settings: Option<&Value>,
) -> Result<Connection> {
    let connection =
        Connection::unconfigured(binary.clone(), binary.another_process(conditions.clone()).await?);
    match settings {
        Some(settings) => connection.configured(settings, conditions.clone()).await,
        None => Ok(connection),
    }
}

#[async_trait]
impl protocol::Connection for OfflineConnection {
    /// `provider_meta` is for the service alone.
    fn with_meta(&self, _: &Value, _: &Schema) -> Option<Arc<dyn protocol::Connection>> {
        Some(Arc::new(self.clone()))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        let beside_others = self.attempt(&*self.current.read().await, request).await;
        match beside_others {
            Some(answer) => answer,
            None => self
                .attempt_alone(request)
                .await
                .unwrap_or_else(|it| Answer::new(Value::NULL.into(), it)),
        }
    }

    async fn read(&self, _: ReadRequest<'_>) -> Answer {
        not_offline()
    }

    async fn read_data(&self, _: DataRequest<'_>) -> Answer {
        not_offline()
    }

    async fn import(&self, _: ImportRequest<'_>) -> Answer {
        not_offline()
    }

    async fn apply(&self, _: ApplyRequest<'_>) -> Answer {
        not_offline()
    }
}
