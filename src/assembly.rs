//! The functions, backends and providers that this build of Esker has.

use std::sync::Arc;

use esker_project::Session;

pub(crate) fn session() -> Session {
    let mut session = Session::new(esker_stdlib::functions(), esker_plugin::provider);
    session.add_backend("azurerm", esker_backend_azure::open);
    session.add_backend("cloud", esker_backend_hcp::open_cloud);
    session.add_backend("consul", esker_backend_consul::open);
    session.add_backend("gcs", esker_backend_google::open);
    session.add_backend("http", esker_backend_http::open);
    session.add_backend("kubernetes", esker_backend_kubernetes::open);
    session.add_backend("remote", esker_backend_hcp::open_remote);
    session.add_backend("s3", esker_backend_aws::open);
    session.add_key_service("aws_kms", esker_backend_aws::open_kms);
    session.add_key_service("gcp_kms", esker_backend_google::open_kms);
    session.add_key_service("openbao", esker_backend_openbao::open);
    session.add_module_source("gcs", esker_backend_google::open_objects);
    session.add_module_source("s3", esker_backend_aws::open_objects);

    let remote = session.remote_states();
    let built_in =
        esker_builtin::providers(Arc::new(move |environment, backend, config, workspace| {
            remote.outputs(environment, backend, config, workspace)
        }));
    let services = [
        // The `kubernetes` backend needs this crate in any case, so it has no feature.
        esker_kube::provider(),
        #[cfg(feature = "maas")]
        esker_maas::provider(),
        #[cfg(feature = "spot")]
        esker_spot::provider(),
        #[cfg(feature = "tfc")]
        esker_tfc::provider(),
        #[cfg(feature = "threefold")]
        esker_threefold::provider(),
    ];
    built_in.into_iter().chain(services).for_each(|provider| session.add_provider(provider));
    session
}
