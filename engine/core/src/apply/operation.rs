//! One create, update, read or delete: its intent, its provider call, and its result.

use std::time::Instant;

use esker_lang::Provisioner;
use esker_provider::protocol::{self, Answer, ApplyRequest, CancellationToken, ReadRequest};
use esker_state::{Edit, Object, Operation, Status};
use esker_value::{Diagnostic, Diagnostics, Severity, Value};

use super::failure::Failure;
use super::record::ObjectRecord;
use super::replan::PendingChange;
use crate::event::{Event, Provision, Step, shown_id};
use crate::problems::Result;
use crate::providers::ResourceType;

use crate::resource::{Block, ConfiguredInstance, contradiction, load, storable, unmarked};
use crate::walk::{EvalScope, Instance, Walk};

/// The two stages of an interrupt. See [`ApplyOptions`](super::options::ApplyOptions).
pub(super) struct Interrupts {
    pub stop: CancellationToken,
    pub abort: CancellationToken,
}

/// The work on one object.
pub(super) struct ObjectOperation<'a> {
    walk: &'a Walk,
    interrupts: &'a Interrupts,
    record: ObjectRecord<'a>,
}

/// What a step that succeeded leaves.
struct Done {
    edits: Vec<Edit>,
    object: Value,
}

/// What a provider is given to create, update or delete an object.
struct Call<'a> {
    operation: Operation,
    prior: &'a protocol::Instance,
    planned: &'a protocol::Instance,
    config: &'a Value,
    /// `config` with no changes ignored.
    written: &'a Value,
}

impl<'a> ObjectOperation<'a> {
    pub fn new(walk: &'a Walk, interrupts: &'a Interrupts, record: ObjectRecord<'a>) -> Self {
        Self { walk, interrupts, record }
    }

    pub async fn read(
        &self,
        block: &Block,
        configured: &ConfiguredInstance<'_>,
    ) -> Result<Value, Failure> {
        let record = &self.record;
        let work = async {
            Ok(match self.walk.read_data(block, configured, &self.interrupts.stop).await? {
                Some(object) => {
                    Done { edits: record.put(&object.clone().into(), Status::Ready)?, object }
                }
                None => Done {
                    edits: vec![Edit::Remove(record.key().clone())],
                    object: Value::unknown(record.ty().schema.ty()),
                },
            })
        };
        self.observed(Step::Read, None, work).await
    }

    pub async fn update(
        &self,
        pending: &PendingChange<'_>,
        prior: &protocol::Instance,
    ) -> Result<Value, Failure> {
        let work = async {
            let (configured, planned) = (pending.configured(), pending.replan().await?);
            // Only the marks differ, or what was unknown has turned out as it was.
            let object = if planned.value == prior.value && self.record.was_ready() {
                prior.with_value(configured.mark(planned.value))
            } else {
                self.change_object(configured, Operation::Update, prior, &planned).await?
            };
            self.ready(object)
        };
        self.observed(Step::Update, shown_id(&prior.value), work).await
    }

    pub async fn create(
        &self,
        pending: &PendingChange<'_>,
        block: &Block,
        instance: &Instance,
    ) -> Result<Value, Failure> {
        let (record, resource) = (&self.record, &block.resource);
        let work = async {
            let (absent, planned) = (record.ty().absent(), pending.replan().await?);
            let object = self
                .change_object(pending.configured(), Operation::Create, &absent, &planned)
                .await?;
            if resource.provisioners.iter().any(|provisioner| !provisioner.at_destroy) {
                record.recorder().record_durably(record.put(&object, Status::Tainted)?).await?;
                let scope = self.walk.instance_scope(block.module, instance);
                let scope = scope.with_self(Some(resource), &object.value);
                let provisioned = self.provision(&scope, &resource.provisioners, false).await;
                // A command that was killed has no known end.
                if provisioned.is_err() && !self.interrupts.abort.is_cancelled() {
                    record.recorder().record(vec![record.end()]);
                }
                provisioned?;
            }
            self.ready(object)
        };
        self.observed(Step::Create, None, work).await
    }

