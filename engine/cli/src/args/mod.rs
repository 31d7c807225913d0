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

/// Plans and applies infrastructure that is described in .hcl and .tf files.
#[derive(Parser)]
#[command(name = "esker", args_override_self = true, disable_help_subcommand = true)]
pub(crate) struct Arguments {
    /// Work in another folder
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// Work on one root, with what .esker.hcl gives it
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    /// Print no colours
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
    /// Install modules and providers, and connect to the backend
    Init(Init),
    /// Install only the modules
    Get(Get),
    /// Check the configuration, with no state and no credentials
    Validate(Validate),
    /// Rewrite files in the standard layout
    Fmt(Format),
    /// List the root modules in this folder and below it, and which reads which
    Roots(Roots),
    /// Show what apply would do
    Plan(Plan),
    /// Sum up a plan for a pull request, by risk and with the cause of each change
    Review(Review),
    /// Show the chain of causes behind a change
    Why(Why),
    /// Report what has changed outside Esker, and exit with 2 if an apply would undo it
    Drift(Drift),
    /// Create, update and destroy objects to match the configuration
    Apply(Apply),
    /// Destroy every object in the state
    Destroy(Destroy),
    /// Bring the state up to date with the objects, without asking
    Refresh(Refresh),
    /// Run the module's .tftest.hcl files, and destroy what they create
    Test(Test),
    /// List the objects that exist, and say which of them are managed
    Query(Query),
    /// Take an object that exists already into the state
    Import(Import),
    /// Show the state, a saved plan or a state file
    Show(Show),
    /// Show the outputs of the root module
    Output(Output),
    /// Evaluate expressions against the configuration and the state
    Console(Console),
    /// Print the dependencies between blocks, for Graphviz or Mermaid
    Graph(Graph),
    /// List the objects and outputs in the state that depend on an object
    Impact(Impact),
    /// Question, edit, rewind, export or import the state
    #[command(subcommand)]
    State(State),
    /// Mark an object to be replaced by the next apply
    Taint(Taint),
    /// Take that mark off again
    Untaint(Taint),
    /// End a lock that another run has left on the state
    ForceUnlock(ForceUnlock),
    /// Keep several states for one configuration
    #[command(subcommand)]
    Workspace(Workspace),
    /// Document or compare the schemas of providers
    #[command(subcommand)]
    Schema(Schema),
    /// List the providers that are needed, lock or mirror them, or print their schemas
    Providers(Providers),
    /// Describe the language for editors
    #[command(subcommand)]
    Metadata(Metadata),
    /// Get a token for a registry or for HCP Terraform, and keep it
    Login(Host),
    /// Forget the token that `login` has kept
    Logout(Host),
    /// Print the configuration for Kubernetes manifests
    Convert(Convert),
    /// Show the release, and the version of the language that it reads
    Version(Version),
    /// Print the script that completes Esker's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    Man { folder: PathBuf },
}

#[derive(Args)]
pub(crate) struct Init {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// Print a line of JSON for each message
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub warnings: WarningFlags,
    /// First copy this module into the folder, which must have no configuration
    #[arg(long, value_name = "SOURCE")]
    pub from_module: Option<String>,
    /// With -backend=false, leave all state alone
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
    /// Check the .tfquery.hcl files too
    #[arg(long)]
    pub query: bool,
    /// Read no test files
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
    /// An instance that the configuration has, and the state does not
    pub address: String,
    /// What the provider calls the object; its page says which form that takes
    pub id: String,
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With -input=false, never ask anything
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub locking: LockFlags,
    #[command(flatten)]
    pub warnings: WarningFlags,
}

#[derive(Args)]
pub(crate) struct Show {
    /// A saved plan or a state file; the current state if left out
    pub file: Option<PathBuf>,
    /// Print Terraform's JSON, which holds sensitive values in the clear
    #[arg(long)]
    pub json: bool,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
}

#[derive(Args)]
pub(crate) struct Output {
    /// One output, which is shown even if it is sensitive
    pub name: Option<String>,
    /// Print JSON, which holds sensitive values in the clear
    #[arg(long)]
    pub json: bool,
    /// Print one string, number or bool with no quotes and no line break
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
    /// List the addresses in the state
    List {
        /// Only those within these modules, resources, instances or globs
        addresses: Vec<String>,
        /// Only objects with this `id`
        #[arg(long)]
        id: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        at: At,
    },
    /// Show an object, or all that a glob matches
    Show {
        address: String,
        #[command(flatten)]
        at: At,
        #[command(flatten)]
        showing: Showing,
    },
    #[command(flatten)]
    Inspection(Inspection),
    /// Give an instance, a resource or a module another address
    #[command(alias = "move")]
    Mv(Move),
    /// Forget objects without destroying them
    #[command(alias = "remove")]
    Rm(Remove),
    /// Hand objects over to another provider with the same types, such as a fork
    ReplaceProvider(ReplaceProvider),
    /// Print the state as Terraform's state file
    Pull {
        /// Read what is left of an esker.db that is incomplete or damaged
        #[arg(long)]
        allow_incomplete: bool,
        #[command(flatten)]
        at: At,
        /// It is JSON in any case
        #[arg(long = "json", hide = true)]
        _json: bool,
    },
    /// Replace the state with one from Terraform's state file
    Push {
        /// The file, or - for standard input
        file: PathBuf,
        /// Do so even if it is older, or of another lineage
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
