//! The life of an object in a cluster.

use std::sync::Arc;
use std::time::Duration;

use esker_http::Poll;
use esker_provider::protocol::{
    self, Answer, ApplyRequest, CancellationToken, DataRequest, ImportRequest, Instance,
    PlanRequest, ReadRequest,
};
use esker_provider::{Diagnostic, Environment, Result, async_trait};
use esker_value::{Diagnostics, Value};
use serde_json::Value as Json;

use crate::access::{Cluster, is_misfit};
use crate::api::Remote;
use crate::kind::{Kind, part, with_part};
use crate::manifest::to_json;
use crate::ownership::{known_part, owned_fields};
use crate::provider::Kinds;
use crate::{plan, wait};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Connection {
    pub kinds: Arc<Kinds>,
    pub environment: Environment,
    /// The error to give if it is needed while a setting is unknown.
    pub cluster: Result<Cluster>,
}

/// Answers with the unchanged object if the work fails.
fn or_unchanged(prior: &Instance, outcome: Result<Instance>) -> Answer {
    match outcome {
        Ok(object) => Answer::new(object, Diagnostics::new()),
        Err(error) => Answer::new(prior.clone(), error.into()),
    }
}

/// `object`, with what only the server can say.
fn with_reported(kind: &Kind, object: &Value, live: &Json) -> Result<Value> {
    let reported = serde_json::json!({ "metadata": live["metadata"], "status": live["status"] });
    let reported = kind.to_object(&reported, &Value::NULL)?;
    let copy = |object, names: &[&str]| with_part(&object, names, part(&reported, names).clone());
    Ok(copy(copy(object.clone(), &["metadata", "uid"]), &["status"]))
}

