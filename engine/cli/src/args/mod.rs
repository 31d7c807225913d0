//! The commands and their flags.

mod backend;
mod examples;
mod format;
mod go_style;
mod groups;
mod inspection;
mod installing;
mod narrowing;
mod planning;
mod policy;
mod query;
mod recorded;
mod review;
mod roots;
mod schema;
mod shared;
mod state;
mod testing;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use backend::BackendFlags;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use esker_lang::InputFlag;
use esker_value::{Diagnostic, Environment};
pub(crate) use format::Format;
pub(crate) use inspection::{At, Impact, Inspection, Prune, Report, Restore, Showing, Sql};
pub(crate) use installing::{Get, Host, Lock, Mirror};
pub(crate) use planning::{Apply, Destroy, Graph, Mode, Plan, Planning, Refresh};
pub(crate) use query::Query;
pub(crate) use review::{Drift, Layout, PlanChoice, Review, Why};
pub(crate) use roots::{Affected, All, Roots};
pub(crate) use schema::{Metadata, Providers, ProvidersCommand, Schema};
pub(crate) use shared::{LockFlags, WarningFlags, conflict};
pub(crate) use state::{ForceUnlock, Move, Remove, ReplaceProvider, Taint, Workspace};
pub(crate) use testing::{Test, plain_path};
pub(crate) use values::{VariableFlags, switch};

