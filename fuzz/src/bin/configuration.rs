//! Text is formatted, loaded, validated, planned and shown. Nothing is applied.
#![no_main]

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use esker_core::{Engine, Explainer, Missing, PlanOptions, resolve_variables};
use esker_lang::Config;
use esker_plan::{Goal, Plan};
use esker_state::State;
use esker_value::function::{CallError, Function, Host};
use esker_value::{Diagnostic, Environment, Source, Value};

struct Refused;

impl Function for Refused {
    fn call(&self, _: Vec<Value>, _: &dyn Host) -> Result<Value, CallError> {
        Err(CallError::new("refused"))
    }
}

/// It reads no file and no other state.
static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut functions = esker_stdlib::functions();
    let readers: Vec<_> = functions
        .names()
        .filter(|name| functions.get(name).is_some_and(|it| it.file_use().is_some()))
        .collect();
    readers.into_iter().for_each(|name| functions.insert(name, Box::new(Refused)));
    let mut providers =
        esker_builtin::providers(Arc::new(|_, _, _, _| Err(Diagnostic::error("refused"))));
    providers.retain(|provider| provider.source().name != "local");
    Engine::new(Arc::new(functions), providers, Environment::new("/", []))
});

async fn plan(config: Arc<Config>) {
    ENGINE.validate(config.clone()).await;
    let (variables, problems) =
        resolve_variables(&config.modules[0].module, &BTreeMap::new(), Missing::Error);
    if problems.has_errors() {
        return;
    }
    let options = PlanOptions::new(Goal::Converge, 1);
    if let (Some(planned), _) = ENGINE.plan(config, variables, State::default(), options).await {
        let mut saved = Vec::new();
        planned.plan.write_to(&mut saved).expect("a plan can be saved");
        esker_fuzz::show(&Plan::from_bytes(&saved).expect("a saved plan can be read"));
        esker_fuzz::review(&planned.plan, &Explainer::new(&planned, None));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| esker_fuzz::on_large_stack(|| {
    // What follows a form feed is the module `./child`.
    let (root, child) = text.split_once('\x0c').unwrap_or((text, ""));
    let name = if root.starts_with('{') { "main.tf.json" } else { "main.tf" };
    let source = Source::new(name, root);
    let _ = esker_lang::parse_body(source).map(|body| esker_lang::format(source, &body));
    let folders = serde_json::json!({".": [[name, root]], "child": [["child/main.tf", child]]});
    let sources = serde_json::from_value(serde_json::json!({"folders": folders, "computed": {}}));
    let loaded = esker_lang::load_saved(&sources.expect("sources as a plan holds them"));
    if let Some(config) = loaded.config.filter(|_| !loaded.diagnostics.has_errors()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.expect("a runtime starts").block_on(plan(Arc::new(config)));
    }
}));
