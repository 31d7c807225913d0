//! The backend's settings that `-backend-config` and `.esker.hcl` give.

use esker_lang::{Expr, parse_body, parse_expression, unreadable};
use esker_value::{Diagnostic, Environment, Source, Value, is_identifier, read_text};

use super::declared::{self, BackendSettings};
use super::record::Record;
use crate::result::Result;

pub(crate) fn from_flags(environment: &Environment, flags: &[String]) -> Result<BackendSettings> {
    let mut settings = BackendSettings::new();
    for flag in flags.iter().filter(|it| !it.is_empty()) {
        match flag.split_once('=') {
            Some((name, text)) if is_identifier(name) => {
                settings.extend(
                    declared::setting(name, &flag_value(name, text))?.map(|it| (name.into(), it)),
                );
            }
            _ if !environment.resolve(flag).exists() && flag.contains(['=', '@']) => {
                return Err(
                    Diagnostic::error("`-backend-config` takes NAME=VALUE, or a file").into()
                );
            }
            _ => settings.extend(settings_in(environment, flag)?),
        }
    }
    Ok(settings)
}

pub(crate) fn of_profile(environment: &Environment) -> Result<BackendSettings> {
    from_flags(environment, environment.profile().map_or(&[], |it| &it.backend_settings))
}

/// Fails if the last `init` did not have the settings that `.esker.hcl` now gives.
pub(crate) fn refuse_changed_profile(environment: &Environment, record: Option<&Record>) -> Result {
    let recorded = |name| record.and_then(|it| it.overriding.get(name));
    if of_profile(environment)?.iter().all(|(name, value)| recorded(name) == Some(value)) {
        return Ok(());
    }
    Err(Diagnostic::error(
        "This root module has not been initialized with its `backend_config` in `.esker.hcl`",
    )
    .help("run `esker init -all`, with `-migrate-state` or `-reconfigure` if the state has moved")
    .into())
}

/// With no flag, those of the last `init` stay. One goes if the block has since been given another
/// value for it.
pub(crate) fn still_valid(old: &Record, configured: &BackendSettings) -> BackendSettings {
    let mut kept = old.overriding.clone();
    kept.retain(|name, _| old.configured.get(name) == configured.get(name));
    kept
}

/// A list or an object is written as in a block. Google's `credentials` are JSON, and still a string.
fn flag_value(name: &str, text: &str) -> Value {
    let is_collection = text.trim_start().starts_with(['{', '[']) && name != "credentials";
    let parsed =
        is_collection.then(|| parse_expression(Source::confidential(name, text)).ok()?.constant());
    parsed.flatten().unwrap_or_else(|| text.into())
}

fn settings_in(environment: &Environment, file: &str) -> Result<BackendSettings> {
    let text = read_text(&environment.resolve(file)).map_err(|error| unreadable(file, &error))?;
    let constant = |expr: &Expr| {
        let refusal =
            || Diagnostic::error("A setting in this file must be a constant").at(expr.span());
        Ok(expr.constant().ok_or_else(refusal)?)
    };
    declared::of_body(&parse_body(Source::confidential(file, text))?, &constant)
}
