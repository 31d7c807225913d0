use esker_value::Source;

use crate::{format, parse_body};

fn formatted(text: &str) -> String {
    let source = Source::new("main.tf", text);
    format(source, &parse_body(source).unwrap()).unwrap()
}

/// Each input gives the text beside it, which is then left as it is.
#[track_caller]
fn assert_formats(cases: &[(&str, &str)]) {
    for (input, wanted) in cases {
        assert_eq!(formatted(input), *wanted, "{input}");
        assert_eq!(formatted(wanted), *wanted);
    }
}

#[test]
fn operators_and_brackets_get_their_spaces() {
    assert_formats(&[
        ("a=1+-2*( 3 - b )", "a = 1 + -2 * (3 - b)"),
        ("a=! b&&c . d [ 0 ]>=f ( x ... )", "a = !b && c.d[0] >= f(x...)"),
        ("a={for k,v in[1,]:k=>v...if v}", "a = { for k, v in [1, ] : k => v... if v }"),
        ("a=p :: q :: f(b.*.c,d[ * ],{ })", "a = p::q::f(b.*.c, d[*], {})"),
        (
            "a=\"x ${ b }%{ if c ~} ${~ {d=1}}%{endif}\"",
            "a = \"x ${b}%{if c~} ${~ { d = 1 } }%{endif}\"",
        ),
    ]);
}

#[test]
fn a_line_indents_by_one_level_however_many_brackets_it_opens() {
    assert_formats(&[
        (
            "b {\na=f([{\n\t\tc=1\n}, {\n}])\n \n    }\n",
            "b {\n  a = f([{\n    c = 1\n    }, {\n  }])\n\n}\n",
        ),
        ("a=[[\n1\n]\n]\n", "a = [[\n  1\n  ]\n]\n"),
    ]);
}

#[test]
fn neighbouring_lines_are_aligned_by_what_they_show() {
    assert_formats(&[
        (
            "a=1 # x\nlong=\"e\u{301}\"// y\n\nb=2\n",
            "a    = 1   # x\nlong = \"e\u{301}\" // y\n\nb = 2\n",
        ),
        ("a=1\nlong=[\n]\nbb=2\n# c\nd=3\n", "a = 1\nlong = [\n]\nbb = 2\n# c\nd = 3\n"),
    ]);
}

#[test]
fn the_text_of_heredocs_and_comments_and_the_line_ends_stay() {
    assert_formats(&[
        (
            "a=<<-E\n\t x=1  \n ${ b } # c\n  E \nbb=1\n",
            "a  = <<-E\n\t x=1  \n ${b} # c\n  E \nbb = 1\n",
        ),
        ("  /* a\n\t  b */\n   #  c \n", "/* a\n\t  b */\n#  c \n"),
        ("b { \r\na=1 # c\r\n \r\n}\r\n", "b {\r\n  a = 1 # c\r\n\r\n}\r\n"),
        ("", ""),
    ]);
}

#[test]
fn a_value_of_one_interpolation_is_unwrapped() {
    assert_formats(&[
        ("a=\"${f(\"${b}\")}\"", "a = f(\"${b}\")"),
        ("a=\"${\"${b}\"}\"", "a = b"),
        ("b { a=\"${\nc\n}\" }", "b { a = c }"),
        ("a=\"${b ?\n1 : 2}\"", "a = (b ?\n1 : 2)"),
        ("a=\"${b}${c}\"", "a = \"${b}${c}\""),
        ("a=\"${b}\"==\"${c}\"", "a = \"${b}\" == \"${c}\""),
        ("a=[\"${b}\"]", "a = [\"${b}\"]"),
    ]);
}

#[test]
fn unwrapping_never_ends_a_value_early() {
    assert_formats(&[
        ("a=\"${(b)\n+(c)}\"", "a = ((b)\n+ (c))"),
        ("a=\"${b ? # c\n1 : 2}\"", "a = (b ? # c\n1 : 2)"),
        ("a=\"${<<E\nx\nE\n}\"\n", "a = <<E\nx\nE\n"),
        ("a=\"${<<E\nx\nE\n}\" # c\n", "a = \"${<<E\nx\nE\n}\" # c\n"),
    ]);
}

#[test]
fn labels_are_quoted_and_types_are_not() {
    assert_formats(&[
        ("b c \"\\u0064$\" \"\"{}", "b \"c\" \"d$\" \"\" {}"),
        ("variable v { type=\"map\" }", "variable \"v\" { type = map(string) }"),
        ("variable v { type=set }", "variable \"v\" { type = set(any) }"),
        ("variable v { type=\"string\" }", "variable \"v\" { type = string }"),
        ("output v { type=\"string\" }", "output \"v\" { type = \"string\" }"),
    ]);
}
