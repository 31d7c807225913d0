//! The commands that edit the state: `taint`, `untaint`, and `state mv`, `rm`, `replace-provider`,
//! `restore` and `push`.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use esker_project::manage::objects::{self, Instance, ProviderReplacement};
use esker_project::manage::restore::{self, Effects, Restoration};
use esker_project::manage::transfer::{self, StateFile};
use esker_project::manage::{handover, moving};
use esker_project::{Approval, Invocation, Project, Result, roots};
use esker_state::ObjectKey;
use esker_value::{Diagnostic, Region, is_identifier};

use super::context::Context;
use crate::args::{LockFlags, Move, Remove, ReplaceProvider, Restore, Taint};
use crate::diagnostics::tame;
use crate::terminal::Terminal;

pub(super) fn taint(project: &Project, terminal: &Terminal, flags: &Taint) -> Result {
    let Some(key) = objects::taint(project, &instance(flags), flags.locking.options())? else {
        return Ok(());
    };
    terminal.print(&format!("Resource instance {key} has been marked as tainted.\n"))
}

pub(super) fn untaint(project: &Project, terminal: &Terminal, flags: &Taint) -> Result {
    let Some(key) = objects::untaint(project, &instance(flags), flags.locking.options())? else {
        return Ok(());
    };
    terminal.print(&format!("Resource instance {key} has been successfully untainted.\n"))
}

fn instance(flags: &Taint) -> Instance<'_> {
    Instance { address: &flags.address, may_be_missing: flags.allow_missing }
}

pub(super) fn remove(project: &Project, terminal: &Terminal, flags: &Remove) -> Result {
    let found = objects::remove(project, &flags.addresses, flags.dry_run, flags.locking.options())?;
    let verb = if flags.dry_run { "Would remove" } else { "Removed" };
    let mut text: String = found.iter().map(|address| format!("{verb} {address}\n")).collect();
    if !flags.dry_run {
        text += &format!("Successfully removed {} resource instance(s).\n", found.len());
    } else if found.is_empty() {
        text += "Would have removed nothing.\n";
    }
    terminal.print(&text)
}

pub(super) fn rename(context: &Context<'_>, project: &Project, flags: &Move) -> Result {
    let terminal = context.terminal;
    let (from, to) = (&flags.source.parse::<Region>()?, &flags.destination.parse::<Region>()?);
    let (is_dry_run, locking) = (flags.dry_run, flags.locking.options());
    let Some(root) = &flags.to else {
        let pairs = moving::run(project, from, to, is_dry_run, locking)?;
        return terminal.print(&describe_moves(&pairs, "", is_dry_run));
    };
    let other = open_destination(context, root, &flags.to_env)?;
    let request = handover::Request { from, to, is_dry_run, locking };
    let handover::Moved { pairs, destination } = handover::run(project, &other, &request)?;
    if pairs.is_empty() {
        return terminal.print(&format!("{from} has already been moved to {destination}.\n"));
    }
    let mut text = describe_moves(&pairs, &format!(" in {destination}"), is_dry_run);
    if !is_dry_run {
        text += "Move their blocks too before the next apply. Otherwise it will create the resources \
             again here, and destroy them in the destination.\n";
    }
    terminal.print(&text)
}

fn describe_moves(pairs: &BTreeSet<(String, String)>, place: &str, is_dry_run: bool) -> String {
    let verb = if is_dry_run { "Would move" } else { "Move" };
    let mut text =
        String::from_iter(pairs.iter().map(|(a, b)| format!("{verb} {a:?} to {b:?}{place}\n")));
    if !is_dry_run {
        text += &format!("Successfully moved {} object(s).\n", pairs.len());
    }
    text
}

/// The root module that `-to` names, as `-root` would open it. `-var` is for the source alone.
fn open_destination(context: &Context<'_>, root: &str, settings: &[String]) -> Result<Project> {
    let mut environment = roots::environment_of(&context.top, root)?;
    for setting in settings {
        environment = match setting.split_once('=') {
            Some((name, value)) if is_identifier(name) => environment.with_variable(name, value),
            None if is_identifier(setting) => environment.without_variable(setting),
            _ => {
                return Err(
                    Diagnostic::error("`-to-env` takes NAME=VALUE, or a NAME to unset").into()
                );
            }
        };
    }
    let invocation = Invocation { variables: Vec::new(), ..context.invocation.clone() };
    context.session.open(environment, context.terminal.clone(), invocation)
}

pub(super) fn replace_provider(
    project: &Project,
    terminal: &Terminal,
    flags: &ReplaceProvider,
) -> Result {
    let replacement @ ProviderReplacement { from, to, .. } =
        &ProviderReplacement::parse(&flags.from, &flags.to)?;
    let (approval, gap) =
        if flags.auto_approve { (Approval::Given, "\n") } else { (Approval::Ask, "") };
    let show = |keys: &[ObjectKey]| {
        let listing =
            String::from_iter(keys.iter().map(|it| format!("  {}\n", tame(&it.to_string()))));
        terminal.print(&format!(
            "These resources will change provider from {from} to {to}:\n\n{listing}{gap}"
        ))
    };
    match replacement.run(project, approval, flags.locking.options(), show)? {
        0 => terminal.print("No matching resources found.\n"),
        count => {
            terminal.print(&format!("Successfully replaced provider for {count} resources.\n"))
        }
    }
}

pub(super) fn restore(project: &Project, terminal: &Terminal, flags: &Restore) -> Result {
    let show = |restoration: &Restoration| terminal.print(&describe(restoration));
    if flags.dry_run {
        return show(&Restoration::new(project, flags.moment)?);
    }
    let approval = terminal.approval(flags.auto_approve, flags.input);
    let Some(done) = restore::run(project, flags.moment, approval, flags.locking.options(), show)?
    else {
        return Ok(());
    };
    terminal.print(&format!(
        "\nRestored serial {}. To undo that, run `esker state restore {}`.\n",
        done.serial(),
        done.replaced_serial()
    ))
}

fn describe(restoration: &Restoration) -> String {
    let serial = restoration.serial();
    let Some(Effects { forgotten, returning, reverted }) = restoration.effects() else {
        return format!("The state is already as it was at serial {serial}.\n");
    };
    let mut text = match forgotten.len() {
        0 => format!("Restoring serial {serial} makes these changes to the state.\n"),
        count => format!("Restoring serial {serial} would forget {count} object(s).\n"),
    };
    for (heading, lines) in [
        ("Removed from the state, though they may still exist", forgotten),
        ("Added back to the state", returning),
        ("Reverted to their earlier values", reverted),
    ] {
        text.extend(
            (!lines.is_empty()).then(|| format!("\n{heading}:\n  {}\n", lines.join("\n  "))),
        );
    }
    text
}

pub(super) fn push(project: &Project, path: &Path, force: bool, locking: &LockFlags) -> Result {
    transfer::push(project, state_file(project, path)?, force, locking.options())
}

/// `-` is standard input.
pub(super) fn state_file(project: &Project, path: &Path) -> Result<StateFile> {
    let mut bytes = Vec::new();
    let contents = match path == "-" {
        true => std::io::stdin().read_to_end(&mut bytes).map(|_| bytes),
        false => std::fs::read(project.environment().resolve(path)),
    };
    StateFile::new(project, path, contents)
}
