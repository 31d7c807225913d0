//! `esker version`. Tools read the language's version from it, so that comes first.

use std::collections::BTreeMap;

use esker_install::{LockFile, own_platform};
use esker_project::Result;
use esker_value::{Environment, LANGUAGE_VERSION, OPENTOFU_VERSION};
use serde_json::json;

use crate::args::Version;
use crate::terminal::Terminal;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(super) fn run(environment: &Environment, terminal: &Terminal, flags: &Version) -> Result {
    if flags.json {
        let lock = LockFile::read(environment).unwrap_or_default();
        let selections = lock.versions().map(|(source, it)| (source.to_string(), it.to_string()));
        return terminal.print_json(&json!({
            "terraform_version": LANGUAGE_VERSION,
            "esker_version": RELEASE,
            "platform": own_platform(),
            "provider_selections": selections.collect::<BTreeMap<_, _>>(),
        }));
    }
    terminal.print(&format!(
        "Esker v{LANGUAGE_VERSION} (release {RELEASE})\nReads the language of Terraform v{LANGUAGE_VERSION} and OpenTofu v{OPENTOFU_VERSION}\non {}\n",
        own_platform()
    ))
}
