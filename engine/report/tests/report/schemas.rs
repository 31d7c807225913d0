//! Schema files through their readers, and what counts as a difference.

use esker_provider::formats::{self, Detail};
use esker_provider::{ProviderBuilder, SchemaBuilder, rule, validator};
use esker_report::schema::{compare, markdown};
use esker_value::schema::Package;
use futures_util::FutureExt;
use serde_json::{Value as Json, json};

const CODE_SPEC: &str = include_str!("../../../../fixtures/schemas/code-spec.json");
const PULUMI: &str = include_str!("../../../../fixtures/schemas/pulumi.json");
const CRD: &str = include_str!("../../../../fixtures/schemas/crd.yaml");

fn read(text: &str) -> Vec<Package> {
    formats::read("file", text).unwrap().packages
}

fn refusal(text: &str) -> String {
    formats::read("file", text).unwrap_err().to_string()
}

fn lines(old: &[Package], new: &[Package]) -> Vec<String> {
    compare(old, new).iter().map(ToString::to_string).collect()
}

/// A CRD whose type is `t_v1`.
fn crd(spec: Json) -> String {
    let version =
        json!({"name": "v1", "schema": {"openAPIV3Schema": {"properties": {"spec": spec}}}});
    let spec = json!({"group": "g", "names": {"kind": "T"}, "versions": [version]});
    json!({"apiVersion": "v1", "kind": "CustomResourceDefinition", "spec": spec}).to_string()
}

#[test]
fn each_format_is_documented() {
    for (name, text) in [("code_spec", CODE_SPEC), ("pulumi", PULUMI), ("crd", CRD)] {
        insta::assert_snapshot!(name, markdown(&read(text)[0]));
    }
    assert_eq!(formats::read("file", CRD).unwrap().left_out.len(), 2);
}

#[test]
fn what_is_written_as_json_reads_back() {
    for packages in [CODE_SPEC, PULUMI, CRD].map(read) {
        let again = |detail| read(&formats::to_json(&packages, detail).unwrap().to_string());
        assert_eq!(markdown(&again(Detail::Full)[0]), markdown(&packages[0]));
        for detail in [Detail::Full, Detail::Terraform] {
            assert_eq!(lines(&packages, &again(detail)), [""; 0]);
            assert_eq!(lines(&again(detail), &packages), [""; 0]);
        }
    }
}

#[test]
fn a_rule_from_the_builder_equals_the_same_in_go() {
    fn settings() -> SchemaBuilder {
        use esker_provider::{Type, integer, list, string};
        use validator::{at_least, at_most, each, length, matches, one_of, predicate, size};
        let name = string().optional().validator(matches("^a\\d")).validator(length(1..64));
        let tags = list(Type::STRING).optional().validator(size(1..));
        SchemaBuilder::new("")
            .attr("a", name.validator(predicate("must be odd", |_| true)))
            .attr("b", integer().optional().validator(at_least(-1)).validator(at_most(1000)))
            .attr("c", tags.validator(each(one_of(["y", "x"]))))
            .rule(rule::conflicts_with("a", ["b", "c"]))
            .rule(rule::at_least_one_of(["c", "a"]))
    }
    let provider = ProviderBuilder::new("acme/p", |_| Ok(())).settings(settings).build();
    let settings = provider.settings_schema().now_or_never().unwrap().ok();
    let built = Package { address: "p".into(), settings, ..Package::default() };

    let attribute = |name: &str, kind: &str, validators: &[&str]| {
        let validators = validators.iter().map(|it| json!({"custom": {"schema_definition": it}}));
        json!({"name": name, kind: {
            "optional_required": "optional",
            "element_type": {"string": {}},
            "validators": Vec::from_iter(validators),
        }})
    };
    let attributes = [
        attribute(
            "a",
            "string",
            &[
                "stringvalidator.All(stringvalidator.LengthAtLeast(1), stringvalidator.LengthAtMost(63))",
                r#"stringvalidator.RegexMatches(regexp.MustCompile("^a\\d"), "")"#,
                r#"stringvalidator.AtLeastOneOf(path.MatchRoot("c"))"#,
                r#"stringvalidator.ConflictsWith(path.MatchRoot("c"))"#,
                "mine.Odd()",
            ],
        ),
        attribute(
            "b",
            "int64",
            &[
                "int64validator.Between(-1, 1_000)",
                "int64validator.ConflictsWith(\n\tpath.MatchRelative().AtParent().AtName(`a`),\n)",
            ],
        ),
        attribute(
            "c",
            "list",
            &[
                "listvalidator.SizeAtLeast(1)",
                r#"listvalidator.ValueStringsAre(stringvalidator.OneOf("x", "y"))"#,
            ],
        ),
    ];
    let spec = json!({"provider": {"name": "p", "schema": {"attributes": attributes}}});
    assert_eq!(
        lines(&read(&spec.to_string()), &[built]),
        ["other    provider.p.a: custom check is on both sides, but cannot be compared"]
    );
}

