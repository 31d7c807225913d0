//! `taint`, `untaint`, `state rm` and `state replace-provider`, and what all edits of state share.

use std::sync::Arc;

use esker_state::{Edit, ObjectKey, State, Status};
use esker_value::{Address, Diagnostic, Mode, ProviderSource, Region};

use crate::inspect::addresses::{hint, within};
use crate::project::Project;
use crate::prompter::Approval;
use crate::result::Result;
use crate::state::{LockOptions, LockedState, unfinished_move};

/// The instance that `taint` or `untaint` names.
pub struct Instance<'a> {
    pub address: &'a str,
    /// Makes an instance that the state lacks a warning, and not an error.
    pub may_be_missing: bool,
}

pub struct ProviderReplacement {
    pub from: ProviderSource,
    pub to: ProviderSource,
    /// If not, `from` is the provider under either public registry.
    from_has_host: bool,
}

/// Stores what `change` makes of the state.
pub(super) fn edit<T>(
    project: &Project,
    command: &str,
    locking: LockOptions,
    change: impl FnOnce(&mut State) -> Result<T>,
) -> Result<T> {
    let LockedState { lock, current } = project.lock_state(command, locking)?;
    unfinished_move::refuse(&current)?;
    let mut edited = current.clone();
    let result = change(&mut edited)?;
    if edited != current {
        lock.rewrite(&current, &edited)?;
    }
    Ok(result)
}

/// The addresses that have an object, be it only a deposed one.
pub(super) fn addresses(state: &State) -> Vec<Address> {
    let mut addresses: Vec<_> = state.objects.keys().map(|key| key.address.clone()).collect();
    addresses.dedup();
    addresses
}

/// Gives the object that it marked, or `None` if that is missing.
pub fn taint(
    project: &Project,
    instance: &Instance<'_>,
    locking: LockOptions,
) -> Result<Option<ObjectKey>> {
    edit_status(project, "taint", instance, locking, |state, key| {
        set_status(state, key, Status::Tainted);
        Ok(())
    })
}

pub fn untaint(
    project: &Project,
    instance: &Instance<'_>,
    locking: LockOptions,
) -> Result<Option<ObjectKey>> {
    edit_status(project, "untaint", instance, locking, |state, key| {
        if state.objects[key].status != Status::Tainted {
            let error = Diagnostic::error("Resource instance is not tainted");
            return Err(error
                .detail(format!("{key} is not tainted, so it cannot be untainted."))
                .into());
        }
        set_status(state, key, Status::Ready);
        // If an interrupted create tainted it, the user now vouches for the result.
        state.apply(Edit::End(key.clone()));
        Ok(())
    })
}

fn set_status(state: &mut State, key: &ObjectKey, status: Status) {
    state.objects.entry(key.clone()).and_modify(|object| Arc::make_mut(object).status = status);
}

/// `change` is called only if there is an object at the key.
fn edit_status(
    project: &Project,
    command: &str,
    instance: &Instance<'_>,
    locking: LockOptions,
    change: impl FnOnce(&mut State, &ObjectKey) -> Result,
) -> Result<Option<ObjectKey>> {
    const MISSING: &str = "No such resource instance";
    let key = ObjectKey::from(instance.address.parse::<Address>()?);
    if key.address.resource.mode != Mode::Managed {
        let error = Diagnostic::error(format!("Resource instance {key} cannot be tainted"));
        return Err(error.detail("A data source cannot be replaced.").into());
    }
    edit(project, command, locking, |state| {
        if state.objects.contains_key(&key) {
            return change(state, &key).map(|()| Some(key));
        }
        let all = addresses(state);
        if all.contains(&key.address) {
            return Err(Diagnostic::error(MISSING)
                .detail(format!(
                    "{key} has only a deposed object, because its replacement did not finish."
                ))
                .help("run `esker apply` to finish the replacement")
                .into());
        }
        let problem = if instance.may_be_missing { Diagnostic::warning } else { Diagnostic::error };
        let problem = problem(MISSING).detail(format!("The state has nothing at {key}."));
        project.prompter().check(hint(problem, instance.address, &all).into())?;
        Ok(None)
    })
}

/// Forgets the objects within the named addresses, and gives their own addresses.
pub fn remove(
    project: &Project,
    named: &[String],
    is_dry_run: bool,
    locking: LockOptions,
) -> Result<Vec<Address>> {
    // A glob forgets too much too easily.
    named.iter().try_for_each(|text| text.parse::<Region>().map(drop))?;
    edit(project, "state rm", locking, |state| {
        let all = addresses(state);
        let (found, unmatched) = within(named, &all)?;
        let is_error = found.is_empty() && !is_dry_run;
        let problems = unmatched.into_iter().map(|text| {
            let problem = if is_error { Diagnostic::error } else { Diagnostic::warning };
            let detail = format!("No matching objects found at {text}.");
            hint(problem("Invalid target address").detail(detail), text, &all)
        });
        project.prompter().check(problems.collect())?;
        if !is_dry_run {
            state.forget(&found.iter().copied().collect());
        }
        Ok(found.into_iter().cloned().collect())
    })
}

impl ProviderReplacement {
    pub fn parse(from: &str, to: &str) -> Result<Self> {
        Ok(Self {
            from: from.parse()?,
            to: to.parse()?,
            from_has_host: from.split('/').count() == 3,
        })
    }

    /// `show` gets the objects that would change, before approval is sought. It gives their number.
    pub fn run(
        &self,
        project: &Project,
        approval: Approval,
        locking: LockOptions,
        show: impl FnOnce(&[ObjectKey]) -> Result,
    ) -> Result<usize> {
        edit(project, "state replace-provider", locking, |state| {
            let mut changed = Vec::new();
            for (key, object) in
                state.objects.iter_mut().filter(|it| self.takes(&it.1.provider.source))
            {
                Arc::make_mut(&mut Arc::make_mut(object).provider).source = self.to.clone();
                changed.push(key.clone());
            }
            if changed.is_empty() {
                return Ok(0);
            }
            show(&changed)?;
            if project.prompter().approves(approval, "Do you want to make these changes?")?
                != Some(true)
            {
                let error = Diagnostic::error("Cancelled. Nothing was changed");
                return Err(error.help("to skip the confirmation, add `-auto-approve`").into());
            }
            Ok(changed.len())
        })
    }

    fn takes(&self, source: &ProviderSource) -> bool {
        let Self { from, to, from_has_host } = self;
        source != to && if *from_has_host { source == from } else { source.is_same_provider(from) }
    }
}
