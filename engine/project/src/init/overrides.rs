//! The backend's settings that `-backend-config` gives.

use esker_lang::{parse_body, unreadable};
use esker_state::{PgSettings, pg_setting};
use esker_value::{Diagnostic, Environment, Source, is_identifier, read_text};

use crate::result::Result;
use crate::state::record::Record;
use crate::state::terraform;

pub(super) fn from_flags(environment: &Environment, flags: &[String]) -> Result<PgSettings> {
    let mut settings = PgSettings::new();
    for flag in flags.iter().filter(|it| !it.is_empty()) {
        match flag.split_once('=') {
            Some((name, text)) if is_identifier(name) => {
                settings.extend(pg_setting(name, &text.into())?.map(|it| (name.into(), it)));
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

/// With no flag, those of the last `init` stay, be it Esker's or Terraform's. One goes if the block
/// has since been given another value for it.
pub(super) fn of_last_init(
    environment: &Environment,
    old: Option<&Record>,
    configured: &PgSettings,
) -> Result<PgSettings, Diagnostic> {
    let Some(old) = old else { return of_terraform(environment, configured) };
    let mut kept = old.overriding.clone();
    kept.retain(|name, _| old.configured.get(name) == configured.get(name));
    Ok(kept)
}

/// Terraform's record does not tell a value of `-backend-config` from one that the block once had.
fn of_terraform(
    environment: &Environment,
    configured: &PgSettings,
) -> Result<PgSettings, Diagnostic> {
    let mut recorded = terraform::recorded_pg_settings(environment)?;
    recorded.retain(|name, value| configured.get(name) != Some(value));
    match recorded.keys().find(|name| configured.contains_key(*name)) {
        None => Ok(recorded),
        Some(name) => Err(Diagnostic::error(format!(
            "`terraform init` was given another `{name}` than the block has"
        ))
        .help("give the same with `-backend-config`, or add `-reconfigure` to go by the block")),
    }
}

fn settings_in(environment: &Environment, file: &str) -> Result<PgSettings> {
    let text = read_text(&environment.resolve(file)).map_err(|error| unreadable(file, &error))?;
    let (body, mut settings) = (parse_body(Source::confidential(file, text))?, PgSettings::new());
    if let Some(block) = body.blocks.first() {
        return Err(Diagnostic::error("A file of backend settings holds no blocks")
            .at(block.span)
            .into());
    }
    for attribute in &body.attributes {
        let value = attribute
            .value
            .constant()
            .ok_or_else(|| Diagnostic::error("A setting in this file must be a constant"));
        let text = value.and_then(|value| pg_setting(&attribute.name, &value));
        let text = text.map_err(|error| error.at(attribute.value.span()))?;
        settings.extend(text.map(|text| (attribute.name.to_string(), text)));
    }
    Ok(settings)
}
