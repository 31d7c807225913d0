//! Hiding one root's sensitive outputs in the roots that read them.
//!
//! A copy may lack its mark: Terraform drops the mark in `terraform_remote_state`, and an output may
//! have become sensitive only after it was read.

use std::collections::BTreeSet;

use esker_state::Snapshot;
use esker_value::{Search, SecretFinder, Secrets, Value};

use crate::result::Result;
use crate::roots::Roots;

/// Each version of each output that is at hand.
pub(super) fn output_values(state: Option<&dyn Snapshot>) -> Result<Vec<Value>> {
    let outputs = state.map(|it| it.history().every_output()).transpose()?.unwrap_or_default();
    outputs.into_iter().map(|(_, output)| Ok(output.value()?)).collect()
}

/// Finds the secrets of all that `reader` reads, however indirectly. `outputs` has each root's.
pub(super) fn finder(roots: &Roots<'_>, reader: usize, outputs: &[Vec<Value>]) -> SecretFinder {
    let (mut secrets, mut seen, mut pending) = (Secrets::default(), BTreeSet::new(), vec![reader]);
    while let Some(root) = pending.pop() {
        let read = roots.depends_on(root).chain(roots.may_depend_on(root));
        pending.extend(read.filter(|it| seen.insert(*it)));
    }
    for value in seen.into_iter().flat_map(|root| &outputs[root]) {
        match value.items().is_empty() {
            true => secrets.add_but_small_numbers(value),
            false => secrets.add_distinctive(value),
        }
    }
    secrets.finder(Search::Anywhere)
}
