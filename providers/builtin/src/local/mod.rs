//! `hashicorp/local`.

mod command;
mod content;
mod file;

use esker_provider::{Diagnostic, Environment, Provider, Result, Type, Value};

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/local")
        .replacing_binary("2.9.0")
        .resource::<file::File<false>>("local_file")
        .resource::<file::File<true>>("local_sensitive_file")
        .local_data_source::<file::File<false>>("local_file")
        .local_data_source::<file::File<true>>("local_sensitive_file")
        .data_source::<command::Command>("local_command")
        .ephemeral::<command::Command>("local_command")
        .function("direxists", Type::STRING, is_folder)
        .build()
}

fn is_folder(path: &Value, environment: &Environment) -> Result<Value> {
    match std::fs::metadata(environment.resolve(path.as_str().unwrap_or_default())) {
        Ok(found) if found.is_dir() => Ok(true.into()),
        Ok(_) => Err(Diagnostic::error("the path exists, but is not a directory")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(error.into()),
    }
}
