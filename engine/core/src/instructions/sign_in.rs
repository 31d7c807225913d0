//! The providers' arguments that say who signs in, and not what is managed. Teams review with one
//! role and apply with another, so a digest leaves these out. `docs/reference/review.md` lists them too.

use esker_value::{Value, View};

const ARGUMENTS: &[&str] = &[
    "access_key",
    "access_token",
    "ado_pipeline_service_connection_id",
    "api_key",
    "api_token",
    "app_auth",
    "assume_role",
    "assume_role_with_web_identity",
    "client_certificate",
    "client_certificate_password",
    "client_certificate_path",
    "client_id",
    "client_id_file_path",
    "client_key",
    "client_secret",
    "client_secret_file_path",
    "config_context_auth_info",
    "config_path",
    "config_paths",
    "credentials",
    "exec",
    "external_credentials",
    "impersonate_service_account",
    "impersonate_service_account_delegates",
    "msi_endpoint",
    "oidc_request_token",
    "oidc_request_url",
    "oidc_token",
    "oidc_token_file_path",
    "password",
    "profile",
    "role_arn",
    "secret_key",
    "shared_config_files",
    "shared_credentials_file",
    "shared_credentials_files",
    "token",
    "token_file",
    "use_aks_workload_identity",
    "use_cli",
    "use_msi",
    "use_oidc",
    "user",
    "username",
];

pub(super) fn is_argument(name: &str) -> bool {
    ARGUMENTS.contains(&name) || name.starts_with("auth_login")
}

/// Settings without their secrets and sign-in arguments, and without the arguments that are not
/// set. The keys of a map, such as tags, are data and stay.
pub(super) fn omit(value: &Value) -> Value {
    let is_unset = |it: &Value| it.is_null() || (it.items().is_empty() && !is_single(it));
    match value.view() {
        _ if value.marks().is_secret() => Value::NULL,
        View::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !is_argument(name));
            Value::object(kept.map(|(name, it)| (name, omit(it))).filter(|it| !is_unset(&it.1)))
        }
        View::Map(fields) => Value::object(fields.iter().map(|(key, it)| (key, omit(it)))),
        View::List(items) | View::Set(items) | View::Tuple(items) => {
            Value::tuple(items.iter().map(omit))
        }
        _ => value.clone(),
    }
}

fn is_single(value: &Value) -> bool {
    value.is_unknown() || value.ty().is_primitive()
}

#[cfg(test)]
mod tests {
    use esker_value::{Marks, Type};

    use super::*;

    #[test]
    fn who_signs_in_is_left_out_at_any_depth_but_a_tag_of_that_name_stays() {
        let settings = |role: &str, tag: &str| {
            let tags = Value::map(Type::STRING, [("profile", Value::from(tag))]);
            omit(&Value::object([
                ("assume_role", Value::tuple([Value::object([("arn", role.into())])])),
                ("kubernetes", Value::object([("exec", role.into()), ("host", "h".into())])),
                ("header", Value::from(role).with_marks(Marks::SENSITIVE)),
                ("default_tags", Value::object([("tags", tags)])),
            ]))
        };
        assert_eq!(settings("reader", "a"), settings("writer", "a"));
        assert_ne!(settings("reader", "a"), settings("reader", "b"));
    }

    #[test]
    fn the_manual_lists_each_argument() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/review.md");
        let page = std::fs::read_to_string(path).unwrap();
        ARGUMENTS.iter().for_each(|name| assert!(page.contains(&format!("`{name}`")), "{name}"));
    }
}
