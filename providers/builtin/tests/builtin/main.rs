//! The built-in providers, as the engine sees them.

mod behaviour;
#[path = "../../../../engine/provider/tests/adapter/bench.rs"]
mod bench;
mod recorded;

use bench::{Bench, run};
use esker_value::Mode;

fn providers() -> Vec<esker_provider::Provider> {
    esker_builtin::providers(std::sync::Arc::new(|_, _, _, _| Ok(Default::default())))
}

fn provider_of(type_name: &str) -> esker_provider::Provider {
    providers().into_iter().find(|it| type_name.starts_with(&*it.source().name)).unwrap()
}

fn bench_for(mode: Mode, name: &str) -> Bench {
    Bench::new(provider_of(name), mode, name, serde_json::json!({}))
}

fn resource(name: &str) -> Bench {
    bench_for(Mode::Managed, name)
}
