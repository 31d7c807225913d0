//! Plans for nested objects.

use serde_json::Value as Json;

use crate::bench::{shown, sound};
use crate::*;

fn disk() -> SchemaBuilder {
    let text = || string().optional();
    with([("id", id()), ("name", text()), ("size", text()), ("zone", fixed())])
}

fn applied(attr: Attr, disks: Json) -> Bench {
    let mut bench = thing(with([("disks", attr.optional()), ("note", string().optional())]));
    bench.apply(json!({"disks": disks}));
    bench
}

fn ids(bench: &Bench, disks: Json) -> String {
    let planned = bench.planned(json!({"disks": disks, "note": "changed"}));
    planned["disks"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

#[test]
fn a_list_element_never_gets_anothers_id() {
    let disk_of = |name: &str, size: &str| json!({"name": name, "size": size});
    let [a, b, c] = [("a", "1"), ("b", "2"), ("c", "3")].map(|(name, size)| disk_of(name, size));
    let [big_a, big_b] = [disk_of("a", "8"), disk_of("b", "9")];
    let bench = applied(object_list(disk()), json!([a, b]));
    for (disks, expected) in [
        (json!([a, b, c]), "12?"),
        (json!([b]), "2"),
        (json!([c, a, b]), "?12"),
        (json!([b, a]), "21"),
        (json!([b, c]), "2?"),
        (json!([a, c]), "1?"),
        (json!([a, a, b]), "1?2"),
        (json!([big_a, big_b]), "12"),
        (json!([big_a, b, c]), "12?"),
        (json!([big_b]), "?"),
        (json!([big_b, big_a]), "??"),
        (json!([disk_of("a", "?"), b]), "12"),
        (json!([disk_of("?", "?")]), "?"),
    ] {
        assert_eq!(ids(&bench, disks.clone()), expected, "{disks}");
    }
}

#[test]
fn only_an_unchanged_set_element_keeps_its_id() {
    let bench = applied(object_set(disk()), json!([{"name": "a"}]));
    assert_eq!(ids(&bench, json!([{"name": "a"}, {"name": "b"}])), "1?");
    assert_eq!(ids(&bench, json!([{"name": "a", "size": "2"}])), "?");
    assert_eq!(ids(&bench, json!([{"name": "?"}])), "?");
}

#[test]
fn map_entries_and_single_objects_keep_their_own_ids() {
    let bench = applied(object_map(disk()), json!({"a": {}}));
    let planned = bench.planned(json!({"disks": {"a": {"size": "2"}, "b": {}}}));
    assert_eq!(planned["disks"], json!({"a": {"id": "1", "size": "2"}, "b": {"id": "?"}}));
    let bench = applied(object(disk()), json!({}));
    assert_eq!(bench.planned(json!({"disks": {"size": "2"}}))["disks"]["id"], "1");
    let bench = applied(object(disk()), json!(null));
    assert_eq!(bench.planned(json!({"disks": {}}))["disks"]["id"], "?");
}

#[test]
fn set_elements_that_fit_several_prior_ones_are_all_matched() {
    let open = || number().optional().computed();
    let mut bench =
        thing(with([("ports", object_set(with([("x", open()), ("y", open())])).optional())]));
    for (other, config) in [
        (json!({"x": 1, "y": 3}), json!([{"x": 1}, {"y": 2}])),
        (json!({"x": 3, "y": 2}), json!([{"x": 1}, {"y": 2}])),
        (json!({"x": 1, "y": 3}), json!([{}, {"x": 1, "y": 2}])),
    ] {
        bench.load(0, json!({"ports": [{"x": 1, "y": 2}, other]})).unwrap();
        assert!(bench.is_settled(json!({"ports": config})), "{config}");
    }
}

#[test]
fn a_set_element_that_could_be_either_of_two_gets_neither_id() {
    let element = disk().attr("port", number().optional().computed());
    let bench = applied(object_set(element), json!([{"port": 80}, {}]));
    assert_eq!(ids(&bench, json!([{}])), "?");
    assert!(!ids(&bench, json!([{"port": 80}, {}])).contains('?'));
}

#[test]
fn a_large_set_is_matched() {
    let disks = |size| (0..2_000).map(move |at| json!({"name": at, "zone": "z", "size": size}));
    let mut bench = applied(object_set(disk()), json!([]));
    let stored = disks(1)
        .map(|disk| json!({"id": disk["name"], "name": disk["name"], "zone": "z", "size": 1}));
    bench.load(0, json!({"disks": stored.collect::<Json>()})).unwrap();
    assert!(bench.is_settled(json!({"disks": disks(1).collect::<Json>()})));
    assert_eq!(bench.replaces(json!({"disks": disks(2).collect::<Json>()})), NONE);
    assert_eq!(
        bench.replaces(json!({"disks": disks(2).chain(disks(3)).collect::<Json>()})),
        ["disks"]
    );
}

#[test]
fn replacement_follows_elements_that_set_the_attribute() {
    let (zoned, edited) = (json!({"zone": "z"}), json!({"zone": "z", "size": "?"}));
    let list = applied(object_list(disk()), json!([zoned, {}]));
    let set = applied(object_set(disk()), json!([zoned, {}]));
    for (disks, path) in [
        (json!([edited, {}]), None),
        (json!([zoned]), None),
        (json!([zoned, {}, {"name": "n"}]), None),
        (json!([{"zone": "y"}, {}]), Some("disks[0].zone")),
        (json!([{"zone": "?"}, {}]), Some("disks[0].zone")),
        (json!([zoned, {}, edited]), Some("disks[2].zone")),
        (json!([zoned, "?"]), Some("disks[1].zone")),
        (json!([]), Some("disks[0].zone")),
        (json!(null), Some("disks[0].zone")),
        (json!("?"), Some("disks")),
    ] {
        let config = json!({"disks": disks});
        assert_eq!(list.replaces(config.clone()), path.as_slice(), "{disks}");
        assert_eq!(set.replaces(config), path.and(Some("disks")).as_slice(), "{disks}");
    }
    let map = applied(object_map(disk()), json!({"a": zoned}));
    assert_eq!(
        map.replaces(json!({"disks": {"b": zoned}})),
        [r#"disks["a"].zone"#, r#"disks["b"].zone"#]
    );
    assert_eq!(applied(object(disk()), zoned).replaces(json!({})), ["disks.zone"]);
}

#[test]
fn a_collections_computed_parts_replace_nothing() {
    for nest in [object_list, object_set] {
        let element = with([("name", string().optional()), ("host", fixed().computed())]);
        let bench = applied(nest(element).modifier(RequiresReplace), json!([{"name": "a"}]));
        assert_eq!(bench.replaces(json!({"disks": [{"name": "a"}], "note": "n"})), NONE);
        assert_eq!(bench.replaces(json!({"disks": [{"name": "b"}]})), ["disks"]);
    }
}

#[test]
fn a_condition_holds_inside_a_set() {
    let shrinks =
        RequiresReplaceIf::new("", |old, new| !new.is_null() && new.as_i64() < old.as_i64());
    let bench = applied(
        object_set(with([("size", number().required().modifier(shrinks))])),
        json!([{"size": 5}]),
    );
    assert_eq!(bench.replaces(json!({"disks": [{"size": 6}]})), NONE);
    assert_eq!(bench.replaces(json!({"disks": [{"size": 4}]})), ["disks"]);
}

#[test]
fn nested_defaults_are_named_as_causes() {
    for (nest, path) in [(object_list as fn(_) -> _, "disks[0].size"), (object_set, "disks")] {
        let element = with([("size", number().default(1)), ("name", string().optional())]);
        let mut bench = applied(nest(element), json!([{"size": 2}]));
        let effects = sound(bench.plan(json!({"disks": [{}]}))).effects;
        assert_eq!(effects.iter().map(|it| it.path.to_string()).collect::<Vec<_>>(), [path]);
        assert_eq!(bench.apply(json!({"disks": [{}]}))["disks"], json!([{"size": 1}]));
        assert_eq!(bench.plan(json!({"disks": [{"name": "n"}]})).effects, []);
    }
}

#[test]
fn state_functions_and_equalities_hold_inside_a_set() {
    let element =
        with([("key", hashed(string().required())), ("user", caseless(string().required()))]);
    let bench =
        applied(object_set(element), json!([{"key": "1", "user": "A"}, {"key": "2", "user": "B"}]));
    assert_eq!(SENT.take()["disks"][0]["key"], "1");
    let echoed = json!({"disks": [{"key": "1", "user": "a"}, {"key": "2", "user": "b"}]});
    assert!(bench.is_settled(echoed.clone()));
    REMOTE.set(echoed);
    let stored = json!([{"key": "h(1)", "user": "A"}, {"key": "h(2)", "user": "B"}]);
    assert_eq!(shown(&bench.read().object.value)["disks"], stored);
}