/// Plans and applies infrastructure described in .hcl and .tf files.
#[derive(Parser)]
#[command(name = "esker", args_override_self = true, disable_help_subcommand = true)]
pub(crate) struct Arguments {
    /// Switch to this folder before running the command
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// Run the command on this root module, with its settings from .esker.hcl
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    /// Disable color in the output
    #[arg(long, global = true)]
    pub no_color: bool,
    #[command(subcommand)]
    pub command: Command,
    /// What history records.
    #[arg(skip)]
    pub line: String,
    /// The `-var` and `-var-file` of whichever command it is.
    #[arg(skip)]
    pub variables: Vec<InputFlag>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Install modules and providers, and initialize the backend
    Init(Init),
    /// Install or update modules only
    Get(Get),
    /// Check whether the configuration is valid, without using state or credentials
    Validate(Validate),
    /// Reformat configuration files in the standard style
    Fmt(Format),
    /// List the root modules in or below this folder, and their dependencies
    Roots(Roots),
    /// Show the changes required by the current configuration
    Plan(Plan),
    /// Summarize a plan for a pull request, by risk and with the cause of each change
    Review(Review),
    /// Explain why a plan changes a resource
    Why(Why),
    /// Report changes made outside Esker, and exit with 2 if an apply would undo them
    Drift(Drift),
    /// Create, update or destroy infrastructure to match the configuration
    Apply(Apply),
    /// Destroy all resources in the state
    Destroy(Destroy),
    /// Update the state to match remote objects, without asking for approval
    Refresh(Refresh),
    /// Run the tests in .tftest.hcl files, and destroy the resources they create
    Test(Test),
    /// List existing remote objects, and show which ones are managed
    Query(Query),
    /// Associate an existing remote object with a resource instance
    Import(Import),
    /// Show the current state, a saved plan or a state file
    Show(Show),
    /// Show output values from the root module
    Output(Output),
    /// Evaluate expressions against the configuration and the state
    Console(Console),
    /// Print the dependency graph in Graphviz or Mermaid format
    Graph(Graph),
    /// List the resources and outputs in the state that depend on a resource
    Impact(Impact),
    /// Inspect, edit, restore, pull or push the state
    #[command(subcommand)]
    State(State),
    /// Mark a resource instance as tainted, so that the next apply replaces it
    Taint(Taint),
    /// Remove the tainted mark from a resource instance
    Untaint(Taint),
    /// Release a stuck state lock
    ForceUnlock(ForceUnlock),
    /// Manage workspaces
    #[command(subcommand)]
    Workspace(Workspace),
    /// Show or compare provider schemas
    #[command(subcommand)]
    Schema(Schema),
    /// List the required providers, lock or mirror them, or print their schemas
    Providers(Providers),
    /// Print language metadata for editors and other tools
    #[command(subcommand)]
    Metadata(Metadata),
    /// Obtain and save a token for a registry or HCP Terraform
    Login(Host),
    /// Remove the token that `login` saved for a host
    Logout(Host),
    /// Convert Kubernetes manifests to resource blocks
    Convert(Convert),
    /// Show the Esker release and the Terraform language version it supports
    Version(Version),
    /// Print a shell completion script
    Completions {
        /// The shell to print the script for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    Man {
        /// The folder to write the pages into
        folder: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Init {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// Print each message as a line of JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub warnings: WarningFlags,
    /// Copy this module into the current folder before initializing. The folder must have no
    /// configuration files
    #[arg(long, value_name = "SOURCE")]
    pub from_module: Option<String>,
    /// With -backend=false, skip backend initialization and do not access the state
    #[arg(long, default_value_t = true)]
    pub backend: bool,
    #[command(flatten)]
    pub choice: BackendFlags,
    #[command(flatten)]
    pub locking: LockFlags,
    #[command(flatten)]
    pub installing: installing::InstallFlags,
    #[command(flatten)]
    pub tests: testing::TestFolder,
    #[command(flatten)]
    pub roots: Affected,
    #[command(flatten)]
    _satisfied: InitFlags,
}

/// Flags that scripts pass to `init`. There is nothing to ask, so each holds with either value.
#[derive(Args)]
#[allow(dead_code)]
struct InitFlags {
    #[arg(long, hide = true)]
    input: bool,
}

#[derive(Args)]
pub(crate) struct Validate {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Also validate .tfquery.hcl files
    #[arg(long)]
    pub query: bool,
    /// Do not validate test files
    #[arg(long)]
    pub no_tests: bool,
    #[command(flatten)]
    pub tests: testing::TestFolder,
    #[command(flatten)]
    pub warnings: WarningFlags,
    #[command(flatten)]
    pub roots: Affected,
}

#[derive(Args)]
pub(crate) struct Import {
    /// The address of a resource instance that is in the configuration, but not yet in the state
    pub address: String,
    /// The ID of the remote object. See the resource type's documentation for the format
    pub id: String,
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With -input=false, disable interactive prompts
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub locking: LockFlags,
    #[command(flatten)]
    pub warnings: WarningFlags,
}

#[derive(Args)]
pub(crate) struct Show {
    /// A saved plan or a state file. Defaults to the current state
    pub file: Option<PathBuf>,
    /// Print Terraform's JSON format, which includes sensitive values in plain text
    #[arg(long)]
    pub json: bool,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
}

#[derive(Args)]
pub(crate) struct Output {
    /// The name of one output to show, even if it is sensitive
    pub name: Option<String>,
    /// Print JSON, which includes sensitive values in plain text
    #[arg(long)]
    pub json: bool,
    /// Print a string, number or bool output without quotes or a trailing newline
    #[arg(long)]
    pub raw: bool,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
}

#[derive(Args)]
pub(crate) struct Console {
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Subcommand)]
pub(crate) enum State {
    /// List the resource instances in the state
    List {
        /// List only the resource instances that match these addresses or globs
        addresses: Vec<String>,
        /// List only the resource instances with this `id`
        #[arg(long)]
        id: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        at: At,
    },
    /// Show a resource instance in the state, or all that match a glob
    Show {
        /// The address of a resource instance, or a glob
        address: String,
        #[command(flatten)]
        at: At,
        #[command(flatten)]
        showing: Showing,
    },
    #[command(flatten)]
    Inspection(Inspection),
    /// Move a resource, resource instance or module to another address
    #[command(alias = "move")]
    Mv(Move),
    /// Remove resource instances from the state without destroying them
    #[command(alias = "remove")]
    Rm(Remove),
    /// Replace a provider in the state with a compatible one, such as a fork
    ReplaceProvider(ReplaceProvider),
    /// Print the state in Terraform's state file format
    Pull {
        /// Recover what is readable from an incomplete or damaged esker.db
        #[arg(long)]
        allow_incomplete: bool,
        #[command(flatten)]
        at: At,
        /// Has no effect, because the output is always JSON
        #[arg(long = "json", hide = true)]
        _json: bool,
    },
    /// Overwrite the state with a Terraform state file
    Push {
        /// The state file to push, or - for standard input
        file: PathBuf,
        /// Push the file even if its serial is older or its lineage differs
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
}

#[derive(Args)]
pub(crate) struct Convert {
    /// YAML files, each with one or more documents
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Version {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub(crate) enum Parsed {
    Run(Box<Arguments>),
    Help(String),
}

impl Parsed {
    pub fn arguments(&self) -> Option<&Arguments> {
        match self {
            Self::Run(arguments) => Some(arguments),
            Self::Help(_) => None,
        }
    }
}

/// The commands with their examples, which only help needs.
pub(crate) fn documented() -> clap::Command {
    groups::list_by_job(examples::add(commands(), ""))
}

/// As in OpenTofu, all that open the state take variables, which an `encryption` block may need.
fn commands() -> clap::Command {
    fn with_variables(command: clap::Command) -> clap::Command {
        match command.has_subcommands() {
            true => command.mut_subcommands(with_variables),
            false => VariableFlags::augment_args(command),
        }
    }
    let names =
        ["force-unlock", "impact", "output", "show", "state", "taint", "untaint", "workspace"];
    Arguments::command()
        .mut_subcommands(|it| if names.contains(&it.get_name()) { with_variables(it) } else { it })
}

/// `words` are the arguments after the program's name.
pub(crate) fn parse(words: Vec<OsString>, environment: &Environment) -> Result<Parsed, Diagnostic> {
    let command = go_style::accept_values_on_switches(commands());
    let words = go_style::rewrite(&command, words, |name| environment.text(name).map(Into::into))?;
    // With no command, the error shows the help.
    let wants_help = words.last().is_none_or(|word| word == "--help");
    let command = if wants_help { go_style::lay_out(documented()) } else { command };
    let matches = command.no_binary_name(true).bin_name("esker").try_get_matches_from(&words);
    match matches.and_then(|matches| Ok((Arguments::from_arg_matches(&matches)?, matches))) {
        Ok((mut arguments, matches)) => {
            let command =
                std::iter::successors(Some(&matches), |it| Some(it.subcommand()?.1)).last();
            let command = command.filter(|it| it.ids().any(|id| id == "var" || id == "var-file"));
            arguments.variables = command
                .and_then(|it| VariableFlags::from_arg_matches(it).ok())
                .map(|it| it.0)
                .unwrap_or_default();
            let id =
                if let Command::Import(it) = &arguments.command { Some(&*it.id) } else { None };
            arguments.line = recorded::command_line(&words, id);
            Ok(Parsed::Run(Box::new(arguments)))
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            Ok(Parsed::Help(go_style::respell(&error)))
        }
        Err(error) => Err(go_style::explain(&error)),
    }
}
