//! One create, update, read or delete: its intent, its provider call, and its result.

use std::sync::Arc;
use std::time::Instant;

use esker_plan::{Action, Change};
use esker_provider::protocol::{Answer, ApplyRequest, Instance};
use esker_state::{Edit, Object, ObjectKey, Operation, Status};
use esker_value::{Diagnostic, Diagnostics, Value};

use super::row::{Row, Ties};
use super::{Applier, Event, Step, departure};
use crate::plan::load;
use crate::providers::{ResourceType, declaration};
use crate::resource::{Configured, contradiction, storable, unmarked};
use crate::walk::{Block, Member, Visited, Walk};

type Outcome = Visited<(Vec<Edit>, Value)>;

/// A change with its configuration evaluated again, now that more is known.
pub(super) struct Pending<'a> {
    change: &'a Change,
    configured: Configured<'a>,
    /// The object that an update starts from, with its marks, and whether it is unfinished.
    prior: Option<(Instance, bool)>,
}

impl<'a> Pending<'a> {
    pub async fn new(
        walk: &'a Walk,
        (block, member): (&'a Block, &Member),
        change: &'a Change,
        stored: Option<&Arc<Object>>,
    ) -> Visited<Self> {
        let configured = Configured::new(walk, block, member, &change.key.address).await?;
        let Some(object) = stored.filter(|_| change.action == Action::Update) else {
            return Ok(Self { change, configured, prior: None });
        };
        let prior = load(&block.ty, object).await?;
        let configured = configured.updating(&prior.value);
        Ok(Self { change, configured, prior: Some((prior, object.status == Status::Incomplete)) })
    }

    /// Plans a create or an update again, and holds it to the plan.
    pub async fn replan(&self) -> Visited<Instance> {
        let (prior, is_incomplete) = self.prior.as_ref().map(|(it, open)| (it, *open)).unzip();
        let proposal = self.configured.propose(prior, is_incomplete == Some(true)).await?;
        let error = match contradiction(&self.change.after, &proposal.planned.value) {
            Some(path) => departure(format!("`{path}` is no longer what the plan showed")).on(path),
            None if prior.is_some() && proposal.replaces() => {
                departure("The planned update now needs a replacement".into())
            }
            None => return Ok(proposal.planned),
        };
        Err(self.configured.locate(error.into(), &self.change.before))
    }
}

impl Applier {
    pub(super) async fn write(&self, block: &Block, at: usize) -> Visited {
        let change = &self.plan.changes[at];
        let (Some(opened), Some(member)) =
            (self.opened[block.node.index()].get(), self.members[at].get())
        else {
            return Err(Diagnostics::new());
        };
        let (member, key) = (&opened.expansion.members[*member], &change.key);
        self.walk.require_preconditions(block, member, &key.address)?;
        let stored = self.plan.prior.objects.get(key);
        let pending = Pending::new(&self.walk, (block, member), change, stored).await?;
        let configured = &pending.configured;
        if configured.config.has_unknown() {
            let error = Diagnostic::error(
                "An argument is still unknown, although all that it refers to is done",
            );
            let error = match self.plan.is_targeted {
                true => error.help("it refers to an instance that this plan leaves out"),
                false => error,
            };
            return Err(configured.locate(error.into(), &Value::NULL));
        }
        let row = Row {
            recorder: &self.recorder,
            ty: &block.ty,
            key,
            earlier: stored.filter(|_| change.action == Action::Update).map(Arc::as_ref),
            displaced: stored
                .filter(|_| change.creates_first())
                .map(|old| (self.deposed(key), old)),
            ties: self.ties(block, opened, member),
            marked_as: [&configured.config, &change.before],
        };
        let object = match (change.action, &pending.prior) {
            (Action::Read, _) => {
                self.observed(&row, Step::Read, self.read(configured, &row)).await?
            }
            (_, Some((prior, _))) => {
                self.observed(&row, Step::Update, self.update(&pending, &row, prior)).await?
            }
            _ => {
                self.observed(&row, Step::Create, self.create(&pending, &row, (block, member)))
                    .await?
            }
        };
        self.walk.require_postconditions(block, member, &key.address, &object)?;
        self.results[at].get_or_init(|| object);
        Ok(())
    }

    pub(super) async fn destroy(&self, ty: &ResourceType, at: usize) -> Visited {
        let change = &self.plan.changes[at];
        let Some(object) = self.plan.prior.objects.get(&change.key) else {
            return Err(Diagnostics::new());
        };
        let row = Row {
            recorder: &self.recorder,
            ty,
            key: &if change.creates_first() {
                self.deposed(&change.key)
            } else {
                change.key.clone()
            },
            earlier: Some(object),
            displaced: None,
            ties: Ties::of(object),
            marked_as: [&change.before, &Value::NULL],
        };
        self.observed(&row, Step::Delete, self.delete(&row, object)).await.map(drop)
    }

    /// The key of an object once this run has replaced it.
    fn deposed(&self, key: &ObjectKey) -> ObjectKey {
        ObjectKey { address: key.address.clone(), deposed: Some(self.deposed_key.clone()) }
    }

    /// Announces a step, and records the edits and the object that it gives.
    async fn observed(
        &self,
        row: &Row<'_>,
        step: Step,
        work: impl Future<Output = Outcome>,
    ) -> Visited<Value> {
        let (key, start) = (row.key, Instant::now());
        self.recorder.announce(Event::Started { key: key.clone(), step });
        let failed = |_: &_| {
            self.recorder.announce(Event::Failed {
                key: key.clone(),
                step,
                elapsed: start.elapsed(),
            })
        };
        let (edits, object) = work.await.inspect_err(failed)?;
        self.recorder.record_success(edits, key, (step, start), &object);
        Ok(object)
    }

