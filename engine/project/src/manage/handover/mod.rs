//! `state mv -to`: moving objects into the state of another root module.
//!
//! The source notes the move, the destination takes the objects, and then the source drops them.
//! Each write is durable before the next begins, so at least one state always has every object.
//! While the note is there the source refuses to plan, and the same command finishes the move.

mod arrival;
mod ends;

use std::collections::{BTreeSet, HashSet};

use esker_state::{Handover, Receipt, State};
use esker_value::{Diagnostic, Mode, Region};

use self::ends::{End, Ends};
use super::moving::{self, Moves};
use super::objects::addresses;
use crate::project::Project;
use crate::result::Result;
use crate::state::{LockOptions, unfinished_move};

pub struct Request<'a> {
    pub from: &'a Region,
    pub to: &'a Region,
    pub is_dry_run: bool,
    pub locking: LockOptions,
}

pub struct Moved {
    /// Each old address with its new one. It is empty if an earlier run has finished this move.
    pub pairs: BTreeSet<(String, String)>,
    /// The other state, for people.
    pub destination: String,
}

pub fn run(source: &Project, destination: &Project, request: &Request<'_>) -> Result<Moved> {
    let Request { from, to, is_dry_run, locking } = *request;
    let Ends { source, destination, label } = Ends::lock(source, destination, locking)?;
    unfinished_move::refuse(&destination.state).map_err(|it| destination.blame(it.into()))?;
    let receipts = destination.state.receipts();
    let is_this_move = |it: &Receipt| it.from == from.to_string() && it.to == to.to_string();
    let begun = source.state.handover()?;
    if let Some(other) = begun.as_ref().filter(|it| {
        !is_this_move(&it.receipt) || (it.destination != label && !receipts.contains(&it.receipt))
    }) {
        return Err(unfinished_move::error(other).into());
    }

    let is_ours = |it: &Receipt| is_this_move(it) && it.source == source.state.version.lineage;
    let moves = match moving::moves(&addresses(&source.state), Some(&[]), from, to) {
        Err(_) if receipts.iter().any(is_ours) && !holds(&source.state, from) => Moves::new(),
        moves => moves?,
    };
    let parcel = source.state.parcel(&moves);
    let handover = begun.clone().unwrap_or_else(|| Handover {
        receipt: Receipt::new(&source.state, &parcel, from.to_string(), to.to_string()),
        destination: label.clone(),
        command: source.project.state().command_line().into(),
        base: source.state.version.serial,
    });

    // From its receipt on, the objects are the destination's, even if it has replaced or destroyed
    // them. With no note in the source, only the objects themselves prove that they are there.
    let is_whole = || parcel.objects.keys().all(|it| destination.state.objects.contains_key(it));
    let has_arrived = moves.is_empty()
        || (receipts.contains(&handover.receipt) && (begun.is_some() || is_whole()));
    let mut filled = destination.state.clone();
    if !has_arrived {
        let present = arrival::already_there(&parcel, &filled, begun.is_some());
        let mut taken = addresses(&filled);
        taken.retain(|it| it.resource.mode == Mode::Managed && !present.contains(it));
        moving::moves(&addresses(&source.state), Some(&taken), from, to).map_err(|error| {
            error.help(format!("this applies to the destination, {label}; choose another address"))
        })?;
        arrival::add(&mut filled, parcel, destination.project, (from, to))?;
        filled.add_receipt(&handover.receipt)?;
        source.project.prompter().report(warnings(&source, &destination, &moves)?.collect());
    } else if !is_whole() {
        let summary = format!(
            "{label} has already received {to}, and some of it has since been renamed or removed there"
        );
        source.project.prompter().warn(Diagnostic::warning(summary));
    }

    if !is_dry_run {
        let mut noted = source.state.clone();
        if !has_arrived {
            noted.set_handover(Some(&handover))?;
            noted = source.write(&source.state, &noted)?;
        }
        let finish = || {
            destination.write(&destination.state, &filled).map_err(|it| destination.blame(it))?;
            let mut emptied = noted.clone();
            emptied.forget(&moves.keys().collect());
            emptied.set_handover(None)?;
            source.write(&noted, &emptied)
        };
        finish().map_err(|mut problems| {
            problems.push(unfinished_move::error(&handover));
            problems
        })?;
    }
    let pairs = if moves.is_empty() { BTreeSet::new() } else { moving::pairs(&moves, from, to) };
    Ok(Moved { pairs, destination: label })
}

fn holds(state: &State, region: &Region) -> bool {
    moving::moves(&addresses(state), Some(&[]), region, region).is_ok()
}

/// What the objects lose by the move.
fn warnings(
    source: &End<'_>,
    destination: &End<'_>,
    moves: &Moves,
) -> Result<impl Iterator<Item = Diagnostic> + use<>> {
    let exposed = (source.is_encrypted()? && !destination.is_encrypted()?).then(|| {
        Diagnostic::warning(
            "The resources are moving from an encrypted state to one that is not encrypted",
        )
    });
    let managed =
        || source.state.objects.iter().filter(|it| it.0.address.resource.mode == Mode::Managed);
    let staying = managed().map(|(key, _)| &key.address).filter(|it| !moves.contains_key(it));
    let staying = BTreeSet::from_iter(staying.map(|it| it.block()));
    let leaving = moves.keys().filter(|it| it.resource.mode == Mode::Managed);
    let leaving = BTreeSet::from_iter(leaving.map(|it| it.block()));
    let mut searched = HashSet::new();
    let cut = managed().find_map(|(key, object)| {
        let leaves = moves.contains_key(&key.address);
        let across = if leaves { &staying } else { &leaving };
        let parts = object.dependencies.parts(|it| searched.contains(&(leaves, it.clone())));
        searched.extend(parts.iter().map(|it| (leaves, (*it).clone())));
        Some((
            key,
            parts.into_iter().flat_map(|it| it.own_blocks()).find(|it| across.contains(it))?,
        ))
    });
    let cut = cut.map(|(key, dependency)| {
        Diagnostic::warning("Some resources depend on resources that will be in the other state").detail(
            format!(
                "For example, {key} depends on {dependency}. The destroy order is not enforced between states."
            ),
        )
    });
    Ok(exposed.into_iter().chain(cut))
}
