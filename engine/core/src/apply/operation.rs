//! One create, update, read or delete: its intent, its provider call, and its result.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use esker_plan::{Action, Change};
use esker_provider::protocol::{Answer, ApplyRequest, Checkpoint, Instance};
use esker_state::{Edit, Intent, Object, ObjectKey, Operation, Status};
use esker_value::{BlockAddress, Diagnostic, Diagnostics, Value};

use super::recorder::Recorder;
use super::{Applier, Event, Step, departure};
use crate::plan::load;
use crate::providers::{ResourceType, declaration};
use crate::resource::{Configured, contradiction, storable, unmarked};
use crate::walk::{Block, Member, Visited};

/// Plans a create or an update again, now that more is known, and holds it to the plan. Gives
/// the prior object, with its marks, and the planned one.
pub(super) async fn replan(
    configured: &Configured<'_>,
    ty: &ResourceType,
    change: &Change,
    stored: Option<&Object>,
) -> Visited<(Instance, Instance)> {
    let stored = stored.filter(|_| change.action == Action::Update);
    let prior = match stored {
        Some(object) => Some(load(ty, object).await?),
        None => None,
    };
    let proposal = configured
        .propose(prior.as_ref(), stored.is_some_and(|it| it.status == Status::Incomplete))
        .await?;
    let error = match contradiction(&change.after, &proposal.planned.value) {
        Some(path) => departure(format!("`{path}` is no longer what the plan showed")).on(path),
        None if prior.is_some() && proposal.replaces() => {
            departure("The planned update now needs a replacement".into())
        }
        None => return Ok((prior.unwrap_or_else(|| ty.absent()), proposal.planned)),
    };
    Err(configured.locate(error.into(), &change.before))
}

/// Turns what a provider returns into the row of one object.
struct Row<'a> {
    recorder: &'a Recorder,
    ty: &'a ResourceType,
    key: &'a ObjectKey,
    /// The row that an update or a delete starts from.
    earlier: Option<&'a Object>,
    dependencies: &'a Arc<[BlockAddress]>,
    /// Values whose marks the object takes until its operation has succeeded.
    marked_as: [&'a Value; 2],
}

impl Row<'_> {
    fn put(&self, instance: &Instance, status: Status) -> Result<Edit, Diagnostic> {
        self.put_with(instance, status, self.dependencies.clone())
    }

    fn put_with(
        &self,
        instance: &Instance,
        status: Status,
        dependencies: Arc<[BlockAddress]>,
    ) -> Result<Edit, Diagnostic> {
        let object = Object {
            dependencies,
            create_before_destroy: false,
            ..self.ty.store(instance, status, self.earlier)?
        };
        Ok(Edit::Put(self.key.clone(), Arc::new(object)))
    }

    /// The row of an object whose operation has not succeeded.
    fn put_unfinished(&self, instance: &Instance, is_sound: bool) -> Result<Edit, Diagnostic> {
        self.ty.check_object(&instance.value)?;
        let value = self
            .marked_as
            .iter()
            .fold(storable(&instance.value), |value, model| value.with_marks_of(model));
        let status = match self.earlier {
            _ if is_sound => Status::Incomplete,
            Some(earlier) => earlier.status,
            None => Status::Tainted,
        };
        let value = self.ty.schema.block.mark_secrets(value);
        // After a failed update, the object may still use what it used before.
        let used_before = self.earlier.iter().flat_map(|earlier| earlier.dependencies.iter());
        let dependencies: BTreeSet<_> =
            self.dependencies.iter().chain(used_before).cloned().collect();
        self.put_with(
            &Instance { value, private: instance.private.clone() },
            status,
            dependencies.into_iter().collect(),
        )
    }

    /// Records whatever a failed call left, and closes its intent. A failed create that gives no
    /// object has left none; after any other failure the stored one then stands.
    fn record_failure(&self, answer: &Answer) -> Diagnostics {
        let mut problems = answer.diagnostics.clone();
        let put = match (answer.object.value.is_null(), self.earlier) {
            (false, _) => problems.keep(self.put_unfinished(&answer.object, answer.incomplete)),
            (true, None) => Some(Edit::Remove(self.key.clone())),
            (true, Some(_)) => None,
        };
        self.recorder.record(put.into_iter().chain([Edit::End(self.key.clone())]).collect());
        problems
    }

    /// Calls the provider, once the intent to is on disk.
    async fn call(
        &self,
        applier: &Applier,
        operation: Operation,
        [prior, planned]: [&Instance; 2],
        config: &Value,
    ) -> Visited<Answer> {
        let connection = self.ty.connection()?;
        self.recorder
            .record_durably(vec![Edit::Begin(Intent { key: self.key.clone(), operation })])
            .await?;
        let prior = unmarked(prior);
        Ok(connection
            .apply(ApplyRequest::new(&self.ty.name, &prior, planned, config, self, &applier.cancel))
            .await)
    }
}

