//! One resource instance and its provider: the steps that planning and applying share.

mod agreement;
pub(crate) mod ignoring;
mod messages;

use std::fmt::Display;

pub(crate) use agreement::{contradiction, refuse_infinite, storable};
use esker_lang::Resource;
use esker_provider::protocol::{
    Answer, CancellationToken, DataRequest, Effect, Instance, PlanRequest, ValidateRequest,
};
use esker_state::{Object, Payload, Status};
use esker_value::{Address, Diagnostic, Diagnostics, Marks, Mode, Secrets, Severity, Value};
pub(crate) use messages::locate;

use crate::providers::ResourceType;
use crate::walk::{Block, Member, Visited, Walk};

/// One instance of a block, with its configuration evaluated and checked.
#[derive(Clone)]
pub(crate) struct Configured<'a> {
    walk: &'a Walk,
    block: &'a Block,
    pub address: &'a Address,
    /// With its marks.
    pub config: Value,
    /// As providers get it.
    pub bare_config: Value,
    /// `bare_config` with no changes ignored.
    pub written: Value,
    /// The object that an update starts from, with its marks, or null.
    prior: Value,
    /// Whether it is part of a plan that refreshes.
    pub refreshes: bool,
}

/// What a provider means to do.
pub(crate) struct Proposal {
    /// Without marks.
    pub planned: Instance,
    pub effects: Vec<Effect>,
}

impl Proposal {
    pub fn replaces(&self) -> bool {
        self.effects.iter().any(|effect| effect.replaces)
    }
}

impl<'a> Configured<'a> {
    pub async fn new(
        walk: &'a Walk,
        block: &'a Block,
        member: &Member,
        address: &'a Address,
    ) -> Visited<Self> {
        let Block { resource, ty, .. } = block;
        let config =
            walk.place_of(block.module, member).decode(&resource.body, &ty.schema, resource.span);
        let config = config.map_err(|errors| errors.map(|error| error.about(address)))?;
        let bare_config = config.unmarked_deep();
        let written = bare_config.clone();
        let (prior, refreshes) = (Value::NULL, false);
        let configured =
            Self { walk, block, address, config, bare_config, written, prior, refreshes };
        let mut problems =
            ty.provider.validate(ValidateRequest::new(ty.mode, &ty.name, &configured.config)).await;
        problems.keep(refuse_infinite(&configured.config));
        let mut stored = configured.config.marked_paths(Marks::EPHEMERAL);
        stored.retain(|path| ty.mode != Mode::Ephemeral && !ty.schema.block.is_write_only(path));
        problems.extend(stored.into_iter().map(|path| {
            Diagnostic::error(format!("`{path}` cannot take an ephemeral value"))
                .detail("Arguments are stored in the plan and the state.")
                .help("only write-only arguments, providers' settings, provisioners and conditions can use one")
                .on(path)
        }));
        walk.check(configured.locate(problems, &Value::NULL))?;
        Ok(configured)
    }

    /// The same, for an update of `prior`: with the parts that `ignore_changes` names as it has them.
    pub fn updating(&self, prior: &Value) -> Self {
        let Block { resource, ty, .. } = self.block;
        let ignored = &resource.lifecycle.ignore_changes;
        let configured = match ignoring::apply(ignored, &ty.schema.block, &self.config, prior) {
            Some(config) => self.as_if(config),
            None => self.clone(),
        };
        Self { prior: prior.clone(), ..configured }
    }

    /// The same with another configuration. What that takes from a prior object counts as stored.
    pub fn as_if(&self, config: Value) -> Self {
        Self { bare_config: config.unmarked_deep(), config, ..self.clone() }
    }

    /// Ties a provider's problems to the source, and takes secrets out of them.
    pub fn locate(&self, problems: Diagnostics, object: &Value) -> Diagnostics {
        if problems.is_empty() {
            return problems;
        }
        let config = self.block.ty.schema.block.mark_secrets(self.config.clone());
        let values = [&config, object];
        self.block.ty.locate(problems, Some(&self.block.resource), self.address, &values)
    }

    /// Puts the marks of the configuration and of the schema on an object from the provider.
    pub fn mark(&self, object: Value) -> Value {
        let (ty, marks) = (&self.block.ty, self.config.deep_marks());
        // The provider has also seen secrets that the object does not hold.
        let mut others = Secrets::default();
        others.add_distinctive(&ty.settings());
        if marks.is_ephemeral() {
            others.add(&self.config);
        }
        let object = ty.schema.block.mark_secrets_with(object.with_marks_of(&self.config), others);
        if marks.is_secret() { self.with_earlier_copies(object) } else { object }
    }

    /// A computed attribute may still repeat the secret that an argument had before.
    fn with_earlier_copies(&self, object: Value) -> Value {
        let mut copies = self.prior.marked_paths(Marks::CONCEALED);
        copies.retain(|path| {
            self.config.at(path).is_none_or(Value::is_null)
                && self.prior.at(path) == object.at(path)
        });
        object.with_marks_at(&copies, Marks::CONCEALED)
    }

