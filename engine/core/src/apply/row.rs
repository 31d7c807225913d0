//! From what a provider returns to the rows of one object.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use esker_provider::protocol::{Answer, Checkpoint, Instance};
use esker_state::{Edit, Intent, Object, ObjectKey, Operation, Status};
use esker_value::{BlockAddress, Diagnostic, Diagnostics, Value};

use super::recorder::Recorder;
use crate::providers::ResourceType;
use crate::resource::storable;

/// What state remembers of an object's block, for when that is gone.
#[derive(Clone, PartialEq)]
pub(super) struct Ties {
    pub dependencies: Arc<[BlockAddress]>,
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub skips_destroy: bool,
}

impl Ties {
    pub fn of(object: &Object) -> Self {
        let Object { dependencies, create_before_destroy, prevent_destroy, .. } = object;
        Self {
            dependencies: dependencies.clone(),
            create_before_destroy: *create_before_destroy,
            prevent_destroy: *prevent_destroy,
            skips_destroy: object.payload.skips_destroy(),
        }
    }

    pub fn onto(self, object: Object) -> Arc<Object> {
        let Self { dependencies, create_before_destroy, prevent_destroy, skips_destroy } = self;
        let payload = object.payload.with_skip_destroy(skips_destroy);
        Arc::new(Object { dependencies, create_before_destroy, prevent_destroy, payload, ..object })
    }
}

pub(super) struct Row<'a> {
    pub recorder: &'a Recorder,
    pub ty: &'a ResourceType,
    pub key: &'a ObjectKey,
    /// The row that an update or a delete starts from.
    pub earlier: Option<&'a Object>,
    /// The object that a create takes the place of, and its key once it is deposed. That happens
    /// in the commit that first records the new one, so the address is never without an object.
    pub displaced: Option<(ObjectKey, &'a Arc<Object>)>,
    pub ties: Ties,
    /// Values whose marks the object takes until its operation has succeeded.
    pub marked_as: [&'a Value; 2],
}

impl Row<'_> {
    /// Opens the intent. From then on, an update may have made the object use something new.
    pub fn begin(&self, operation: Operation) -> Vec<Edit> {
        let ties = self.unfinished_ties();
        let outdated = self.earlier.filter(|earlier| earlier.dependencies != ties.dependencies);
        let put = outdated.map(|earlier| Edit::Put(self.key.clone(), ties.onto(earlier.clone())));
        put.into_iter().chain([Edit::Begin(Intent { key: self.key.clone(), operation })]).collect()
    }

    pub fn end(&self) -> Edit {
        Edit::End(self.key.clone())
    }

    pub fn put(&self, instance: &Instance, status: Status) -> Result<Vec<Edit>, Diagnostic> {
        self.put_with(instance, status, self.ties.clone())
    }

    fn put_with(
        &self,
        instance: &Instance,
        status: Status,
        ties: Ties,
    ) -> Result<Vec<Edit>, Diagnostic> {
        let object = ties.onto(self.ty.store(instance, status, self.earlier)?);
        let deposed =
            self.displaced.iter().map(|(key, old)| Edit::Put(key.clone(), Arc::clone(old)));
        Ok(deposed.chain([Edit::Put(self.key.clone(), object)]).collect())
    }

    /// Until an update has succeeded, the object may still use what it used before.
    fn unfinished_ties(&self) -> Ties {
        let Some(earlier) = self.earlier.filter(|it| it.dependencies != self.ties.dependencies)
        else {
            return self.ties.clone();
        };
        let both: BTreeSet<_> =
            self.ties.dependencies.iter().chain(&*earlier.dependencies).collect();
        Ties { dependencies: both.into_iter().cloned().collect(), ..self.ties.clone() }
    }

    /// The row of an object whose operation has not succeeded.
    fn put_unfinished(&self, instance: &Instance, is_sound: bool) -> Result<Vec<Edit>, Diagnostic> {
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
        let instance = Instance { value, private: instance.private.clone() };
        self.put_with(&instance, status, self.unfinished_ties())
    }

    /// Records whatever a failed call left. A failed create that gives no object has left none;
    /// after any other failure the stored one then stands.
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
impl Checkpoint for Row<'_> {
    async fn save(&self, object: Instance) -> Result<(), Diagnostics> {
        let saved = self.recorder.record_durably(self.put_unfinished(&object, false)?).await;
        saved.map_err(|_| Diagnostic::error("The state cannot be written").into())
    }
}
