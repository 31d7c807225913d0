//! The built-in providers, as the engine sees them.

mod behaviour;
#[path = "../../../../engine/provider/tests/adapter/bench.rs"]
mod bench;
mod recorded;

use bench::{Bench, run};
use esker_value::Mode;

fn providers() -> Vec<esker_provider::Provider> {
    esker_builtin::providers(|_, _, _, _| Ok(Default::default()))
}

fn bench_for(mode: Mode, name: &str) -> Bench {
    let mut providers = providers().into_iter();
    let provider = providers.find(|it| name.starts_with(&*it.source().name)).unwrap();
    Bench::new(provider, mode, name, serde_json::json!({}))
}

fn resource(name: &str) -> Bench {
    bench_for(Mode::Managed, name)
}
