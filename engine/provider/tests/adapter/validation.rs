//! Validators, rules, and the sanity of a schema.

use esker_provider::protocol::SchemaRequest;
use esker_provider::rule::{self, also_requires, at_least_one_of, conflicts_with, exactly_one_of};
use esker_provider::validator::*;

use crate::*;

#[test]
fn a_validator_says_what_it_wants_and_waits_for_unknowns() {
    let strings = || list(Type::STRING);
    let even = || predicate("must be even", |it| it.as_i64().is_some_and(|it| it % 2 == 0));
    for (attr, good, bad, message) in [
        (
            number().validator(between(0.1, 2)),
            json!(0.1),
            json!(3),
            "`a` must be between 0.1 and 2; it is 3",
        ),
        (number().validator(at_most(2)), json!(2), json!(3), "`a` must be at most 2; it is 3"),
        (
            integer(),
            json!(1),
            json!(1.5),
            "`a` must be a whole number that fits in 64 bits; it is 1.5",
        ),
        (number().validator(even()), json!(2), json!(3), "`a` must be even; it is 3"),
        (
            string().validator(length(..2)),
            json!("é"),
            json!("ab"),
            r#"`a` must have at most 1 character; it is "ab""#,
        ),
        (
            string().validator(one_of(["x", "y"])),
            json!("y"),
            json!("z"),
            r#"`a` must be one of "x", "y"; it is "z""#,
        ),
        (
            string().validator(matches(r"^\d+$")),
            json!("12"),
            json!("1x"),
            r#"`a` must match `^\d+$`; it is "1x""#,
        ),
        (
            strings().validator(size(2..)),
            json!(["?", "?"]),
            json!(["?"]),
            "`a` must have at least 2 elements; it has 1",
        ),
        (
            set(Type::STRING).validator(size(..=1)),
            json!(["?", "x"]),
            json!(["x", "y"]),
            "`a` must have at most 1 element; it has 2",
        ),
        (
            strings().validator(each(length(1..))),
            json!(["?", null]),
            json!(["?", ""]),
            r#"`a[1]` must have at least 1 character; it is """#,
        ),
    ] {
        let bench = thing(with([("a", attr.optional())]));
        for fine in [good, json!("?"), json!(null)] {
            assert_eq!(bench.validate(json!({"a": fine})).to_string(), "");
        }
        let found = bench.validate(json!({"a": bad}));
        assert_eq!(found.to_string().trim_end(), message);
        assert!(found[0].is_error() && found[0].path.is_some());
    }
}

#[test]
fn no_message_shows_a_secret() {
    let leaky = || custom("must be good", |value| Err(value.to_string()));
    let checked = || string().optional().validator(leaky());
    let schema = with([
        ("marked", checked()),
        ("secret", checked().sensitive()),
        ("outer", object(with([("inner", checked())])).optional().sensitive()),
        (
            "holder",
            object(with([("inner", string().optional().sensitive())]))
                .optional()
                .validator(leaky()),
        ),
        ("keys", map(Type::STRING).optional().sensitive().validator(each(length(..1)))),
    ]);
    let leaky_rule = rule::custom(["holder.inner"], "must be good", |it| Err(it[0].to_string()));
    let found = thing(schema.rule(leaky_rule)).validate(json!({
        "marked": "!hunter2", "secret": "hunter2", "outer": {"inner": "hunter2"},
        "holder": {"inner": "hunter2"}, "keys": {"hunter2": "hunter2"},
    }));
    assert_eq!(found.len(), 6);
    assert!(!format!("{found:?}").contains("hunter2"), "{found}");
}

