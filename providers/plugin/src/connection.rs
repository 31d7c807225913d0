//! The life of an object, as calls to one process.

use std::sync::Arc;

use async_trait::async_trait;
use esker_provider::protocol::{
    self, Answer, ApplyRequest, DataRequest, ImportRequest, Instance, Lease, MoveRequest,
    PlanRequest, ReadRequest, UpgradeRequest,
};
use esker_value::json::{self, Typed};
use esker_value::{Diagnostic, Diagnostics, Mode, Schema, Value};

use crate::binary::Binary;
use crate::msgpack::{decode, encode};
use crate::objects::{without_null_blocks, without_write_only};
use crate::process::Process;
use crate::proposal::propose;
use crate::wire::{self, CAPABILITIES, DynamicValue, Method, problems};
use crate::{Result, checks, ephemeral};

#[derive(Clone)]
pub struct Connection {
    pub binary: Arc<Binary>,
    pub process: Arc<Process>,
    pub warnings: Diagnostics,
    /// The `provider_meta` of the module that the calls come from.
    pub meta: Option<DynamicValue>,
}

/// Answers with the unchanged object if the work fails.
async fn or_unchanged(prior: &Instance, work: impl Future<Output = Result<Answer>>) -> Answer {
    work.await.unwrap_or_else(|problems| Answer::new(prior.clone(), problems))
}

/// An object that cannot be read is no news beside the provider's own error.
fn answer(schema: &Schema, reply: wire::Object) -> Result<Answer> {
    let mut problems = problems(reply.diagnostics);
    let value = match decode(reply.state, schema.ty()) {
        Ok(value) => without_write_only(&schema.block, &value),
        Err(_) if problems.has_errors() => return Err(problems),
        Err(error) => {
            problems.push(error);
            return Err(problems);
        }
    };
    Ok(Answer::new(Instance { value, private: reply.private }, problems))
}

impl Connection {
    pub fn new(binary: Arc<Binary>, process: Arc<Process>) -> Self {
        Self { binary, process, warnings: Diagnostics::new(), meta: None }
    }

    pub async fn schema(&self, mode: Mode, type_name: &str) -> Result<Arc<Schema>> {
        Ok(self.binary.catalog().await?.schema(mode, type_name)?)
    }

    pub async fn upgraded(&self, request: UpgradeRequest<'_>) -> Result<Value> {
        let UpgradeRequest { type_name, version, attributes, .. } = request;
        let schema = self.schema(Mode::Managed, type_name).await?;
        // A provider may drop an attribute without a new version, and then refuses to see it.
        let current = (version == schema.version).then(|| json::decode(attributes, schema.ty()));
        let json = match current {
            Some(Ok(value)) => serde_json::to_vec(&Typed(&value, schema.ty()))?,
            _ => attributes.into(),
        };
        let request = wire::Upgrade {
            type_name: type_name.into(),
            version: version.try_into()?,
            state: Some(wire::RawState { json }),
        };
        let answer = answer(&schema, self.process.call(Method::UPGRADE, request).await?)?;
        answer.diagnostics.or_ok(answer.object.value)
    }

    pub async fn moved(&self, request: MoveRequest<'_>) -> Result<Instance> {
        let MoveRequest { type_name, source, stored, private, .. } = request;
        let schema = self.schema(Mode::Managed, type_name).await?;
        let request = wire::Move {
            source_provider: source.to_string(),
            source_type: stored.type_name.into(),
            source_version: stored.version.try_into()?,
            state: Some(wire::RawState { json: stored.attributes.into() }),
            target_type: type_name.into(),
            private: private.into(),
        };
        let answer = answer(&schema, self.process.call(Method::MOVE, request).await?)?;
        answer.diagnostics.or_ok(answer.object)
    }

    fn change(&self, type_name: &str, schema: &Schema, values: [&Value; 3]) -> wire::Change {
        let [prior, next, config] = values.map(|value| encode(value, schema.ty()));
        wire::Change {
            type_name: type_name.into(),
            prior,
            next,
            config,
            private: Vec::new(),
            provider_meta: self.meta.clone(),
            capabilities: CAPABILITIES,
        }
    }

    /// Gives the private data with which to delete.
    async fn planned_delete(&self, type_name: &str, prior: &Instance) -> Result<Answer> {
        let schema = self.schema(Mode::Managed, type_name).await?;
        let (nothing, private) = (Value::null(schema.ty()), prior.private.clone());
        if !self.binary.catalog().await?.capabilities.plans_deletes {
            return Ok(Answer::new(Instance { value: nothing, private }, Diagnostics::new()));
        }
        let change = self.change(type_name, &schema, [&prior.value, &nothing, &nothing]);
        let wire::Planned { private, diagnostics, .. } =
            self.process.call(Method::PLAN, wire::Change { private, ..change }).await?;
        Ok(Answer::new(Instance { value: nothing, private }, problems(diagnostics)))
    }
}

#[async_trait]
impl protocol::Connection for Connection {
    fn warnings(&self) -> Diagnostics {
        self.warnings.clone()
    }

    fn with_meta(&self, meta: &Value, schema: &Schema) -> Option<Arc<dyn protocol::Connection>> {
        Some(Arc::new(Self { meta: encode(meta, schema.ty()), ..self.clone() }))
    }

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Option<Result<Value>> {
        Some(self.upgraded(request).await)
    }

