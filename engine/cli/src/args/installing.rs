//! The flags that say what to install, and from where.

use std::path::PathBuf;

use clap::Args;

use super::testing::TestFolder;
use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct InstallFlags {
    /// Install the newest module and provider versions that the constraints allow, ignoring locked
    /// or installed versions
    #[arg(long)]
    pub upgrade: bool,
    /// With -get=false, do not download modules
    #[arg(long, default_value_t = true)]
    pub get: bool,
    /// Look for providers only in this filesystem mirror; may be repeated
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// With -lockfile=readonly, fail instead of changing .terraform.lock.hcl
    #[arg(long, value_name = "MODE", value_parser = ["readonly"])]
    pub lockfile: Option<String>,
}

#[derive(Args)]
pub(crate) struct Lock {
    /// The providers to lock, such as hashicorp/aws. Defaults to all required providers
    #[arg(value_name = "PROVIDER")]
    pub providers: Vec<String>,
    /// A target platform, such as darwin_arm64; may be repeated. Defaults to the current platform
    #[arg(long, value_name = "OS_ARCH", value_parser = platform)]
    pub platform: Vec<String>,
    /// Get provider packages from this filesystem mirror instead of their registries
    #[arg(long, value_name = "DIR")]
    pub fs_mirror: Option<PathBuf>,
    /// Get provider packages from this network mirror instead of their registries
    #[arg(long, value_name = "URL", conflicts_with = "fs_mirror")]
    pub net_mirror: Option<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Mirror {
    /// The folder in which to save the provider packages
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// A target platform, such as darwin_arm64; may be repeated. Defaults to the current platform
    #[arg(long, value_name = "OS_ARCH", value_parser = platform)]
    pub platform: Vec<String>,
    /// With -lock-file=false, ignore the lock file and mirror the newest allowed versions
    #[arg(long, default_value_t = true)]
    pub lock_file: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Get {
    /// Download modules again, even if they are already installed
    #[arg(long)]
    pub update: bool,
    #[command(flatten)]
    pub tests: TestFolder,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub(crate) struct Host {
    /// The host name of the registry or HCP Terraform
    #[arg(default_value = "app.terraform.io")]
    pub host: String,
}

fn platform(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
    match text.split_once('_') {
        Some((system, processor)) if is_word(system) && is_word(processor) => Ok(text.into()),
        _ => Err("write the platform as OS_ARCH, such as linux_amd64"),
    }
}
