//! A small engine that drives one resource type through the protocol.
#![allow(dead_code, reason = "the built-in providers' tests share this file")]

use std::sync::{Arc, Mutex};

use esker_provider::protocol::*;
use esker_value::json::{Typed, decode_untyped};
use esker_value::{Diagnostics, Environment, Marks, Mode, Schema, Type, Value, convert_strictly};
use serde_json::{Value as Json, json};

pub fn run<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.unwrap().block_on(work)
}

/// In `config`, the string `?` is unknown, and one that starts with `!` is sensitive.
pub fn configured(schema: &Schema, config: &Json) -> Value {
    fn decoded(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::UNKNOWN,
            Some(text) if text.starts_with('!') => value.clone().with_marks(Marks::SENSITIVE),
            _ => value.with_items(value.items().iter().map(decoded).collect()),
        }
    }
    let attributes = schema.block.iter().map(|(name, it)| (name.clone(), it.constraint(), true));
    let value = decoded(&decode_untyped(&config.to_string()).unwrap());
    convert_strictly(&value, Type::object_constraint(attributes)).unwrap()
}

/// The value with `?` for an unknown, and without its null attributes.
pub fn shown(value: &Value) -> Json {
    match (value.as_fields(), value.as_sequence()) {
        _ if value.is_unknown() => json!("?"),
        (Some(fields), _) => {
            let kept = fields.iter().filter(|it| !it.1.is_null() || value.ty().element().is_some());
            kept.map(|(key, value)| (key.to_string(), shown(value))).collect()
        }
        (_, Some(items)) => items.iter().map(shown).collect(),
        _ => serde_json::to_value(Typed(value, value.ty())).unwrap(),
    }
}

/// Whether `later` keeps every promise of `planned`.
pub fn keeps(planned: &Value, later: &Value) -> bool {
    let (promised, given) = (planned.items(), later.items());
    match planned.view() {
        _ if !planned.has_unknown() => planned == later,
        esker_value::View::Unknown => true,
        esker_value::View::Set(_) => {
            promised.iter().all(|a| given.iter().any(|b| keeps(a, b)))
                && given.iter().all(|b| promised.iter().any(|a| keeps(a, b)))
        }
        _ => promised.len() == given.len() && promised.iter().zip(given).all(|(a, b)| keeps(a, b)),
    }
}

pub fn replaced(answer: &Answer) -> Vec<String> {
    let effects = answer.effects.iter().filter(|effect| effect.replaces);
    let mut paths: Vec<String> = effects.map(|effect| effect.path.to_string()).collect();
    paths.sort();
    paths
}

#[track_caller]
pub fn sound(answer: Answer) -> Answer {
    assert!(!answer.diagnostics.has_errors(), "{}", answer.diagnostics);
    answer
}

#[derive(Default)]
pub struct Disk(pub Mutex<Vec<Instance>>);

#[esker_provider::async_trait]
impl Checkpoint for Disk {
    async fn save(&self, object: Instance) -> Result<(), Diagnostics> {
        self.0.lock().unwrap().push(object);
        Ok(())
    }
}

pub struct Bench {
    pub provider: Arc<dyn Provider>,
    pub connection: Arc<dyn Connection>,
    pub mode: Mode,
    pub name: String,
    pub schema: Arc<Schema>,
    pub state: Instance,
    pub incomplete: bool,
    pub disk: Disk,
    pub cancel: CancellationToken,
}

impl Bench {
    pub fn new(provider: Arc<dyn Provider>, mode: Mode, name: &str, settings: Json) -> Self {
        let environment = Environment::new("/", []).with_variable("PATH", env!("PATH"));
        Self::in_environment(&environment, provider, (mode, name), settings)
    }