#[test]
fn a_rule_names_every_path_and_waits_for_unknowns() {
    let rising =
        rule::custom(["a", "b"], "must rise", |it| match it[0].as_i64() < it[1].as_i64() {
            true => Ok(()),
            false => Err("they do not".into()),
        });
    let (both, one, waiting) =
        (json!({"a": 2, "b": 1}), json!({"a": 1}), json!({"a": 1, "b": "?"}));
    for (rule, bad, message) in [
        (conflicts_with("a", ["b"]), &both, "`d[1].a` cannot be set with `d[1].b`"),
        (also_requires("a", ["b"]), &one, "`d[1].a` also requires `d[1].b`"),
        (exactly_one_of(["a", "b"]), &both, "Exactly one of `d[1].a` and `d[1].b` must be set"),
        (
            at_least_one_of(["a", "b"]),
            &json!({}),
            "At least one of `d[1].a` and `d[1].b` must be set",
        ),
        (rising, &both, "`d[1].a` and `d[1].b` must rise; they do not"),
    ] {
        let element = with([("a", number().optional()), ("b", number().optional())]).rule(rule);
        let found = thing(with([("d", object_list(element).blocks_only())]))
            .validate(json!({"d": [waiting, bad, {"b": "?"}, "?"]}));
        assert_eq!(found.to_string().trim_end(), message);
        assert_eq!(found[0].path, Some(Path::from("d").index(1).attr("a")));
    }
}

#[test]
fn no_blocks_count_as_not_set() {
    let schema = with([("a", string().optional()), ("b", object_set(with([])).blocks_only())]);
    let bench = thing(schema.rule(exactly_one_of(["a", "b"])));
    assert!(!bench.validate(json!({"a": "x", "b": []})).has_errors());
    assert!(bench.validate(json!({"b": []})).has_errors());
}

#[test]
fn deprecations_are_warnings() {
    let old = string().optional().deprecated("use b").validator(length(..1).warning());
    let bench = thing(with([("a", old)]).deprecated("use other"));
    assert_eq!(bench.validate(json!({})).to_string(), "`thing` is deprecated; use other\n");
    let found = bench.validate(json!({"a": "x"}));
    assert_eq!((found.len(), found.has_errors()), (3, false));
}

#[test]
fn the_schema_describes_its_rules() {
    let schema = with([("a", fixed().validator(length(1..=3)))]).rule(at_least_one_of(["a"]));
    let schema = thing(schema).schema;
    assert!(schema.strict);
    let rules = [
        "Changing it replaces the object.",
        "It must have between 1 and 3 characters.",
        "At least one of `a` must be set.",
    ];
    let found = schema.block.get("a").unwrap().rules.iter().chain(&schema.block.rules);
    assert_eq!(found.map(ToString::to_string).collect::<Vec<_>>(), rules);
}

#[test]
fn a_senseless_schema_is_an_error() {
    let one = |attr| with([("a", attr)]);
    for (schema, words) in [
        (one(number().default("many")), "default does not fit"),
        (one(number().default(0).validator(at_least(1))), "default is not valid"),
        (one(string()), "must be required, optional or computed"),
        (one(string().required().default("x")), "what is required"),
        (one(fixed().validator(between(1, 2))), "does not fit the type string"),
        (one(fixed().validator(matches("("))), "regex"),
        (one(hashed(number().optional())), "needs a string"),
        (one(fixed().modifier(UseStateForUnknown)), "needs a computed"),
        (one(object_list(one(any().optional())).optional()), "at `a.a`"),
        (one(fixed()).attr("a", fixed()), "used twice"),
        (one(fixed()).rule(conflicts_with("a", ["b"])), "names `b`"),
        (one(fixed()).upgrader(0, |_| Ok(())), "upgrader"),
    ] {
        let found =
            bench::run(provider_of(schema).schema(SchemaRequest::new(Mode::Managed, "thing")));
        let message = found.unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("`thing`"), "{message}");
    }
}

#[test]
fn a_located_rule_names_each_place_by_its_full_path() {
    let odd_ones = |object: &Value| {
        let numbers = object.get("numbers").unwrap().items().iter().enumerate();
        let odd = numbers.filter(|(_, it)| it.as_i64().is_some_and(|it| it % 2 == 1));
        odd.map(|(at, _)| (Path::from("numbers").index(at), "must be even".into())).collect()
    };
    let inner = with([("numbers", list(Type::NUMBER).optional().sensitive())]);
    let inner = inner.rule(rule::located(["numbers"], "must all be even", odd_ones));
    let found = thing(with([("a", object(inner).optional())]))
        .validate(json!({"a": {"numbers": [1, 2, 3]}}));
    assert_eq!(found.to_string(), "`a.numbers[0]` must be even\n`a.numbers[2]` must be even\n");
}