#[test]
fn tightening_breaks_and_loosening_does_not() {
    let side = |property: &str| {
        let mut property: Json = serde_json::from_str(&format!("{{{property}}}")).unwrap();
        property.as_object_mut().unwrap().entry("type").or_insert("string".into());
        read(&crd(json!({"properties": {"a": property}})))
    };
    for (loose, tight, change) in [
        (r#""maxLength": 9"#, r#""maxLength": 8"#, "maximum length 9 -> 8"),
        (r#""minLength": 0"#, r#""minLength": 1"#, "minimum length none -> 1"),
        (r#""minimum": 0.1"#, r#""minimum": 0.25"#, "minimum 0.1 -> 0.25"),
        (r#""pattern": "^(a|b)$""#, r#""enum": ["a"]"#, r#"no longer allows "b""#),
        ("", r#""enum": ["b", "a"]"#, r#"now allows only "a", "b""#),
        ("", r#""pattern": "a\u001b""#, r"added pattern `a\u{1b}`"),
        (r#""type": "number""#, r#""type": "integer""#, "added whole number check"),
        ("", r#""x-kubernetes-validations": [{"rule": "x"}]"#, "added custom check `x`"),
    ] {
        assert_eq!(lines(&side(loose), &side(tight)), [format!("breaking t_v1.a: {change}")]);
        let back = compare(&side(tight), &side(loose));
        assert!(back.len() == 1 && !back[0].is_breaking, "{back:?}");
    }
    assert_eq!(lines(&side(r#""description": "a""#), &side(r#""description": "b""#)), [""; 0]);
}

#[test]
fn each_kind_of_change_is_one_line() {
    let edits = [
        (r#""name": "corner""#, r#""name": "angle""#),
        (r#"{"static": 3}"#, r#"{"static": 4}"#),
        ("RequiresReplaceIf(func() {}, \\\"\\\", \\\"\\\")", "RequiresReplace()"),
        ("stringplanmodifier.RequiresReplace()", "stringplanmodifier.UseStateForUnknown()"),
        (
            r#""wrap", "bool": {"computed_optional_required": "optional""#,
            r#""wrap", "string": {"computed_optional_required": "required""#,
        ),
        (
            r#""load", "int64": {"computed_optional_required": "required""#,
            r#""load", "int64": {"sensitive": true, "computed_optional_required": "computed""#,
        ),
        ("map_nested", "set_nested"),
        ("Strong(3)", "Strong(4)"),
        ("ExactlyOneOf", "AtLeastOneOf"),
        (r#""datasources": [{"name": "rack""#, r#""datasources": [{"name": "racks""#),
    ];
    let new = edits.iter().fold(CODE_SPEC.to_owned(), |text, (from, to)| text.replace(from, to));
    insta::assert_snapshot!(lines(&read(CODE_SPEC), &read(&new)).join("\n"));
}

#[test]
fn a_fault_is_named_with_its_place() {
    let saved = formats::to_json(&read(CODE_SPEC), Detail::Full).unwrap().to_string();
    let twins = crd(json!({"properties": {"aB": {"type": "string"}, "a_b": {"type": "string"}}}));
    for (text, words) in [
        (&*CODE_SPEC.replace("float64\"", "flaot64\""), "single_nested.attributes[0]`, the key"),
        (&CODE_SPEC.replace("\"required\"", "\"requird\""), "did you mean `required`?"),
        (&PULUMI.replace("%2FWood", "%2FWod"), r#"inputProperties.wood["$ref"]`, the type"#),
        (&CRD.replace("minLength: 1", "minLength: one"), "ownerID.minLength`, expected a number"),
        (&CRD.replace("[oak, ash]", "[oak, ash"), "line 36"),
        (&twins, r#"a second attribute is named "a_b", as "aB" is"#),
        (&saved.replace(r#""most":63"#, r#""most":"n/a""#), "this is not a rule"),
        ("{\n\"a\": }", "line 2"),
        ("", "not in a format that Esker supports"),
    ] {
        let message = refusal(text);
        assert!(message.contains("`file`") && message.contains(words), "{message}");
    }
}

#[test]
fn depth_and_expansion_are_bounded() {
    // As on the engine's threads.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(read_absurd_files).unwrap().join().unwrap();
}

fn read_absurd_files() {
    let chain = |length: usize, description: &str| {
        let to = |at: usize| json!({"$ref": format!("#/types/t{at}"), "description": description});
        let link =
            |at| (format!("t{at}"), json!({"properties": {"a": to(at + 1), "b": to(at + 1)}}));
        let mut types: Json = (0..length).map(link).collect();
        types[format!("t{length}")] = json!({});
        json!({"name": "p", "types": types, "resources": {"p:index:R": {"properties": {"a": to(0)}}}})
    };
    assert!(refusal(&chain(1000, "").to_string()).contains("deeper than the limit"));
    assert!(refusal(&chain(40, &"x".repeat(50_000)).to_string()).contains("past the limit"));
    assert!(refusal(&"{\"a\":".repeat(100_000)).contains("limit"));
    assert!(refusal(&"- ".repeat(100_000)).contains("YAML"));
    let calls = CODE_SPEC.replace("mine.Strong(3)", &"a.b(".repeat(100_000));
    assert_eq!(compare(&read(CODE_SPEC), &read(&calls)).len(), 2);
}

/// Puts each kind of JSON value in each place of each file.
#[test]
fn a_malformed_file_is_read_or_refused() {
    fn places(json: &Json, here: &str, found: &mut Vec<String>) {
        let fields = json.as_object().into_iter().flatten();
        let fields = fields.map(|(key, it)| (key.replace('/', "~1"), it));
        let items = json.as_array().into_iter().flatten().enumerate();
        for (step, inner) in fields.chain(items.map(|(at, it)| (at.to_string(), it))) {
            found.push(format!("{here}/{step}"));
            places(inner, &format!("{here}/{step}"), found);
        }
    }
    let property = json!({"type": "array", "default": [{"a": 1}], "minItems": 1, "items": {
        "properties": {"a": {"type": "integer", "enum": [1], "minimum": 0, "exclusiveMinimum": true}},
    }});
    let written =
        formats::to_json(&read(&crd(json!({"properties": {"p": property}}))), Detail::Full);
    let texts = [
        CODE_SPEC,
        PULUMI,
        &crd(json!({"properties": {"p": property}})),
        &written.unwrap().to_string(),
    ];
    for file in texts.map(|text| serde_json::from_str::<Json>(text).unwrap()) {
        let (original, mut pointers) = (read(&file.to_string()), Vec::new());
        places(&file, "", &mut pointers);
        for pointer in &pointers {
            for wrong in [json!(null), json!("é"), json!(-1.5), json!([[]]), json!({})] {
                let mut broken = file.clone();
                *broken.pointer_mut(pointer).unwrap() = wrong;
                match formats::read("file", &broken.to_string()) {
                    Ok(it) => {
                        assert!(
                            compare(&original, &it.packages).is_sorted_by_key(|it| !it.is_breaking)
                        );
                        assert!(it.packages.iter().all(|it| markdown(it).starts_with('#')));
                    }
                    Err(error) => assert!(error.detail.is_some(), "{pointer}"),
                }
            }
        }
    }
}
