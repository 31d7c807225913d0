//! `state mv`.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::{Address, Diagnostic, InstanceKey, ModuleInstance, Region};

use super::objects::{addresses, edit};
use crate::inspect::addresses::hint;
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;

pub(super) type Moves = BTreeMap<Address, Address>;

/// Gives each old address with its new one. A module comes together with each module inside it.
pub fn run(
    project: &Project,
    from: &Region,
    to: &Region,
    is_dry_run: bool,
    locking: LockOptions,
) -> Result<BTreeSet<(String, String)>> {
    edit(project, "state mv", locking, |state| {
        let moves = moves(&addresses(state), None, from, to)?;
        if !is_dry_run {
            state.relocate(&moves);
        }
        Ok(pairs(&moves, from, to))
    })
}

pub(super) fn pairs(moves: &Moves, from: &Region, to: &Region) -> BTreeSet<(String, String)> {
    match from.resource {
        Some(_) => [(from.to_string(), to.to_string())].into(),
        None => moves.iter().map(|(a, b)| (a.module.to_string(), b.module.to_string())).collect(),
    }
}

/// If the objects go to another state, `elsewhere` has the addresses that are taken there.
pub(super) fn moves(
    all: &[Address],
    elsewhere: Option<&[Address]>,
    from: &Region,
    to: &Region,
) -> Result<Moves, Diagnostic> {
    let refusal = |summary: &str, cause: &str| {
        Diagnostic::error(summary).detail(format!("Cannot move {from} to {to}: {cause}."))
    };
    let bad_target = |cause: &str| refusal("Invalid target address", cause);
    let moves = match (as_address(from), as_address(to)) {
        (None, None) => of_module(all, elsewhere, &from.module, &to.module),
        (Some(from), Some(to)) if from.resource.mode != to.resource.mode => {
            Err("a resource cannot become a data source, nor the reverse")
        }
        (Some(from), Some(to)) if from.resource.type_name != to.resource.type_name => {
            Err("resource types don't match")
        }
        (Some(from), Some(to)) => of_resource(all, elsewhere.unwrap_or(all), &from, &to),
        (None, Some(_)) => Err("the target must also be a module"),
        (Some(_), None) => Err("the target must also be a resource or an instance of one"),
    };
    let moves = moves.map_err(bad_target)?;
    if moves.is_empty() {
        let error =
            refusal("Invalid source address", "it does not match anything in the current state");
        return Err(hint(error, &from.to_string(), all));
    }
    Ok(moves)
}

fn as_address(region: &Region) -> Option<Address> {
    let (resource, key) = region.resource.clone()?;
    Some(Address { module: region.module.clone(), resource, key })
}

/// With no key, `from` is the one instance of a resource that has no others, or else all of them.
fn of_resource(
    all: &[Address],
    taken: &[Address],
    from: &Address,
    to: &Address,
) -> Result<Moves, &'static str> {
    if all.contains(from) {
        return match taken.contains(to) {
            true => Err("there is already a resource instance at that address"),
            false => Ok([(from.clone(), to.clone())].into()),
        };
    }
    let is_within =
        |address: &Address, whole: &Address| address.with_key(InstanceKey::None) == *whole;
    let instances = all.iter().filter(|address| is_within(address, from));
    let moves: Moves = instances.map(|it| (it.clone(), to.with_key(it.key.clone()))).collect();
    if moves.is_empty() {
        Ok(moves)
    } else if to.key != InstanceKey::None {
        Err("the source is a whole resource, so the target must be one too")
    } else if taken.iter().any(|address| is_within(address, to)) {
        Err("there is already a resource at that address")
    } else {
        Ok(moves)
    }
}

fn of_module(
    all: &[Address],
    elsewhere: Option<&[Address]>,
    from: &ModuleInstance,
    to: &ModuleInstance,
) -> Result<Moves, &'static str> {
    let (inside, outside): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| it.module.starts_with(from));
    let moved = |address: &Address| {
        let module = to.iter().chain(&address.module[from.len()..]).cloned().collect();
        (address.clone(), Address { module, ..address.clone() })
    };
    let moves: Moves = inside.into_iter().map(moved).collect();
    let taken = elsewhere.map_or(outside, Vec::from_iter);
    let inhabited: BTreeSet<_> = taken.iter().map(|address| &address.module).collect();
    match moves
        .iter()
        .any(|(old, new)| (old == new && elsewhere.is_none()) || inhabited.contains(&new.module))
    {
        true => Err("the destination module already exists"),
        false => Ok(moves),
    }
}
