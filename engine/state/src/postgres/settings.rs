//! The settings of the backend `pg`, wherever they are given.

use std::collections::BTreeMap;

use esker_value::{Diagnostic, Type, Value, convert};

/// The settings that are not null.
pub type PgSettings = BTreeMap<String, String>;

pub const PG_SETTING_NAMES: [&str; 7] = [
    "conn_str",
    "index_name",
    "schema_name",
    "skip_index_creation",
    "skip_schema_creation",
    "skip_table_creation",
    "table_name",
];

/// Checks one setting, and gives its text. No error quotes the value.
pub fn pg_setting(name: &str, value: &Value) -> Result<Option<String>, Diagnostic> {
    if !PG_SETTING_NAMES.contains(&name) {
        let error = Diagnostic::error(format!("The backend `pg` has no setting `{name}`"));
        return Err(error.suggest(name, PG_SETTING_NAMES));
    }
    let ty = if name.starts_with("skip_") { Type::BOOL } else { Type::STRING };
    let text = convert(value, ty).and_then(|value| convert(&value, Type::STRING));
    let cause = match text {
        _ if value.marks().is_ephemeral() => "it is ephemeral, and `init` must record it".into(),
        _ if value.has_unknown() => "it is not known before a plan".into(),
        Ok(text) => return Ok(text.as_str().map(str::to_owned)),
        Err(_) => format!("it must be {}", ty.describe()),
    };
    Err(Diagnostic::error(format!("Invalid value for the backend's `{name}`: {cause}")))
}
