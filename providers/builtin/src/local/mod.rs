//! `hashicorp/local`.

mod command;
mod content;
mod file;

use esker_provider::Provider;

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/local")
        .resource::<file::File<false>>("local_file")
        .resource::<file::File<true>>("local_sensitive_file")
        .local_data_source::<file::File<false>>("local_file")
        .local_data_source::<file::File<true>>("local_sensitive_file")
        .data_source::<command::Command>("local_command")
        .build()
}
