//! Esker with providers of your own.
//!
//! This crate and [`provider`] (the crate `esker-provider`) are Esker's public Rust API. Every
//! other `esker-*` crate is internal, and may change in any release.
//!
//! ```no_run
//! # fn my_provider() -> esker::provider::Provider { unreachable!() }
//! fn main() -> std::process::ExitCode {
//!     esker::command_line().provider(my_provider()).run()
//! }
//! ```

pub use esker_cli::CommandLine;
pub use esker_provider as provider;

/// The whole command line, with the function library, the backends, the built-in providers and the plugin bridge.
pub fn command_line() -> CommandLine {
    let bare = CommandLine::new(esker_stdlib::functions(), esker_plugin::provider)
        .backend("azurerm", esker_backend_azure::open)
        .backend("cloud", esker_backend_hcp::open_cloud)
        .backend("consul", esker_backend_consul::open)
        .backend("gcs", esker_backend_google::open)
        .backend("http", esker_backend_http::open)
        .backend("kubernetes", esker_backend_kubernetes::open)
        .backend("remote", esker_backend_hcp::open_remote)
        .backend("s3", esker_backend_aws::open)
        .key_service("aws_kms", esker_backend_aws::open_kms)
        .key_service("gcp_kms", esker_backend_google::open_kms)
        .key_service("openbao", esker_backend_openbao::open)
        .module_source("gcs", esker_backend_google::open_objects)
        .module_source("s3", esker_backend_aws::open_objects)
        .converter(esker_tfc::convert);
    let services = [
        esker_kube::provider(),
        esker_maas::provider(),
        esker_spot::provider(),
        esker_tfc::provider(),
        esker_threefold::provider(),
    ];
    let remote = bare.remote_states();
    esker_builtin::providers(std::sync::Arc::new(move |environment, backend, config, workspace| {
        remote.outputs(environment, backend, config, workspace)
    }))
    .into_iter()
    .chain(services)
    .fold(bare, CommandLine::provider)
}
