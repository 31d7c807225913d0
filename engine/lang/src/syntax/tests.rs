use esker_value::limits::{OPERATORS, SYNTAX_DEPTH};
use esker_value::{InstanceKey, Path, Source};

use super::*;
use crate::testing::{assert_mentions, assert_values, body, shown, with_large_stack};
use crate::{Reference, Target};

fn errors(text: &str) -> String {
    parse_body(Source::new("main.tf", text)).map_or_else(|it| it.to_string(), |_| "ok".into())
}

#[test]
fn a_line_may_break_anywhere_inside_brackets() {
    assert_values(&[
        ("{ for k in [\"a\"] : k => 1 +\n 2 }", "{a = 3}"),
        ("[for k in true ?\n [1] : [2] : k]", "[1]"),
        ("[for\r\n k in [1] : k]", "[1]"),
        ("(!\n true)", "false"),
        ("\"%{ if true &&\n true }x%{ endif }\"", "\"x\""),
    ]);
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    assert_values(&[("{ a = 1, a = 2 }", "{a = 2}"), ("{ a = 1, a = 1 + 1 }", "{a = 2}")]);
}

#[test]
fn a_heredoc_ends_only_at_a_line_of_its_marker() {
    assert_values(&[
        ("[<<EOT\nEOT\n, <<EOT\nx\nEOT\n]", r#"["", "x\n"]"#),
        ("<<EOT\nEOT is a word\n${1}EOT\n  EOT", r#""EOT is a word\n1EOT\n""#),
    ]);
}

#[test]
fn the_indent_of_a_heredoc_is_measured_after_stripping() {
    assert_values(&[
        ("<<-EOT\n    a\n\n      b\n  EOT", r#""a\n\n  b\n""#),
        ("<<-EOT\n    a\n${1}\n  EOT", r#""    a\n1\n""#),
        ("<<-EOT\n  a\n  %{for v in [1]~}\n    ${v}\n  %{endfor~}\nEOT", r#""a\n    1\n""#),
        ("<<-EOT\n  a\n  %{~if true~}\n  b\n  %{~endif~}\nEOT", r#""  a\n  b\n""#),
    ]);
}

#[test]
fn crlf_is_kept_in_a_heredoc_and_in_a_template_file() {
    assert_values(&[
        ("<<-EOT\r\n  a\r\n  ${1}\r\n  EOT\r\n", r#""a\r\n1\r\n""#),
        (r#"render("a\r\n$${1}", {})"#, r#""a\r\n1""#),
    ]);
}

#[test]
fn escapes_are_decoded_in_quotes_alone_and_also_inside_directives() {
    assert_values(&[
        (r#""%{ if true }a\n\"\u00e9%{ endif }""#, r#""a\n\"é""#),
        ("<<EOT\n\\n $${x}\nEOT", r#""\\n $${x}\n""#),
    ]);
    assert_eq!(body(r#"a "\u0062" {}"#).blocks[0].labels[0].text, "b");
}

#[test]
fn numbers_keep_every_digit() {
    assert_values(&[
        ("18446744073709551617", "18446744073709551617"),
        ("1e400 > 1e399", "true"),
        ("[- 1, -/* a */2.5e1, 1.e2, [7].0]", "[-1, -25, 100, 7]"),
    ]);
}

#[test]
fn a_wide_object_is_parsed() {
    let entries: String = (0..50_000).map(|at| format!("k{at} = {at}\n")).collect();
    assert_eq!(shown(&format!("{{\n{entries}}}.k49999")), "49999");
}

#[test]
fn a_long_file_keeps_its_lines_and_finds_repeats_across_parts() {
    let blocks = "block {\n  a = 1\n}\n".repeat(5_000);
    assert_eq!(body(&blocks).blocks[4_999].body.attributes[0].value.span().line(), 14_999);
    let repeated = errors(&format!("a = 1\n{blocks}a = 2\n"));
    assert!(repeated.contains("main.tf:15002: The argument `a` is set twice"), "{repeated}");
}

#[test]
fn errors_name_the_cause_and_its_line() {
    assert_mentions(
        errors,
        &[
            ("a = \"x\nb = \"y\"\n", "main.tf:1: This string is never closed"),
            ("x {\n a = f(1,\n b = 2\n}\n", "main.tf:2: This bracket is never closed"),
            ("\nx {\n a = 1\n", "main.tf:2: This block is never closed"),
            ("a = <<EOT\nx\n", "main.tf:1: This heredoc is never closed"),
            ("a = \"%{ if b }x\"\n", "`if` directive is never closed"),
            ("a = \"%{ endfor }\"", "has no matching `for`"),
            ("a = 1 /* x", "comment is never closed"),
            ("}", "has no matching opening bracket"),
            ("# note\ra = 1\r", "Carriage return with no line feed"),
            ("a = “x”", "Curly quote"),
            ("\u{a0}a = 1", "No-break space"),
            ("a = 'x'", "double quotes"),
            ("x {\n a = 1\n a = 2\n}", "main.tf:3: The argument `a` is set twice"),
            ("a = \"\\q\"", "Invalid escape"),
            ("a =\n", "missing or incomplete"),
            ("a = [1]\n + 2", "parentheses"),
            ("a = { b = 1 c = 2 }", "comma or a line break"),
            ("a = { b, 1 }", "Expected `=`"),
            ("a = { b = 1, , c = 2 }", "Expected a key"),
            ("a = { b = 1 +\n 2 }", "incomplete"),
            ("a = [1 2]", "comma"),
            ("x { a = 1 b = 2 }", "single-line block"),
            ("a = 1 b = 2", "end of the line"),
            ("a = 1e99999", "limit"),
        ],
    );
}

/// The line of each error.
fn lines_at_fault(text: &str) -> Vec<usize> {
    let errors = parse_body(Source::new("main.tf", text)).err().unwrap_or_default();
    errors.iter().map(|error| error.span.unwrap().line()).collect()
}

#[test]
fn each_block_with_a_mistake_gives_one_error() {
    let mistakes = [
        "  a = 1 1\n}",
        "  a = \n}",
        "  a = 'x'\n}",
        "  a = \"x\n}",
        "  a = \"\\q\"\n}",
        "  a = \"${x\"\n}",
        "  a = f(1,\n}",
        "  a = [1 2]\n}",
        "  inner { a = 1 b = 2 }\n}",
        "} }\n",
    ];
    for first in mistakes {
        for second in mistakes {
            let text = format!(
                "locals {{\n{first}\nresource \"a\" \"b\" {{\n{second}\nlocals {{}}\noutput o {{\n{first}\n"
            );
            assert_eq!(lines_at_fault(&text), [2, 5, 9], "{text}");
        }
    }
}

#[test]
fn what_is_never_closed_gives_no_false_errors() {
    let (sound, broken) = ("variable \"v\" {\n  default = 1\n}\n", "locals {\n  a = ;\n}\n");
    for (opening, lines) in [
        ("locals {\n  a = 1\n\n", &[1, 8][..]),
        ("locals {\n  a = {\n}\n", &[1, 8]),
        ("locals {\n  a = [\n\n", &[2, 8]),
        ("locals {\n  a = <<EOT\n}\n", &[2]),
        ("locals {\n  /* a\n}\n", &[2]),
    ] {
        assert_eq!(lines_at_fault(&[opening, sound, broken, sound].concat()), lines, "{opening}");
    }
}

#[test]
fn only_a_top_level_header_starts_a_block() {
    let text = "locals {\n  a = 'x'\n  b = <<-EOT\nmodule \"m\" {\n  EOT\n  c = \"/*\" # <<A\n}\n\
                /*\noutput \"o\" {\n*/\ncheck \"c\" {\ndata \"d\" \"e\" {\n}\n}\n\
                resource \"a\" \"b\" {\nlifecycle {\n}\n  import {\n  }\n}\nmoved { ; }\n";
    assert_eq!(lines_at_fault(text), [2, 21]);
    assert_eq!(lines_at_fault(&text.replace('\n', "\r\n")), [2, 21]);
}

#[test]
fn thousands_of_errors_are_found_in_one_pass() {
    for block in ["locals {\n", "locals { a = 1 1 }\n"] {
        assert_eq!(lines_at_fault(&block.repeat(3 * MOST_ERRORS)), Vec::from_iter(1..=MOST_ERRORS));
    }
}

fn nested(levels: usize, [before, inside, after]: [&str; 3]) -> String {
    [&before.repeat(levels), inside, &after.repeat(levels)].concat()
}

#[test]
fn every_kind_of_nesting_is_read_up_to_the_limit() {
    with_large_stack(|| {
        for (form, value) in [
            (["(", "1", ")"], "1"),
            (["[", "1", "][0]"], "1"),
            (["{ a = ", "1", " }.a"], "1"),
            (["[0][", "0", "]"], "0"),
            (["tuple(", "1", ")[0]"], "1"),
            (["[for k, v in [1] : ", "v", " if v > 0][0]"], "1"),
            (["{ for k in ", "[]", " : k => k... }"], "{}"),
            (["false ? 0 : ", "1", ""], "1"),
            (["true ? ", "1", " : 0"], "1"),
            (["!", "true", ""], "true"),
            (["1 * (", "1", ")"], "1"),
            (["\"${~ \"\"}${", "1", "}\""], "\"1\""),
        ] {
            // Some of the forms have one more level at their centre.
            assert_eq!(shown(&nested(SYNTAX_DEPTH - 2, form)), value, "{form:?}");
            assert!(shown(&nested(20 * SYNTAX_DEPTH, form)).contains("limit of 1000 levels"));
        }
        let directives =
            ["%{ if false }a%{ else ~} %{ for v in [1] }", "${v}", "%{ endfor }%{ endif }"];
        assert_eq!(shown(&format!("<<-EOT\n  b{}\n  EOT", nested(499, directives))), "\"b1\\n\"");

        let blocks = ["b \"label\" {\n  a = x.y\n", "", "}\n"];
        let text = nested(SYNTAX_DEPTH, blocks);
        let lines = body(&text).references().into_iter().map(|it| it.span.line() / 2);
        assert!(lines.eq(1..=SYNTAX_DEPTH));
        assert!(errors(&nested(SYNTAX_DEPTH + 1, blocks)).contains("limit of 1000 levels"));
    });
}

#[test]
fn a_long_chain_is_read_up_to_the_limit() {
    with_large_stack(|| {
        assert_values(&[
            (&format!("{}true", "false || ".repeat(500)), "true"),
            (&format!("0{}", " + 1".repeat(OPERATORS)), "5000"),
            (&format!("1{} == 1 - 200", " - 2 * 3 + 10 / 2".repeat(200)), "true"),
        ]);
        assert_mentions(
            shown,
            &[
                (&format!("0{}", " + 1".repeat(OPERATORS + 1)), "limit of 5000 operators"),
                (&nested(3, ["(", "0", &(" + 1".repeat(2_000) + ")")]), "limit of 5000 operators"),
                (&nested(129, ["[", "1", "]"]), "value is nested deeper than the limit of 128"),
                (&format!("[]{}", "[*]".repeat(17)), "limit of 16 splats"),
                (&format!("[{}]", "1,".repeat(1_000_001)), "limit of 2000000 tokens"),
            ],
        );
    });
}

/// Text that is cut into pieces must be read just as `hcl-edit` reads it in one go.
#[test]
fn pieces_give_the_same_tree_and_refuse_the_same_text() {
    let text = "!a.b[- 1].0 && -c::d(e % 2, [for k, v in f.*.g : -v if (k <= 1)]...) >= -2.5 || h[*].é != 1 \
                ? { i.j = \"k${l * 2 ~} %{ if m < n }o%{ else }${p / q}%{ endif }\", (r) : s ? t : u } \
                : { for v in w : v - 1 => x > y... }";
    let gaps =
        text.char_indices().map(|(at, c)| [&text[..at], &text[at + c.len_utf8()..]].concat());
    let texts = Vec::from_iter(gaps.chain([text.to_owned()]));
    with_large_stack(move || {
        let read = |text: &str, levels| {
            let expr = parse_expression(Source::new("", nested(levels, ["(", text, ")"]))).ok()?;
            let references = expr.references().into_iter().map(|it| it.span.range().start - levels);
            Some((expr.outline(), expr.span.text(), Vec::from_iter(references)))
        };
        assert!(read(text, 70).is_some());
        for text in texts {
            assert_eq!(read(&text, 70), read(&text, 1), "{text}");
        }
    });
}

#[test]
fn every_prefix_and_every_gap_of_a_file_is_parsed_or_refused() {
    let text = "é \"l\" {\n a = { \"k\" : -1.5, (b) = [for x in c.*.d[0] : \"é${x~} %{ if y }\\n%{ endif }\"] }\n \
                h = <<-É\r\n  ${f(x...)} # $${\n  É\n /* c */ }\n";
    assert_eq!(errors(text), "ok");
    for (at, c) in text.char_indices() {
        for damaged in [text[..at].to_owned(), [&text[..at], &text[at + c.len_utf8()..]].concat()] {
            let outcome = errors(&damaged);
            assert!(outcome == "ok" || outcome.starts_with("main.tf:"), "{damaged}: {outcome}");
        }
    }
}

fn targets(references: &[Reference]) -> String {
    references.iter().map(|it| it.target.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn references_skip_bound_names_and_types() {
    let body = body(
        r#"
        a = [for var in var.xs : var.y if local.on[count.index]]
        b = convert({ key = data.t.n.id }, list(string))
        dynamic "rule" {
          for_each = rule.outer
          content { x = [rule.value, each.key] }
        }
        rule { y = path.module }
        "#,
    );
    let found = body.references_by_argument();
    let found: Vec<_> = found.iter().map(|(name, it)| format!("{name}: {}", targets(it))).collect();
    let rule = "rule: rule.outer each.key path.module";
    assert_eq!(found, ["a: var.xs local.on count.index", "b: data.t.n", rule]);
    assert_eq!(body.references().len(), 7);
}

#[test]
fn a_reference_knows_its_output_or_attribute() {
    let found = body("a = [module.m[0].o.x, module.m[i.j].o, t.n[*].id, self.id]").references();
    let output =
        Target::ModuleOutput { call: "m".into(), key: InstanceKey::Index(0), output: "o".into() };
    assert_eq!((&found[0].target, found[0].span.text()), (&output, "module.m[0].o"));
    assert_eq!(found[1].target, Target::Module("m".into()));
    let attribute = |at: usize| found[at].attribute.as_ref().map(|it| (&*it.name, it.after_index));
    assert_eq!([attribute(3), attribute(4)], [Some(("id", true)), Some(("id", false))]);
}

#[test]
fn a_path_leads_to_the_nearest_thing_written() {
    let body = body("a = { b = [1, var.x] }\nd { n = 1 }\nd { n = 2 }\n");
    let text = |path: Path| body.span_of(&path).map(|span| span.text());
    assert_eq!(text(Path::from("a").key("b").index(1).attr("deeper")), Some("var.x"));
    assert_eq!(text(Path::from("d").index(1).attr("n")), Some("2"));
    assert_eq!(text(Path::from("d").index(1).attr("absent")), Some("d"));
    assert_eq!(text(Path::from("absent")), None);
}