#[async_trait]
impl Checkpoint for Row<'_> {
    async fn save(&self, object: Instance) -> Result<(), Diagnostics> {
        let saved = self.recorder.record_durably(vec![self.put_unfinished(&object, false)?]).await;
        saved.map_err(|_| Diagnostic::error("The state cannot be written").into())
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
        let member = &opened.expansion.members[*member];
        let configured = Configured::new(&self.walk, block, member, &change.key.address).await?;
        if configured.config.has_unknown() {
            let error = Diagnostic::error(
                "An argument is still unknown, although all that it refers to is done",
            );
            return Err(configured.locate(error.into(), &Value::NULL));
        }
        let row = Row {
            recorder: &self.recorder,
            ty: &block.ty,
            key: &change.key,
            earlier: self
                .plan
                .prior
                .objects
                .get(&change.key)
                .map(Arc::as_ref)
                .filter(|_| change.action == Action::Update),
            dependencies: &opened.dependencies,
            marked_as: [&configured.config, &change.before],
        };
        let object = match change.action {
            Action::Read => self.observed(&row, Step::Read, self.read(&configured, &row)).await?,
            Action::Update => {
                self.observed(&row, Step::Update, self.update(&configured, &row, change)).await?
            }
            _ => {
                self.observed(
                    &row,
                    Step::Create,
                    self.create(&configured, &row, change, (block, member)),
                )
                .await?
            }
        };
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
            key: &change.key,
            earlier: Some(object),
            dependencies: &object.dependencies,
            marked_as: [&change.before, &Value::NULL],
        };
        self.observed(&row, Step::Delete, self.delete(&row, object)).await.map(drop)
    }

    /// Announces a step, and records the edits and the object that it gives.
    async fn observed(
        &self,
        row: &Row<'_>,
        step: Step,
        work: impl Future<Output = Visited<(Vec<Edit>, Value)>>,
    ) -> Visited<Value> {
        let (key, start) = (row.key, Instant::now());
        self.recorder.announce(Event::Started { key: key.clone(), step });
        let failed = |_: &_| self.recorder.announce(Event::Failed { key: key.clone(), step });
        let (edits, object) = work.await.inspect_err(failed)?;
        self.recorder.record_success(edits, key, (step, start), &object);
        Ok(object)
    }

    async fn read(
        &self,
        configured: &Configured<'_>,
        row: &Row<'_>,
    ) -> Visited<(Vec<Edit>, Value)> {
        let value = configured.read_data(&self.cancel).await?;
        Ok((vec![row.put(&value.clone().into(), Status::Ready)?], value))
    }

    async fn update(
        &self,
        configured: &Configured<'_>,
        row: &Row<'_>,
        change: &Change,
    ) -> Visited<(Vec<Edit>, Value)> {
        let (prior, planned) = replan(configured, row.ty, change, row.earlier).await?;
        // Only the marks differ, or what was unknown has turned out as it was.
        let object = if planned.value == prior.value
            && row.earlier.is_some_and(|it| it.status == Status::Ready)
        {
            Instance { value: configured.mark(planned.value), private: prior.private }
        } else {
            self.change_object(configured, row, Operation::Update, [&prior, &planned]).await?
        };
        Ok((vec![row.put(&object, Status::Ready)?, Edit::End(row.key.clone())], object.value))
    }

    async fn create(
        &self,
        configured: &Configured<'_>,
        row: &Row<'_>,
        change: &Change,
        (block, member): (&Block, &Member),
    ) -> Visited<(Vec<Edit>, Value)> {
        let (prior, planned) = replan(configured, row.ty, change, None).await?;
        let object =
            self.change_object(configured, row, Operation::Create, [&prior, &planned]).await?;
        let end = Edit::End(row.key.clone());
        if block.resource.provisioners.iter().any(|provisioner| !provisioner.at_destroy) {
            self.recorder.record_durably(vec![row.put(&object, Status::Tainted)?]).await?;
            let place =
                self.walk.place_of(block.module, member).with_self(&block.resource, &object.value);
            let provisioned = self.provision(&place, &block.resource, row.key, false).await;
            provisioned.inspect_err(|_| self.recorder.record(vec![end.clone()]))?;
        }
        Ok((vec![row.put(&object, Status::Ready)?, end], object.value))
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
        let mut answer = row.call(self, operation, sides, &configured.bare_config).await?;
        let value = configured.mark(answer.object.value.clone());
        if !answer.diagnostics.has_errors() {
            answer.diagnostics.keep(check_result(row.ty, &planned.value, &value));
        }
        let seen = Value::tuple([prior.value.clone(), value.clone()]);
        if answer.diagnostics.has_errors() {
            return Err(configured.locate(row.record_failure(&answer), &seen));
        }
        self.walk.report(configured.locate(answer.diagnostics, &seen));
        Ok(Instance { value: storable(&value), private: answer.object.private })
    }

    async fn delete(&self, row: &Row<'_>, object: &Object) -> Visited<(Vec<Edit>, Value)> {
        let (key, ty) = (row.key, row.ty);
        let block = declaration(&self.walk.setting.config, &key.address);
        let prior = load(ty, object).await?;
        // A tainted object never finished its setup, so there is nothing for a provisioner to undo.
        if let Some((module, resource)) =
            block.filter(|_| object.status != Status::Tainted && key.deposed.is_none())
        {
            let member = Member::new(0, key.address.key.clone());
            let place = self.walk.place_of(module, &member).with_self(resource, &prior.value);
            self.provision(&place, resource, key, true).await?;
        }
        let absent = ty.absent();
        let mut answer =
            row.call(self, Operation::Delete, [&prior, &absent], &absent.value).await?;
        if !answer.diagnostics.has_errors() && !answer.object.value.is_null() {
            answer.diagnostics.push(ty.fault("reported a delete as done, but returned the object"));
        }
        let located =
            |problems| ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[&prior.value]);
        if answer.diagnostics.has_errors() {
            return Err(located(row.record_failure(&answer)));
        }
        self.walk.report(located(answer.diagnostics));
        Ok((vec![Edit::Remove(key.clone()), Edit::End(key.clone())], Value::NULL))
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