/// Asks again and again until `unmet` has nothing to say.
async fn until(
    object: &Value,
    cancel: &CancellationToken,
    (remote, latest): (&Remote<'_>, &mut Option<Json>),
    unmet: impl Fn(Option<&Json>) -> Result<Option<String>>,
) -> Result<()> {
    let limit = wait::timeout(object)?;
    let mut poll = Poll::doubling(remote.access.environment(), FIRST_PAUSE, LONGEST_PAUSE, limit)?;
    while let Some(reason) = unmet(latest.as_ref())? {
        let late = || {
            Diagnostic::error(format!("The wait timed out after {limit:?}")).detail(reason.trim())
        };
        let pause = tokio::time::sleep(poll.pause().ok_or_else(late)?);
        cancel
            .run_until_cancelled(pause)
            .await
            .ok_or_else(|| Diagnostic::error("The wait was interrupted"))?;
        *latest = remote.get().await?;
    }
    Ok(())
}

impl Connection {
    async fn remote<'a>(&'a self, type_name: &str, object: &'a Value) -> Result<Remote<'a>> {
        let access = self.cluster.as_ref().map_err(Clone::clone)?.access(&self.environment).await?;
        Ok(Remote::of(access, self.kinds.get(type_name)?, object))
    }

    async fn refreshed(&self, type_name: &str, prior: &Instance) -> Result<Instance> {
        let remote @ Remote { kind, .. } = self.remote(type_name, &prior.value).await?;
        let Some(live) = remote.get().await? else {
            return Ok(Value::null(kind.schema.ty()).into());
        };
        let stored = to_json(&kind.manifest, &prior.value);
        let known = known_part(&live, &stored, &kind.open_api, owned_fields(&live));
        let value = with_reported(kind, &kind.to_object(&known, &prior.value)?, &live)?;
        Ok(prior.with_value(value))
    }

    async fn imported(&self, type_name: &str, id: &str) -> Result<Instance> {
        let nothing = Value::NULL;
        let remote @ Remote { kind, .. } = self.remote(type_name, &nothing).await?;
        let (namespace, name) = id.split_once('/').map_or((None, id), |(a, b)| (Some(a), b));
        if namespace.is_some() != kind.is_namespaced {
            let form = if kind.is_namespaced { "NAMESPACE/NAME" } else { "NAME" };
            return Err(Diagnostic::error(format!(
                "The id of a {} must have the form `{form}`",
                kind.name
            )));
        }
        let live = Remote { namespace, name, ..remote }.get().await?;
        let live =
            live.ok_or_else(|| Diagnostic::error(format!("There is no {} {id:?}", kind.name)))?;
        Ok(kind.to_object(&live, &Value::NULL)?.into())
    }

    async fn deleted(&self, request: ApplyRequest<'_>) -> Result<Instance> {
        let (prior, nothing) = (&request.prior.value, request.planned.clone());
        let remote = self.remote(request.type_name, prior).await?;
        let uid = part(prior, &["metadata", "uid"]).as_str().unwrap_or_default();
        let ours =
            |live: Option<&Json>| live.filter(|live| live["metadata"]["uid"] == uid).cloned();
        if ours(remote.get().await?.as_ref()).is_some() {
            remote.delete(uid).await?;
            let unmet = |live: Option<&Json>| {
                Ok(ours(live).map(|it| {
                    format!("The object still has the finalizers {}.", it["metadata"]["finalizers"])
                }))
            };
            until(prior, request.cancel, (&remote, &mut remote.get().await?), unmet).await?;
        }
        Ok(nothing)
    }

    async fn written(&self, request: ApplyRequest<'_>) -> Result<Answer> {
        let ApplyRequest { type_name, prior, planned, config, checkpoint, cancel, .. } = request;
        let remote @ Remote { kind, .. } = self.remote(type_name, config).await?;
        // An apply would take over an object that is there already, and a destroy then delete it.
        if prior.value.is_null() && remote.get().await?.is_some() {
            let id = part(&planned.value, &["id"]);
            return Err(Diagnostic::error(format!("The {} {id} already exists", kind.name))
                .help("to manage it, add an `import` block with that id"));
        }
        let manifest = to_json(&kind.manifest, config);
        let uid = part(&prior.value, &["metadata", "uid"]).as_str();
        let forces = part(config, &["force_conflicts"]).as_bool() == Some(true);
        let applied = match remote.apply(&manifest, uid, forces).await {
            Ok(applied) => applied,
            Err(error) => {
                let is_lost = error.may_have_acted() && !error.response().is_some_and(is_misfit);
                let mut answer = Answer::new(prior.clone(), remote.explain(error).into());
                answer.is_lost = is_lost;
                return Ok(answer);
            }
        };
        // The object exists from here on, so no error may lose it.
        let (mut problems, private) = (Diagnostics::new(), manifest.to_string().into_bytes());
        let start = with_part(
            &planned.value,
            &["metadata", "uid"],
            applied["metadata"]["uid"].as_str().unwrap_or_default().into(),
        );
        if prior.value.is_null() && wait::unmet(config, &applied).is_some() {
            problems.keep(
                checkpoint
                    .save(Instance {
                        value: start.clone(),
                        private: private.clone(),
                        identity: None,
                    })
                    .await,
            );
        }
        let mut latest = Some(applied);
        let unmet = |live: Option<&Json>| match live {
            Some(live) => Ok(wait::unmet(config, live)),
            None => Err(Diagnostic::error("The object was deleted during the wait")),
        };
        problems.keep(
            until(config, cancel, (&remote, &mut latest), unmet).await.map_err(|it| it.on("wait")),
        );
        let value = latest.and_then(|live| problems.keep(with_reported(kind, &start, &live)));
        let mut answer = Answer::new(
            Instance { value: value.unwrap_or(start), private, identity: None },
            problems,
        );
        answer.incomplete = answer.diagnostics.has_errors();
        Ok(answer)
    }
}

#[async_trait]
impl protocol::Connection for Connection {
    async fn read(&self, request: ReadRequest<'_>) -> Answer {
        or_unchanged(request.prior, self.refreshed(request.type_name, request.prior).await)
    }

    async fn read_data(&self, _: DataRequest<'_>) -> Answer {
        Answer::new(Value::NULL.into(), Diagnostic::error("`kube` has no data sources").into())
    }

    async fn import(&self, request: ImportRequest<'_>) -> Answer {
        or_unchanged(&Value::NULL.into(), self.imported(request.type_name, request.id).await)
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer {
        let planned = self.kinds.get(request.type_name).map(|kind| plan::plan(kind, request));
        planned.unwrap_or_else(|error| or_unchanged(request.prior, Err(error)))
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer {
        if request.planned.value.is_null() {
            return or_unchanged(request.prior, self.deleted(request).await);
        }
        self.written(request).await.unwrap_or_else(|error| or_unchanged(request.prior, Err(error)))
    }
}
