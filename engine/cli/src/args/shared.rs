//! The flags that many commands have.

use std::time::Duration;

use clap::Args;
use esker_project::LockOptions;
use esker_value::Diagnostic;

use super::values;

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct WarningFlags {
    /// Show each warning on one line
    #[arg(long)]
    pub compact_warnings: bool,
}

#[derive(Args)]
pub(crate) struct LockFlags {
    /// Has no effect: commands that change the state always lock it, and read-only commands never
    /// do
    #[arg(long, hide = true, default_value_t = true)]
    pub lock: bool,
    /// How long to wait for the state lock, such as 30s
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = values::duration)]
    pub lock_timeout: Duration,
}

impl LockFlags {
    pub fn options(&self) -> LockOptions {
        LockOptions { timeout: self.lock_timeout, is_unwanted: !self.lock }
    }
}

pub(crate) fn conflict(one: &str, other: &str) -> Diagnostic {
    Diagnostic::error(format!("`{one}` and `{other}` cannot be used together"))
}
