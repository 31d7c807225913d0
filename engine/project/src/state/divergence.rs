//! Comparing two states of one workspace, where only one can be in use: Esker's own beside a file of
//! Terraform's, or the two ends of a migration. The one that is left behind must have nothing new.

use std::path::Path;

use esker_state::{Origin, State, Store, Version, tfstate};
use esker_value::Diagnostic;

use super::terraform::{TerraformState, TerraformStates};
use super::unsaved::push_command;
use crate::prompter::as_warning;

/// How Terraform's state of a workspace stands to Esker's.
pub(crate) enum Standing {
    /// There is none, or Esker knows all that it says.
    Settled,
    /// Esker has no state of its own. This says where Terraform's is.
    OnlyTerraforms(String),
    /// Both have a state, and Terraform's may have something new. This is the error for an apply.
    Diverged(Diagnostic),
}

/// Whether a workspace has objects, or had them from Terraform.
pub(crate) fn is_established(state: &State) -> bool {
    !state.objects.is_empty() || state.origin().is_some()
}

fn origin_of(file: &State) -> Origin {
    Origin { lineage: file.version.lineage.clone(), serial: file.version.serial }
}

fn standing(theirs: &TerraformStates, store: &Store, own: &State) -> Result<Standing, Diagnostic> {
    let mut all =
        theirs.states(&own.version.workspace).into_iter().map(|it| standing_of(it, store, own));
    all.find(|it| !matches!(it, Ok(Standing::Settled))).unwrap_or(Ok(Standing::Settled))
}

pub(crate) fn standing_of(
    found: TerraformState,
    store: &Store,
    own: &State,
) -> Result<Standing, Diagnostic> {
    let TerraformState { name, path, text } = found;
    let unusable = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot use Terraform's state in {name}: {cause}"))
            .help("fix the file, or move it away if you do not need it")
    };
    // What cannot be read may have moved on.
    let unknown = |cause: &dyn std::fmt::Display| match is_established(own) {
        true => Ok(Standing::Diverged(unusable(cause))),
        false => Err(unusable(cause)),
    };
    let text = match text {
        Ok(text) => text,
        // A role may have rights to Esker's tables alone.
        Err(cause) if path.is_none() => return Err(unusable(&cause)),
        Err(cause) => return unknown(&cause),
    };
    let Origin { lineage, serial } = match tfstate::origin(&text) {
        Ok(origin) => origin,
        Err(cause) => return unknown(&cause),
    };
    let adopted = own.origin().filter(|it| it.lineage == lineage).map(|it| it.serial);
    if adopted.is_some_and(|adopted| serial <= adopted) {
        return Ok(Standing::Settled);
    }
    let is_related = adopted.is_some() || (!lineage.is_empty() && lineage == own.version.lineage);
    let seems_older = is_related && adopted.is_none() && serial < own.version.serial;
    let file = match tfstate::read(&text) {
        Ok(file) => file,
        Err(_) if seems_older => return Ok(Standing::Settled),
        Err(cause) => return unknown(&cause),
    };
    let is_known = match is_related {
        _ if tfstate::have_same_objects(own, &file) => true,
        true => is_in_history(store, &file).unwrap_or(seems_older),
        false => file.is_empty(),
    };
    if is_known {
        return Ok(Standing::Settled);
    }
    if !is_related && own.objects.is_empty() {
        return Ok(Standing::OnlyTerraforms(name));
    }
    let cause = match adopted {
        Some(adopted) => format!(
            "Terraform's state has serial {serial}, but Esker adopted it at serial {adopted}."
        ),
        None if is_related => {
            format!(
                "Terraform's state has serial {serial}, and Esker's has {}.",
                own.version.serial
            )
        }
        None => "The two states have different lineages.".to_owned(),
    };
    let push = push_command(&own.version.workspace, path.as_deref().unwrap_or(Path::new("-")));
    let (pull, removal) = match path {
        Some(_) => ("", "move the file away"),
        None => ("terraform state pull | ", "delete or rename the workspace's row in that table"),
    };
    Ok(Standing::Diverged(
        Diagnostic::error(format!("Terraform's state in {name} has changes that are missing from Esker's state"))
            .detail(format!(
                "{cause} An apply could duplicate resources that Terraform has created, so Esker refuses to apply."
            ))
            .help(format!(
                "to use Terraform's state and discard what Esker has recorded since, run \
                 `{pull}{push} -force`; to keep Esker's state, {removal}, and import what \
                 Terraform created"
            )),
    ))
}

/// Whether a file is one of Esker's earlier states, as after `state pull`. Terraform raises the
/// serial of a file that it is given by one. `None` if history has neither serial.
fn is_in_history(store: &Store, file: &State) -> Option<bool> {
    let Version { lineage, serial, .. } = &file.version;
    let snapshot = store.snapshot().ok()??;
    let earlier = [*serial, serial.saturating_sub(1)].into_iter().filter_map(|serial| {
        let state = snapshot.history().after(serial).and_then(|past| past.state());
        state.ok().filter(|it| it.version.lineage == *lineage)
    });
    let mut earlier = earlier.peekable();
    earlier.peek()?;
    Some(earlier.any(|state| tfstate::have_same_objects(&state, file)))
}

/// What is wrong with going on from `own`, given Terraform's states. One that has moved on is an error
/// only for a command that `applies` a plan.
pub(crate) fn problem(
    theirs: Result<TerraformStates, Diagnostic>,
    store: &Store,
    own: &State,
    applies: bool,
) -> Option<Diagnostic> {
    let theirs = match theirs {
        Ok(theirs) => theirs,
        Err(refusal) => return (!is_established(own)).then_some(refusal),
    };
    match standing(&theirs, store, own) {
        Ok(Standing::Settled) => None,
        Ok(Standing::OnlyTerraforms(place)) => Some(
            Diagnostic::error(format!(
                "Terraform's state is in {place}, but Esker's own state is empty in the workspace {:?}",
                own.version.workspace.as_str()
            ))
            .detail("A plan would offer to create the existing resources a second time.")
            .help("run `esker init -migrate-state`, after which both programs use Terraform's state"),
        ),
        Ok(Standing::Diverged(error)) => Some(if applies { error } else { as_warning(error) }),
        Err(error) => Some(if is_established(own) { as_warning(error) } else { error }),
    }
}

/// Notes in a file that the user pushes into Esker's own state which of Terraform's files it is, so
/// that Terraform's later work on that file is noticed.
pub(crate) fn note_origin(
    theirs: Option<TerraformStates>,
    own: &State,
    mut file: State,
) -> Result<State, Diagnostic> {
    let pushed = origin_of(&file);
    let found = theirs.into_iter().flat_map(|it| it.states(&own.version.workspace));
    // Terraform may have both a row and a file, and either may be the one that is pushed.
    let theirs =
        found.filter_map(|it| tfstate::origin(&it.text.ok()?).ok()).min_by_key(|it| *it != pushed);
    let follows = |it: &Origin| it.lineage == pushed.lineage && it.serial <= pushed.serial;
    let origin = match own.origin() {
        _ if theirs.as_ref() == Some(&pushed) => Some(pushed),
        None if own.objects.is_empty() => Some(theirs.filter(follows).unwrap_or(pushed)),
        earlier => earlier,
    };
    origin.iter().try_for_each(|origin| file.set_origin(origin))?;
    Ok(file)
}
