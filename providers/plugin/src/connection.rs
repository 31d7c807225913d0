//! The life of an object, as calls to one process.

use std::sync::Arc;

use async_trait::async_trait;
use esker_provider::protocol::{
    self, Answer, ApplyRequest, CancellationToken, DataRequest, ImportRequest, Instance, Lease,
    ListRequest, Listed, MoveRequest, PlanRequest, ReadRequest, UpgradeRequest, ValidateRequest,
};
use esker_value::json::{self, Typed};
use esker_value::{Diagnostic, Diagnostics, LANGUAGE_VERSION, Mode, Schema, Value};
use tokio::sync::OnceCell;

use crate::binary::Binary;
use crate::identity::IdentitySchema;
use crate::msgpack::{decode, encode};
use crate::objects::{without_null_blocks, without_write_only};
use crate::process::{Conditions, Process};
use crate::proposal::propose;
use crate::wire::{self, CAPABILITIES, DynamicValue, Method, capabilities, problems};
use crate::{Result, checks, deferral, ephemeral, listing};

#[derive(Clone)]
pub struct Connection {
    binary: Arc<Binary>,
    pub process: Arc<Process>,
    warnings: Diagnostics,
    /// The `provider_meta` of the module that the calls come from.
    meta: Option<DynamicValue>,
    unknown_settings: Option<Arc<UnknownSettings>>,
}

/// A provider decides while it is configured whether to defer all its objects. So it takes a second
/// process to ask whether it would, which starts only if the first cannot plan.
struct UnknownSettings {
    settings: Value,
    conditions: Conditions,
    deferring: OnceCell<Result<Connection>>,
}

/// A resource type's schemas.
struct Kind<'a> {
    schema: Arc<Schema>,
    identity: IdentitySchema<'a>,
}

/// Answers with the unchanged object if the work fails.
async fn or_unchanged(prior: &Instance, work: impl Future<Output = Result<Answer>>) -> Answer {
    work.await.unwrap_or_else(|problems| Answer::new(prior.clone(), problems))
}

/// An object that cannot be read is no news beside the provider's own error.
fn answer(
    schema: &Schema,
    state: Option<DynamicValue>,
    diagnostics: Vec<wire::Diagnostic>,
) -> Result<Answer> {
    let mut problems = problems(diagnostics);
    match decode(state, schema.ty()) {
        Ok(value) => Ok(Answer::new(without_write_only(&schema.block, &value).into(), problems)),
        Err(_) if problems.has_errors() => Err(problems),
        Err(error) => {
            problems.push(error);
            Err(problems)
        }
    }
}

impl Kind<'_> {
    /// An identity that cannot be read is an error, but does not lose the object.
    fn answer(&self, reply: wire::Converted, prior: Option<&Instance>) -> Result<Answer> {
        let mut answer = answer(&self.schema, reply.state, reply.diagnostics)?;
        let identity =
            self.identity.decode(reply.identity, prior.and_then(|it| it.identity.as_ref()));
        answer.object.identity = answer.diagnostics.keep(identity).flatten();
        answer.object.private = reply.private;
        Ok(answer)
    }
}

impl Connection {
    pub fn unconfigured(binary: Arc<Binary>, process: Arc<Process>) -> Self {
        Self { binary, process, warnings: Diagnostics::new(), meta: None, unknown_settings: None }
    }

    pub async fn configured(self, settings: &Value, conditions: Conditions) -> Result<Self> {
        let unknown = (settings.has_unknown() && !conditions.is_offline).then(|| {
            Arc::new(UnknownSettings {
                settings: settings.clone(),
                conditions,
                deferring: OnceCell::new(),
            })
        });
        let this = Self { unknown_settings: unknown, ..self };
        match this.clone().configure(settings, false).await {
            Ok(connection) => Ok(connection),
            Err(problems) => this.deferring().await.cloned().ok_or(problems),
        }
    }

    async fn configure(self, settings: &Value, may_defer: bool) -> Result<Self> {
        let request = wire::Configure {
            terraform_version: LANGUAGE_VERSION.into(),
            config: encode(settings, self.binary.catalog().await?.settings()?.ty()),
            capabilities: capabilities(may_defer),
        };
        let reply: wire::Verdict = self.process.call(Method::CONFIGURE, request).await?;
        let warnings = problems(reply.diagnostics);
        warnings.clone().or_ok(Self { warnings, ..self })
    }

    /// The same configuration in a process that may defer all its objects, if a setting is unknown.
    async fn deferring(&self) -> Option<&Self> {
        let UnknownSettings { settings, conditions, deferring } =
            &**self.unknown_settings.as_ref()?;
        let start = || async {
            let process = self.binary.another_process(conditions.clone()).await?;
            Self::unconfigured(self.binary.clone(), process).configure(settings, true).await
        };
        deferring.get_or_init(start).await.as_ref().ok()
    }

