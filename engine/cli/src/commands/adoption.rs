//! Taking over Terraform's state, so that Esker never offers to create what that already holds.

use std::path::Path;

use esker_lang::{Backend, Module};
use esker_state::{DEFAULT_WORKSPACE, Origin, State, Store, Version, tfstate};
use esker_value::{Diagnostic, Diagnostics};

use super::rescue::{push_command, refuse_unsaved_work};
use crate::args::LockFlags;
use crate::peer::{Found, Places};
use crate::project::Project;
use crate::{Outcome, backend};

/// How Terraform's state of a workspace stands to Esker's.
enum Standing {
    /// There is none, or Esker knows all that it says.
    Settled,
    /// Esker has no state of its own. This says where Terraform's is.
    Unadopted(String, Box<State>),
    /// Both have a state, and Terraform's may have something new. This is the error for an apply.
    Diverged(Diagnostic),
}

/// Whether a workspace has objects, or had them from Terraform.
fn is_established(state: &State) -> bool {
    !state.objects.is_empty() || state.origin().is_some()
}

fn origin_of(file: &State) -> Origin {
    Origin { lineage: file.version.lineage.clone(), serial: file.version.serial }
}

fn standing(places: &Places, store: &Store, own: &State) -> Result<Standing, Diagnostic> {
    let mut all =
        places.states(&own.version.workspace).into_iter().map(|it| standing_of(it, store, own));
    all.find(|it| !matches!(it, Ok(Standing::Settled))).unwrap_or(Ok(Standing::Settled))
}

