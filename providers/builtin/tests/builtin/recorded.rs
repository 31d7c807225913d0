//! Comparisons with what OpenTofu 1.11.5 gave with null 3.3.0, random 3.9.0, local 2.9.0 and time
//! 0.14.0. Each line of `plans.jsonl` is planned from the state of the line before.

use esker_value::schema::Attribute;
use serde_json::{Value as Json, json};

use crate::bench::{replaced, shown, sound};
use crate::*;

fn summary(name: &str, it: &Attribute) -> String {
    let flags = [it.required, it.optional, it.computed, it.sensitive, it.deprecated.is_some()];
    let flags: String = "rocsd".chars().zip(flags).filter(|it| it.1).map(|it| it.0).collect();
    format!("{name} {} {flags}", json!(it.ty()).to_string().replace('"', ""))
}

#[test]
fn schemas_are_those_of_the_originals() {
    let mut lines = Vec::new();
    for provider in providers() {
        for (mode, word) in [(Mode::Managed, "resource"), (Mode::Data, "data")] {
            for name in run(provider.type_names(mode)).unwrap() {
                let schema = bench_for(mode, &name).schema;
                let deprecated = if schema.deprecated.is_some() { " deprecated" } else { "" };
                let attributes: Vec<_> =
                    schema.block.iter().map(|it| summary(it.0, it.1)).collect();
                let version = schema.version;
                lines.push(format!(
                    "{word} {name} v{version}{deprecated}: {}",
                    attributes.join("; ")
                ));
            }
        }
    }
    lines.sort();
    assert_eq!(lines, include_str!("schemas.txt").lines().collect::<Vec<_>>());
}

/// Whether applying the step gives the same object each time, and touches nothing.
fn is_repeatable(step: &Json) -> bool {
    let gives = |name| !step["config"][name].is_null();
    gives("seed") || gives("rfc3339") || gives("base_rfc3339")
}

#[test]
fn plans_and_states_are_those_of_the_originals() {
    let mut bench = resource("terraform_data");
    for line in include_str!("plans.jsonl").lines() {
        let step: Json = serde_json::from_str(line).unwrap();
        let (name, config) = (step["type"].as_str().unwrap(), &step["config"]);
        if bench.name != name {
            bench = resource(name);
        }
        assert!(!bench.validate(config.clone()).has_errors(), "{line}");
        let plan = sound(bench.plan(config.clone()));
        let mut expected = step["after"].clone();
        for name in step["unknown"].as_array().unwrap() {
            expected[name.as_str().unwrap()] = json!("?");
        }
        assert_eq!(shown(&plan.object.value), expected, "{line}");
        assert_eq!(json!(replaced(&plan)), step["replace"], "{line}");
        if is_repeatable(&step) {
            assert_eq!(bench.apply(config.clone()), step["state"], "{line}");
        }
        bench.load(bench.schema.version, step["state"].clone()).unwrap();
        assert!(bench.is_settled(config.clone()), "{line}");
    }
}
