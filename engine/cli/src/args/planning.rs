//! The flags of the commands that plan.

use std::path::PathBuf;

use clap::Args;
use esker_core::{PlanOptions, Refresh as RefreshScope};
use esker_plan::Goal;
use esker_project::run::Expectation;
use esker_value::{Address, Diagnostic, Diagnostics, Environment};

use super::narrowing::Narrowing;
use super::policy::PolicyFlags;
use super::roots::Affected;
use super::shared::{LockFlags, WarningFlags, conflict};
use super::values::VariableFlags;

/// The flags that `plan`, `apply` and `destroy` share.
#[derive(Args)]
pub(crate) struct Planning {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub narrowing: Narrowing,
    /// With -refresh=false, skip checking remote objects for changes. With -refresh=changed,
    /// refresh only the resources that would change and the resources they refer to
    #[arg(long, value_name = "true|false|changed", num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true", hide_default_value = true, value_parser = refresh)]
    pub refresh: RefreshScope,
    /// With -input=false, disable interactive prompts
    #[arg(long, default_value_t = true)]
    pub input: bool,
    /// Limit the number of concurrent operations
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub parallelism: u32,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
    /// Do not print progress messages
    #[arg(long)]
    pub concise: bool,
    #[command(flatten)]
    pub locking: LockFlags,
    #[command(flatten)]
    pub warnings: WarningFlags,
}

#[derive(Args)]
pub(crate) struct Plan {
    /// Save the plan to this file, which can be passed to `apply`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Generate configuration in this new file for import targets that have no resource block
    #[arg(long, value_name = "FILE")]
    pub generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    pub mode: Mode,
    /// Exit with 2 if there are changes, 0 if there are none, and 1 on an error
    #[arg(long)]
    pub detailed_exitcode: bool,
    #[command(flatten)]
    pub roots: Affected,
    #[command(flatten)]
    pub policies: PolicyFlags,
    #[command(flatten)]
    pub stream: Stream,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Apply {
    /// A saved plan to apply, without asking for approval
    pub plan: Option<PathBuf>,
    #[command(flatten)]
    pub mode: Mode,
    #[command(flatten)]
    pub run: Destroy,
    /// Scripts read another last line from `destroy` than from `apply -destroy`.
    #[arg(skip)]
    pub is_destroy_command: bool,
}

#[derive(Args)]
pub(crate) struct Destroy {
    /// Skip interactive approval
    #[arg(long)]
    pub auto_approve: bool,
    /// Apply only if the plan has this digest from `esker review`. `comment` reads the digest from
    /// the review on the merged pull request
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    pub expect: Option<Expectation>,
    /// Do not fail a destroy when resources with `destroy = false` are only removed from the state
    #[arg(long)]
    pub suppress_forget_errors: bool,
    #[command(flatten)]
    pub roots: Affected,
    #[command(flatten)]
    pub policies: PolicyFlags,
    #[command(flatten)]
    pub stream: Stream,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Refresh {
    #[command(flatten)]
    pub stream: Stream,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Stream {
    /// Print Terraform's machine-readable JSON events, one per line, and disable interactive
    /// prompts
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Graph {
    /// With -type=plan, also draw variables, locals, outputs, modules and providers
    #[arg(long = "type", value_name = "TYPE", value_parser = ["plan"])]
    pub kind: Option<String>,
    /// The output format
    #[arg(long, default_value = "dot", value_parser = ["dot", "mermaid"])]
    pub format: String,
    /// Print the nodes and edges as JSON instead
    #[arg(long)]
    pub json: bool,
    /// Draw the edges of cycles in red
    #[arg(long)]
    pub draw_cycles: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

/// What a plan aims at.
#[derive(Args, Default)]
pub(crate) struct Mode {
    /// Plan to destroy all resources in the state
    #[arg(long)]
    pub destroy: bool,
    /// Only update the state to match remote objects, without changing infrastructure
    #[arg(long)]
    pub refresh_only: bool,
    /// Force replacement of this resource instance; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = resource_instance)]
    pub replace: Vec<Address>,
}

fn resource_instance(text: &str) -> Result<Address, String> {
    match text.parse::<Address>().map_err(|error| error.to_string())? {
        address if address.resource.mode == esker_value::Mode::Managed => Ok(address),
        _ => Err("a data source cannot be replaced".into()),
    }
}

fn refresh(text: &str) -> Result<RefreshScope, &'static str> {
    match esker_value::parse_go_bool(text) {
        Some(true) => Ok(RefreshScope::All),
        Some(false) => Ok(RefreshScope::Off),
        None if text == "changed" => Ok(RefreshScope::Changed),
        None => Err("write true, false or changed"),
    }
}

fn digest(text: &str) -> Result<Expectation, &'static str> {
    let is_of_one_plan =
        text.len() == esker_plan::Digest::LENGTH && text.chars().all(|c| c.is_ascii_hexdigit());
    match text {
        "comment" => Ok(Expectation::Comment),
        _ if is_of_one_plan || esker_plan::JointDigest::parse(text).is_some() => {
            Ok(Expectation::Digest(text.into()))
        }
        _ => Err("write the digest that `esker review` shows, or `comment`"),
    }
}

impl Apply {
    pub fn of_destroy(run: Destroy) -> Self {
        Self {
            plan: None,
            mode: Mode { destroy: true, ..Mode::default() },
            run,
            is_destroy_command: true,
        }
    }
}

impl Planning {
    /// The flag by which some objects are not read, if there is one.
    pub fn partial_refresh(&self) -> Option<&'static str> {
        match self.refresh {
            RefreshScope::All => None,
            RefreshScope::Changed => Some("-refresh=changed"),
            RefreshScope::Off => Some("-refresh=false"),
        }
    }

    pub fn options(
        &self,
        mode: &Mode,
        environment: &Environment,
    ) -> Result<PlanOptions, Diagnostics> {
        let selection = self.narrowing.selection(environment)?;
        mode.refuse_conflicts(self)?;
        Ok(PlanOptions {
            refresh: self.refresh,
            selection,
            replace: mode.replace.clone(),
            ..PlanOptions::new(mode.goal(), self.parallelism as usize)
        })
    }
}

impl Mode {
    pub fn goal(&self) -> Goal {
        match self {
            Self { destroy: true, .. } => Goal::Destroy,
            Self { refresh_only: true, .. } => Goal::Refresh,
            _ => Goal::Converge,
        }
    }

    fn refuse_conflicts(&self, planning: &Planning) -> Result<(), Diagnostic> {
        let replaces = !self.replace.is_empty();
        let (one, other) = match self {
            Self { destroy: true, refresh_only: true, .. } => ("-destroy", "-refresh-only"),
            Self { destroy: true, .. } if replaces => ("-destroy", "-replace"),
            Self { refresh_only: true, .. } if replaces => ("-refresh-only", "-replace"),
            Self { refresh_only: true, .. } if let Some(flag) = planning.partial_refresh() => {
                ("-refresh-only", flag)
            }
            _ => return Ok(()),
        };
        Err(conflict(one, other))
    }
}