    async fn read(&self, request: ReadRequest<'_>) -> Answer {
        let ReadRequest { type_name, prior, cancel, .. } = request;
        or_unchanged(prior, async {
            let schema = self.schema(Mode::Managed, type_name).await?;
            let request = wire::Read {
                type_name: type_name.into(),
                state: encode(&prior.value, schema.ty()),
                private: prior.private.clone(),
                provider_meta: self.meta.clone(),
                capabilities: CAPABILITIES,
            };
            let reply = self.process.call_until(Method::READ, request, cancel).await?;
            let mut answer = answer(&schema, reply)?;
            answer.object.value = without_null_blocks(&schema.block, &answer.object.value);
            Ok(answer)
        })
        .await
    }

    async fn read_data(&self, request: DataRequest<'_>) -> Answer {
        let DataRequest { type_name, config, cancel, .. } = request;
        or_unchanged(&Value::NULL.into(), async {
            let schema = self.schema(Mode::Data, type_name).await?;
            let request = wire::ReadData {
                type_name: type_name.into(),
                config: encode(config, schema.ty()),
                provider_meta: self.meta.clone(),
                capabilities: CAPABILITIES,
            };
            let reply: wire::Object =
                self.process.call_until(Method::READ_DATA, request, cancel).await?;
            answer(&schema, wire::Object { private: Vec::new(), ..reply })
        })
        .await
    }

    async fn open(&self, request: DataRequest<'_>) -> (Answer, Option<Box<dyn Lease>>) {
        let opened = ephemeral::open(self, request).await;
        opened.unwrap_or_else(|problems| (Answer::new(Value::NULL.into(), problems), None))
    }

    async fn import(&self, request: ImportRequest<'_>) -> Answer {
        let ImportRequest { type_name, id, cancel, .. } = request;
        or_unchanged(&Value::NULL.into(), async {
            let schema = self.schema(Mode::Managed, type_name).await?;
            let request = wire::Import {
                type_name: type_name.into(),
                id: id.into(),
                capabilities: CAPABILITIES,
            };
            let wire::Imported { mut objects, diagnostics } =
                self.process.call_until(Method::IMPORT, request, cancel).await?;
            problems(diagnostics.clone()).or_ok(())?;
            let at = objects.iter().position(|object| object.type_name == type_name);
            let nothing = || Diagnostic::error(format!("The provider found no `{type_name}`"));
            let wire::ImportedObject { state, private, .. } =
                objects.remove(at.ok_or_else(nothing)?);
            let mut answer = answer(&schema, wire::Object { state, diagnostics, private })?;
            answer.diagnostics.extend(objects.iter().map(|other| {
                Diagnostic::warning(format!(
                    "A `{}` that goes with it is left out",
                    other.type_name
                ))
                .help("import it by itself")
            }));
            Ok(answer)
        })
        .await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        let PlanRequest { type_name, prior, config, .. } = request;
        or_unchanged(prior, async {
            let schema = self.schema(Mode::Managed, type_name).await?;
            let (block, old) = (&schema.block, &prior.value);
            let change =
                self.change(type_name, &schema, [old, &propose(block, old, config), config]);
            let change = wire::Change { private: prior.private.clone(), ..change };
            let wire::Planned { state, requires_replace, private, diagnostics, is_legacy } =
                self.process.call(Method::PLAN, change).await?;
            let mut answer = answer(&schema, wire::Object { state, diagnostics, private })?;
            let planned = &answer.object.value;
            if !is_legacy
                && !answer.diagnostics.has_errors()
                && let Some(path) = checks::departure(block, [old, config, planned])
            {
                let deed = format!("planned another value for `{path}` than is configured");
                answer.diagnostics.push(self.binary.fault(&deed).on(path));
            }
            if !old.is_null() {
                let paths = requires_replace.into_iter().map(Into::into).collect();
                answer.effects = checks::replacements(block, paths, [old, planned]);
            }
            answer.is_approximate = is_legacy;
            Ok(answer)
        })
        .await
    }

    async fn check_delete(&self, request: ReadRequest<'_>) -> Diagnostics {
        let planned = self.planned_delete(request.type_name, request.prior);
        or_unchanged(request.prior, planned).await.diagnostics
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer {
        let ApplyRequest { type_name, prior, planned, config, cancel, .. } = request;
        or_unchanged(prior, async {
            let schema = self.schema(Mode::Managed, type_name).await?;
            let private = if planned.value.is_null() {
                let Answer { object, diagnostics, .. } =
                    self.planned_delete(type_name, prior).await?;
                diagnostics.or_ok(object.private)?
            } else {
                planned.private.clone()
            };
            let change = self.change(type_name, &schema, [&prior.value, &planned.value, config]);
            let change = wire::Change { private, capabilities: None, ..change };
            let applied = async {
                let wire::Applied { state, private, diagnostics, is_legacy } =
                    self.process.call_until(Method::APPLY, change, cancel).await?;
                let mut answer = answer(&schema, wire::Object { state, diagnostics, private })?;
                answer.is_approximate = is_legacy;
                Ok(answer)
            };
            Ok(applied.await.unwrap_or_else(|problems| {
                let mut answer = Answer::new(prior.clone(), problems);
                answer.is_lost = true;
                answer
            }))
        })
        .await
    }
}
