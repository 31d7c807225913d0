//! Lists, tuples and sets.

use std::cmp::Reverse;

use esker_value::Value;
use esker_value::schema::{Block, Nesting};
use foldhash::HashSet;

use super::align::{Run, align};
use super::compare::{Guide, Pair, Shape};
use super::forcing::{Forcing, PlainStep};
use super::secrets::Mask;
use super::{Diff, Differ, Edit};

/// Past this, the changed elements of a set are shown as removed and added.
const MOST_COMPARISONS: usize = 10_000;
/// How many other attributes the name of an element outweighs.
const NAME_WEIGHT: usize = 1000;

impl Differ {
    pub(super) fn sequence(
        self,
        pair: &Pair,
        guide: Guide<'_>,
        is_set: bool,
        folds: bool,
    ) -> Vec<Diff> {
        let [old, new] =
            [&pair.old, &pair.new].map(|side| side.as_ref().map_or(&[][..], Value::items));
        // A provider that names an index has compared the elements by position.
        let is_positional = !is_set && guide.forcing.leads_inside();
        let mut pairs = match () {
            () if is_set => by_membership(old, new, guide.shape),
            () if is_positional => by_position(old, new).collect(),
            () => by_alignment(old, new),
        };
        if pair.sides().any(|side| side.deep_marks().is_secret()) {
            pairs = hide_moved_secrets(pairs);
        }
        let is_kept: Vec<bool> = pairs.iter().map(|pair| pair.edit() == Edit::Keep).collect();
        let element = |(at, pair): (usize, &Pair)| {
            let forcing = if is_positional {
                guide.forcing.at(PlainStep::Index(at))
            } else {
                Forcing::default()
            };
            // A list shows the neighbours of a change, to tell where it is.
            let reach = usize::from(!is_set);
            let near = &is_kept[at.saturating_sub(reach)..is_kept.len().min(at + reach + 1)];
            match folds && forcing.is_empty() && !near.contains(&false) {
                true => Diff::FOLDED,
                false => {
                    let is_edited_element = is_set && !is_only_computed(pair, guide.shape);
                    self.compare(
                        pair,
                        Guide { shape: guide.shape.element(), forcing, is_edited_element },
                    )
                }
            }
        };
        pairs.iter().enumerate().map(element).collect()
    }
}

fn by_position<'a>(old: &'a [Value], new: &'a [Value]) -> impl Iterator<Item = Pair> {
    (0..old.len().max(new.len())).map(|at| Pair::new(old.get(at), new.get(at)))
}

fn by_membership(old: &[Value], new: &[Value], shape: Shape<'_>) -> Vec<Pair> {
    let [before, after]: [HashSet<&Value>; 2] = [old, new].map(|side| side.iter().collect());
    let mut pairs: Vec<Pair> =
        old.iter().map(|it| Pair::new(Some(it), after.get(it).copied())).collect();
    let mut added: Vec<Option<&Value>> =
        new.iter().filter(|it| !before.contains(it)).map(Some).collect();
    let removed: Vec<usize> = (0..old.len()).filter(|at| pairs[*at].new.is_none()).collect();
    let mut likenesses = Vec::new();
    if removed.len() * added.len() <= MOST_COMPARISONS {
        for from in removed {
            let scores = added.iter().flatten().map(|new| likeness(&old[from], new, shape));
            likenesses.extend(
                scores.enumerate().filter_map(|(to, score)| Some((Reverse(score?), from, to))),
            );
        }
    }
    likenesses.sort_unstable();
    for (_, from, to) in likenesses {
        if pairs[from].new.is_none() {
            pairs[from].new = added[to].take().cloned();
        }
    }
    pairs.extend(added.into_iter().flatten().map(|item| Pair::new(None, Some(item))));
    pairs
}

/// How much speaks for `new` being an edit of `old`: they must keep their name, or else at least
/// as many attributes as they change.
fn likeness(old: &Value, new: &Value, shape: Shape<'_>) -> Option<usize> {
    if is_only_computed(&Pair::new(Some(old), Some(new)), shape) {
        return Some(usize::MAX);
    }
    let (mut kept, mut changed) = (0, 0);
    for ((name, old), new) in old.as_fields()?.iter().zip(new.as_fields()?.values()) {
        match () {
            () if new.is_unknown() || (old.is_null() && new.is_null()) => {}
            () if old != new => changed += 1,
            () if name == "name" || name == "key" => kept += NAME_WEIGHT,
            () => kept += 1,
        }
    }
    (kept >= changed.max(1)).then_some(kept)
}

fn is_only_computed(pair: &Pair, shape: Shape<'_>) -> bool {
    match (shape, &pair.old, &pair.new) {
        (Shape::Collection(block), Some(old), Some(new)) => {
            differs_only_by_computing(block, old, new)
        }
        _ => false,
    }
}

/// Whether `new` is `old` but for computed attributes that are not known yet, as every untouched
/// element is in a replacement.
fn differs_only_by_computing(block: &Block, old: &Value, new: &Value) -> bool {
    let mut attributes = block.iter().zip(old.items().iter().zip(new.items()));
    old.items().len() == new.items().len()
        && attributes.all(|((_, attribute), (old, new))| match attribute.nested() {
            _ if old == new || (attribute.computed && new.is_unknown()) => true,
            Some(nested) if nested.nesting == Nesting::Single => {
                !old.is_null() && differs_only_by_computing(&nested.block, old, new)
            }
            Some(nested) if !old.items().is_empty() && old.items().len() == new.items().len() => {
                let is_kept = |new| {
                    old.items().iter().any(|old| differs_only_by_computing(&nested.block, old, new))
                };
                new.items().iter().all(is_kept)
            }
            _ => false,
        })
}

fn by_alignment(old: &[Value], new: &[Value]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for Run { removed, added, shared } in align(old, new) {
        let (gone, come) = (&old[removed.clone()], &new[added.clone()]);
        let are_objects = |(a, b): &(&Value, &Value)| a.as_fields().and(b.as_fields()).is_some();
        let edited = match gone.len() == come.len() {
            true => gone.len(),
            false => gone.iter().zip(come).take_while(are_objects).count(),
        };
        pairs.extend(by_position(&gone[..edited], &come[..edited]));
        pairs.extend(by_position(&gone[edited..], &[]).chain(by_position(&[], &come[edited..])));
        pairs.extend(by_position(&old[removed.end..][..shared], &new[added.end..][..shared]));
    }
    pairs
}

/// Pairing elements is a guess: any changed one may be another's earlier or later self. So each
/// hides what is secret in any element of the other side that it could be.
fn hide_moved_secrets(pairs: Vec<Pair>) -> Vec<Pair> {
    let is_changed = |pair: &Pair| pair.old != pair.new;
    let changed: HashSet<&Value> =
        pairs.iter().filter(|it| is_changed(it)).flat_map(Pair::sides).collect();
    let is_suspect =
        |pair: &&Pair| pair.edit() != Edit::Keep || pair.sides().any(|it| changed.contains(it));
    let suspects = pairs.iter().filter(is_suspect);
    let was_secret = Mask::of(suspects.clone().flat_map(|pair| &pair.old));
    let is_secret = Mask::of(suspects.flat_map(|pair| &pair.new));
    let hide = |pair: Pair| match is_changed(&pair) {
        true => Pair {
            old: pair.old.map(|it| is_secret.apply(it)),
            new: pair.new.map(|it| was_secret.apply(it)),
        },
        false => pair,
    };
    pairs.into_iter().map(hide).collect()
}
