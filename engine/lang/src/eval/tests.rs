use esker_value::Source;

use crate::testing::{assert_mentions, assert_values, shown, with_large_stack};
use crate::{Body, Config, NO_SUCH_ATTRIBUTE, Runtime, parse_expression};

const UNKNOWN: &str = "(known after apply)";
const HIDDEN: &str = "(sensitive value)";

#[test]
fn threads_can_share_what_is_loaded() {
    fn shared<T: Send + Sync>(_: Option<T>) {}
    shared::<(Runtime, Body, Config)>(None);
    assert_eq!(shown("core::tuple(1, [2, 3]...)"), "[1, 2, 3]");
}

#[test]
fn the_other_arm_gives_its_type_and_marks_but_no_error() {
    assert_values(&[
        ("true ? 1 : \"a${[][0]}\"", "\"1\""),
        ("true ? 1 : [][0]", "1"),
        ("true ? 1 : sensitive(2)", HIDDEN),
        ("true ? { a = 1 } : { b = \"x\" }", "{a = \"1\"}"),
        ("var.bool ? [][0] : 1", UNKNOWN),
    ]);
    assert!(shown("true ? 1 : []").contains("no common type"));
}

#[test]
fn either_side_settles_a_logical_operator() {
    assert_values(&[
        ("false && [][0]", "false"),
        ("[][0] && false", "false"),
        ("var.bool || true", "true"),
        ("var.bool && [][0]", UNKNOWN),
        ("false && sensitive(true)", HIDDEN),
    ]);
    assert_mentions(shown, &[("true && [][0]", "Invalid index"), ("null || false", "null")]);
}

#[test]
fn refinements_decide_comparisons() {
    assert_values(&[
        ("\"arn:${var.string}\" != \"\"", "true"),
        ("(var.bool ? 1 : 2) < 3", "true"),
        ("(var.bool ? 1 : 2) <= 2", UNKNOWN),
        ("var.list[*].id != null", "true"),
        ("var.string == null", UNKNOWN),
    ]);
}

#[test]
fn loops_and_splats_keep_what_is_known() {
    assert_values(&[
        ("{ for i, v in [\"a\", \"b\", \"a\"] : v => i... }", "{a = [0, 2], b = [1]}"),
        ("[for v in [1, 2] : v if var.bool]", UNKNOWN),
        ("[for v in [1] : var.string]", "[(known after apply)]"),
        ("[[{ a = [1, 2] }][*].a[0], [{ a = [1, 2] }].*.a[0], null[*]]", "[[1], [1, 2], []]"),
        ("var.string[*]", UNKNOWN),
    ]);
}

#[test]
fn try_and_can_wait_for_unknowns() {
    assert_values(&[
        ("try({}.a, var.absent, null, 1)", "null"),
        ("try([var.string], 1)", UNKNOWN),
        ("[can({}.a), can(1), can(var.any.a)]", "[false, true, (known after apply)]"),
        ("convert({}, object({ a = optional(string, 1) }))", "{a = \"1\"}"),
    ]);
}

#[test]
fn nothing_catches_a_limit_or_a_provider_function() {
    assert_mentions(
        shown,
        &[
            ("try(overflow(), 1)", "past the limit"),
            ("can(1e9999 * 1e9999)", "limit"),
            ("true ? 1 : overflow()", "past the limit"),
            ("false && overflow()", "past the limit"),
            ("try(render(\"$${overflow()}\", {}), 1)", "past the limit"),
            ("try(provider::aws::arn_parse(1), 1)", "cannot be called here"),
        ],
    );
}

#[test]
fn runaway_work_is_refused() {
    with_large_stack(|| {
        let again = "render(\"$${render(t, { t = t })}\", { t = \"$${render(t, { t = t })}\" })";
        let ten = "for v in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] :";
        let renders =
            format!("{}render(\"\", {{}}){}", format!("[{ten} ").repeat(9), "]".repeat(9));
        let doubled = format!("{}[1]{}", "[for v in ".repeat(40), " : [v, v]]".repeat(40));
        assert_mentions(shown, &[(again, "128 levels"), (&renders, "steps"), (&doubled, "MiB")]);
        let call = format!("render(t, {{ t = t }}){}", " + 1".repeat(4_000));
        let deep = format!("render(\"$${{{call}}}\", {{ t = \"$${{{call}}}\" }})");
        assert_mentions(shown, &[(&deep, "8000 levels of expressions")]);
    });
}

#[test]
fn errors_say_what_to_do_and_come_together() {
    assert!(shown("var.list[0].idd").starts_with(&format!("x:1: {NO_SUCH_ATTRIBUTE}")));
    assert_eq!(shown("[{}.a, 1 + \"x\", [for v in [1, 2] : v.b]]").lines().count(), 3);
    assert_mentions(
        shown,
        &[
            ("{ name = 1 }.nmae", "did you mean `name`?"),
            ("tupel(1)", "unknown function `tupel`; did you mean `tuple`?"),
            ("{ for v in [1, 1] : v => v }", "the key \"1\""),
            (
                "render(\"%%{ if false }$${who}%%{ endif }\", {})",
                "t:1: The template needs the variable `who`",
            ),
            ("{ var.string = 1 }", "parentheses"),
        ],
    );
}

#[test]
fn no_error_shows_a_secret() {
    for text in [
        "{}[sensitive(\"hunter2\")]",
        "sensitive({ hunter2 = 1 }).hunter",
        "{ for v in sensitive([\"hunter2\", \"hunter2\"]) : v => 1 }",
        "[for v in sensitive([\"hunter2\"]) : complain(v)]",
        "[for k, v in sensitive({ hunter2 = 1 }) : {}[k]]",
        "sensitive([{ hunter2 = 1 }])[*].hunter",
        "true ? sensitive({ hunter2 = [] }) : 1",
        "render(sensitive(\"$${hunter2}\"), {})",
        "render(\"$${hunter}\", sensitive({ hunter2 = 1 }))",
    ] {
        let error = shown(text);
        assert!(error.starts_with("x:1: ") && !error.contains("hunter2"), "{text}: {error}");
    }
}

#[test]
fn a_constant_has_no_references_and_no_calls() {
    let constant = |text| parse_expression(Source::new("x", text)).unwrap().constant();
    assert_eq!(constant("[for v in [1] : v + 1][0]"), Some(2.into()));
    assert_eq!([constant("[for v in [] : var.a]"), constant("try(1)")], [None, None]);
}
