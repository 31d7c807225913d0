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
            ("a = \"%{ endfor }\"", "belongs to no open `for`"),
            ("a = 1 /* x", "comment is never closed"),
            ("}", "closes nothing"),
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
            ("x { a = 1 b = 2 }", "one line"),
            ("a = 1 b = 2", "end of the line"),
            ("a = 1e99999", "limit"),
        ],
    );
}

#[test]
fn nesting_and_chains_have_limits() {
    with_large_stack(|| {
        let nested = |n: usize| format!("{}1{}", "(".repeat(n), ")".repeat(n));
        assert_values(&[(&nested(64), "1"), (&format!("0{}", " + 1".repeat(128)), "128")]);
        assert_mentions(
            shown,
            &[
                (&nested(100_000), "limit of 64 levels"),
                (&format!("0{}", " + 1".repeat(129)), "limit of 128 operators"),
                (&format!("[]{}", "[*]".repeat(17)), "limit of 16 splats"),
                (&format!("[{}]", "1,".repeat(1_000_001)), "limit of 2000000 tokens"),
            ],
        );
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
