//! The provider `maas`: borrows machines that a MAAS server already knows. Internal.

mod allocation;
mod api;
mod create;
mod credentials;
mod events;
mod instance;
mod lease;
mod listing;
mod machine;
mod release;
mod schema;

use esker_provider::{Provider, ProviderBuilder};

pub fn provider() -> Provider {
    ProviderBuilder::with_environment("negronjl/maas", api::Api::new)
        .settings(schema::settings)
        .resource::<instance::Instance>("maas_instance")
        .data_source::<listing::Machines>("maas_machines")
        .build()
}
