//! Esker with `lab`, a provider for the end-to-end tests that uses only the public API.
//!
//! Its service is the folder `service` in the project:
//!
//! | File | Holds |
//! |---|---|
//! | `REGION/ID.json` | One object. Edit or delete it to make drift |
//! | `calls.jsonl` | A line for each call, with what the provider was sent |
//! | `CALL-NAME.fault` | How that call fails for the object with that `name`; see [`service::Fault`] |

#![allow(clippy::disallowed_methods, reason = "tests steer it through the environment")]

mod nodes;
mod resources;
mod schemas;
mod service;

use std::process::ExitCode;

use esker::provider::{Provider, ProviderBuilder};

use crate::resources::{Disk, Lookup, Relic, Stored, Thing};
use crate::service::Service;

fn lab() -> Provider {
    ProviderBuilder::new("esker/lab", |settings| settings.parse::<Service>())
        .settings(schemas::settings)
        .resource::<Stored<Thing>>("lab_thing")
        .resource::<Stored<Disk>>("lab_disk")
        .resource::<Stored<Relic>>("lab_relic")
        .resource::<nodes::Node>("lab_node")
        .data_source::<Lookup>("lab_lookup")
        .build()
}

fn main() -> ExitCode {
    esker::command_line().provider(lab()).run()
}
