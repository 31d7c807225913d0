//! What holds of any sequence of configurations.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value as Json;

use crate::bench::{keeps, replaced, sound};
use crate::*;

fn element(depth: u32) -> SchemaBuilder {
    let schema = with([
        ("id", id()),
        ("etag", string().computed()),
        ("name", caseless(string().optional())),
        ("kind", string().default("a")),
        ("key", hashed(string().optional())),
        ("port", id().optional()),
        ("zone", fixed()),
    ]);
    let nests = [
        ("one", object as fn(_) -> _),
        ("list", object_list),
        ("set", object_set),
        ("map", object_map),
    ];
    let nests = nests.into_iter().filter(|_| depth > 0);
    nests
        .fold(schema, |schema, (name, nest)| schema.attr(name, nest(element(depth - 1)).optional()))
}

fn config(depth: u32) -> BoxedStrategy<Json> {
    let text = |chance| prop::option::weighted(chance, prop::sample::select(&["a", "A", "b"][..]));
    let flat = (text(0.7), text(0.3), text(0.3), text(0.3), text(0.02)).prop_map(
        |(name, kind, key, port, zone)| json!({"name": name, "kind": kind, "key": key, "port": port, "zone": zone}),
    );
    if depth == 0 {
        return flat.boxed();
    }
    let several = || prop::option::of(prop::collection::vec(config(depth - 1), 0..4));
    let map =
        prop::collection::btree_map(prop::sample::select(&["x", "y"][..]), config(depth - 1), 0..2);
    (flat, prop::option::of(config(depth - 1)), several(), several(), map)
        .prop_map(|(mut object, one, list, set, map)| {
            (object["one"], object["list"]) = (json!(one), json!(list));
            (object["set"], object["map"]) = (json!(set), json!(map));
            object
        })
        .boxed()
}

/// Changes each string for which `dice` gives 0.
fn edited(config: &Json, dice: &mut impl Iterator<Item = u8>, change: fn(&str) -> String) -> Json {
    match config {
        Json::String(text) if dice.next() == Some(0) => change(text).into(),
        Json::Array(items) => items.iter().map(|it| edited(it, dice, change)).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(key, it)| (key, edited(it, dice, change))).collect()
        }
        _ => config.clone(),
    }
}

#[test]
fn plans_settle_and_keep_their_promises() {
    let settings = Config { cases: 64, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(settings, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = (config(2), config(2), prop::collection::vec(0..8_u8, 50));
    let outcome = runner.run(&cases, |(first, other, dice)| {
        let mut dice = dice.into_iter().cycle();
        let mut bench = thing(element(2));
        bench.apply(first.clone());
        for next in [first.clone(), edited(&first, &mut dice, str::to_uppercase), other] {
            let early = sound(bench.plan(edited(&next, &mut dice, |_| "?".into())));
            if replaced(&early).is_empty() {
                let late = sound(bench.plan(next.clone()));
                prop_assert_eq!(replaced(&late), NONE);
                let (early, late) = (early.object.value, late.object.value);
                prop_assert!(keeps(&early, &late), "{early}\n{late}");
            }
            bench.apply(next);
        }
        Ok(())
    });
    outcome.unwrap();
}