    pub async fn schema(&self, mode: Mode, type_name: &str) -> Result<Arc<Schema>> {
        Ok(self.binary.catalog().await?.schema(mode, type_name)?)
    }

    async fn kind<'a>(&self, type_name: &'a str) -> Result<Kind<'a>> {
        let catalog = self.binary.catalog().await?;
        let identity = IdentitySchema::of(catalog, type_name)?;
        Ok(Kind { schema: catalog.schema(Mode::Managed, type_name)?, identity })
    }

    pub async fn validated(&self, request: ValidateRequest<'_>) -> Result<Diagnostics> {
        let schema = self.schema(request.mode, request.type_name).await?;
        checks::block_counts(&schema.block, request.config).or_ok(())?;
        let method = match request.mode {
            Mode::Managed => Method::VALIDATE,
            Mode::Data => Method::VALIDATE_DATA,
            Mode::Ephemeral => Method::VALIDATE_EPHEMERAL,
            Mode::List => Method::VALIDATE_LIST,
        };
        let request = wire::Configuration {
            type_name: request.type_name.into(),
            config: encode(request.config, schema.ty()),
            // For a list, that field holds something else.
            capabilities: CAPABILITIES.filter(|_| request.mode != Mode::List),
        };
        let reply: wire::Verdict = self.process.call(method, request).await?;
        Ok(problems(reply.diagnostics))
    }

    pub async fn upgraded(&self, request: UpgradeRequest<'_>) -> Result<Answer> {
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
        let reply: wire::Converted = self.process.call(Method::UPGRADE, request).await?;
        answer(&schema, reply.state, reply.diagnostics)
    }

    pub async fn moved(&self, request: MoveRequest<'_>) -> Result<Answer> {
        let MoveRequest { type_name, source, stored, private, identity, .. } = request;
        let request = wire::Move {
            source_provider: source.to_string(),
            source_type: stored.type_name.into(),
            source_version: stored.version.try_into()?,
            state: Some(wire::RawState { json: stored.attributes.into() }),
            target_type: type_name.into(),
            private: private.into(),
            identity: identity.map(|it| wire::RawState { json: it.json.clone().into() }),
            identity_version: identity.map_or(0, |it| it.version).try_into()?,
        };
        self.kind(type_name).await?.answer(self.process.call(Method::MOVE, request).await?, None)
    }

    async fn plan_request(
        &self,
        type_name: &str,
        kind: &Kind<'_>,
        prior: &Instance,
        [proposed, config]: [&Value; 2],
    ) -> Result<wire::Plan> {
        let identity = kind.identity.encode(prior.identity.as_ref(), &self.process).await?;
        let [old, proposed, config] =
            [&prior.value, proposed, config].map(|it| encode(it, kind.schema.ty()));
        Ok(wire::Plan {
            type_name: type_name.into(),
            prior: old,
            proposed,
            config,
            private: prior.private.clone(),
            provider_meta: self.meta.clone(),
            capabilities: CAPABILITIES,
            identity,
        })
    }

    async fn planned(&self, request: wire::Plan) -> Result<wire::Planned> {
        let with = |capabilities| wire::Plan { capabilities, ..request.clone() };
        let reply: wire::Planned =
            deferral::call(&self.process, Method::PLAN, with, &CancellationToken::new()).await?;
        let problems = problems(reply.diagnostics.clone());
        if problems.has_errors()
            && let Some(other) = self.deferring().await
            && let Ok(wire::Planned { deferred: Some(_), .. }) =
                other.process.call(Method::PLAN, with(capabilities(true))).await
        {
            return Err(deferral::deferred(problems));
        }
        Ok(reply)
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

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Option<Answer> {
        Some(or_unchanged(&Value::NULL.into(), self.upgraded(request)).await)
    }

    async fn validate(&self, request: ValidateRequest<'_>) -> Option<Diagnostics> {
        let (Ok(verdict) | Err(verdict)) = self.validated(request).await;
        Some(verdict)
    }

    async fn read(&self, request: ReadRequest<'_>) -> Answer {
        let ReadRequest { type_name, prior, cancel, .. } = request;
        or_unchanged(prior, async {
            let kind = self.kind(type_name).await?;
            let identity = kind.identity.encode(prior.identity.as_ref(), &self.process).await?;
            let request = |capabilities| wire::Read {
                type_name: type_name.into(),
                state: encode(&prior.value, kind.schema.ty()),
                private: prior.private.clone(),
                provider_meta: self.meta.clone(),
                capabilities,
                identity: identity.clone(),
            };
            let wire::Refreshed { state, diagnostics, private, identity, .. } =
                deferral::call(&self.process, Method::READ, request, cancel).await?;
            let mut answer = kind
                .answer(wire::Converted { state, diagnostics, private, identity }, Some(prior))?;
            answer.object.value = without_null_blocks(&kind.schema.block, &answer.object.value);
            Ok(answer)
        })
        .await
    }

    async fn read_data(&self, request: DataRequest<'_>) -> Answer {
        let DataRequest { type_name, config, cancel, .. } = request;
        or_unchanged(&Value::NULL.into(), async {
            let schema = self.schema(Mode::Data, type_name).await?;
            let request = |capabilities| wire::ReadData {
                type_name: type_name.into(),
                config: encode(config, schema.ty()),
                provider_meta: self.meta.clone(),
                capabilities,
            };
            let reply: wire::Data =
                deferral::call(&self.process, Method::READ_DATA, request, cancel).await?;
            answer(&schema, reply.state, reply.diagnostics)
        })
        .await
    }

    async fn open(&self, request: DataRequest<'_>) -> (Answer, Option<Box<dyn Lease>>) {
        let opened = ephemeral::open(self, request).await;
        opened.unwrap_or_else(|problems| (Answer::new(Value::NULL.into(), problems), None))
    }

    async fn import(&self, request: ImportRequest<'_>) -> Answer {
        let ImportRequest { type_name, id, identity, cancel, .. } = request;
        or_unchanged(&Value::NULL.into(), async {
            let kind = self.kind(type_name).await?;
            let request = |capabilities| wire::Import {
                type_name: type_name.into(),
                id: id.into(),
                capabilities,
                identity: identity.and_then(|it| kind.identity.encode_value(it)),
            };
            let wire::Imported { mut objects, diagnostics, .. } =
                deferral::call(&self.process, Method::IMPORT, request, cancel).await?;
            problems(diagnostics.clone()).or_ok(())?;
            let at = objects.iter().position(|object| object.type_name == type_name);
            let nothing = || Diagnostic::error(format!("The provider found no `{type_name}`"));
            let wire::ImportedObject { state, private, identity, .. } =
                objects.remove(at.ok_or_else(nothing)?);
            let mut answer =
                kind.answer(wire::Converted { state, diagnostics, private, identity }, None)?;
            answer.diagnostics.extend(objects.iter().map(|other| {
                Diagnostic::warning(format!("The import skips a related `{}`", other.type_name))
                    .help("import the related resource separately")
            }));
            Ok(answer)
        })
        .await
    }

    async fn list(&self, request: ListRequest<'_>) -> (Vec<Listed>, Diagnostics) {
        let listed =
            async { listing::list(&self.process, self.binary.catalog().await?, request).await };
        listed.await.unwrap_or_else(|problems| (Vec::new(), problems))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        let PlanRequest { type_name, prior, config, .. } = request;
        or_unchanged(prior, async {
            let kind = self.kind(type_name).await?;
            let (block, old) = (&kind.schema.block, &prior.value);
            let request = self
                .plan_request(type_name, &kind, prior, [&propose(block, old, config), config])
                .await?;
            let wire::Planned {
                state,
                requires_replace,
                private,
                diagnostics,
                is_legacy,
                identity,
                ..
            } = self.planned(request).await?;
            let mut answer = kind
                .answer(wire::Converted { state, diagnostics, private, identity }, Some(prior))?;
            let planned = &answer.object.value;
            if !is_legacy
                && !answer.diagnostics.has_errors()
                && let Some(path) = checks::departure(block, [old, config, planned])
            {
                let deed =
                    format!("planned a value for `{path}` that differs from the configuration");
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

    async fn plan_delete(&self, request: ReadRequest<'_>) -> Answer {
        let (ReadRequest { type_name, prior, .. }, deleted) = (request, request.prior.deleted());
        or_unchanged(prior, async {
            if !self.binary.catalog().await?.capabilities.plans_deletes {
                return Ok(Answer::new(deleted, Diagnostics::new()));
            }
            let request = self
                .plan_request(type_name, &self.kind(type_name).await?, prior, [&deleted.value; 2])
                .await?;
            let wire::Planned { private, diagnostics, .. } =
                self.process.call(Method::PLAN, request).await?;
            Ok(Answer::new(Instance { private, ..deleted }, problems(diagnostics)))
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer {
        let ApplyRequest { type_name, prior, planned, config, cancel, .. } = request;
        or_unchanged(prior, async {
            let kind = self.kind(type_name).await?;
            let [old, new, config] =
                [&prior.value, &planned.value, config].map(|it| encode(it, kind.schema.ty()));
            let request = wire::Apply {
                type_name: type_name.into(),
                prior: old,
                planned: new,
                config,
                private: planned.private.clone(),
                provider_meta: self.meta.clone(),
                identity: kind.identity.encode(planned.identity.as_ref(), &self.process).await?,
            };
            let applied = async {
                let wire::Applied { state, private, diagnostics, is_legacy, identity } =
                    self.process.call_until(Method::APPLY, request, cancel).await?;
                let mut answer = kind.answer(
                    wire::Converted { state, diagnostics, private, identity },
                    Some(prior),
                )?;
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
