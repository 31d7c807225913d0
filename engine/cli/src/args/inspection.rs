//! The flags of the commands that question the state and its history, or look after them.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use esker_project::inspect::{Direction, Moment};

use super::shared::LockFlags;

#[derive(Args)]
pub(crate) struct At {
    /// Read the state as it was at this serial or time
    #[arg(long, value_name = "SERIAL|TIME")]
    pub at: Option<Moment>,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Showing {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
}

#[derive(Subcommand)]
pub(crate) enum Inspection {
    /// Query the state, its history, and module and provider versions with read-only SQL
    Sql(Sql),
    /// Show the state lock, unfinished operations, the last run, and tainted, incomplete or deposed
    /// objects
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the runs that changed the state, newest first
    Log {
        /// List only the runs that changed this module, resource, resource instance, glob or
        /// output.NAME
        address: Option<String>,
        /// List at most this many runs
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Compare two versions of the state, by serial or time
    Diff {
        /// The serial or time to compare from. Serial 0 is the empty state
        from: Moment,
        /// The serial or time to compare to. Defaults to the current state
        to: Option<Moment>,
        #[command(flatten)]
        showing: Showing,
    },
    /// Show which run last changed each attribute of a resource instance
    Blame {
        /// The address of the resource instance
        address: String,
        #[command(flatten)]
        showing: Showing,
    },
    /// Generate an HTML page for browsing resources, their dependencies and their history
    Report(Report),
    /// Restore an earlier version of the state, and record that as a new run
    Restore(Restore),
    /// Delete old versions from the state history
    Prune(Prune),
    /// Back up the state and history of all workspaces
    Backup {
        /// The SQLite file to create. To restore the backup, replace esker.db with this file
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check the state and history of all workspaces for corruption
    Check {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Re-encrypt the state with ESKER_NEW_STATE_KEY, or encrypt an unencrypted state with
    /// ESKER_STATE_KEY
    Rekey {
        /// Decrypt the state, and turn encryption off
        #[arg(long)]
        decrypt: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Discard the state changes that an earlier run could not save
    DiscardUnsaved {
        #[command(flatten)]
        locking: LockFlags,
    },
}

#[derive(Args)]
pub(crate) struct Sql {
    /// A SELECT statement over the views resources, objects, dependencies, outputs, runs, changes,
    /// modules and providers
    pub query: String,
    /// Query every root module in or below this folder, and add a `root` column to each view
    #[arg(long)]
    pub all: bool,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
    #[command(flatten)]
    pub at: At,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub(crate) struct Report {
    /// Include every root module in or below this folder, and the dependencies between them
    #[arg(long)]
    pub all: bool,
    /// Write the page to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// The serial or time of the state version to restore
    #[arg(value_name = "SERIAL")]
    pub moment: Moment,
    /// Show what would change, without changing the state
    #[arg(long)]
    pub dry_run: bool,
    /// Skip interactive approval
    #[arg(long)]
    pub auto_approve: bool,
    /// With -input=false, disable interactive prompts
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Prune {
    /// Keep the state versions of the last N runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(required_unless_present = "before", conflicts_with = "before")]
    pub keep: Option<u32>,
    /// Delete the state versions from before this serial or time
    #[arg(long, value_name = "SERIAL|TIME")]
    pub before: Option<Moment>,
    /// Show what would be deleted, without deleting it
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Impact {
    /// The address of a module, resource or resource instance, a glob, or output.NAME
    pub address: String,
    /// Search every root module in or below this folder, and follow outputs between them
    #[arg(long)]
    pub all: bool,
    /// List what the address depends on, instead of what depends on it
    #[arg(long)]
    pub reverse: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Impact {
    pub fn direction(&self) -> Direction {
        if self.reverse { Direction::ToDependencies } else { Direction::ToDependants }
    }
}
