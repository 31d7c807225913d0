//! The flags of `fmt`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Format {
    /// Files or folders to format, or - for standard input. Defaults to the current folder
    #[arg(value_name = "TARGET")]
    pub targets: Vec<PathBuf>,
    /// With -list=false, do not list the files whose formatting differs
    #[arg(long, default_value_t = true)]
    pub list: bool,
    /// With -write=false, do not overwrite the files
    #[arg(long, default_value_t = true)]
    pub write: bool,
    /// Show a diff of the formatting changes
    #[arg(long)]
    pub diff: bool,
    /// Only check the formatting, and exit with 3 if any file needs changes
    #[arg(long)]
    pub check: bool,
    /// Also format the files in subfolders
    #[arg(long)]
    pub recursive: bool,
}
