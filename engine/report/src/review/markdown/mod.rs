//! A review as a comment, which fits any limit by dropping the least risky detail first.

mod entry;
mod frame;
mod table;
mod text;

use entry::Entry;

use super::model::Review;

/// What is left out, each with all that comes before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Nothing,
    Context,
    Attributes,
    Diffs,
    Names,
    DangerousDiffs,
    Chains,
    Keys,
    Roots,
    DangerousNames,
    AllButCounts,
}

const CUTS: [(Cut, &str); 10] = [
    (Cut::Context, "unchanged lines and parts of long values"),
    (
        Cut::Attributes,
        "the attributes of new objects, and the addresses or single values in groups",
    ),
    (Cut::Diffs, "the diffs of updates, drift and outputs"),
    (Cut::Names, "the names of what is neither destroyed nor replaced"),
    (Cut::DangerousDiffs, "the diffs of destroys and replacements, except for what forces them"),
    (Cut::Chains, "the chains of causes, except for the root causes"),
    (Cut::Keys, "the instance keys of destroys and replacements"),
    (Cut::Roots, "their root causes"),
    (Cut::DangerousNames, "their names"),
    (Cut::AllButCounts, "all but the counts"),
];

/// The greatest number up to `most` that fits, given that 0 does.
fn greatest(most: usize, mut fits: impl FnMut(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

impl Review {
    /// The smallest limit that always holds the counts.
    pub const SMALLEST_LIMIT: usize = 2_000;

    /// At most `limit` bytes.
    pub fn markdown(&self, limit: usize) -> String {
        let entries_at = |cut| {
            self.groups
                .iter()
                .map(|it| Entry::new(&self.context, it, cut).text(0))
                .collect::<Vec<_>>()
        };
        let (mut entries, mut dropped) = (entries_at(Cut::Nothing), Vec::new());
        let mut text = self.frame(&entries, Cut::Nothing, &dropped);
        let mut reached = Cut::Nothing;
        for (cut, description) in CUTS {
            if text.len() <= limit {
                break;
            }
            let shorter = entries_at(cut);
            let is_idle =
                self.frame(&shorter, cut, &dropped) == self.frame(&entries, reached, &dropped);
            dropped.extend((!is_idle).then_some(description));
            text = self.frame(&shorter, cut, &dropped);
            if text.len() <= limit {
                return self.cut_no_more_than_needed([entries, shorter], cut, &dropped, limit);
            }
            (entries, reached) = (shorter, cut);
        }
        text
    }

    /// Of the entries that one cut shortens, those that save least are spared.
    fn cut_no_more_than_needed(
        &self,
        [longer, shorter]: [Vec<String>; 2],
        cut: Cut,
        dropped: &[&str],
        limit: usize,
    ) -> String {
        let saving = |at: usize| longer[at].len().saturating_sub(shorter[at].len());
        let mut order: Vec<usize> = (0..longer.len()).filter(|at| saving(*at) > 0).collect();
        // Names stay in the order of risk.
        if !matches!(cut, Cut::Names | Cut::DangerousNames) {
            order.sort_by_key(|at| saving(*at));
        }
        let sparing = |count: usize| {
            let mut entries: Vec<&str> = shorter.iter().map(String::as_str).collect();
            order[..count].iter().for_each(|at| entries[*at] = &longer[*at]);
            entries
        };
        let spared =
            greatest(order.len(), |count| self.frame(&sparing(count), cut, dropped).len() <= limit);
        let Some(next) = order.get(spared).filter(|_| cut == Cut::Keys) else {
            return self.frame(&sparing(spared), cut, dropped);
        };
        let with_keys = |room: usize| {
            let partial = Entry::new(&self.context, &self.groups[*next], cut).text(room);
            let mut entries = sparing(spared);
            entries[*next] = &partial;
            self.frame(&entries, cut, dropped)
        };
        with_keys(greatest(self.groups[*next].count().min(limit), |room| {
            with_keys(room).len() <= limit
        }))
    }
}
