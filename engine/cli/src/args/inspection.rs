//! The flags of the commands that question the state and its history, or look after them.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use esker_project::inspect::{Direction, Moment};

use super::shared::LockFlags;

#[derive(Args)]
pub(crate) struct At {
    /// Read the state as it was after this serial, or at this time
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
    /// Run read-only SQL over the state, its history, and the versions of modules and providers
    Sql(Sql),
    /// Show the lock, unfinished operations, unsound objects and the last run
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the runs that changed the state, latest first
    Log {
        /// Only those that changed this module, resource, instance, glob or output.NAME
        address: Option<String>,
        /// Only so many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Compare the states of two serials or times
    Diff {
        from: Moment,
        /// The current state if left out
        to: Option<Moment>,
        #[command(flatten)]
        showing: Showing,
    },
    /// Give the run that last changed each attribute of an object
    Blame {
        address: String,
        #[command(flatten)]
        showing: Showing,
    },
    /// Print one HTML page in which to browse the objects, their dependencies and their history
    Report(Report),
    /// Make an earlier state current, as a new run
    Restore(Restore),
    /// Erase old history
    Prune(Prune),
    /// Write a consistent copy of all workspaces, with their history
    Backup {
        /// A new SQLite file, which can take the place of esker.db
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Look for damage in all workspaces and their history
    Check {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Encrypt with ESKER_NEW_STATE_KEY, or a plain state with ESKER_STATE_KEY
    Rekey {
        /// Turn encryption off
        #[arg(long)]
        decrypt: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Go on without the work that an earlier run could not save
    DiscardUnsaved {
        #[command(flatten)]
        locking: LockFlags,
    },
}

#[derive(Args)]
pub(crate) struct Sql {
    /// One SELECT over resources, objects, dependencies, outputs, runs, changes, modules and providers
    pub query: String,
    /// Read every root module in this folder and below it, and add the column `root` to each view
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
    /// Show every root module in this folder and below it, and which reads which
    #[arg(long)]
    pub all: bool,
    /// Write it to this file instead
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A serial or a time
    #[arg(value_name = "SERIAL")]
    pub moment: Moment,
    /// Only say what would change
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    /// With -input=false, never ask anything
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Prune {
    /// Keep the states of the last N runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(required_unless_present = "before", conflicts_with = "before")]
    pub keep: Option<u32>,
    /// Keep the state of this serial or time, and all later ones
    #[arg(long, value_name = "SERIAL|TIME")]
    pub before: Option<Moment>,
    /// Only say what would be erased
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Impact {
    /// A module, a resource, an instance, a glob or output.NAME
    pub address: String,
    /// Look in every root module in this folder and below it, and follow outputs between them
    #[arg(long)]
    pub all: bool,
    /// List what it depends on instead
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