    /// Plans an update of `prior`, which has its marks, or a create if there is none.
    pub async fn propose(&self, prior: Option<&Instance>, incomplete: bool) -> Visited<Proposal> {
        let ty = &self.block.ty;
        let bare_prior = prior.map_or_else(|| ty.absent(), unmarked);
        let request = PlanRequest::new(
            &ty.name,
            &bare_prior,
            &self.bare_config,
            &self.written,
            incomplete,
            self.refreshes,
        );
        log::trace!("{}: calling the provider to plan", self.address);
        let answer = ty.connection()?.plan(request).await;
        let Answer { mut object, mut effects, is_approximate, .. } =
            self.accept(answer, prior.map_or(&Value::NULL, |it| &it.value))?;
        // Such a provider may plan a change even to what is ignored, as by hashing it again.
        let (ignored, old) = (&self.block.resource.lifecycle.ignore_changes, &bare_prior.value);
        if is_approximate
            && prior.is_some()
            && let Some(kept) = ignoring::restored(ignored, &object.value, old)
        {
            effects.retain(|it| {
                kept.at(&it.path) == object.value.at(&it.path)
                    || kept.at(&it.path) != old.at(&it.path)
            });
            object.value = kept;
        }
        Ok(Proposal { planned: object, effects })
    }

    /// Reads a data source, and gives its object with its marks. In a `check` block a failure is
    /// only a warning, and gives `None`.
    pub async fn read_or_warn(&self, cancel: &CancellationToken) -> Visited<Option<Value>> {
        match self.read_data(cancel).await {
            Err(problems) if self.block.resource.check.is_some() => {
                self.walk.report(problems.map(|mut problem| {
                    problem.severity = Severity::Warning;
                    problem
                }));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    async fn read_data(&self, cancel: &CancellationToken) -> Visited<Value> {
        let ty = &self.block.ty;
        let answer =
            ty.connection()?.read_data(DataRequest::new(&ty.name, &self.bare_config, cancel)).await;
        let object = self.mark(storable(&self.accept(answer, &Value::NULL)?.object.value));
        Ok(ty.schema.block.conceal_copies(&object, &self.walk.secrets_before(self.block.node)))
    }

    pub fn accept(&self, mut answer: Answer, prior: &Value) -> Visited<Answer> {
        let mut problems = std::mem::take(&mut answer.diagnostics);
        if !problems.has_errors() {
            problems.keep(self.block.ty.check_object(&answer.object.value));
        }
        self.walk.check(self.locate(problems, prior))?;
        Ok(answer)
    }
}

pub(crate) fn unmarked(instance: &Instance) -> Instance {
    Instance { value: instance.value.unmarked_deep(), private: instance.private.clone() }
}

impl ResourceType {
    /// Ties a provider's problems to an object and its block, and takes out the secrets of `values`
    /// and of the provider's settings.
    pub fn locate(
        &self,
        problems: Diagnostics,
        block: Option<&Resource>,
        object: &dyn Display,
        values: &[&Value],
    ) -> Diagnostics {
        if problems.is_empty() {
            return problems;
        }
        let (source, settings) = (block.map(|block| (&block.body, block.span)), self.settings());
        locate(problems, source, &[values, &[&settings]].concat())
            .map(|problem| problem.about(object))
    }

    /// What stands for an object that does not exist.
    pub fn absent(&self) -> Instance {
        Value::null(self.schema.ty()).into()
    }

    pub fn check_object(&self, value: &Value) -> Result<(), Diagnostic> {
        if value.as_fields().is_some() && value.ty().conforms_to(self.schema.ty()) {
            return Ok(());
        }
        Err(self.fault("gave no object of the type that its schema has"))
    }

    /// An error that says what the provider did wrong.
    pub fn fault(&self, deed: &str) -> Diagnostic {
        Diagnostic::error(format!("The provider `{}` {deed}", self.address.source.name))
            .help("this is a fault in the provider; please report it")
    }

    /// An object as state holds it. Its dependencies and unknown fields are those of `earlier`.
    pub fn store(
        &self,
        instance: &Instance,
        status: Status,
        earlier: Option<&Object>,
    ) -> Result<Object, Diagnostic> {
        let payload = earlier.map(|earlier| &earlier.payload);
        Ok(Object {
            provider: self.address.clone(),
            status,
            dependencies: earlier.map(|earlier| earlier.dependencies.clone()).unwrap_or_default(),
            create_before_destroy: earlier.is_some_and(|earlier| earlier.create_before_destroy),
            prevent_destroy: earlier.is_some_and(|earlier| earlier.prevent_destroy),
            ty: Some(self.schema.ty()),
            payload: Payload::new(&instance.value, &self.schema, &instance.private, payload)?,
        })
    }
}
