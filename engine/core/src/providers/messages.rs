//! Making a provider's errors and warnings fit to show.

use esker_lang::Body;
use esker_value::{Diagnostics, Search, Secrets, Span, Value};

/// Gives each problem the line of the attribute that it names, or else the block's header. A
/// provider sees no marks, so any secret of `values` that it repeats is taken out here. The walk
/// takes out all others when it hands over its problems.
pub(crate) fn locate(
    problems: Diagnostics,
    source: Option<(&Body, Span)>,
    values: &[&Value],
) -> Diagnostics {
    if problems.is_empty() {
        return problems;
    }
    let secrets = Secrets::of(values.iter().copied()).finder(Search::Messages);
    problems.map(|mut problem| {
        if let Some((body, header)) = source {
            let span = problem.path.as_ref().and_then(|path| body.span_of(path));
            problem = problem.or_at(span.unwrap_or(header));
        }
        problem.is_relayed = true;
        secrets.hide_in(problem)
    })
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
