//! `esker providers`, and the commands under it.

use esker_install::Origin;
use esker_project::install::{self, LockFileRequest, MirrorRequest};
use esker_project::requirements::{ModuleRequirements, Requirements};
use esker_project::{Project, Result};

use super::schema;
use crate::args::{Lock, Mirror, Providers, ProvidersCommand};
use crate::progress::InstallProgress;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: Providers) -> Result {
    match flags.command {
        None => terminal.print(&listing(&Requirements::find(project, &flags.variables.0)?)),
        Some(ProvidersCommand::Lock(flags)) => lock(project, terminal, &flags),
        Some(ProvidersCommand::Mirror(flags)) => mirror(project, terminal, &flags),
        Some(ProvidersCommand::Schema { json, variables }) => {
            schema::in_use(project, terminal, json, &variables)
        }
    }
}

/// In Terraform's layout, which scripts search for `provider[…]`.
fn listing(requirements: &Requirements) -> String {
    let mut text = format!(
        "\nProviders required by configuration:\n.\n{}\n",
        tree(&requirements.of_configuration(), "")
    );
    let stored = requirements.of_state();
    if !stored.is_empty() {
        text += "Providers required by state:\n\n";
        text.extend(stored.iter().map(|source| format!("    provider[{source}]\n\n")));
    }
    text
}

fn tree(ModuleRequirements { providers, children }: &ModuleRequirements, margin: &str) -> String {
    let leaves = providers
        .iter()
        .map(|(source, constraints)| (format!("provider[{source}] {constraints}"), None));
    let entries = leaves.chain(children.iter().map(|(name, child)| (name.clone(), Some(child))));
    let lines = entries.enumerate().map(|(at, (label, child))| {
        let (branch, below) = if at + 1 == providers.len() + children.len() {
            ("└── ", "    ")
        } else {
            ("├── ", "│   ")
        };
        let inner = child.map(|child| tree(child, &format!("{margin}{below}")));
        format!("{margin}{branch}{}\n{}", label.trim_end(), inner.unwrap_or_default())
    });
    lines.collect()
}

fn lock(project: &Project, terminal: &Terminal, flags: &Lock) -> Result {
    let origin = match (&flags.fs_mirror, &flags.net_mirror) {
        (Some(folder), _) => Origin::Folder(folder.clone()),
        (_, Some(address)) => Origin::mirror(address)?,
        _ => Origin::Registry,
    };
    let (providers, platforms, variables) = (&flags.providers, &flags.platform, &flags.variables.0);
    let request = LockFileRequest { providers, platforms, origin, variables };
    InstallProgress::around(terminal, |progress| {
        install::lock_providers(project, request, progress)
    })?;
    terminal.print("Success! The lock file is up to date.\n")
}

fn mirror(
    project: &Project,
    terminal: &Terminal,
    Mirror { folder, platform, lock_file, variables }: &Mirror,
) -> Result {
    let request = MirrorRequest {
        folder,
        platforms: platform,
        obeys_lock_file: *lock_file,
        variables: &variables.0,
    };
    InstallProgress::around(terminal, |progress| {
        install::mirror_providers(project, request, progress)
    })?;
    terminal.print("Success! The mirror is up to date.\n")
}