    async fn read(&self, configured: &Configured<'_>, row: &Row<'_>) -> Outcome {
        Ok(match configured.read_or_warn(&self.stop).await? {
            Some(value) => (row.put(&value.clone().into(), Status::Ready)?, value),
            None => (vec![Edit::Remove(row.key.clone())], Value::unknown(row.ty.schema.ty())),
        })
    }

    async fn update(&self, pending: &Pending<'_>, row: &Row<'_>, prior: &Instance) -> Outcome {
        let (configured, planned) = (&pending.configured, pending.replan().await?);
        // Only the marks differ, or what was unknown has turned out as it was.
        let object = if planned.value == prior.value
            && row.earlier.is_some_and(|it| it.status == Status::Ready)
        {
            Instance { value: configured.mark(planned.value), private: prior.private.clone() }
        } else {
            self.change_object(configured, row, Operation::Update, [prior, &planned]).await?
        };
        Ok(([row.put(&object, Status::Ready)?, vec![row.end()]].concat(), object.value))
    }

    async fn create(
        &self,
        pending: &Pending<'_>,
        row: &Row<'_>,
        (block, member): (&Block, &Member),
    ) -> Outcome {
        let sides = [&row.ty.absent(), &pending.replan().await?];
        let object = self.change_object(&pending.configured, row, Operation::Create, sides).await?;
        let resource = &block.resource;
        if resource.provisioners.iter().any(|provisioner| !provisioner.at_destroy) {
            self.recorder.record_durably(row.put(&object, Status::Tainted)?).await?;
            let place =
                self.walk.place_of(block.module, member).with_self(Some(resource), &object.value);
            let provisioned = self.provision(&place, &resource.provisioners, row.key, false).await;
            // A command that was killed has no known end.
            if provisioned.is_err() && !self.abort.is_cancelled() {
                self.recorder.record(vec![row.end()]);
            }
            provisioned?;
        }
        Ok(([row.put(&object, Status::Ready)?, vec![row.end()]].concat(), object.value))
    }

    /// Gives the object with its marks, and leaves the intent open. A failure is recorded here.
    async fn change_object(
        &self,
        configured: &Configured<'_>,
        row: &Row<'_>,
        operation: Operation,
        sides: [&Instance; 2],
    ) -> Visited<Instance> {
        let [prior, planned] = sides;
        let configs = [&configured.bare_config, &configured.written];
        let mut answer = self.call(row, operation, sides, configs).await?;
        let value = configured.mark(answer.object.value.clone());
        if !answer.diagnostics.has_errors() {
            let promise = if answer.is_approximate { &Value::UNKNOWN } else { &planned.value };
            answer.diagnostics.keep(check_result(row.ty, promise, &value));
        }
        let seen = Value::tuple([prior.value.clone(), value.clone()]);
        if answer.diagnostics.has_errors() {
            return Err(configured.locate(row.record_failure(&answer), &seen));
        }
        self.walk.report(configured.locate(answer.diagnostics, &seen));
        Ok(Instance { value: storable(&value), private: answer.object.private })
    }

    /// Calls the provider, once the intent to is on disk.
    async fn call(
        &self,
        row: &Row<'_>,
        operation: Operation,
        [prior, planned]: [&Instance; 2],
        [config, written]: [&Value; 2],
    ) -> Visited<Answer> {
        let connection = row.ty.connection()?;
        self.recorder.record_durably(row.begin(operation)).await?;
        // A call that is stopped as it starts could make an object and never learn its id. A delete
        // goes on, since its provisioners have run.
        if self.stop.is_cancelled() && operation != Operation::Delete {
            self.recorder.record(vec![row.end()]);
            return Err(Diagnostics::new());
        }
        log::debug!("{}: calling the provider to {}", row.key, operation.verb());
        let prior = unmarked(prior);
        let request =
            ApplyRequest::new(&row.ty.name, &prior, planned, config, written, row, &self.stop);
        Ok(connection.apply(request).await)
    }

    async fn delete(&self, row: &Row<'_>, object: &Object) -> Outcome {
        let (key, ty, setting) = (row.key, row.ty, &self.walk.setting);
        let block = declaration(&setting.config, &key.address);
        let prior = load(ty, object).await?;
        if let Some((module, provisioners)) = setting.destroy_provisioners(key, object.status) {
            let member = Member::new(0, key.address.key.clone());
            let place = self.walk.place_of(module, &member).with_self(None, &prior.value);
            self.provision(&place, provisioners, key, true).await?;
        }
        let absent = ty.absent();
        let mut answer =
            self.call(row, Operation::Delete, [&prior, &absent], [&absent.value; 2]).await?;
        if !answer.diagnostics.has_errors() && !answer.object.value.is_null() {
            answer.diagnostics.push(ty.fault("reported a delete as done, but returned the object"));
        }
        let located =
            |problems| ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[&prior.value]);
        if answer.diagnostics.has_errors() {
            return Err(located(row.record_failure(&answer)));
        }
        self.walk.report(located(answer.diagnostics));
        Ok((vec![Edit::Remove(key.clone()), row.end()], Value::NULL))
    }
}

fn check_result(ty: &ResourceType, planned: &Value, result: &Value) -> Result<(), Diagnostic> {
    ty.check_object(result)?;
    match contradiction(planned, result) {
        Some(path) => {
            Err(ty.fault(&format!("gave `{path}` another value than it had planned")).on(path))
        }
        None if result.has_unknown() => Err(ty.fault("left a value unknown after apply")),
        None => Ok(()),
    }
}
