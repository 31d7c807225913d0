//! What an author's create, read, update or delete is given.

use std::time::Duration;

use esker_value::{Diagnostic, Diagnostics, Environment, Severity, Value};

use crate::declare::compile::Spec;
use crate::guard::{guarded, providers_fault};
use crate::layout::NULL;
use crate::protocol::{Answer, CancellationToken, Checkpoint, Instance};
use crate::{Object, Result, storing};

/// One operation on one object.
pub struct Op<'a> {
    spec: &'a Spec,
    environment: &'a Environment,
    cancel: &'a CancellationToken,
    /// Only a create or an update has one.
    pub(crate) checkpoint: Option<&'a dyn Checkpoint>,
    prior: &'a Value,
    planned: Object,
    config: Object,
    inputs: Object,
    private: Vec<u8>,
    /// In the form that state holds.
    saved: Option<Value>,
    incomplete: bool,
    diagnostics: Diagnostics,
}

impl<'a> Op<'a> {
    /// `start` is the object that the author's result derives from.
    pub(crate) fn new(
        spec: &'a Spec,
        environment: &'a Environment,
        prior: &'a Value,
        start: &Instance,
        cancel: &'a CancellationToken,
    ) -> Self {
        let ty = spec.schema.ty();
        Self {
            spec,
            environment,
            cancel,
            checkpoint: None,
            prior,
            planned: Object::new(&start.value, ty),
            config: Object::new(&NULL, ty),
            inputs: Object::new(&NULL, ty),
            private: start.private.clone(),
            saved: None,
            incomplete: false,
            diagnostics: Diagnostics::new(),
        }
    }

    pub(crate) fn configure(&mut self, config: &Value) {
        self.config.value = config.clone();
        self.inputs.value = self.spec.layout.with_defaults(config);
    }

    pub(crate) fn object(&self, value: &Value) -> Object {
        Object::new(value, self.spec.schema.ty())
    }

    /// What to send to the service: the configuration, with its defaults, and with real values
    /// where state holds a state function's result. Such a value is null if `ignore_changes` keeps
    /// an earlier one, which is no longer at hand. In a read or a delete of a resource, every
    /// attribute is null.
    pub fn inputs(&self) -> &Object {
        &self.inputs
    }

    /// The configuration as it was written, with null for what it leaves out.
    pub fn config(&self) -> &Object {
        &self.config
    }

    /// The object that the plan promised, to fill in and return. What is known in it must stay as
    /// it is, and what is still unknown on return becomes null. In a read or a delete of a
    /// resource, it is the prior object.
    pub fn planned(&self) -> Object {
        self.planned.clone()
    }

    /// The root module's folder and environment variables. Use these, and not the process's.
    pub fn environment(&self) -> &'a Environment {
        self.environment
    }

    /// The bytes that are stored beside the object and never shown.
    pub fn private(&self) -> &[u8] {
        &self.private
    }

    /// Replaces the private data.
    pub fn set_private(&mut self, data: impl Into<Vec<u8>>) {
        self.private = data.into();
    }

    /// Reports a warning.
    pub fn warn(&mut self, mut warning: Diagnostic) {
        warning.severity = Severity::Warning;
        self.diagnostics.push(warning);
    }

    /// Records what exists so far, so that it stays in state if the operation fails. In a create or
    /// an update, it is on disk when this returns. A create that then fails leaves it tainted.
    pub async fn save(&mut self, object: Object) -> Result<()> {
        let value = self.stored(&object);
        self.saved = Some(value.clone());
        let Some(checkpoint) = self.checkpoint else { return Ok(()) };
        let result = checkpoint
            .save(Instance { value, private: self.private.clone(), identity: None })
            .await;
        result.map_err(|mut errors| {
            let last =
                errors.pop().unwrap_or_else(|| Diagnostic::error("The object was not saved"));
            self.diagnostics.extend(errors);
            last
        })
    }

    /// Saves the planned object with this `id`. Call it as soon as the service has given one.
    pub async fn save_id(&mut self, id: impl Into<Value>) -> Result<()> {
        self.save(self.planned().with("id", id)?).await
    }

    /// Takes back what was saved, once it is certain that a failed create has left nothing behind.
    pub fn discard_saved(&mut self) {
        self.saved = None;
    }

    /// Says that if this create or update fails, the object is sound but unfinished: the next plan
    /// updates it, and does not replace it. A create must also [`save`](Self::save) the object.
    pub fn mark_incomplete(&mut self) {
        self.incomplete = true;
    }

    /// Whether the user has asked to stop, with Ctrl-C or another signal.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Runs `work`, but drops it and gives an error if the user asks to stop. Use it for
    /// waits, not for a request whose reply must not be lost.
    pub async fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let outcome = self.cancel.run_until_cancelled(work).await;
        outcome.ok_or_else(|| Diagnostic::error("The operation was cancelled"))
    }

    /// Waits, or gives an error if the user asks to stop.
    pub async fn sleep(&self, duration: Duration) -> Result<()> {
        self.cancellable(tokio::time::sleep(duration)).await
    }

    /// The form of an author's object that state holds. It never fails, as the object exists.
    fn stored(&mut self, object: &Object) -> Value {
        let (layout, planned, prior) = (&self.spec.layout, &self.planned.value, self.prior);
        if object.value.is_null() {
            self.diagnostics.push(providers_fault("The provider returned an empty object"));
            return self.saved.as_ref().unwrap_or(prior).clone();
        }
        let stored = guarded(|| storing::stored(layout, &object.value, planned, prior));
        let stored = self.diagnostics.keep(stored);
        stored.unwrap_or_else(|| storing::stored_blindly(layout, &object.value, planned))
    }

    /// The engine's answer, given the author's: the object that exists now, if any.
    pub(crate) fn finish(mut self, outcome: Result<Option<Object>>) -> Answer {
        let value = match self.diagnostics.keep(outcome) {
            Some(Some(object)) => self.stored(&object),
            Some(None) => Value::null(self.spec.schema.ty()),
            None => self.saved.take().unwrap_or_else(|| self.prior.clone()),
        };
        let incomplete = self.incomplete && self.diagnostics.has_errors() && !value.is_null();
        let private = if value.is_null() { Vec::new() } else { self.private };
        Answer {
            incomplete,
            ..Answer::new(Instance { value, private, identity: None }, self.diagnostics)
        }
    }
}
