//! The flags of `fmt`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Format {
    /// Files or folders, or - for standard input; the current folder if left out
    #[arg(value_name = "TARGET")]
    pub targets: Vec<PathBuf>,
    /// With -list=false, do not name the files that change
    #[arg(long, default_value_t = true)]
    pub list: bool,
    /// With -write=false, change no file
    #[arg(long, default_value_t = true)]
    pub write: bool,
    /// Show the changes
    #[arg(long)]
    pub diff: bool,
    /// Change no file, and exit with 3 if one would change
    #[arg(long)]
    pub check: bool,
    /// Also format the files in subfolders
    #[arg(long)]
    pub recursive: bool,
}
