//! A configured provider: runs an author's methods for the engine.

use std::sync::Arc;

use async_trait::async_trait;
use esker_value::{Diagnostics, Environment, Value};

use crate::catalog::{Catalog, DataMethods, Types, look_up};
use crate::declare::compile::Spec;
use crate::guard::{guarded, guarded_async};
use crate::protocol::{
    self, Answer, ApplyRequest, DataRequest, ImportRequest, Instance, ListRequest, Listed,
    PlanRequest, ReadRequest,
};
use crate::{Op, Plan, Result, plan, storing};

pub(crate) struct Connection<C> {
    pub catalog: Arc<Catalog<C>>,
    pub environment: Environment,
    /// The error to give if it is needed while a setting is unknown.
    pub client: Result<C>,
}

/// Answers with the unchanged object if the work could not start.
async fn or_unchanged(prior: &Instance, work: impl Future<Output = Result<Answer>>) -> Answer {
    work.await.unwrap_or_else(|error| Answer::new(prior.clone(), error.into()))
}

/// An object with nothing but its defaults.
fn defaults(spec: &Spec) -> Instance {
    let block = &spec.schema.block;
    let nulls = block.iter().map(|(_, attribute)| Value::null(attribute.ty()));
    spec.layout.with_defaults(&Value::object_of(block.names(), nulls.collect())).into()
}

impl<C: Send + Sync + 'static> Connection<C> {
    fn client(&self) -> Result<&C> {
        self.client.as_ref().map_err(Clone::clone)
    }

    async fn listed(
        &self,
        request: ListRequest<'_>,
        problems: &mut Diagnostics,
    ) -> Result<Vec<Listed>> {
        let ListRequest { type_name, includes_objects, limit, cancel, .. } = request;
        let ((spec, methods), nothing) =
            (look_up(&self.catalog.resources, type_name)?, Value::NULL);
        let mut op = Op::new(spec, &self.environment, &nothing, &defaults(spec), cancel);
        let found = guarded_async(methods.list(self.client()?, &mut op)).await;
        problems.extend(op.finish(Ok(None)).diagnostics);
        let mut listed = Vec::new();
        for found in found?.into_iter().take(limit) {
            let mut object = None;
            if includes_objects {
                let mut answer = protocol::Connection::import(
                    self,
                    ImportRequest::new(type_name, &found.id, None, cancel),
                )
                .await;
                if !answer.diagnostics.has_errors() {
                    answer = protocol::Connection::read(
                        self,
                        ReadRequest::new(type_name, &answer.object, cancel),
                    )
                    .await;
                }
                problems.extend(answer.diagnostics);
                object = Some(answer.object.value).filter(|it| !it.is_null());
            }
            listed.push(found.into_listed(object));
        }
        Ok(listed)
    }

    async fn read_among(
        &self,
        types: &Types<dyn DataMethods<C>>,
        request: DataRequest<'_>,
    ) -> Answer {
        let nothing = Instance::from(Value::NULL);
        or_unchanged(&nothing, async {
            let (spec, methods) = look_up(types, request.type_name)?;
            let start = spec.layout.with_defaults(request.config).into();
            let mut op = Op::new(spec, &self.environment, &nothing.value, &start, request.cancel);
            op.configure(request.config);
            let outcome = guarded_async(methods.read(self.client()?, &mut op)).await;
            Ok(op.finish(outcome.map(Some)))
        })
        .await
    }
}

#[async_trait]
impl<C: Send + Sync + 'static> protocol::Connection for Connection<C> {
    async fn read(&self, request: ReadRequest<'_>) -> Answer {
        let ReadRequest { type_name, prior, cancel } = request;
        or_unchanged(prior, async {
            let (spec, methods) = look_up(&self.catalog.resources, type_name)?;
            let mut op = Op::new(spec, &self.environment, &prior.value, prior, cancel);
            let prior = op.planned();
            let outcome = guarded_async(methods.read(self.client()?, &mut op, &prior)).await;
            Ok(op.finish(outcome))
        })
        .await
    }

    async fn read_data(&self, request: DataRequest<'_>) -> Answer {
        self.read_among(&self.catalog.data_sources, request).await
    }

    async fn open(&self, request: DataRequest<'_>) -> (Answer, Option<Box<dyn protocol::Lease>>) {
        (self.read_among(&self.catalog.ephemerals, request).await, None)
    }

    async fn import(&self, request: ImportRequest<'_>) -> Answer {
        let nothing = Instance::from(Value::NULL);
        or_unchanged(&nothing, async {
            let (spec, methods) = look_up(&self.catalog.resources, request.type_name)?;
            let mut op =
                Op::new(spec, &self.environment, &nothing.value, &defaults(spec), request.cancel);
            let outcome = guarded_async(methods.import(self.client()?, &mut op, request.id)).await;
            Ok(op.finish(outcome.map(Some)))
        })
        .await
    }

    async fn list(&self, request: ListRequest<'_>) -> (Vec<Listed>, Diagnostics) {
        let mut problems = Diagnostics::new();
        let listed = self.listed(request, &mut problems).await;
        (problems.keep(listed).unwrap_or_default(), problems)
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        let work = guarded_async(async {
            let (spec, methods) = look_up(&self.catalog.resources, request.type_name)?;
            let draft = plan::draft(&spec.layout, request);
            let mut hook = Plan::new(spec.schema.ty(), &self.environment, request, &draft.planned);
            methods.plan(self.client.as_ref().ok(), &mut hook).await?;
            plan::conclude(&spec.layout, request, draft, hook)
        });
        or_unchanged(request.prior, work).await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer {
        let ApplyRequest { type_name, prior, planned, config, written, checkpoint, cancel } =
            request;
        or_unchanged(prior, async {
            let (spec, methods) = look_up(&self.catalog.resources, type_name)?;
            let client = self.client()?;
            let is_delete = planned.value.is_null();
            let mut op = Op::new(
                spec,
                &self.environment,
                &prior.value,
                if is_delete { prior } else { planned },
                cancel,
            );
            guarded(|| op.configure(&storing::real_values(&spec.layout, config, written)))?;
            let prior = op.object(&prior.value);
            op.checkpoint = (!is_delete).then_some(checkpoint);
            let outcome = if is_delete {
                guarded_async(methods.delete(client, &mut op, &prior)).await.map(|()| None)
            } else if prior.value.is_null() {
                guarded_async(methods.create(client, &mut op)).await.map(Some)
            } else {
                guarded_async(methods.update(client, &mut op, &prior)).await.map(Some)
            };
            let mut answer = op.finish(outcome);
            answer.incomplete &= !is_delete;
            Ok(answer)
        })
        .await
    }
}
