//! Finding what two sequences share, in time linear in their length.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff};

/// How many items of each side one search sees. This bounds the cost of each item. Past it, a
/// diff is still right, but may not be the shortest.
const WINDOW: usize = 1 << 15;

/// A stretch that differs, and then a number of items that both sides share. Either may be empty.
pub(super) struct Run {
    pub removed: Range<usize>,
    pub added: Range<usize>,
    pub shared: usize,
}

pub(super) fn align<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Run> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tails = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
    let suffix = tails.take_while(|(a, b)| a == b).count();
    let ends = [old.len() - suffix, new.len() - suffix];

    let mut runs = Runs::default();
    runs.share([0, 0], prefix);
    let mut from = [prefix; 2];
    while from[0] < ends[0] && from[1] < ends[1] {
        let to = [0, 1].map(|side| ends[side].min(from[side] + WINDOW));
        for op in capture_diff(Algorithm::Myers, old, from[0]..to[0], new, from[1]..to[1]) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                runs.share([old_index, new_index], len);
            }
        }
        // What follows the last match may pair with items beyond the window, so it is seen again.
        let has_advanced = (0..2).any(|side| runs.reached[side] >= from[side] + WINDOW / 2);
        from = if has_advanced && to != ends { runs.reached } else { to };
    }
    runs.share(ends, suffix);
    runs.all
}

#[derive(Default)]
struct Runs {
    all: Vec<Run>,
    reached: [usize; 2],
}

impl Runs {
    fn share(&mut self, [old, new]: [usize; 2], shared: usize) {
        let (removed, added) = (self.reached[0]..old, self.reached[1]..new);
        match self.all.last_mut() {
            Some(last) if removed.is_empty() && added.is_empty() => last.shared += shared,
            _ => self.all.push(Run { removed, added, shared }),
        }
        self.reached = [old + shared, new + shared];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that the runs turn `old` into `new`, and counts the items that they touch.
    fn edits(old: &[usize], new: &[usize]) -> usize {
        let (mut rebuilt, mut reached, mut edits) = (Vec::<usize>::new(), 0, 0);
        for Run { removed, added, shared } in align(old, new) {
            assert_eq!(removed.start, reached);
            edits += removed.len() + added.len();
            reached = removed.end + shared;
            rebuilt.extend(new[added].iter().chain(&old[removed.end..reached]));
        }
        assert!(rebuilt == new && reached == old.len());
        edits
    }

    #[test]
    fn edits_far_apart_stay_small() {
        let old: Vec<usize> = (0..3 * WINDOW).collect();
        let new: Vec<usize> = old.iter().copied().filter(|it| it % 10_000 != 1).collect();
        assert_eq!(edits(&old, &new), old.len() - new.len());
        assert_eq!(edits(&new, &old), old.len() - new.len());
    }

    #[test]
    fn sides_with_nothing_in_common_are_swapped_whole() {
        let old: Vec<usize> = (0..2 * WINDOW).collect();
        let new: Vec<usize> = (2 * WINDOW..5 * WINDOW).collect();
        assert_eq!(edits(&old, &new), 5 * WINDOW);
        assert_eq!(edits(&[], &[1]) + edits(&[1], &[]) + edits(&[1], &[1]), 2);
    }
}
