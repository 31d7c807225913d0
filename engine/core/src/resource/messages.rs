//! Making a provider's errors and warnings fit to show.

use esker_lang::Body;
use esker_value::{Diagnostics, Span, Value};

/// Hiding shorter secrets would garble ordinary words, and so give them away.
const SHORTEST_HIDDEN: usize = 3;
const HIDDEN: &str = "(sensitive value)";

/// Gives each problem the line of the attribute that it names, or else the block's header. A
/// provider sees no marks, so any secret of `values` that it repeats is taken out here.
pub(crate) fn locate(
    problems: Diagnostics,
    source: Option<(&Body, Span)>,
    values: &[&Value],
) -> Diagnostics {
    if problems.is_empty() {
        return problems;
    }
    let mut secrets = Vec::new();
    values.iter().for_each(|value| collect_secrets(value, false, &mut secrets));
    secrets.retain(|secret| secret.len() >= SHORTEST_HIDDEN);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hide =
        |text: &mut String| secrets.iter().for_each(|secret| *text = text.replace(secret, HIDDEN));
    problems.map(|mut problem| {
        let report = &mut *problem;
        hide(&mut report.summary);
        [&mut report.detail, &mut report.help, &mut report.label]
            .into_iter()
            .flatten()
            .for_each(hide);
        let Some((body, header)) = source else { return problem };
        let span = problem.path.as_ref().and_then(|path| body.span_of(path));
        let span = *problem.span.get_or_insert(span.unwrap_or(header));
        problem.hides_source = secrets.iter().any(|secret| span.lines().contains(secret));
        problem
    })
}

/// Whether a text has any secret of a value in it.
pub(crate) fn holds_secret(text: &str, value: &Value) -> bool {
    let mut secrets = Vec::new();
    collect_secrets(value, false, &mut secrets);
    secrets.iter().any(|secret| secret.len() >= SHORTEST_HIDDEN && text.contains(secret))
}

fn collect_secrets(value: &Value, within_secret: bool, found: &mut Vec<String>) {
    let is_secret = within_secret || value.marks().is_secret();
    if let (true, Some(text)) = (is_secret, value.as_str()) {
        found.extend([text.to_owned(), text.trim().to_owned(), text.escape_debug().to_string()]);
    } else if let (true, Some(number)) = (is_secret, value.as_number()) {
        found.push(number.to_string());
    } else if is_secret || value.deep_marks().is_secret() {
        value.items().iter().for_each(|item| collect_secrets(item, is_secret, found));
    }
}

#[cfg(test)]
mod tests {
    use esker_value::{Diagnostic, Marks};

    use super::*;

    #[test]
    fn a_repeated_secret_is_hidden_in_every_part() {
        let secret = Value::tuple(["hunter\"2".into(), 4711.into()]).with_marks(Marks::SENSITIVE);
        let config = Value::object([("login", secret), ("user", "ada".into())]);
        let error =
            Diagnostic::error("ada sent hunter\"2").detail(format!("{:?} 4711", "hunter\"2"));
        let shown = locate(error.into(), None, &[&config]).to_string();
        assert_eq!(shown, "ada sent (sensitive value); \"(sensitive value)\" (sensitive value)\n");
    }
}
