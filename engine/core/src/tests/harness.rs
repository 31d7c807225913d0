//! Plans configuration text against a state that a test describes.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::Config;
use esker_plan::{Change, Goal, Plan};
use esker_state::{Intent, ObjectKey, Operation, State, tfstate};
use esker_value::function::Functions;
use esker_value::{Address, Diagnostics, Environment, InstanceKey, Patterns};
use serde_json::{Value as Json, json};

use super::cloud::{self, Cloud};
use crate::Refresh;
use crate::engine::Engine;
use crate::evaluated::Evaluated;
use crate::offline::Offline;
use crate::plan::PlanOptions;
use crate::variables::{Missing, resolve_variables};

/// For comparing with a list that should be empty.
pub(super) const NOTHING: [&str; 0] = [];

pub(super) fn address(text: &str) -> Address {
    text.parse().unwrap()
}

pub(super) fn patterns(text: &str) -> Patterns {
    [text.parse().unwrap()].into_iter().collect()
}

pub(super) fn options(goal: Goal) -> PlanOptions {
    PlanOptions::new(goal, 4)
}

/// A `cloud_server` in the state. Its `id` is its address.
pub(super) struct Stored {
    address: Address,
    /// As Terraform's state file has it.
    instance: Json,
}

pub(super) fn server(at: &str) -> Stored {
    let attributes = json!({"id": at, "name": null, "zone": null, "password": null});
    let mut stored = Stored {
        address: address(at),
        instance: json!({"schema_version": 0, "attributes": attributes}),
    };
    match &stored.address.key {
        InstanceKey::None => {}
        InstanceKey::Index(index) => stored.instance["index_key"] = json!(index),
        InstanceKey::Key(key) => stored.instance["index_key"] = json!(key.as_str()),
    }
    stored
}

impl Stored {
    pub fn with(mut self, attribute: &str, value: &str) -> Self {
        self.instance["attributes"][attribute] = json!(value);
        self
    }

    pub fn tainted(self) -> Self {
        self.with_field("status", json!("tainted"))
    }

    pub fn deposed(self) -> Self {
        self.with_field("deposed", json!("0000000a"))
    }

    pub fn depending_on(self, block: &str) -> Self {
        self.with_field("dependencies", json!([block]))
    }

    /// Sets any field that an instance has in Terraform's state file.
    pub fn with_field(mut self, name: &str, value: Json) -> Self {
        self.instance[name] = value;
        self
    }
}

/// A root module, perhaps a module `./child`, a state, and the service behind them.
pub(super) struct Project {
    root: String,
    child: String,
    pub state: State,
    pub cloud: Arc<Cloud>,
}

impl Project {
    pub fn new(root: &str) -> Self {
        Self {
            root: root.into(),
            child: String::new(),
            state: State::default(),
            cloud: Arc::default(),
        }
    }

    pub fn with_child(self, child: &str) -> Self {
        Self { child: child.into(), ..self }
    }

    pub fn with_state(self, servers: impl IntoIterator<Item = Stored>) -> Self {
        let mut blocks: BTreeMap<Address, Vec<Json>> = BTreeMap::new();
        for Stored { address, instance } in servers {
            blocks.entry(address.with_key(InstanceKey::None)).or_default().push(instance);
        }
        let resources = blocks.into_iter().map(|(block, instances)| {
            let mut resource = json!({
                "mode": "managed",
                "type": block.resource.type_name.as_str(),
                "name": block.resource.name.as_str(),
                "provider": r#"provider["registry.terraform.io/example/cloud"]"#,
                "instances": instances,
            });
            if !block.module.is_empty() {
                resource["module"] = json!(block.module.to_string());
            }
            resource
        });
        let resources: Vec<Json> = resources.collect();
        let file = json!({"version": 4, "serial": 1, "lineage": "test", "resources": resources});
        Self { state: tfstate::read(&file.to_string()).unwrap(), ..self }
    }

    /// Adds an operation that began and has no recorded end.
    pub fn interrupted(mut self, at: &str, operation: Operation) -> Self {
        self.state.intents.push(Intent { key: address(at).into(), operation });
        self
    }