fn standing_of(found: Found, store: &Store, own: &State) -> Result<Standing, Diagnostic> {
    let Found { name, path, text } = found;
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
    let mut reader = store.reader().ok()??;
    let earlier = [*serial, serial.saturating_sub(1)].into_iter().filter_map(|serial| {
        reader
            .rewind(serial)
            .and_then(|()| reader.state())
            .ok()
            .filter(|it| it.version.lineage == *lineage)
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

pub(super) fn as_warning(problem: &Diagnostic) -> Diagnostic {
    let mut warning = problem.clone();
    warning.severity = esker_value::Severity::Warning;
    warning
}

/// A state that has moved on is an error only for a command that `applies` a plan.
fn terraforms_state(
    backend: Option<&Backend>,
    store: &Store,
    own: &State,
    applies: bool,
) -> Option<Diagnostic> {
    let places = match Places::new(backend) {
        Ok(places) => places,
        Err(refusal) => return (!is_established(own)).then_some(refusal),
    };
    match standing(&places, store, own) {
        Ok(Standing::Settled) => None,
        Ok(Standing::Unadopted(place, _)) => Some(unadopted(&own.version.workspace, &place)),
        Ok(Standing::Diverged(error)) => Some(if applies { error } else { as_warning(&error) }),
        Err(error) => Some(if is_established(own) { as_warning(&error) } else { error }),
    }
}

/// The problems with states other than Esker's that know of objects which `own` does not.
pub(super) fn other_states(project: &Project<'_>, root: &Module, own: &State) -> Diagnostics {
    if let Err(change) = backend::refuse_change(root.backend.as_ref(), None) {
        return change.into();
    }
    let store = match project.default_store() {
        Ok(store) => store.in_workspace(&own.version.workspace),
        Err(problems) => return problems,
    };
    let is_refused = root.backend.as_ref().is_some_and(|it| Backend::refusal(&it.kind).is_some());
    let terraforms = (!is_refused)
        .then(|| terraforms_state(root.backend.as_ref(), &store, own, project.is_writing()));
    refuse_unsaved_work(&store, &own.version)
        .err()
        .into_iter()
        .chain(terraforms.flatten())
        .collect()
}

/// For after a question to the user, during which Terraform may have run.
pub(super) fn refuse_diverged(store: &Store) -> Outcome {
    let problem = terraforms_state(declared_backend().as_ref(), store, &store.read()?, true);
    problem.filter(Diagnostic::is_error).map_or(Ok(()), |error| Err(error.into()))
}

/// For commands that need no configuration, and so must work where that is broken.
fn declared_backend() -> Option<Backend> {
    esker_lang::load_root(crate::environment()).backend
}

pub(super) fn refuse_changed_backend() -> Outcome {
    esker_lang::refuse_ignored_backends(crate::environment())?;
    Ok(backend::refuse_change(declared_backend().as_ref(), None)?)
}

/// The error for a workspace whose state is still Terraform's.
fn pending(store: &Store, own: &State) -> Option<Diagnostic> {
    let find = |backend: Option<&Backend>| {
        let refusal = backend.and_then(|it| Some(Backend::refusal(&it.kind)?.at(it.span)));
        refusal
            .or_else(|| terraforms_state(backend, store, own, false).filter(Diagnostic::is_error))
    };
    own.objects.is_empty().then(|| find(declared_backend().as_ref())).flatten()
}

/// What commands that change state with no plan begin with.
pub(super) fn refuse_other_states(store: &Store, own: &State) -> Outcome {
    refuse_changed_backend()?;
    refuse_unsaved_work(store, &own.version)?;
    pending(store, own).map_or(Ok(()), |error| Err(error.into()))
}

/// An error if Terraform has a state file for a workspace, and Esker has yet to adopt it.
pub(super) fn refuse_unadopted(store: &Store, own: &State) -> Outcome {
    let found = Places::new(declared_backend().as_ref()).ok();
    match found.map(|places| standing(&places, store, own)).transpose()? {
        Some(Standing::Unadopted(place, _)) => {
            Err(unadopted(&own.version.workspace, &place).into())
        }
        _ => Ok(()),
    }
}

/// Warns a reader that finds nothing only because the state is still Terraform's.
pub(super) fn store_to_read(project: &Project<'_>) -> Outcome<Store> {
    let store = project.store()?;
    if store.version()?.lineage.is_empty() {
        refuse_changed_backend()?;
        project.terminal.report(pending(&store, &store.read()?).iter().map(as_warning).collect());
    }
    Ok(store)
}

/// Readies a file that the user pushes to take the place of `own`. Without `force`, it must not
/// hide a state of Terraform's that has yet to be adopted.
pub(super) fn admit(store: &Store, own: &State, mut file: State, force: bool) -> Outcome<State> {
    let (workspace, pushed) = (&own.version.workspace, origin_of(&file));
    refuse_changed_backend()?;
    let found = Places::new(declared_backend().as_ref()).map(|it| it.states(workspace));
    let theirs = found.into_iter().flatten().filter_map(|it| tfstate::origin(&it.text.ok()?).ok());
    // Terraform may have both a row and a file, and either may be the one that is pushed.
    let theirs = theirs.min_by_key(|origin| *origin != pushed);
    let follows = |it: &Origin| it.lineage == pushed.lineage && it.serial <= pushed.serial;
    if !force && !is_established(own) && !theirs.as_ref().is_some_and(follows) {
        refuse_unadopted(store, own)?;
    }
    let origin = match own.origin() {
        _ if theirs.as_ref() == Some(&pushed) => Some(pushed),
        None if own.objects.is_empty() => Some(theirs.filter(follows).unwrap_or(pushed)),
        earlier => earlier,
    };
    origin.iter().try_for_each(|origin| file.set_origin(origin))?;
    Ok(file)
}

/// Adopts each workspace for which Esker has no state, and adds a line for each to `report`.
pub(super) fn adopt_all(
    project: &Project<'_>,
    root: &Module,
    locking: &LockFlags,
    report: &mut Vec<String>,
) -> Diagnostics {
    let mut problems = Diagnostics::new();
    let Some(store) = problems.keep(project.store()) else { return problems };
    let places = match Places::new(root.backend.as_ref()) {
        Ok(places) => places,
        Err(refusal) => {
            let is_over = problems.keep(store.read()).is_some_and(|own| is_established(&own));
            problems.extend((!is_over).then_some(refusal));
            return problems;
        }
    };
    for name in problems.keep(places.workspaces()).unwrap_or_default() {
        let line = adopt(project, &places, &store.in_workspace(&name), locking);
        report.extend(problems.keep(line).flatten());
    }
    if root.backend.as_ref().is_some_and(|it| it.kind != Backend::PG) {
        report.push(
            "- the backend `local` only says where to adopt from; state is in esker.db".into(),
        );
    }
    problems
}

fn adopt(
    project: &Project<'_>,
    places: &Places,
    store: &Store,
    locking: &LockFlags,
) -> Outcome<Option<String>> {
    let name = store.workspace();
    if name == DEFAULT_WORKSPACE && places.states(name).is_empty() {
        return Ok(None);
    }
    // Most runs have nothing to adopt, and so need not wait for the lock.
    let own = store.read()?;
    let (file, line) = match standing(places, store, &own) {
        Ok(Standing::Unadopted(place, mut file)) => {
            file.set_origin(&origin_of(&file))?;
            let count = file.objects.len();
            (*file, format!("- adopted {count} object(s) from {place} into the workspace {name:?}"))
        }
        Ok(Standing::Settled) if own.version.serial == 0 && name != DEFAULT_WORKSPACE => {
            (State::default(), format!("- adopted the empty workspace {name:?}"))
        }
        Ok(Standing::Settled) => return Ok(None),
        Ok(Standing::Diverged(error)) => return Err(as_warning(&error).into()),
        Err(error) if is_established(&own) => return Err(as_warning(&error).into()),
        Err(error) => return Err(error.into()),
    };
    project.writing(store, "init", locking, |lock| match store.version()? == own.version {
        true => Ok(store.replace(lock, &own, &file).map(|()| Some(line))?),
        false => Err(Diagnostic::error("Another run has changed the state")
            .help("run `esker init` again")
            .into()),
    })
}
