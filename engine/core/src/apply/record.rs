//! From what a provider returns to the state edits for one object.

use std::sync::Arc;

use async_trait::async_trait;
use esker_plan::{Action, Change};
use esker_provider::protocol::{self, Answer, Checkpoint};
use esker_state::{Dependencies, Edit, Intent, Object, ObjectKey, Operation, Status};
use esker_value::{Diagnostic, Diagnostics, Value};

use super::lifecycle::StoredLifecycle;
use super::recorder::Recorder;
use crate::providers::ResourceType;
use crate::resource::{ConfiguredInstance, storable};

pub(super) struct ObjectRecord<'a> {
    recorder: &'a Recorder,
    ty: &'a ResourceType,
    key: &'a ObjectKey,
    /// The stored object that an update or a delete starts from.
    earlier: Option<&'a Object>,
    /// The object that a create takes the place of, and its key once it is deposed. That happens
    /// in the commit that first records the new one, so the address is never without an object.
    displaced: Option<(ObjectKey, &'a Arc<Object>)>,
    lifecycle: StoredLifecycle,
    /// Values whose marks the object takes until its operation has succeeded.
    marked_as: [&'a Value; 2],
}

impl<'a> ObjectRecord<'a> {
    /// For a create, an update or a read. `deposed` is the key that `stored` gets, if the change
    /// replaces it and creates first.
    pub fn to_write(
        recorder: &'a Recorder,
        change: &'a Change,
        configured: &'a ConfiguredInstance<'a>,
        stored: Option<&'a Arc<Object>>,
        deposed: Option<ObjectKey>,
        lifecycle: StoredLifecycle,
    ) -> Self {
        Self {
            recorder,
            ty: configured.ty(),
            key: &change.key,
            earlier: stored.filter(|_| change.action == Action::Update).map(Arc::as_ref),
            displaced: deposed.zip(stored),
            lifecycle,
            marked_as: [&configured.config, &change.before],
        }
    }

    /// `before` is the object as the plan shows it.
    pub fn to_delete(
        recorder: &'a Recorder,
        ty: &'a ResourceType,
        key: &'a ObjectKey,
        stored: &'a Object,
        before: &'a Value,
    ) -> Self {
        let (lifecycle, marked_as) = (StoredLifecycle::of(stored), [before; 2]);
        Self { recorder, ty, key, earlier: Some(stored), displaced: None, lifecycle, marked_as }
    }

    pub fn recorder(&self) -> &'a Recorder {
        self.recorder
    }

    pub fn ty(&self) -> &'a ResourceType {
        self.ty
    }

    pub fn key(&self) -> &'a ObjectKey {
        self.key
    }

    /// Whether the operation starts from a stored object that is neither tainted nor incomplete.
    pub fn was_ready(&self) -> bool {
        self.earlier.is_some_and(|it| it.status == Status::Ready)
    }

    /// Opens the intent. From then on, an update may have made the object use something new.
    pub fn begin(&self, operation: Operation) -> Vec<Edit> {
        let lifecycle = self.unfinished_lifecycle();
        let outdated =
            self.earlier.filter(|earlier| earlier.dependencies != lifecycle.dependencies);
        let put =
            outdated.map(|earlier| Edit::Put(self.key.clone(), lifecycle.onto(earlier.clone())));
        put.into_iter().chain([Edit::Begin(Intent { key: self.key.clone(), operation })]).collect()
    }

    pub fn end(&self) -> Edit {
        Edit::End(self.key.clone())
    }

    pub fn put(
        &self,
        instance: &protocol::Instance,
        status: Status,
    ) -> Result<Vec<Edit>, Diagnostic> {
        self.put_with(instance, status, self.lifecycle.clone())
    }

    fn put_with(
        &self,
        instance: &protocol::Instance,
        status: Status,
        lifecycle: StoredLifecycle,
    ) -> Result<Vec<Edit>, Diagnostic> {
        let object = lifecycle.onto(self.ty.store(instance, status, self.earlier)?);
        let deposed =
            self.displaced.iter().map(|(key, old)| Edit::Put(key.clone(), Arc::clone(old)));
        Ok(deposed.chain([Edit::Put(self.key.clone(), object)]).collect())
    }

    /// Until an update has succeeded, the object may still use what it used before.
    fn unfinished_lifecycle(&self) -> StoredLifecycle {
        let Some(earlier) =
            self.earlier.filter(|it| it.dependencies != self.lifecycle.dependencies)
        else {
            return self.lifecycle.clone();
        };
        let both = [&self.lifecycle.dependencies, &earlier.dependencies].map(Clone::clone);
        StoredLifecycle { dependencies: Dependencies::union([], both), ..self.lifecycle.clone() }
    }

    /// The edits for an object whose operation has not succeeded.
    fn put_unfinished(
        &self,
        instance: &protocol::Instance,
        is_sound: bool,
    ) -> Result<Vec<Edit>, Diagnostic> {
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
        let instance = instance.with_value(value);
        self.put_with(&instance, status, self.unfinished_lifecycle())
    }

    /// Records whatever a failed call left. A failed create that gives no object has left none;
    /// after any other failure the stored one stays.
    pub fn record_failure(&self, answer: &Answer) -> Diagnostics {
        let mut problems = answer.diagnostics.clone();
        if answer.is_lost {
            // The intent stays open, so that the next plan looks at the object and warns of it.
            return problems;
        }
        let edits = match (answer.object.value.is_null(), self.earlier, &self.displaced) {
            (false, ..) => problems.keep(self.put_unfinished(&answer.object, answer.incomplete)),
            (true, None, None) => Some(vec![Edit::Remove(self.key.clone())]),
            (true, None, Some((deposed, old))) => Some(vec![
                Edit::Put(self.key.clone(), Arc::clone(old)),
                Edit::Remove(deposed.clone()),
            ]),
            (true, Some(_), _) => None,
        };
        self.recorder.record_failure(edits.unwrap_or_default(), self.end());
        problems
    }
}

#[async_trait]
impl Checkpoint for ObjectRecord<'_> {
    async fn save(&self, object: protocol::Instance) -> Result<(), Diagnostics> {
        let saved = self.recorder.record_durably(self.put_unfinished(&object, false)?).await;
        saved.map_err(|_| Diagnostic::error("The state cannot be written").into())
    }
}