    pub fn plan(&self) -> Planned {
        self.plan_with(options(Goal::Converge))
    }

    pub fn plan_with(&self, options: PlanOptions) -> Planned {
        let config = self.config();
        let (variables, _) =
            resolve_variables(&config.modules[0].module, &BTreeMap::new(), Missing::Error);
        Planned::of(self.engine().plan(config, variables, self.state.clone(), options))
    }

    /// Plans this project as a branch, with no state, against what `base` would have made.
    pub fn plan_offline_against(&self, base: &Self) -> Planned {
        let planned = base.plan_offline(State::default(), Offline::Base);
        let base = Arc::new(planned.evaluated.unwrap_or_else(|| panic!("{}", planned.problems)));
        self.plan_offline(base.assumed_state(), Offline::Branch { base, files_differ: false })
    }

    fn plan_offline(&self, state: State, offline: Offline) -> Planned {
        let (config, options) =
            (self.config(), PlanOptions { refresh: Refresh::Off, ..options(Goal::Converge) });
        let (variables, _) =
            resolve_variables(&config.modules[0].module, &BTreeMap::new(), Missing::Unknown);
        Planned::of(self.engine().plan_offline(config, variables, state, options, offline))
    }

    fn engine(&self) -> Engine {
        let provider = cloud::provider(self.cloud.clone());
        Engine::new(Arc::new(Functions::default()), vec![provider], Environment::new("/", []))
    }

    fn config(&self) -> Arc<Config> {
        let folders =
            json!({".": [["main.tf", self.root]], "child": [["child/main.tf", self.child]]});
        let sources = serde_json::from_value(json!({"folders": folders, "computed": {}})).unwrap();
        let loaded = esker_lang::load_saved(&sources);
        assert!(!loaded.diagnostics.has_errors(), "{}", loaded.diagnostics);
        Arc::new(loaded.config.unwrap())
    }
}

pub(super) struct Planned {
    evaluated: Option<Evaluated>,
    problems: Diagnostics,
}

impl Planned {
    fn of(planning: impl Future<Output = (Option<Evaluated>, Diagnostics)>) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (evaluated, problems) = runtime.block_on(planning);
        Self { evaluated, problems }
    }

    pub fn has_failed(&self) -> bool {
        self.evaluated.is_none()
    }

    #[track_caller]
    pub fn evaluated(&self) -> &Evaluated {
        let Some(evaluated) = &self.evaluated else { panic!("no plan: {}", self.problems) };
        evaluated
    }

    #[track_caller]
    pub fn plan(&self) -> &Plan {
        &self.evaluated().plan
    }

    /// Each change in the plan's order, as in `Replace cloud_server.a (Tainted)`.
    #[track_caller]
    pub fn changes(&self) -> Vec<String> {
        self.plan().changes.iter().map(describe).collect()
    }

    #[track_caller]
    pub fn drift(&self) -> Vec<String> {
        self.plan().drift.iter().map(describe).collect()
    }

    #[track_caller]
    pub fn change(&self, at: &str) -> &Change {
        let position = self.plan().position(&ObjectKey::from(address(at)));
        let Some(position) = position else { panic!("{at} is not among {:?}", self.changes()) };
        &self.plan().changes[position]
    }

    #[track_caller]
    pub fn deferred(&self) -> Vec<&str> {
        self.plan().deferred.iter().map(|it| it.label.as_str()).collect()
    }

    /// The summary of each error. There must be no plan.
    #[track_caller]
    pub fn errors(&self) -> Vec<&str> {
        assert!(self.evaluated.is_none(), "there is a plan: {:?}", self.changes());
        self.problems.iter().filter(|it| it.is_error()).map(|it| it.summary.as_str()).collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.problems.iter().filter(|it| !it.is_error()).map(|it| it.summary.as_str()).collect()
    }
}

fn describe(change: &Change) -> String {
    let reason = change.reason.map(|reason| format!(" ({reason:?})")).unwrap_or_default();
    format!("{:?} {}{reason}", change.action, change.key)
}
