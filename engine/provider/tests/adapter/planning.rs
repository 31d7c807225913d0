//! Plans for top-level attributes.

use crate::bench::{shown, sound};
use crate::*;

fn server() -> Bench {
    let mut bench = thing(with([
        ("id", id()),
        ("cores", number().default(2)),
        ("etag", string().computed().modifier(RequiresReplace)),
        ("host", fixed().computed()),
        ("note", string().optional()),
        ("zone", fixed()),
    ]));
    assert_eq!(bench.planned(json!({})), json!({"cores": 2, "etag": "?", "host": "?", "id": "?"}));
    bench.apply(json!({"cores": 4, "note": "n", "host": "h"}));
    bench
}

#[test]
fn an_unset_computed_attribute_stays_while_nothing_changes() {
    assert!(server().is_settled(json!({"cores": 4, "note": "n"})));
}

#[test]
fn removed_settings_take_their_default_or_null_and_replace_nothing() {
    let plan = sound(server().plan(json!({})));
    assert_eq!(shown(&plan.object.value), json!({"cores": 2, "etag": "?", "host": "?", "id": "2"}));
    let [effect] = &plan.effects[..] else { panic!("{:?}", plan.effects) };
    assert_eq!((effect.path.to_string(), effect.replaces), ("cores".into(), false));
}

#[test]
fn a_replacement_keeps_nothing() {
    let bench = server();
    assert_eq!(bench.replaces(json!({"zone": "a"})), ["zone"]);
    assert_eq!(bench.planned(json!({"zone": "a"}))["id"], "?");
    assert_eq!(bench.replaces(json!({"zone": "?", "host": "?"})), ["host", "zone"]);
}

#[test]
fn a_configured_unknown_is_left_alone() {
    let mut bench = thing(with([("name", id().optional())]));
    bench.apply(json!({}));
    assert_eq!(bench.planned(json!({"name": "?"})), json!({"name": "?"}));
}

#[test]
fn a_condition_decides_on_known_values_only() {
    let shrinks =
        RequiresReplaceIf::new("It cannot shrink.", |old, new| new.as_i64() < old.as_i64());
    let mut bench = thing(with([("size", number().required().modifier(shrinks))]));
    bench.apply(json!({"size": 5}));
    assert_eq!(bench.replaces(json!({"size": 6})), NONE);
    assert_eq!(bench.plan(json!({"size": 4})).effects[0].rule, "It cannot shrink.");
    assert_eq!(bench.replaces(json!({"size": "?"})), ["size"]);
}

fn scripted() -> Bench {
    let mut bench = thing(with([("script", hashed(fixed())), ("note", string().optional())]));
    assert_eq!(bench.apply(json!({"script": "a"})), json!({"script": "h(a)"}));
    bench
}

#[test]
fn state_holds_the_functions_result_and_the_author_gets_the_value() {
    let bench = scripted();
    assert_eq!(SENT.take()["script"], "a");
    assert_eq!(bench.planned(json!({"script": "b"})), json!({"script": "h(b)"}));
    assert_eq!(bench.replaces(json!({"script": "b"})), ["script"]);
    assert_eq!(bench.planned(json!({"script": "?"})), json!({"script": "?"}));
    assert_eq!(bench.planned(json!({})), json!({}));
}

#[test]
fn a_read_never_stores_the_real_value_or_hashes_twice() {
    let bench = scripted();
    for (remote, stored) in
        [(json!({}), "h(a)"), (json!({"script": "a"}), "h(a)"), (json!({"script": "b"}), "h(b)")]
    {
        REMOTE.set(remote);
        assert_eq!(shown(&sound(bench.read()).object.value)["script"], stored);
    }
}

#[test]
fn a_value_that_equals_the_stored_result_is_a_change_like_any_other() {
    let mut bench = scripted();
    assert_eq!(bench.replaces(json!({"script": "h(a)"})), ["script"]);
    assert_eq!(bench.apply(json!({"script": "h(a)"}))["script"], "h(h(a))");
    assert_eq!(SENT.take()["script"], "h(a)");
}

#[test]
fn an_equal_value_stays_in_plan_and_read() {
    let mut bench = thing(with([("name", caseless(fixed())), ("note", string().optional())]));
    bench.apply(json!({"name": "Ab"}));
    assert!(bench.is_settled(json!({"name": "AB"})));
    assert_eq!(
        bench.planned(json!({"name": "ab", "note": "n"})),
        json!({"name": "Ab", "note": "n"})
    );
    assert_eq!(bench.replaces(json!({"name": "c"})), ["name"]);
    REMOTE.set(json!({"name": "AB", "note": "drift"}));
    assert_eq!(shown(&bench.read().object.value), json!({"name": "Ab", "note": "drift"}));
}

#[test]
fn a_partly_known_value_that_may_prove_equal_promises_nothing() {
    let tags =
        list(Type::STRING).optional().equal_if("", |a, b| a.items().len() == b.items().len());
    let mut bench = thing(with([("tags", tags)]));
    assert_eq!(bench.planned(json!({"tags": ["a", "?"]}))["tags"], json!(["a", "?"]));
    bench.apply(json!({"tags": ["a", "b"]}));
    assert_eq!(bench.planned(json!({"tags": ["c", "?"]}))["tags"], "?");
}

#[test]
fn an_incomplete_object_learns_what_it_lacks() {
    let mut bench = thing(with([("id", id()), ("address", id())]));
    bench.load(0, json!({"id": "x"})).unwrap();
    assert!(bench.is_settled(json!({})));
    bench.incomplete = true;
    assert_eq!(bench.planned(json!({})), json!({"id": "x", "address": "?"}));
}

#[test]
fn upgraders_run_in_turn_and_a_gap_is_an_error() {
    let rename = |from: &'static str, to: &'static str| {
        move |stored: &mut StoredAttributes| {
            let value =
                stored.remove(from).ok_or_else(|| Diagnostic::error("no such attribute"))?;
            stored.insert(to.into(), value);
            Ok(())
        }
    };
    let schema = with([("c", number().optional())]).version(3);
    let mut bench = thing(schema.upgrader(1, rename("a", "b")).upgrader(2, rename("b", "c")));
    assert_eq!(bench.load(1, json!({"a": 1, "retired": 2})).unwrap(), json!({"c": 1}));
    assert_eq!(bench.load(2, json!({"b": "7"})).unwrap(), json!({"c": 7}));
    assert!(bench.load(2, json!({})).unwrap_err().to_string().contains("no such attribute"));
    assert!(bench.load(0, json!({"a": 1})).unwrap_err().to_string().contains("version 0 to 3"));
}
