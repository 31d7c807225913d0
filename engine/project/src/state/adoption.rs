//! Comparing Terraform's state with Esker's, so that Esker never offers to create what Terraform has.

use std::path::Path;

use esker_state::{Origin, State, Store, Version, tfstate};
use esker_value::{Diagnostic, Environment};

use super::declared::DeclaredBackend;
use super::terraform::{TerraformState, TerraformStates};
use super::unsaved::push_command;
use crate::prompter::as_warning;

/// How Terraform's state of a workspace stands to Esker's.
pub(crate) enum Standing {
    /// There is none, or Esker knows all that it says.
    Settled,
    /// Esker has no state of its own. This says where Terraform's is.
    Unadopted(String, Box<State>),
    /// Both have a state, and Terraform's may have something new. This is the error for an apply.
    Diverged(Diagnostic),
}

/// Whether a workspace has objects, or had them from Terraform.
pub(crate) fn is_established(state: &State) -> bool {
    !state.objects.is_empty() || state.origin().is_some()
}

pub(crate) fn origin_of(file: &State) -> Origin {
    Origin { lineage: file.version.lineage.clone(), serial: file.version.serial }
}

pub(crate) fn standing(
    theirs: &TerraformStates,
    store: &Store,
    own: &State,
) -> Result<Standing, Diagnostic> {
    let mut all =
        theirs.states(&own.version.workspace).into_iter().map(|it| standing_of(it, store, own));
    all.find(|it| !matches!(it, Ok(Standing::Settled))).unwrap_or(Ok(Standing::Settled))
}

fn standing_of(found: TerraformState, store: &Store, own: &State) -> Result<Standing, Diagnostic> {
    let TerraformState { name, path, text } = found;
    let unusable = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot use Terraform's state in {name}: {cause}"))
            .help("mend it, or move it away if it is of no use")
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
        return Ok(Standing::Unadopted(name, Box::new(file)));
    }
    let cause = match adopted {
        Some(adopted) => format!("It has serial {serial}, and Esker adopted it at {adopted}."),
        None if is_related => {
            format!("It has serial {serial}, and Esker's has {}.", own.version.serial)
        }
        None => "It has another lineage than Esker's.".to_owned(),
    };
    let push = push_command(&own.version.workspace, path.as_deref().unwrap_or(Path::new("-")));
    let (pull, removal) = match path {
        Some(_) => ("", "move the file away"),
        None => ("terraform state pull | ", "delete or rename the workspace's row in that table"),
    };
    Ok(Standing::Diverged(
        Diagnostic::error(format!("Terraform's state in {name} has changes that Esker's lacks"))
            .detail(format!(
                "{cause} An apply could create again what Terraform has created, so Esker refuses to apply."
            ))
            .help(format!(
                "to go on from Terraform's state and drop what Esker has recorded since, run \
                 `{pull}{push} -force`; to go on from Esker's, {removal}, and import what Terraform created"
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

fn unadopted(workspace: &str, place: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "Terraform's state is in {place}, and Esker has none yet in the workspace {workspace:?}"
    ))
    .detail("A plan would offer to create its objects a second time.")
    .help("run `esker init`, which adopts it and leaves it as it is")
}

/// What is wrong with going on from `own`, given Terraform's state. A state that has moved on is an
/// error only for a command that `applies` a plan.
pub(crate) fn problem(
    environment: &Environment,
    declared: Option<&DeclaredBackend>,
    store: &Store,
    own: &State,
    applies: bool,
) -> Option<Diagnostic> {
    let theirs = match TerraformStates::find(environment, declared) {
        Ok(theirs) => theirs,
        Err(refusal) => return (!is_established(own)).then_some(refusal),
    };
    match standing(&theirs, store, own) {
        Ok(Standing::Settled) => None,
        Ok(Standing::Unadopted(place, _)) => Some(unadopted(&own.version.workspace, &place)),
        Ok(Standing::Diverged(error)) => Some(if applies { error } else { as_warning(error) }),
        Err(error) => Some(if is_established(own) { as_warning(error) } else { error }),
    }
}

/// The error for a workspace whose state is still Terraform's.
pub(crate) fn pending(environment: &Environment, store: &Store, own: &State) -> Option<Diagnostic> {
    if !own.objects.is_empty() {
        return None;
    }
    let declared = DeclaredBackend::in_folder(environment);
    let refusal = declared.as_ref().and_then(DeclaredBackend::refusal);
    refusal.or_else(|| {
        problem(environment, declared.as_ref(), store, own, false).filter(Diagnostic::is_error)
    })
}

/// An error if Terraform has a state file for a workspace, and Esker has yet to adopt it.
pub(crate) fn refuse_unadopted(
    environment: &Environment,
    store: &Store,
    own: &State,
) -> Result<(), Diagnostic> {
    let theirs =
        TerraformStates::find(environment, DeclaredBackend::in_folder(environment).as_ref());
    match theirs.ok().map(|theirs| standing(&theirs, store, own)).transpose()? {
        Some(Standing::Unadopted(place, _)) => Err(unadopted(&own.version.workspace, &place)),
        _ => Ok(()),
    }
}

/// Readies a file that the user pushes to take the place of `own`. Without `force`, it must not
/// hide a state of Terraform's that has yet to be adopted.
pub(crate) fn admit(
    environment: &Environment,
    store: &Store,
    own: &State,
    mut file: State,
    force: bool,
) -> Result<State, Diagnostic> {
    let (workspace, pushed) = (&own.version.workspace, origin_of(&file));
    let found =
        TerraformStates::find(environment, DeclaredBackend::in_folder(environment).as_ref())
            .map(|it| it.states(workspace));
    let theirs = found.into_iter().flatten().filter_map(|it| tfstate::origin(&it.text.ok()?).ok());
    // Terraform may have both a row and a file, and either may be the one that is pushed.
    let theirs = theirs.min_by_key(|origin| *origin != pushed);
    let follows = |it: &Origin| it.lineage == pushed.lineage && it.serial <= pushed.serial;
    if !force && !is_established(own) && !theirs.as_ref().is_some_and(follows) {
        refuse_unadopted(environment, store, own)?;
    }
    let origin = match own.origin() {
        _ if theirs.as_ref() == Some(&pushed) => Some(pushed),
        None if own.objects.is_empty() => Some(theirs.filter(follows).unwrap_or(pushed)),
        earlier => earlier,
    };
    origin.iter().try_for_each(|origin| file.set_origin(origin))?;
    Ok(file)
}
