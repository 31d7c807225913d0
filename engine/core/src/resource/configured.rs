//! One resource instance and its provider: the steps that planning and applying share.

use esker_provider::protocol::{self, Answer, CancellationToken, DataRequest, Effect, PlanRequest};
use esker_value::{Address, Diagnostic, Diagnostics, Marks, Mode, Secrets, Value};

use super::agreement::{refuse_infinite, storable};
use super::block::Block;
use super::ignoring;
use super::marks::unmarked;
use crate::problems::{Problems, Result};
use crate::providers::ResourceType;

/// One instance of a block, with its configuration evaluated and checked.
#[derive(Clone)]
pub(crate) struct ConfiguredInstance<'a> {
    warnings: &'a Problems,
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
    refreshes: bool,
}

/// What a provider means to do.
pub(crate) struct Proposal {
    /// Without marks.
    pub planned: protocol::Instance,
    pub effects: Vec<Effect>,
}

impl Proposal {
    pub fn replaces(&self) -> bool {
        self.effects.iter().any(|effect| effect.replaces)
    }
}

impl<'a> ConfiguredInstance<'a> {
    /// Validates `config`, which is the instance's evaluated arguments.
    pub async fn new(
        block: &'a Block,
        address: &'a Address,
        config: Value,
        warnings: &'a Problems,
    ) -> Result<Self> {
        let ty = &block.ty;
        let bare_config = config.unmarked_deep();
        let written = bare_config.clone();
        let (prior, refreshes) = (Value::NULL, false);
        let configured =
            Self { warnings, block, address, config, bare_config, written, prior, refreshes };
        let mut problems = ty.validate(&configured.config).await;
        problems.keep(refuse_infinite(&configured.config));
        let mut stored = configured.config.marked_paths(Marks::EPHEMERAL);
        stored.retain(|path| ty.mode != Mode::Ephemeral && !ty.schema.block.is_write_only(path));
        problems.extend(stored.into_iter().map(|path| {
            Diagnostic::error(format!("`{path}` cannot take an ephemeral value"))
                .detail("Arguments are stored in the plan and the state.")
                .help(
                    "ephemeral values can be used only in write-only arguments, provider \
                     configurations, provisioners and conditions",
                )
                .on(path)
        }));
        warnings.check(configured.locate(problems, &Value::NULL))?;
        Ok(configured)
    }

    pub fn ty(&self) -> &'a ResourceType {
        &self.block.ty
    }

    /// Tells the provider whether the plan refreshes.
    pub fn in_plan_that_refreshes(self, refreshes: bool) -> Self {
        Self { refreshes, ..self }
    }

    /// The same for an update. The parts that `ignore_changes` names take their values from
    /// `prior`.
    pub fn updating(&self, prior: &Value) -> Self {
        let Block { resource, ty, .. } = self.block;
        let ignored = &resource.lifecycle.ignore_changes;
        let configured = match ignoring::apply(ignored, &ty.schema.block, &self.config, prior) {
            Some(config) => self.with_config(config),
            None => self.clone(),
        };
        Self { prior: prior.clone(), ..configured }
    }

    /// The same with another configuration. `written` stays as it is.
    pub fn with_config(&self, config: Value) -> Self {
        Self { bare_config: config.unmarked_deep(), config, ..self.clone() }
    }

    /// Points a provider's problems at the source, and takes secrets out of them.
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
        if marks.is_secret() { self.with_earlier_secrets(object) } else { object }
    }

    /// A data source's object before it is read: its arguments, and an unknown for each computed
    /// attribute that they leave out.
    pub fn unread(&self) -> Value {
        let object =
            ignoring::map_computed(&self.block.ty.schema.block, &self.bare_config, &|it, value| {
                if value.is_null() { Value::unknown(it.ty()) } else { value.clone() }
            });
        self.mark(object)
    }

    /// A computed attribute may still repeat the secret that an argument had before.
    fn with_earlier_secrets(&self, object: Value) -> Value {
        let mut paths = self.prior.marked_paths(Marks::CONCEALED);
        paths.retain(|path| {
            self.config.at(path).is_none_or(Value::is_null)
                && self.prior.at(path) == object.at(path)
        });
        object.with_marks_at(&paths, Marks::CONCEALED)
    }

    /// Plans an update of `prior`, which has its marks, or a create if there is none.
    pub async fn propose(
        &self,
        prior: Option<&protocol::Instance>,
        incomplete: bool,
    ) -> Result<Proposal> {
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
    /// only a warning, and gives `None`. `conceal` marks the secrets that the object repeats.
    pub async fn read_or_warn(
        &self,
        cancel: &CancellationToken,
        conceal: impl FnOnce(Value) -> Value,
    ) -> Result<Option<Value>> {
        match self.read_data(cancel, conceal).await {
            Err(problems) if self.block.resource.check.is_some() => {
                self.warnings.report(problems.into_warnings());
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    async fn read_data(
        &self,
        cancel: &CancellationToken,
        conceal: impl FnOnce(Value) -> Value,
    ) -> Result<Value> {
        let ty = &self.block.ty;
        let answer =
            ty.connection()?.read_data(DataRequest::new(&ty.name, &self.bare_config, cancel)).await;
        let object = self.mark(storable(&self.accept(answer, &Value::NULL)?.object.value));
        Ok(conceal(object))
    }

    /// Fails on the provider's errors, or on an object that does not fit the schema.
    pub fn accept(&self, mut answer: Answer, prior: &Value) -> Result<Answer> {
        let mut problems = std::mem::take(&mut answer.diagnostics);
        if !problems.has_errors() {
            problems.keep(self.block.ty.check_object(&answer.object.value));
        }
        self.warnings.check(self.locate(problems, prior))?;
        Ok(answer)
    }
}
