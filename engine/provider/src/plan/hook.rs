//! What an author's plan hook is given.

use esker_value::{Diagnostic, Diagnostics, Environment, Path, Severity, Type, Value};

use crate::protocol::{Effect, PlanRequest};
use crate::{Object, Result};

/// The plan for one object, as [`Resource::plan`](crate::Resource::plan) sees it.
pub struct Plan<'a> {
    environment: &'a Environment,
    prior: Option<Object>,
    config: Object,
    private: &'a [u8],
    refreshes: bool,
    pub(super) planned: Object,
    pub(super) warnings: Diagnostics,
    pub(super) replacements: Vec<Effect>,
    pub(super) kept_in_place: Vec<Path>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        ty: Type,
        environment: &'a Environment,
        request: PlanRequest<'a>,
        planned: &Value,
    ) -> Self {
        let prior = &request.prior.value;
        Self {
            environment,
            prior: (!prior.is_null()).then(|| Object::new(prior, ty)),
            config: Object::new(request.config, ty),
            private: &request.prior.private,
            refreshes: request.refreshes,
            planned: Object::new(planned, ty),
            warnings: Diagnostics::new(),
            replacements: Vec::new(),
            kept_in_place: Vec::new(),
        }
    }

    /// The object as it is. `None` for a create, and so for the new half of a replacement.
    pub fn prior(&self) -> Option<&Object> {
        self.prior.as_ref()
    }

    /// The configuration as it was written. It may hold unknowns.
    pub fn config(&self) -> &Object {
        &self.config
    }

    /// The object as it is planned so far. It equals the prior one if nothing changes.
    pub fn planned(&self) -> &Object {
        &self.planned
    }

    /// The root module's folder and environment variables. Use these, and not the process's.
    pub fn environment(&self) -> &'a Environment {
        self.environment
    }

    /// The prior object's private data.
    pub fn private(&self) -> &[u8] {
        self.private
    }

    /// Whether the plan may ask the service for what it can do without, such as a list of valid
    /// choices. That is not so with `-refresh=false`, nor when an apply plans again.
    pub fn refreshes(&self) -> bool {
        self.refreshes
    }

    /// Plans a value, which may be [`Value::UNKNOWN`], for an attribute. Changing a part that the
    /// configuration sets is an error.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.planned = self.planned.clone().with(name, value)?;
        Ok(())
    }

    /// Replaces the object on account of an attribute. `reason` is a sentence for users.
    pub fn require_replace(&mut self, name: &str, reason: impl Into<String>) -> Result<()> {
        self.planned.locate(name)?;
        self.replacements.push(Effect { path: name.into(), rule: reason.into(), replaces: true });
        Ok(())
    }

    /// Sets aside the schema's replace rules for an attribute, so that its change is an update.
    /// Use it where an import could not learn the attribute's value.
    pub fn keep_in_place(&mut self, name: &str) -> Result<()> {
        self.planned.locate(name)?;
        self.kept_in_place.push(name.into());
        Ok(())
    }

    /// Reports a warning.
    pub fn warn(&mut self, mut warning: Diagnostic) {
        warning.severity = Severity::Warning;
        self.warnings.push(warning);
    }
}
