//! A provider for an offline review, which has to plan with no credentials and no network.
//!
//! A binary looks for credentials when it is configured, whatever its settings are, so it is left
//! unconfigured. The AWS provider cannot plan so, but it has settings that switch each look off.

use esker_value::{Environment, Schema, Value, convert};
use tokio::process::Command;

/// Nothing can listen on port 0.
const NOWHERE: &str = "http://127.0.0.1:0";
/// What shapes the AWS provider's plans, and leads it nowhere.
const KEPT: [&str; 3] = ["default_tags", "ignore_tags", "region"];
const FIXED: [(&str, &str); 7] = [
    ("access_key", "offline"),
    ("secret_key", "offline"),
    ("max_retries", "1"),
    ("skip_credentials_validation", "true"),
    ("skip_metadata_api_check", "true"),
    ("skip_region_validation", "true"),
    ("skip_requesting_account_id", "true"),
];

/// Takes away the user's environment and home folder, and sends HTTP to a proxy that is not there.
pub fn isolate(command: &mut Command, home: &std::path::Path, environment: &Environment) {
    command.env_clear().env("HOME", home).env("AWS_EC2_METADATA_DISABLED", "true");
    command.envs(["HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL"].map(|name| (name, NOWHERE)));
    command.envs(environment.variable("SYSTEMROOT").map(|value| ("SYSTEMROOT", value)));
}

/// The settings to configure it with, if there are any that are known to be harmless.
pub fn harmless_settings(
    schema: &Schema,
    settings: &Value,
    environment: &Environment,
) -> Option<Value> {
    FIXED.iter().try_for_each(|(name, _)| schema.block.get(name).map(drop))?;
    let region = ["AWS_REGION", "AWS_DEFAULT_REGION"].iter().find_map(|it| environment.text(it));
    let region = region.unwrap_or("us-east-1");
    let items = schema.block.iter().zip(settings.items()).map(|((name, attribute), given)| {
        match FIXED.iter().find(|(fixed, _)| name == fixed) {
            Some((_, text)) => convert(&Value::from(*text), attribute.ty()).ok(),
            None if name == "region" && given.as_str().is_none() => Some(region.into()),
            None if KEPT.contains(&name.as_str()) => Some(given.clone()),
            None => Some(Value::null(attribute.ty())),
        }
    });
    let settings = settings.with_items(items.collect::<Option<_>>()?);
    Some(crate::objects::without_null_blocks(&schema.block, &settings))
}
