//! Addresses and references as text, in which only the keys are users' values.

/// Passes each key to `edit`, without its brackets and with its quotes.
pub(super) fn edit_keys(name: &str, edit: impl Fn(&str) -> String) -> String {
    let (mut edited, mut rest) = (String::new(), name);
    while let Some((before, after)) = rest.split_once('[') {
        let (mut is_quoted, mut is_escaped) = (false, false);
        let end = after.find(|c| {
            is_quoted ^= c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            c == ']' && !is_quoted
        });
        let Some(end) = end else { break };
        edited.extend([before, "[", &edit(&after[..end]), "]"]);
        rest = &after[end + 1..];
    }
    edited + rest
}

pub(super) fn with_any_keys(name: &str) -> String {
    edit_keys(name, |_| "*".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bracket_or_quote_in_a_key_does_not_end_it() {
        let name = r#"module.a["x\\"].b.c["]\"["].d[0]"#;
        assert_eq!(super::with_any_keys(name), "module.a[*].b.c[*].d[*]");
    }
}
