//! The flags of `review`, `why` and `drift`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use esker_core::Refresh;
use esker_plan::Goal;
use esker_report::review::{Kind, Review as Report};
use esker_value::{Diagnostic, Pattern};

use super::planning::{Mode, Planning};
use super::policy::PolicyFlags;
use super::roots::{Affected, All};
use super::shared::conflict;

#[derive(Args)]
pub(crate) struct Review {
    /// A saved plan, its `show -json` output, or a saved review. Several files are combined into
    /// one review. By default, create a new plan
    #[arg(value_name = "PLAN")]
    pub plans: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t = Layout::Markdown)]
    pub format: Layout,
    /// Limit the Markdown to this many bytes, or 0 for no limit [default: what fits in a comment]
    #[arg(long, value_name = "BYTES", value_parser = size)]
    pub max_size: Option<usize>,
    /// Post or update the review as a comment on the CI job's pull or merge request
    #[arg(long)]
    pub post: bool,
    /// Post the review even if there is no state, for a root module that has never been applied
    #[arg(long)]
    pub new_state: bool,
    /// Exit with 3 if the plan has or may have these kinds of change, such as destroy,replace
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kind)]
    pub fail_on: Vec<Kind>,
    /// Exempt this resource, module or glob from -fail-on; may be repeated
    #[arg(long, value_name = "ADDRESS", requires = "fail_on")]
    pub allow: Vec<Pattern>,
    #[command(flatten)]
    pub roots: All,
    #[command(flatten)]
    pub policies: PolicyFlags,
    #[command(flatten)]
    pub choice: PlanChoice,
}

#[derive(Args)]
pub(crate) struct Why {
    /// The address of a resource instance, resource or module, or a glob
    pub address: Pattern,
    /// A saved plan, or its `show -json` output. By default, create a new plan
    pub plan: Option<PathBuf>,
    #[command(flatten)]
    pub choice: PlanChoice,
}

#[derive(Args)]
#[command(mut_arg("show_sensitive", |it| it.hide(true)), mut_arg("concise", |it| it.hide(true)), mut_arg("refresh", |it| it.hide(true)))]
pub(crate) struct Drift {
    /// The output format
    #[arg(long, value_enum, default_value_t = Layout::Markdown)]
    pub format: Layout,
    /// Limit the Markdown to this many bytes, or 0 for no limit [default: what fits in a comment]
    #[arg(long, value_name = "BYTES", value_parser = size)]
    pub max_size: Option<usize>,
    /// Compare with this earlier JSON report, and exit with 2 only for new drift
    #[arg(long, value_name = "FILE")]
    pub since: Option<PathBuf>,
    #[command(flatten)]
    pub roots: Affected,

    #[command(flatten)]
    pub planning: Planning,
}

/// How a fresh plan is made.
#[derive(Args)]
#[command(mut_arg("show_sensitive", |it| it.hide(true)), mut_arg("concise", |it| it.hide(true)))]
pub(crate) struct PlanChoice {
    /// Compare with the merge base of HEAD and this git revision
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Plan without state, credentials or network access, assuming that the -base revision is fully
    /// applied
    #[arg(long, requires = "base")]
    pub offline: bool,
    #[command(flatten)]
    pub mode: Mode,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Layout {
    Markdown,
    Html,
    Json,
}

fn kind(name: &str) -> Result<Kind, String> {
    let found = Kind::ALL.into_iter().find(|kind| kind.name() == name.trim());
    found.ok_or_else(|| format!("write one or more of {}", Kind::ALL.map(Kind::name).join(",")))
}

fn size(text: &str) -> Result<usize, String> {
    match text.parse() {
        Ok(0) => Ok(usize::MAX),
        Ok(size) if size >= Report::SMALLEST_LIMIT => Ok(size),
        _ => Err(format!(
            "write 0 for no limit, or a number that is at least {}",
            Report::SMALLEST_LIMIT
        )),
    }
}

impl Drift {
    pub fn refuse_conflicts(&self) -> Result<(), Diagnostic> {
        if let Some(flag) = self.planning.partial_refresh() {
            return Err(Diagnostic::error(format!(
                "`drift` must refresh every resource, so it cannot be used with `{flag}`"
            )));
        }
        Err(Diagnostic::error(match self {
            _ if self.planning.show_sensitive => "A drift report never shows sensitive values",
            Self { max_size: Some(_), format: Layout::Html | Layout::Json, .. } => {
                "`-max-size` is only for Markdown"
            }
            _ => return Ok(()),
        }))
    }
}

impl PlanChoice {
    pub fn refuse_conflicts(&self, has_file: bool) -> Result<(), Diagnostic> {
        let Self { base, offline, mode, planning } = self;
        let is_narrowed = planning.narrowing.is_given();
        let shapes_plan = base.is_some()
            || is_narrowed
            || mode.goal() != Goal::Converge
            || !mode.replace.is_empty()
            || planning.partial_refresh().is_some();
        Err(match mode.goal() {
            _ if planning.show_sensitive => {
                Diagnostic::error("A review never shows sensitive values")
                    .help("use `esker plan -show-sensitive`")
            }
            _ if has_file && (shapes_plan || !planning.variables.0.is_empty()) => {
                Diagnostic::error("Planning options cannot be used with a saved plan or review")
                    .help("remove the options, or leave out the file to create a new plan; `-base` always needs a new plan")
            }
            Goal::Destroy if base.is_some() => conflict("-base", "-destroy"),
            Goal::Refresh if base.is_some() => conflict("-base", "-refresh-only"),
            _ if *offline && planning.refresh == Refresh::Changed => {
                conflict("-offline", "-refresh=changed")
            }
            _ if *offline && is_narrowed => conflict("-offline", "-target` or `-exclude"),
            _ => return Ok(()),
        })
    }
}
