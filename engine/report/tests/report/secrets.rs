//! What is secret on either side of a change shows on neither.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::*;

/// Like `terraform_data`, with a sensitive attribute too.
fn schema() -> Block {
    let mut output = plain(Type::DYNAMIC);
    output.copy_of = Some("input".into());
    block([("input", plain(Type::DYNAMIC)), ("output", output), ("token", sensitive(Type::STRING))])
}

fn data(input: Value, output: Value, token: Value) -> Value {
    Value::object([("input", input), ("output", output), ("token", token)])
}

#[test]
fn secrets_come_and_go() {
    let old = Value::object([
        ("added", Value::NULL),
        ("keys", value(r#"{"hush": 1}"#)),
        ("moved", value(r#"["a", "b", "hush"]"#)),
        ("removed", secret("hush")),
        ("stable", Value::tuple([1.into(), secret("hush")])),
    ]);
    let new = Value::object([
        ("added", secret("hush")),
        ("keys", secret(value(r#"{"hush": 2}"#))),
        ("moved", Value::tuple([secret("hush"), "a".into(), "b".into()])),
        ("removed", Value::NULL),
        ("stable", Value::tuple([2.into(), secret("hush")])),
    ]);
    let plan = plan([replace(old, new, &[Path::from("keys").key("hush")])]);
    assert_snapshot!(actions(&plan), @r#"
      # box.a must be replaced
      # (because `keys` changes)
    -/+ resource "box" "a" {
          + added   = (sensitive value)
          ~ keys    = (sensitive value) # forces replacement # becomes sensitive
          ~ moved   = [
              + (sensitive value),
                "a",
                "b",
              - (sensitive value),
            ]
          - removed = (sensitive value) -> null
          ~ stable  = [
              ~ 1 -> 2,
                (sensitive value),
            ]
        }
    "#);
    assert!(styled(&plan, REVEALING).contains("~ hush = 1 -> 2 # forces replacement"));
}

#[test]
fn a_change_of_sensitivity_alone_says_so() {
    let old = data("hush".into(), "hush".into(), Value::NULL);
    let new = data(secret("hush"), "hush".into(), Value::NULL);
    assert_snapshot!(actions(&with_schema(plan([update(old, new)]), schema())), @r#"
    # box.a will be updated in-place
    # (only its sensitivity changes; its values stay the same)
    ~ resource "box" "a" {
        ~ input  = (sensitive value) # becomes sensitive, with the same value
          # (1 unchanged attribute hidden)
      }
    "#);
}

#[test]
fn an_old_copy_hides_what_has_become_secret() {
    let input = value(r#"{"a": "hush", "b": 1}"#);
    let marked = input.clone().with_marks_at(&["a".into()], Marks::SENSITIVE);
    let old = data(input.clone(), input, "hush".into());
    let new = data(marked, Value::UNKNOWN, "hush too".into());
    assert_snapshot!(actions(&with_schema(plan([update(old, new)]), schema())), @r#"
    # box.a will be updated in-place
    ~ resource "box" "a" {
        ~ input  = {
            ~ a = (sensitive value) # becomes sensitive, with the same value
              # (1 unchanged attribute hidden)
          }
        ~ output = {
            - a = (sensitive value)
            - b = 1
          } -> (known after apply)
        ~ token  = (sensitive value)
      }
    "#);
}

/// Values in which all that says "hush" lies under a mark.
fn marked_values() -> impl Strategy<Value = Value> {
    let hushed = prop_oneof![
        Just(Value::from("hush")),
        Just(Value::from("a\nhush\n")),
        Just(Value::from(r#"{"hush":1}"#)),
        Just(value(r#"{"hush": ["hush"]}"#)),
        Just(Value::set(Type::STRING, ["hush".into()])),
    ];
    let marks = prop_oneof![Just(Marks::SENSITIVE), Just(Marks::CONCEALED)];
    let leaf = prop_oneof![
        (hushed, marks).prop_map(|(value, marks)| value.with_marks(marks)),
        (0..3).prop_map(Value::from),
        Just(Value::NULL),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::tuple),
            prop::collection::btree_map("[abc]", inner, 0..3).prop_map(Value::object),
        ]
    })
}

/// The same parts with no marks, their lists reordered and their numbers changed.
fn shuffled(value: &Value, dice: &mut impl Iterator<Item = usize>) -> Value {
    let (mut items, die): (Vec<_>, _) =
        (value.items().iter().map(|it| shuffled(it, dice)).collect(), dice.next().unwrap());
    if value.as_sequence().is_some() && !items.is_empty() {
        let turn = die % items.len();
        items.rotate_left(turn);
    }
    if value.as_number().is_some() { die.into() } else { value.with_items(items).unmarked_deep() }
}

#[test]
fn no_secret_appears() {
    let settings = Config { cases: 500, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(settings, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = (marked_values(), marked_values(), prop::collection::vec(0..4_usize, 20));
    let outcome = runner.run(&cases, |(marked, other, dice)| {
        let bare = shuffled(&marked, &mut dice.into_iter().cycle());
        let causes = marked.marked_paths(Marks::SECRET).into_iter().map(|mut path| {
            path.prepend(esker_value::Step::Attr("input".into()));
            path.key("hush")
        });
        let causes: Vec<Path> = causes.collect();
        for (old, new) in [(&marked, &other), (&marked, &bare), (&bare, &marked)] {
            let before = data(old.clone(), old.unmarked_deep(), "hush".into());
            let after = data(new.clone(), Value::UNKNOWN, Value::NULL);
            let changes =
                [update(before.clone(), after.clone()), replace(before.clone(), after, &causes)];
            let mut plan =
                with_output(plan(changes), "o", Action::Update, old.clone(), new.clone());
            plan.drift.push(update(data(Value::NULL, Value::NULL, Value::NULL), before));
            let text = text(&with_schema(plan, schema()));
            prop_assert!(!text.contains("hush"), "{text}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
}
