use esker_value::Source;

use super::parse_json;
use crate::testing::{Unknowns, assert_mentions, config, loaded, runtime, with_large_stack};
use crate::{Body, Ignored, evaluate};

fn parsed(text: &str) -> Body {
    parse_json(Source::new("main.tf.json", text)).unwrap()
}

fn errors(text: &str) -> String {
    loaded(&[("main.tf.json", text)]).diagnostics.to_string()
}

fn value(json: &str) -> String {
    let body = parsed(&format!(r#"{{"locals": {{"a": {json}}}}}"#));
    let expr = &body.blocks[0].body.attributes[0].value;
    evaluate(expr, &runtime(), &Unknowns).unwrap().to_string()
}

#[test]
fn strings_and_keys_are_templates_and_numbers_keep_their_digits() {
    for (json, wanted) in [
        (r#""${1 + 1}""#, "2"),
        (r#""a${1}%{ if true }b%{ endif }""#, r#""a1b""#),
        (r#"{"${\"a\"}b": null, "//": true}"#, r#"{"//" = true, ab = null}"#),
        (r#""\ud83d\ude00${\"\\u00e9\"}""#, r#""😀é""#),
        ("[123456789012345678901234567891, -0.5E+3]", "[123456789012345678901234567891, -500]"),
        ("0.1234567890123456789012345", "0.1234567890123456789012345"),
    ] {
        assert_eq!(value(json), wanted, "{json}");
    }
}

#[test]
fn arrays_and_repeated_keys_give_blocks_in_order() {
    let body = parsed(
        r#"[{"//": 1, "resource": [{"t": {"a": {}, "b": [{}, {}]}}, {"u": [{"c": {}}]}]},
            {"locals": null, "resource": {"t": {"d": {}}}, "resource": {"t": {"e": {}}}}]"#,
    );
    let names: Vec<_> = body.blocks.iter().map(|block| block.labels[1].text.as_str()).collect();
    assert_eq!(names, ["a", "b", "b", "c", "d", "e"]);
}

#[test]
fn some_strings_are_code_and_some_are_plain_text() {
    let config = config(&[(
        "main.tf.json",
        r#"{
          "variable": {"v": {"type": "list(string)", "default": ["${a"], "description": "${b"}},
          "provider": {"t": {"alias": "x"}},
          "resource": {"t_t": {"a": {}, "b": {
            "provider": "t.x",
            "depends_on": ["t_t.a"],
            "lifecycle": {"ignore_changes": ["tags[\"k\"]"], "replace_triggered_by": ["t_t.a.id"]},
            "provisioner": [{"local-exec": {"when": "destroy", "command": "${self.id}"}}]
          }}},
          "moved": {"from": "t_t.c[0]", "to": "t_t.a"},
          "import": {"to": "t_t.a", "id": "${var.v[0]}"}
        }"#,
    )]);
    let module = &config.modules[0].module;
    let (variable, b) = (&module.variables["v"], module.resources.values().last().unwrap());
    assert_eq!(variable.default.as_ref().unwrap().items()[0].as_str(), Some("${a"));
    assert_eq!(variable.description.as_deref(), Some("${b"));
    assert_eq!(b.provider.to_string(), "t.x");
    assert_eq!(b.depends_on[0].target.to_string(), "t_t.a");
    assert!(matches!(&b.lifecycle.ignore_changes, Ignored::Paths(paths) if paths[0].0.len() == 2));
    assert_eq!(b.lifecycle.replace_triggered_by[0].resource.name, "a");
    assert!(b.provisioners[0].at_destroy);
    assert_eq!((module.moves.len(), module.imports.len()), (1, 1));
}

#[test]
fn references_are_found_in_nested_blocks_and_lie_where_they_are_written() {
    let body = parsed(
        r#"{"resource": {"t": {"a": {"outer": {"//": "${var.comment}", "dynamic": {"inner": {
            "for_each": "\n\u00e9\ud83d\ude00${var.list}",
            "content": {"x": "${inner.value}${local.y}"}}}}}}}}"#,
    );
    let references = body.blocks[0].body.references();
    let written: Vec<_> = references.iter().map(|it| it.span.text()).collect();
    assert_eq!(written, ["var.list", "local.y"]);
}

#[test]
fn faults_are_named_with_their_line() {
    assert_mentions(
        errors,
        &[
            ("", "Invalid JSON"),
            ("{\n\"é\": 1,\n}", "main.tf.json:3"),
            ("{\"locals\": {},}", "no comma after the last"),
            ("{ // no\n}", "JSON has no comments"),
            ("null", "must contain a JSON object"),
            (r#"{"resorce": {}}"#, "did you mean `resource`?"),
            (r#"{"resource": {"t": {}}}"#, "A label of a `resource` block is missing"),
            (r#"{"output": {"o": 1}}"#, "Expected a JSON object of arguments"),
            (r#"{"output": {"o": {"value": 1, "value": 2}}}"#, "`value` is set twice"),
            (r#"{"locals": {"a": {"k": 1, "k": 2}}}"#, "twice in the same object"),
            (r#"{"locals": {"a b": 1}}"#, "Invalid name"),
            (r#"{"locals": {"a": "\ud83d"}}"#, "half of a surrogate pair"),
            (r#"{"locals": {"a": 1e99999}}"#, "main.tf.json:1"),
            ("{\"locals\":\n{\"a\": \"\\n\\n${1 +}\"}}", "main.tf.json:2"),
        ],
    );
}

#[test]
fn nesting_has_a_limit() {
    with_large_stack(|| {
        let (open, close) = ("[".repeat(100_000), "]".repeat(100_000));
        let errors = errors(&format!(r#"{{"locals": {{"a": {open}{close}}}}}"#));
        assert!(errors.contains("limit of 500 levels"), "{errors}");
    });
}
