//! A provider for an offline review, which has to plan with no credentials and no network.

mod connection;
mod settings;

pub use connection::OfflineConnection;
use esker_value::Environment;
pub use settings::harmless_settings;
use tokio::process::Command;

/// Nothing can listen on port 0.
const NOWHERE: &str = "127.0.0.1:0";

/// Takes away the user's environment and home folder, and sends HTTP to a proxy that is not there.
pub fn isolate(command: &mut Command, home: &std::path::Path, environment: &Environment) {
    command
        .env_clear()
        .env("HOME", home)
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("GCE_METADATA_HOST", NOWHERE);
    command.envs(
        ["HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL"]
            .map(|name| (name, format!("http://{NOWHERE}"))),
    );
    command.envs(environment.variable("SYSTEMROOT").map(|value| ("SYSTEMROOT", value)));
}
