//! The parts of a plan, and the reasons that it gives.

use esker_plan::{Feed, Location, Reason, Variable};
use insta::assert_snapshot;

use crate::*;

fn at(file: &str, line: usize) -> Location {
    Location { file: file.into(), line: Some(line) }
}

#[test]
fn every_action() {
    let old = value(r#"{"id": "1", "size": 1, "zone": "north", "unset": null}"#);
    let new = Value::object([("id", Value::UNKNOWN), ("size", 2.into()), ("unset", Value::NULL)]);
    let why = |reason, change| Change { reason: Some(reason), ..change };
    let moved = |change| Change { previous_address: Some("box.old".parse().unwrap()), ..change };
    let mut deposed = change("box.f", Action::Delete, value(r#"{"id": "0"}"#), Value::NULL);
    deposed.key.deposed = Some("1a2b".into());
    let plan = plan([
        why(Reason::ConfigUnknown, change("data.box.a", Action::Read, Value::NULL, new.clone())),
        why(Reason::Vanished, change("box.a", Action::Create, Value::NULL, new.clone())),
        moved(change(
            "box.b",
            Action::Update,
            old.clone(),
            value(r#"{"id": "1", "size": 2, "zone": "north"}"#),
        )),
        why(Reason::Tainted, change("box.c", Action::Replace, old.clone(), new)),
        why(Reason::EachKey, change(r#"box.d["x"]"#, Action::Delete, old.clone(), Value::NULL)),
        moved(change("box.e", Action::NoOp, old.clone(), old)),
        deposed,
    ]);
    let plan = with_output(plan, "gone", Action::Delete, value("[1]"), Value::NULL);
    let plan = with_output(plan, "same", Action::NoOp, 1.into(), 1.into());
    assert_snapshot!(text(&with_output(plan, "n", Action::Update, 1.into(), 2.into())), @r#"
    Symbols in this plan:
      + create
      ~ update in-place
      - destroy
    -/+ destroy and then create replacement
     <= read during apply

    Esker will perform the following actions:

      # data.box.a will be read during apply
      # (because an argument is not known yet)
     <= data "box" "a" {
          + id   = (known after apply)
          + size = 2
        }

      # box.a will be created
      # (because it was deleted outside Esker)
      + resource "box" "a" {
          + id   = (known after apply)
          + size = 2
        }

      # box.b will be updated in-place
      # (moved from box.old)
      ~ resource "box" "b" {
            id   = "1"
          ~ size = 1 -> 2
            # (1 unchanged attribute hidden)
        }

      # box.c is tainted, so it must be replaced
    -/+ resource "box" "c" {
          ~ id   = "1" -> (known after apply)
          ~ size = 1 -> 2
          - zone = "north" -> null
        }

      # box.d["x"] will be destroyed
      # (because key ["x"] is not in `for_each`)
      - resource "box" "d" {
          - id   = "1" -> null
          - size = 1 -> null
          - zone = "north" -> null
        }

      # box.old has moved to box.e
        resource "box" "e" {
            id   = "1"
            # (2 unchanged attributes hidden)
        }

      # box.f (deposed object 1a2b) will be destroyed
      # (left over from a replacement that did not finish)
      - resource "box" "f" {
          - id = "0" -> null
        }

    Plan: 2 to add, 1 to change, 3 to destroy.

    Changes to Outputs:
      - gone = [
          - 1,
        ] -> null
      ~ n    = 1 -> 2
    "#);
}

#[test]
fn drift_is_shown_and_never_counted_as_a_change() {
    let mut quiet = plan([]);
    quiet.drift = vec![
        update(value(r#"{"size": 1, "zone": "a"}"#), value(r#"{"size": 2, "zone": "a"}"#)),
        change("box.b", Action::Delete, value(r#"{"size": 1}"#), Value::NULL),
    ];
    assert!(text(&quiet).starts_with("Note: Objects have changed"));
    assert!(
        text(&quiet).ends_with("\nNo changes. Your infrastructure matches the configuration.\n")
    );
    assert_snapshot!(text(&with_output(quiet, "n", Action::Create, Value::NULL, 2.into())), @r#"
    Note: Objects have changed outside of Esker

      # box.a has changed
      ~ resource "box" "a" {
          ~ size = 1 -> 2
            # (1 unchanged attribute hidden)
        }

      # box.b has been deleted

    The plan starts from these objects as they are now.

    Changes to Outputs:
      + n = 2

    Applying this plan saves these outputs in the state, and changes no infrastructure.
    "#);
}

#[test]
fn nothing_to_destroy() {
    let plan = Plan { goal: Goal::Destroy, ..plan([]) };
    assert_eq!(text(&plan), "No changes. No objects need to be destroyed.\n");
}

#[test]
fn a_replacement_names_its_sources() {
    let old = value(r#"{"disk": 9, "image": "a", "keep": {"a": 1, "b": 1}, "zone": "north"}"#);
    let new = value(r#"{"disk": 5, "image": "b", "keep": {"a": 1, "b": 2}, "zone": "south"}"#);
    let paths = ["zone".into(), "image".into(), Path::from("keep").key("b"), "disk".into()];
    let mut root = replace(old, new, &paths);
    root.causes[3].rule = Some("A disk cannot shrink.".into());
    let key = "module.m.box.a".parse::<Address>().unwrap().into();
    let inner = Change { key, causes: root.causes[..1].to_vec(), ..root.clone() };
    let mut plan = plan([root, inner]);
    let feed = |argument: &str, reference: &str, line| Feed {
        argument: argument.into(),
        reference: reference.into(),
        location: at("main.tf", line),
    };
    let mut feeds = vec![feed("zone", "var.zone", 4), feed("keep", "local.k", 6)];
    feeds.extend(["a", "b", "c", "d", "e"].map(|name| feed("image", &format!("local.{name}"), 5)));
    plan.feeds = plan.changes.iter().map(|it| (it.key.address.block(), feeds.clone())).collect();
    plan.variables.insert(
        "zone".into(),
        Variable { value: "south".into(), origin: Some(at("prod.tfvars", 3)), span: None },
    );
    assert_snapshot!(actions(&plan), @r#"
      # box.a must be replaced
      # (because `zone` changes, which comes from var.zone at main.tf:4, set at prod.tfvars:3)
      # (because `image` changes, which may come from local.a at main.tf:5; or local.b at main.tf:5; or local.c at main.tf:5; or 2 more)
      # (because `keep["b"]` changes, which may come from local.k at main.tf:6)
      # (because `disk` changes)
      # (the rule for `disk`: A disk cannot shrink)
    -/+ resource "box" "a" {
          ~ disk  = 9 -> 5 # forces replacement
          ~ image = "a" -> "b" # forces replacement
          ~ keep  = {
              ~ b = 1 -> 2 # forces replacement
                # (1 unchanged attribute hidden)
            }
          ~ zone  = "north" -> "south" # forces replacement
        }

      # module.m.box.a must be replaced
      # (because `zone` changes, which comes from var.zone at main.tf:4)
    -/+ resource "box" "a" {
          ~ disk  = 9 -> 5
          ~ image = "a" -> "b"
          ~ keep  = {
              ~ b = 1 -> 2
                # (1 unchanged attribute hidden)
            }
          ~ zone  = "north" -> "south" # forces replacement
        }
    "#);
}

#[test]
fn nested_blocks_follow_their_syntax() {
    let port = || block([("port", plain(Type::NUMBER)), ("note", plain(Type::STRING))]);
    let schema = block([
        ("boot", nested(Nesting::Single, Syntax::Blocks, port())),
        ("disk", nested(Nesting::List, Syntax::Blocks, port())),
        ("either", nested(Nesting::List, Syntax::Either, port())),
        ("named", nested(Nesting::Map, Syntax::Blocks, port())),
        ("peers", nested(Nesting::List, Syntax::Attribute, port())),
        ("rule", nested(Nesting::Set, Syntax::Blocks, port())),
    ]);
    let [old, new] = [
        r#"{"boot": {"port": 1}, "disk": [{"port": 1}, {"port": 2, "note": "n"}], "named": {},
            "peers": [{"port": 1}], "rule": [{"port": 1}, {"port": 2}]}"#,
        r#"{"boot": {"port": 1}, "disk": [{"port": 1}, {"port": 3}], "named": {"a": {"port": 1}},
            "peers": [{"port": 1}, {"port": 2}], "rule": [{"port": 1}, {"port": 3}], "either": []}"#,
    ]
    .map(|text| json::decode(text, schema.ty()).unwrap());
    let change = replace(old, new, &[Path::from("disk").index(1).attr("port"), "rule".into()]);
    assert_snapshot!(actions(&with_schema(plan([change]), schema)), @r#"
      # box.a must be replaced
      # (because `disk[1].port` changes)
      # (because `rule` changes)
    -/+ resource "box" "a" {
          + either = []
          ~ peers  = [
                {
                    port = 1
                },
              + {
                  + port = 2
                },
            ]

          ~ disk {
              - note = "n" -> null
              ~ port = 2 -> 3 # forces replacement
            }

          + named "a" {
              + port = 1
            }

          - rule {
              - port = 2 -> null
            }
          + rule { # forces replacement
              + port = 3
            }

            # (3 unchanged blocks hidden)
        }
    "#);
}

#[test]
fn colour_adds_nothing_but_colour() {
    let plan = plan([replace(value(r#"{"a": 1}"#), value(r#"{"a": 2}"#), &["a".into()])]);
    let colored = styled(&plan, Style { color: true, ..Style::default() });
    let stripped: String = colored
        .split('\x1b')
        .enumerate()
        .map(|(at, part)| if at == 0 { part } else { part.split_once('m').unwrap().1 })
        .collect();
    assert_ne!(colored, stripped);
    assert_eq!(stripped, text(&plan));
}
