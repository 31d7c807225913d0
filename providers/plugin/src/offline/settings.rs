//! Settings with which a provider can plan, and looks for no credentials.
//!
//! Most binaries sign in when they are configured, whatever their settings are, so they get none.

use esker_value::{Environment, Schema, Value, convert};

struct Recipe {
    /// A provider that has all of these settings is the one that the recipe is for.
    fixed: &'static [(&'static str, &'static str)],
    /// The user's settings that shape a plan, and lead nowhere.
    kept: &'static [&'static str],
    /// The same for those that it needs: each with its variables, and the value of last resort.
    needed: &'static [(&'static str, &'static [&'static str], &'static str)],
}

const AWS: Recipe = Recipe {
    fixed: &[
        ("access_key", "offline"),
        ("secret_key", "offline"),
        ("max_retries", "1"),
        ("skip_credentials_validation", "true"),
        ("skip_metadata_api_check", "true"),
        ("skip_region_validation", "true"),
        ("skip_requesting_account_id", "true"),
    ],
    kept: &["default_tags", "ignore_tags"],
    needed: &[("region", &["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1")],
};

const GOOGLE: Recipe = Recipe {
    fixed: &[("access_token", "offline"), ("user_project_override", "false")],
    kept: &[
        "add_terraform_attribution_label",
        "default_labels",
        "terraform_attribution_label_addition_strategy",
    ],
    needed: &[
        ("project", &["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT"], "offline-project"),
        ("region", &["GOOGLE_REGION"], "us-central1"),
        ("zone", &["GOOGLE_ZONE"], "us-central1-a"),
    ],
};

/// The settings to configure it with, if there are any that are known to be harmless.
pub fn harmless_settings(
    schema: &Schema,
    settings: &Value,
    environment: &Environment,
) -> Option<Value> {
    let fits =
        |recipe: &Recipe| recipe.fixed.iter().all(|(name, _)| schema.block.get(name).is_some());
    let Recipe { fixed, kept, needed } = [AWS, GOOGLE].into_iter().find(fits)?;
    let items = schema.block.iter().zip(settings.items()).map(|((name, attribute), given)| {
        if let Some((_, text)) = fixed.iter().find(|it| name == it.0) {
            return convert(&Value::from(*text), attribute.ty()).ok();
        }
        Some(match needed.iter().find(|it| name == it.0) {
            Some((_, variables, last_resort)) => given
                .as_str()
                .or(variables.iter().find_map(|it| environment.text(it)))
                .unwrap_or(last_resort)
                .into(),
            None if kept.contains(&name.as_str()) => given.clone(),
            None => Value::null(attribute.ty()),
        })
    });
    let settings = settings.with_items(items.collect::<Option<_>>()?);
    Some(crate::objects::without_null_blocks(&schema.block, &settings))
}
