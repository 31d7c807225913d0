//! The flags of `schema`, `providers` and `metadata`.

use clap::{Args, Subcommand};

use super::installing::{Lock, Mirror};
use super::values::VariableFlags;

#[derive(Subcommand)]
pub(crate) enum Schema {
    /// Print Markdown documentation for a provider, a resource type or a schema file
    Show {
        /// A built-in or installed provider, one of its resource types, or a schema file. By
        /// default, list the providers
        source: Option<String>,
        /// Show only this resource type, or data.NAME for a data source
        #[arg(value_name = "TYPE")]
        type_name: Option<String>,
        /// Print JSON in the format of `providers schema`, with defaults and rules added
        #[arg(long)]
        json: bool,
    },
    /// Compare two schemas, and exit with 2 if there are breaking changes
    Diff {
        /// The old schema: a built-in or installed provider, one of its resource types, a file, or
        /// FILE:TYPE
        old: String,
        /// The new schema, in any of the same forms
        new: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Metadata {
    /// Print the signature of each function
    Functions {
        /// Print Terraform's JSON format (required)
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub(crate) struct Providers {
    #[command(subcommand)]
    pub command: Option<ProvidersCommand>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Subcommand)]
pub(crate) enum ProvidersCommand {
    /// Save the required providers to a folder, for use as a mirror
    Mirror(Mirror),
    /// Write provider checksums for one or more platforms to .terraform.lock.hcl
    Lock(Lock),
    /// Print the schemas of the providers that the configuration and the state use
    Schema {
        /// Print Terraform's JSON format (required)
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        variables: VariableFlags,
    },
}
