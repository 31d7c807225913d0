//! The errors for a configuration that no longer gives what the plan showed.

use esker_state::ObjectKey;
use esker_value::Diagnostic;

pub(super) fn departure(summary: String) -> Diagnostic {
    Diagnostic::error(summary)
        .detail(
            "An apply makes only the changes that its plan showed. A file that the configuration \
             reads may have changed.",
        )
        .help("plan again")
}

pub(crate) fn no_longer_has(key: &ObjectKey) -> Diagnostic {
    departure(format!("The configuration no longer has {key}"))
}

pub(super) fn now_has(key: &ObjectKey) -> Diagnostic {
    departure(format!("The configuration now has {key}, which was not in the plan"))
}
