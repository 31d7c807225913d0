//! What environment variables say about requests.

use std::time::Duration;

use esker_value::{Diagnostic, Environment};

/// The value of a variable that holds seconds, such as `0.5`.
pub(crate) fn seconds(
    environment: &Environment,
    name: &str,
) -> Result<Option<Duration>, Diagnostic> {
    let Some(text) = environment.variable(name) else {
        return Ok(None);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match duration.filter(|duration| !duration.is_zero()) {
        Some(duration) => Ok(Some(duration)),
        None => Err(Diagnostic::error(format!("{name} must be a positive number of seconds"))),
    }
}
