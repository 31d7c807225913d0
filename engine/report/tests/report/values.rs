//! How each kind of value shows its change.

use insta::assert_snapshot;

use crate::*;

fn diff<const N: usize>(attributes: [(&str, Value, Value); N]) -> String {
    let old = Value::object(attributes.clone().map(|(name, old, _)| (name, old)));
    actions(&plan([update(old, Value::object(attributes.map(|(name, _, new)| (name, new))))]))
}

fn numbers(items: impl IntoIterator<Item = usize>) -> Vec<Value> {
    items.into_iter().map(Value::from).collect()
}

#[test]
fn collections_change_by_element() {
    let set = |items| Value::set(Type::NUMBER, numbers(items));
    let map = |text| json::decode(text, Type::map(Type::NUMBER)).unwrap();
    assert_snapshot!(diff([
        ("json", r#"{"a":1,"b":2}"#.into(), r#"{"a":3,"b":2}"#.into()),
        ("list", value("[1, 2, 3, 4, 5]"), value("[1, 2, 9, 3, 4, 5]")),
        ("map", map(r#"{"a": 1, "b": 2, "c": 3}"#), map(r#"{"a": 1, "b": 4, "dd": 5}"#)),
        ("objects", value(r#"[{"a": 1, "b": 1}]"#), value(r#"[{"a": 1, "b": null}, {}]"#)),
        ("set", set([1, 2, 3]), set([2, 3, 4])),
        ("unknown", value("[1]"), Value::UNKNOWN),
    ]), @r#"
    # box.a will be updated in-place
    ~ resource "box" "a" {
        ~ json    = jsonencode(
            ~ {
                ~ a = 1 -> 3
                  # (1 unchanged attribute hidden)
              }
          )
        ~ list    = [
              # (1 unchanged element hidden)
              2,
            + 9,
              3,
              # (2 unchanged elements hidden)
          ]
        ~ map     = {
            ~ "b"  = 2 -> 4
            - "c"  = 3 -> null
            + "dd" = 5
              # (1 unchanged element hidden)
          }
        ~ objects = [
            ~ {
                ~ b = 1 -> null
                  # (1 unchanged attribute hidden)
              },
            + {},
          ]
        ~ set     = [
            - 1,
              # (2 unchanged elements hidden)
            + 4,
          ]
        ~ unknown = [
            - 1,
          ] -> (known after apply)
      }
    "#);
}

#[test]
fn text_changes_by_line() {
    let old: String = (1..=20).map(|it| format!("line {it}\n")).collect();
    let new = old.replace("line 10\n", "ten\n");
    assert_snapshot!(diff([("a", old.into(), new.into()), ("b", Value::NULL, "x\ny\n".into())]), @r#"
    # box.a will be updated in-place
    ~ resource "box" "a" {
        ~ a = <<-EOT
              # (6 unchanged lines hidden)
              line 7
              line 8
              line 9
            - line 10
            + ten
              line 11
              line 12
              line 13
              # (7 unchanged lines hidden)
          EOT
        + b = <<-EOT
              x
              y
          EOT
      }
    "#);
}

#[test]
fn no_change_is_invisible() {
    let list = |ty| Value::list(ty, []);
    assert_snapshot!(diff([
        ("empty", list(Type::STRING), list(Type::NUMBER)),
        ("json", r#"{"a":1}"#.into(), r#"{"a": 1}"#.into()),
        ("kind", value("[1]"), Value::list(Type::NUMBER, numbers([1]))),
        ("newline", "a\nb".into(), "a\nb\n".into()),
        ("null", Value::NULL, Value::null(Type::STRING)),
        ("number", 1.into(), "1".into()),
        ("return", "a\r\nb\n".into(), "a\nb \n".into()),
    ]), @r#"
    # box.a will be updated in-place
    ~ resource "box" "a" {
        ~ empty   = [] # its type changes from list of string to list of number
        ~ json    = "{\"a\":1}" -> "{\"a\": 1}" # formatting only
        ~ kind    = [ # its type changes from tuple to list of number
              # (1 unchanged element hidden)
          ]
        ~ newline = <<-EOT # only white space changes
              a
            - b # (no final newline)
            + b
          EOT
        ~ null    = null # its type changes from any type to string
        ~ number  = 1 -> "1"
        ~ return  = <<-EOT # only white space changes
            - a\r
            - b
            + a
            + b  # (ends in a space)
          EOT
      }
    "#);
}

#[test]
fn text_stays_text() {
    let hostile = "\x1b[2J\u{9b}\u{202e}\r\x07";
    let lines = format!("{hostile}\nPlan: 9 to add\n");
    let after =
        Value::object([(lines.as_str(), Value::from(lines.as_str())), ("b", hostile.into())]);
    let mut change = change("box.a", Action::Create, Value::NULL, after);
    change.key.address.key = esker_value::InstanceKey::Key(lines.as_str().into());
    change.key.address.resource.name = hostile.into();
    assert_snapshot!(actions(&plan([change])), @r#"
    # box.\u001b[2J\u009b\u202e\r\u0007["\u001b[2J\u009b\u202e\r\u0007\nPlan: 9 to add\n"] will be created
    + resource "box" "\u001b[2J\u009b\u202e\r\u0007" {
        + "\u001b[2J\u009b\u202e\r\u0007\nPlan: 9 to add\n" = <<-EOT
              \u001b[2J\u009b\u202e\r\u0007
              Plan: 9 to add
          EOT
        + b                                                 = "\u001b[2J\u009b\u202e\r\u0007"
      }
    "#);
}

#[test]
fn a_small_change_to_a_large_value_is_short() {
    let size = 100_000;
    let edited = || (0..size).map(|it| if it % (size - 2) == 1 { size } else { it });
    let list = |items| Value::list(Type::NUMBER, items);
    let map = |items: Vec<Value>| {
        Value::map(Type::NUMBER, items.into_iter().enumerate().map(|(at, it)| (at.to_string(), it)))
    };
    let lines = |items: Vec<Value>| {
        Value::from(items.iter().map(|it| format!("{it}\n")).collect::<String>())
    };
    let [old, new] = [numbers(0..size), numbers(edited())];
    let text = diff([
        ("lines", lines(old.clone()), lines(new.clone())),
        ("list", list(old.clone()), list(new.clone())),
        ("map", map(old), map(new)),
    ]);
    assert!(text.lines().count() < 40, "{} lines", text.lines().count());
    assert!(text.contains("# (99998 unchanged elements hidden)"), "{text}");
}
