//! Plans `variable_versions`, through which a change to a hidden value shows.

use std::collections::{BTreeMap, HashSet};

use esker_provider::{Diagnostic, Object, Path, Plan, Result, Type, Value};

use super::memory::Memory;
use super::{about, text};
use crate::api::Api;
use crate::collections::variables::{self, Variables};
use crate::sources::Failure;

const VERSIONS: &str = "variable_versions";

/// The entries of `variable_versions` that are known.
pub fn known_versions(object: &Object) -> BTreeMap<String, String> {
    let entries = object[VERSIONS].as_fields().unwrap_or_default().iter();
    entries.filter_map(|(key, it)| Some((key.to_string(), it.as_str()?.to_owned()))).collect()
}

pub async fn variables(api: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
    let versions = match planned_versions(api, plan).await? {
        None => Value::unknown(Type::map(Type::STRING)),
        Some(entries) if entries.is_empty() => Value::null(Type::map(Type::STRING)),
        Some(entries) => Value::map(Type::STRING, entries),
    };
    if plan.prior().is_none_or(|prior| prior[VERSIONS] != versions) {
        for name in ["update_at", "observed_generation", "run_status"] {
            plan.set(name, Value::UNKNOWN)?;
        }
    }
    plan.set(VERSIONS, versions)
}

/// An import brings in sensitive variables with no value, so Esker could never make them again.
pub fn warn_of_lost_secrets(plan: &mut Plan<'_>) {
    let Some(prior) = plan.prior().cloned() else { return };
    let planned = plan.planned().clone();
    let name = |variable: &Value| Some(variable.get("name")?.as_str()?.to_owned());
    for attribute in [Variables::TERRAFORM.attribute, Variables::ENVIRONMENT.attribute] {
        let wanted = &planned[attribute];
        let kept: Option<HashSet<String>> = wanted.items().iter().map(name).collect();
        let Some(kept) = kept.filter(|_| !wanted.is_unknown()) else { continue };
        let is_unread = |variable: &&Value| {
            variable.get("sensitive").and_then(Value::as_bool) == Some(true)
                && ["value", "value_from"]
                    .iter()
                    .all(|it| variable.get(it).is_none_or(Value::is_null))
        };
        let unread = prior[attribute].items().iter().filter(is_unread).filter_map(name);
        for lost in unread.filter(|name| !kept.contains(name)) {
            let summary = format!("The imported sensitive variable {lost:?} will be deleted");
            let warning = Diagnostic::warning(summary).detail("Its value cannot be read back.");
            plan.warn(warning.help(format!("to keep the variable, add it to `{attribute}`")));
        }
    }
}

/// `None` if it is not even known which variables there will be.
async fn planned_versions(
    api: Option<&Api>,
    plan: &mut Plan<'_>,
) -> Result<Option<Vec<(String, Value)>>> {
    let (planned, prior) = (plan.planned().clone(), plan.prior().cloned());
    let memory = Memory::load(plan.private())?;
    let versions = prior.as_ref().map(known_versions).unwrap_or_default();
    let mut entries = Vec::new();
    for list in [Variables::TERRAFORM, Variables::ENVIRONMENT] {
        let wanted = &planned[list.attribute];
        if wanted.is_unknown() || wanted.items().iter().any(has_open_identity) {
            return Ok(None);
        }
        let before: HashSet<&Value> =
            prior.iter().flat_map(|it| it[list.attribute].items()).collect();
        let as_json = planned.get(list.attribute)?;
        for (at, (variable, json)) in wanted.items().iter().zip(super::items(&as_json)).enumerate()
        {
            let (key, path) =
                (list.full_name(text(&json["name"])), Path::from(list.attribute).index(at));
            let is_as_before = before.contains(variable);
            let version = versions.get(&key).filter(|_| is_as_before);
            let value = match api {
                _ if json["value_from"].is_null() => Ok(Some(text(&json["value"]).to_owned())),
                Some(api) => variables::value(api, json).await,
                None => return Ok(None),
            };
            let kept = match value {
                Ok(_) if variables::is_unread(json) => version,
                Ok(Some(value)) => version.filter(|version| memory.holds(&key, version, &value)),
                Ok(None) => continue,
                Err(Failure::Missing(error)) => return Err(about(path, error)),
                Err(Failure::Unreadable(error)) => {
                    plan.warn(unchecked(error).on(path));
                    let sent = memory.variables.get(&key).and_then(|known| known.version.as_ref());
                    match version.filter(|version| sent == Some(version)) {
                        None if is_as_before && memory.left_out.contains(&key) => continue,
                        None => return Ok(None),
                        kept => kept,
                    }
                }
            };
            entries.push((key, kept.map_or(Value::unknown(Type::STRING), |it| it.as_str().into())));
        }
    }
    Ok(Some(entries))
}

fn has_open_identity(variable: &Value) -> bool {
    ["name", "value_from"].iter().any(|name| variable.get(name).unwrap_or(variable).has_unknown())
}

fn unchecked(cause: Diagnostic) -> Diagnostic {
    Diagnostic::warning("The plan cannot show whether a value in the cluster has changed")
        .detail(cause.to_string())
}
