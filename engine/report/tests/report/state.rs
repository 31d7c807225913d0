//! Stored objects, outputs and single values.

use esker_report::{value_text, write_object, write_outputs};
use esker_state::{Object, ObjectKey, Payload, Status};
use insta::assert_snapshot;

use crate::*;

fn shown(object: &Object, schema: Option<&Schema>) -> std::io::Result<String> {
    let key = ObjectKey::from("box.a[0]".parse::<Address>().unwrap());
    let mut out = Vec::new();
    write_object(&mut out, &key, object, schema, Style::default())?;
    Ok(String::from_utf8(out).unwrap())
}

#[test]
fn an_object_with_and_without_its_schema() {
    let schema = Schema::new(block([
        ("disk", nested(Nesting::List, Syntax::Blocks, block([("size", plain(Type::NUMBER))]))),
        ("script", plain(Type::STRING)),
        ("token", sensitive(Type::STRING)),
        ("unset", sensitive(Type::STRING)),
    ]));
    let text = r#"{"disk": [{"size": 1}, {"size": 2}], "script": "a\nb\n", "token": "t"}"#;
    let value = schema.block.mark_secrets(json::decode(text, schema.ty()).unwrap());
    let mut object = Object {
        provider: provider(),
        status: Status::Tainted,
        dependencies: Default::default(),
        create_before_destroy: false,
        prevent_destroy: false,
        ty: Some(schema.ty()),
        payload: Payload::new(&value, &schema, &[], None, None).unwrap(),
    };
    assert_snapshot!(shown(&object, Some(&schema)).unwrap(), @r#"
    # box.a[0]: (tainted)
    resource "box" "a" {
        script = <<-EOT
            a
            b
        EOT
        token  = (sensitive value)

        disk {
            size = 1
        }
        disk {
            size = 2
        }
    }
    "#);
    (object.ty, object.status) = (None, Status::Ready);
    assert_snapshot!(shown(&object, None).unwrap(), @r#"
    # box.a[0]:
    resource "box" "a" {
        disk   = [
            {
                size = 1
            },
            {
                size = 2
            },
        ]
        script = <<-EOT
            a
            b
        EOT
        token  = (sensitive value)
    }
    "#);
    object.ty = Some(Type::object([("disk", Type::BOOL)]));
    assert!(shown(&object, None).is_err());
}

#[test]
fn a_value_tells_its_type() {
    let value = Value::tuple([
        Value::list(Type::STRING, []),
        Value::set(Type::NUMBER, [1.into()]),
        Value::map(Type::STRING, [("k", "a\nEOT".into())]),
        value(r#"{"a": null, "b": "${x}", "c": "\u001b\n"}"#),
        Value::null(Type::STRING),
        Value::null(Type::list(Type::DYNAMIC)),
        Value::null(Type::tuple(&[])),
        Value::UNKNOWN,
        secret("x"),
    ]);
    assert_snapshot!(value_text(&value, Style::default()), @r#"
    [
      tolist([]),
      toset([
        1,
      ]),
      tomap({
        "k" = <<-EOT_
        a
        EOT
        EOT_
      }),
      {
        "a" = null
        "b" = "${x}"
        "c" = "\x1b\n"
      },
      tostring(null),
      tolist(null) /* of dynamic */,
      null /* tuple */,
      (known after apply),
      (sensitive value),
    ]
    "#);
    assert_eq!(value_text(&secret("a\n"), REVEALING), "<<EOT\na\n\nEOT");
}

#[test]
fn outputs_hide_secrets_unless_asked() {
    let outputs = [("a".into(), 1.into()), ("key".into(), secret("x"))].into();
    let texts = [Style::default(), REVEALING].map(|style| {
        let mut out = Vec::new();
        write_outputs(&mut out, &outputs, style).unwrap();
        String::from_utf8(out).unwrap()
    });
    assert_eq!(texts, ["a = 1\nkey = <sensitive>\n", "a = 1\nkey = \"x\"\n"]);
}
