//! The flags of `schema`, `providers` and `metadata`.

use clap::{Args, Subcommand};

use super::installing::{Lock, Mirror};
use super::values::VariableFlags;

#[derive(Subcommand)]
pub(crate) enum Schema {
    /// Document a provider, a type or a schema file, as Markdown
    Show {
        /// A built-in or installed provider, one of its types, or a file; left out, lists the providers
        source: Option<String>,
        /// Only this resource type, or data.NAME for a data source
        #[arg(value_name = "TYPE")]
        type_name: Option<String>,
        /// Print the JSON of `providers schema`, with defaults and rules added
        #[arg(long)]
        json: bool,
    },
    /// List what changes from OLD to NEW, and exit with 2 if any of it is breaking
    Diff {
        /// A built-in or installed provider, one of its types, a file, or FILE:TYPE
        old: String,
        /// The same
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
        /// Print Terraform's JSON, which is the only form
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
    /// Download the providers into a folder that can serve as a mirror
    Mirror(Mirror),
    /// Add the checksums of packages for other platforms to .terraform.lock.hcl
    Lock(Lock),
    /// Print the schemas of the providers that the configuration and the state use
    Schema {
        /// Print Terraform's JSON, which is the only form
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        variables: VariableFlags,
    },
}
