//! The flags that say what to install, and from where.

use std::path::PathBuf;

use clap::Args;

use super::testing::TestFolder;
use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct InstallFlags {
    /// Take the newest versions that the constraints allow, not those that are locked or installed
    #[arg(long)]
    pub upgrade: bool,
    /// With -get=false, install no modules
    #[arg(long, default_value_t = true)]
    pub get: bool,
    /// Look for providers only in this filesystem mirror; may be repeated
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// With -lockfile=readonly, fail rather than change .terraform.lock.hcl
    #[arg(long, value_name = "MODE", value_parser = ["readonly"])]
    pub lockfile: Option<String>,
}

#[derive(Args)]
pub(crate) struct Lock {
    /// Only these, such as hashicorp/aws
    #[arg(value_name = "PROVIDER")]
    pub providers: Vec<String>,
    /// Such as darwin_arm64; may be repeated, and is this machine's if left out
    #[arg(long, value_name = "OS_ARCH", value_parser = platform)]
    pub platform: Vec<String>,
    /// Take the packages from a filesystem mirror, not from their registries
    #[arg(long, value_name = "DIR")]
    pub fs_mirror: Option<PathBuf>,
    /// Take them from a network mirror
    #[arg(long, value_name = "URL", conflicts_with = "fs_mirror")]
    pub net_mirror: Option<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Mirror {
    /// Where the packages go
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Such as darwin_arm64; may be repeated, and is this machine's if left out
    #[arg(long, value_name = "OS_ARCH", value_parser = platform)]
    pub platform: Vec<String>,
    /// With -lock-file=false, take the newest versions and not those that are locked
    #[arg(long, default_value_t = true)]
    pub lock_file: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Get {
    /// Download modules again, even if they are installed
    #[arg(long)]
    pub update: bool,
    #[command(flatten)]
    pub tests: TestFolder,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Host {
    /// The name of the host
    #[arg(default_value = "app.terraform.io")]
    pub host: String,
}

fn platform(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
    match text.split_once('_') {
        Some((system, processor)) if is_word(system) && is_word(processor) => Ok(text.into()),
        _ => Err("write it as in linux_amd64"),
    }
}