    /// As in Terraform, a provider is not asked to plan the delete that is part of a replacement.
    pub async fn delete(&self, object: &Object, is_replaced: bool) -> Result<(), Failure> {
        let (record, prepared) = (&self.record, &self.walk.prepared);
        let (key, ty) = (record.key(), record.ty());
        let work = async {
            let block = prepared.config.declaration(&key.address);
            let prior = load(ty, object).await?;
            let located = |problems| {
                ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[&prior.value])
            };
            let planned = match is_replaced {
                true => prior.deleted(),
                false => {
                    let bare = unmarked(&prior);
                    let answer = ty
                        .connection()?
                        .plan_delete(ReadRequest::new(&ty.name, &bare, &self.interrupts.stop))
                        .await;
                    answer.diagnostics.or_ok(answer.object).map_err(located)?
                }
            };
            if let Some((module, provisioners)) = prepared.destroy_provisioners(key, object.status)
            {
                let instance = Instance::new(0, key.address.key.clone());
                let scope =
                    self.walk.instance_scope(module, &instance).with_self(None, &prior.value);
                self.provision(&scope, provisioners, true).await?;
            }
            let call = Call {
                operation: Operation::Delete,
                prior: &prior,
                planned: &planned,
                config: &planned.value,
                written: &planned.value,
            };
            let mut answer = self.call(call).await?;
            if !answer.diagnostics.has_errors() && !answer.object.value.is_null() {
                answer
                    .diagnostics
                    .push(ty.fault("reported a successful delete, but still returned the object"));
            }

            if answer.diagnostics.has_errors() {
                return Err(located(record.record_failure(&answer)).into());
            }
            self.walk.report(located(answer.diagnostics));
            Ok(Done { edits: vec![Edit::Remove(key.clone()), record.end()], object: Value::NULL })
        };
        self.observed(Step::Delete, object.value().ok().and_then(|it| shown_id(&it)), work)
            .await
            .map(drop)
    }

    /// Announces a step, and records the edits and the object that it gives.
    async fn observed(
        &self,
        step: Step,
        id: Option<String>,
        work: impl Future<Output = Result<Done, Failure>>,
    ) -> Result<Value, Failure> {
        let (recorder, key, start) = (self.record.recorder(), self.record.key(), Instant::now());
        recorder.announce(Event::Started { key: key.clone(), step, id });
        let failed = |_: &_| {
            recorder.announce(Event::Failed { key: key.clone(), step, elapsed: start.elapsed() })
        };
        let Done { edits, object } = work.await.inspect_err(failed)?;
        recorder.record_success(edits, key, step, start, &object);
        Ok(object)
    }

    /// Stores the finished object, and closes its intent.
    fn ready(&self, object: protocol::Instance) -> Result<Done, Failure> {
        let mut edits = self.record.put(&object, Status::Ready)?;
        edits.push(self.record.end());
        Ok(Done { edits, object: object.value })
    }

    /// Gives the object with its marks, and leaves the intent open. A failure is recorded here.
    async fn change_object(
        &self,
        configured: &ConfiguredInstance<'_>,
        operation: Operation,
        prior: &protocol::Instance,
        planned: &protocol::Instance,
    ) -> Result<protocol::Instance, Failure> {
        let (config, written) = (&configured.bare_config, &configured.written);
        let mut answer = self.call(Call { operation, prior, planned, config, written }).await?;
        let value = configured.mark(answer.object.value.clone());
        if !answer.diagnostics.has_errors() {
            let promise = if answer.is_approximate { &Value::UNKNOWN } else { &planned.value };
            answer.diagnostics.keep(check_result(self.record.ty(), promise, &value));
        }
        let seen = Value::tuple([prior.value.clone(), value.clone()]);
        if answer.diagnostics.has_errors() {
            return Err(configured.locate(self.record.record_failure(&answer), &seen).into());
        }
        self.walk.report(configured.locate(answer.diagnostics, &seen));
        Ok(protocol::Instance { value: storable(&value), ..answer.object })
    }

    /// Calls the provider, once the intent is on disk.
    async fn call(&self, call: Call<'_>) -> Result<Answer, Failure> {
        let Call { operation, prior, planned, config, written } = call;
        let (record, stop) = (&self.record, &self.interrupts.stop);
        let connection = record.ty().connection()?;
        record.recorder().record_durably(record.begin(operation)).await?;
        // A call that is stopped as it starts could make an object and never learn its id. A delete
        // goes on, since its provisioners have run.
        if stop.is_cancelled() && operation != Operation::Delete {
            record.recorder().record(vec![record.end()]);
            return Err(Failure::Skipped);
        }
        log::debug!("{}: calling the provider to {}", record.key(), operation.verb());
        let prior = unmarked(prior);
        let request =
            ApplyRequest::new(&record.ty().name, &prior, planned, config, written, record, stop);
        Ok(connection.apply(request).await)
    }

    /// Runs a resource's creation-time or destroy-time provisioners, in order.
    async fn provision(
        &self,
        scope: &EvalScope<'_>,
        provisioners: &[Provisioner],
        at_destroy: bool,
    ) -> Result {
        let (recorder, key, abort) =
            (self.record.recorder(), self.record.key(), &self.interrupts.abort);
        let about = |problems: Diagnostics| problems.map(|problem| problem.about(key));
        for declared in provisioners.iter().filter(|it| it.at_destroy == at_destroy) {
            let arguments = scope.provisioner_arguments(declared).map_err(about)?;
            let tell = |news| {
                recorder.announce(Event::Provisioner {
                    key: key.clone(),
                    kind: declared.kind,
                    news,
                })
            };
            tell(Provision::Started);
            let say =
                |line: String| tell(Provision::Line(self.walk.variable_secrets().hide(&line)));
            let result = esker_provision::run(
                declared.kind,
                &self.walk.runtime().environment,
                &arguments,
                &say,
                abort,
            )
            .await;
            tell(if result.is_ok() { Provision::Finished } else { Provision::Failed });
            let Err(error) = result else { continue };
            let mut error = error.at(declared.span).about(key);
            error.is_relayed = true;
            if !declared.continues_on_failure || abort.is_cancelled() {
                return Err(error.into());
            }
            error.severity = Severity::Warning;
            self.walk.report(error.help("the apply continued because of `on_failure = continue`"));
        }
        Ok(())
    }
}

fn check_result(ty: &ResourceType, planned: &Value, result: &Value) -> Result<(), Diagnostic> {
    ty.check_object(result)?;
    match contradiction(planned, result) {
        Some(path) => Err(ty
            .fault(&format!("returned a value for `{path}` that differs from the planned value"))
            .on(path)),
        None if result.has_unknown() => Err(ty.fault("left a value unknown after apply")),
        None => Ok(()),
    }
}
