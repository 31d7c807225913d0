//! Concealing what another engine leaves unmarked: a provider's copies of a secret, and the
//! arguments and outputs that are computed from those.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::{BlockAddress, Marks, Path, Search, Secrets, Step, Text, Value};

use super::References;
use super::references::Read;
use crate::{Change, OutputChange};

/// The attributes that hold a copy of a secret in some object of their block.
#[derive(Default)]
struct Copies(BTreeMap<BlockAddress, BTreeSet<Text>>);

/// `changes` include those that change nothing.
pub(super) fn conceal(
    changes: &mut [Change],
    outputs: &mut BTreeMap<Text, OutputChange>,
    references: &References,
) {
    let mut copies = Copies::default();
    changes.iter_mut().for_each(|change| _ = copies.find_in(change, references));
    let mut reads = BTreeMap::new();
    let mut has_grown = !copies.0.is_empty();
    while std::mem::take(&mut has_grown) {
        for change in changes.iter_mut() {
            let block = change.key.address.block();
            let reads = reads.entry(block).or_insert_with(|| references.reads(&change.key.address));
            let derived = reads.iter().filter(|(_, reads)| copies.are_among(reads));
            let paths = Vec::from_iter(derived.map(|(name, _)| Path::root().attr(name)));
            if !paths.is_empty() {
                for side in [&mut change.before, &mut change.after] {
                    *side = side.clone().with_marks_at(&paths, Marks::CONCEALED);
                }
                has_grown |= copies.find_in(change, references);
            }
        }
    }
    for (name, output) in outputs.iter_mut().filter(|_| !copies.0.is_empty()) {
        if copies.are_among(&references.reads_of_output(name)) {
            for side in [&mut output.before, &mut output.after] {
                *side = side.clone().with_marks(Marks::CONCEALED);
            }
        }
    }
}

impl Copies {
    /// Conceals the copies in a change, and says whether one is in an attribute that is new here.
    fn find_in(&mut self, change: &mut Change, references: &References) -> bool {
        let (address, mut has_grown) = (&change.key.address, false);
        for side in [&mut change.before, &mut change.after] {
            let Some(fields) = side.as_fields().filter(|_| side.deep_marks().is_secret()) else {
                continue;
            };
            let secrets = Secrets::of([&*side]).finder(Search::SameObject);
            let items =
                fields.iter().map(|(name, item)| match references.is_written(address, name) {
                    true => item.clone(),
                    false => secrets.conceal(item),
                });
            *side = side.with_items(items.collect());
            if address.resource.type_name == "terraform_data" {
                *side = with_output_concealed(side.clone());
            }
            for (name, item) in side.as_fields().unwrap_or_default().iter() {
                if item.deep_marks().contains(Marks::CONCEALED) {
                    has_grown |= self.0.entry(address.block()).or_default().insert(name.clone());
                }
            }
        }
        has_grown
    }

    fn are_among(&self, reads: &[Read]) -> bool {
        reads.iter().any(|(address, attribute)| {
            let names = self.0.get(&address.block());
            names.is_some_and(|names| attribute.as_ref().is_none_or(|it| names.contains(it)))
        })
    }
}

/// The `output` of a `terraform_data` repeats its `input`, whatever its type.
fn with_output_concealed(object: Value) -> Value {
    let mut paths =
        object.get("input").map(|it| it.marked_paths(Marks::SECRET)).unwrap_or_default();
    paths.iter_mut().for_each(|path| path.prepend(Step::Attr("output".into())));
    object.with_marks_at(&paths, Marks::CONCEALED)
}