    pub fn in_environment(
        environment: &Environment,
        provider: Arc<dyn Provider>,
        (mode, name): (Mode, &str),
        settings: Json,
    ) -> Self {
        let schema = run(provider.schema(SchemaRequest::new(mode, name))).unwrap().unwrap();
        let settings = configured(&run(provider.settings_schema()).unwrap(), &settings);
        let (module, source) = (Default::default(), provider.source());
        let address = esker_value::ProviderAddress { module, source, alias: None, key: None };
        let connection =
            run(provider.configure(ConfigureRequest::new(&address, &settings, environment)))
                .unwrap();
        let state = Value::null(schema.ty()).into();
        let (name, incomplete, disk, cancel) =
            (name.into(), false, Disk::default(), Default::default());
        Self { provider, connection, mode, name, schema, state, incomplete, disk, cancel }
    }

    fn nothing(&self) -> Instance {
        Value::null(self.schema.ty()).into()
    }

    pub fn validate(&self, config: Json) -> Diagnostics {
        let config = configured(&self.schema, &config);
        run(self.provider.validate(ValidateRequest::new(self.mode, &self.name, &config)))
    }

    pub fn load(&mut self, version: u64, attributes: Json) -> Result<Json, Diagnostics> {
        let attributes = attributes.to_string();
        let request = UpgradeRequest::new(&self.name, version, &attributes);
        self.state = run(self.provider.upgrade(request))?.into();
        Ok(shown(&self.state.value))
    }

    pub fn read(&self) -> Answer {
        run(self.connection.read(ReadRequest::new(&self.name, &self.state, &self.cancel)))
    }

    pub fn read_data(&self, config: Json) -> Answer {
        let config = configured(&self.schema, &config);
        run(self.connection.read_data(DataRequest::new(&self.name, &config, &self.cancel)))
    }

    /// The plan, made again from nothing if it is a replacement.
    pub fn plan(&self, config: Json) -> Answer {
        let config = configured(&self.schema, &config);
        let plan = |prior| {
            run(self.connection.plan(PlanRequest::new(
                &self.name,
                prior,
                &config,
                &config,
                self.incomplete,
                true,
            )))
        };
        let (first, nothing) = (plan(&self.state), self.nothing());
        if replaced(&first).is_empty() {
            return first;
        }
        assert_ne!(first.object, self.state, "a replacement must show a change");
        let mut second = plan(&nothing);
        second.effects = first.effects;
        second
    }

    pub fn planned(&self, config: Json) -> Json {
        shown(&sound(self.plan(config)).object.value)
    }

    pub fn replaces(&self, config: Json) -> Vec<String> {
        replaced(&sound(self.plan(config)))
    }

    pub fn is_settled(&self, config: Json) -> bool {
        let answer = sound(self.plan(config));
        answer.effects.is_empty()
            && answer.object.value.items().as_ptr() == self.state.value.items().as_ptr()
    }

    fn change(&mut self, planned: &Instance, config: &Value) -> Answer {
        let Self { name, state, disk, cancel, .. } = &*self;
        let answer = run(self
            .connection
            .apply(ApplyRequest::new(name, state, planned, config, config, disk, cancel)));
        (self.state, self.incomplete) = (answer.object.clone(), answer.incomplete);
        answer
    }

    pub fn destroy(&mut self) -> Answer {
        self.change(&self.nothing(), &Value::null(self.schema.ty()))
    }

    pub fn try_apply(&mut self, config: Json) -> Answer {
        let plan = sound(self.plan(config.clone()));
        if plan.object == self.state && !self.incomplete {
            return plan;
        }
        if !replaced(&plan).is_empty() {
            sound(self.destroy());
        }
        let answer = self.change(&plan.object, &configured(&self.schema, &config));
        let (planned, applied) = (&plan.object.value, &answer.object.value);
        assert!(!applied.has_unknown(), "{applied}");
        assert!(answer.diagnostics.has_errors() || keeps(planned, applied), "{planned} {applied}");
        answer
    }

    /// Applies, checks that the next plan is empty, and gives the new state.
    #[track_caller]
    pub fn apply(&mut self, config: Json) -> Json {
        sound(self.try_apply(config.clone()));
        assert!(self.is_settled(config.clone()), "{config} after {}", self.state.value);
        shown(&self.state.value)
    }
}
