//! Matches wanted objects to prior ones by content, in near-linear time.
//!
//! A wanted object may leave computed attributes open, and so fit several prior ones. Objects are
//! grouped by which attributes they set, and prior ones are hashed once for each such group.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use esker_value::Value;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::layout::{Field, Layout, item};

/// For each wanted object, the position of its prior one.
pub(crate) type Partners = Vec<Option<usize>>;

/// Matches objects whose configured parts are equal.
pub(super) fn equal_ones(layout: &Layout, wanted: &[Value], priors: &[Value]) -> Partners {
    let mut partners = vec![None; wanted.len()];
    add_equal_ones(layout, wanted, priors, &mut partners);
    partners
}

pub(super) fn add_equal_ones(
    layout: &Layout,
    wanted: &[Value],
    priors: &[Value],
    partners: &mut Partners,
) {
    let fits = |wanted: &Value, prior: &Value| layout.satisfies(wanted, prior);
    let mut matcher = Matcher { layout, wanted, priors, is_hashed: |_| true, fits: &fits };
    matcher.extend(partners);
    if layout.has_equalities {
        // An author's equality cannot be hashed, so it is tried only on what is left.
        matcher.is_hashed = |field| field.behaviour.equality.is_none();
        matcher.extend(partners);
    }
}

/// The positions among `count` prior objects that have no partner.
pub(super) fn unclaimed(partners: &Partners, count: usize) -> Vec<usize> {
    let mut is_free = vec![true; count];
    partners.iter().flatten().for_each(|at| is_free[*at] = false);
    (0..count).filter(|at| is_free[*at]).collect()
}

pub(super) struct Matcher<'a> {
    pub layout: &'a Layout,
    pub wanted: &'a [Value],
    pub priors: &'a [Value],
    /// The attributes in which objects that fit are identical.
    pub is_hashed: fn(&Field) -> bool,
    pub fits: &'a dyn Fn(&Value, &Value) -> bool,
}

/// Prior objects that are worth trying.
#[derive(Default)]
struct Candidates {
    buckets: Vec<Vec<usize>>,
    /// For each wanted object that has any candidate.
    bucket_of: HashMap<usize, usize>,
    /// Those wanted objects, with the ones that set most attributes first.
    order: Vec<usize>,
}

impl Matcher<'_> {
    /// Matches as many as it can of the objects that have no partner yet.
    pub fn extend(&self, partners: &mut Partners) {
        let candidates = self.candidates(partners);
        let mut owners = vec![None; self.priors.len()];
        let mut untaken = candidates.buckets.clone();
        for &at in &candidates.order {
            let bucket = &mut untaken[candidates.bucket_of[&at]];
            while bucket.pop_if(|prior| owners[*prior].is_some()).is_some() {}
            let is_free_fit = |prior: &&usize| owners[**prior].is_none() && self.fit(at, **prior);
            if let Some(&prior) = bucket.iter().rfind(is_free_fit) {
                (partners[at], owners[prior]) = (Some(prior), Some(at));
            }
        }
        // What a failed search has seen leads nowhere, so it stays seen until one succeeds.
        let mut search = None;
        for &at in &candidates.order {
            if partners[at].is_none() {
                let state = search.get_or_insert_with(|| Search::new(&candidates));
                if state.make_room(self, at, partners, &mut owners) {
                    search = None;
                }
            }
        }
    }

    fn fit(&self, wanted: usize, prior: usize) -> bool {
        (self.fits)(&self.wanted[wanted], &self.priors[prior])
    }

    fn candidates(&self, partners: &Partners) -> Candidates {
        let mut groups: HashMap<Vec<usize>, Vec<usize>> = HashMap::default();
        for (at, object) in self.wanted.iter().enumerate().filter(|it| partners[it.0].is_none()) {
            let set = self.positions(self.layout, |at, it| !it.is_left_open(item(object, at)));
            groups.entry(set).or_default().push(at);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by(|(a, _), (b, _)| (b.len(), b).cmp(&(a.len(), a)));

        let free = unclaimed(partners, self.priors.len());
        let mut found = Candidates::default();
        for (set, members) in groups {
            let mut by_hash = HashMap::default();
            // Reversed, as candidates are taken from the end.
            for &prior in free.iter().rev() {
                let hash = self.hash(self.layout, &set, &self.priors[prior]);
                let bucket = *by_hash.entry(hash).or_insert(found.buckets.len());
                found.buckets.resize(found.buckets.len().max(bucket + 1), Vec::new());
                found.buckets[bucket].push(prior);
            }
            for at in members {
                if let Some(bucket) = by_hash.get(&self.hash(self.layout, &set, &self.wanted[at])) {
                    found.bucket_of.insert(at, *bucket);
                    found.order.push(at);
                }
            }
        }
        found
    }

    fn positions(&self, layout: &Layout, keep: impl Fn(usize, &Field) -> bool) -> Vec<usize> {
        let fields = layout.fields.iter().enumerate();
        fields.filter(|(at, it)| (self.is_hashed)(it) && keep(*at, it)).map(|it| it.0).collect()
    }

    fn hash(&self, layout: &Layout, positions: &[usize], object: &Value) -> u64 {
        let hasher = FixedState::default();
        positions.iter().fold(0, |sum, &at| {
            let (field, value) = (&layout.fields[at], item(object, at));
            let Some(inner) = field.inner() else { return hasher.hash_one((sum, value)) };
            let set = self.positions(inner, |_, field| !field.is_providers());
            let hashes = field.objects(value).iter().map(|object| self.hash(inner, &set, object));
            // A sum, as the order of a set depends on what the provider put in it.
            hasher.hash_one((sum, hashes.fold(0, u64::wrapping_add)))
        })
    }
}

/// A search for a chain of matched objects that can each move to another prior one.
struct Search<'a> {
    bucket_of: &'a HashMap<usize, usize>,
    unseen: Vec<Vec<usize>>,
    /// For each prior object that was seen, the wanted one that would take it.
    takers: HashMap<usize, usize>,
}

impl<'a> Search<'a> {
    fn new(candidates: &'a Candidates) -> Self {
        let unseen = candidates.buckets.clone();
        Self { bucket_of: &candidates.bucket_of, unseen, takers: HashMap::default() }
    }

    fn make_room(
        &mut self,
        matcher: &Matcher<'_>,
        start: usize,
        partners: &mut Partners,
        owners: &mut [Option<usize>],
    ) -> bool {
        let mut queue = VecDeque::from([start]);
        while let Some(at) = queue.pop_front() {
            let bucket = &mut self.unseen[self.bucket_of[&at]];
            bucket.retain(|prior| !self.takers.contains_key(prior));
            for prior in bucket.extract_if(.., |prior| matcher.fit(at, *prior)) {
                self.takers.insert(prior, at);
                if let Some(owner) = owners[prior] {
                    queue.push_back(owner);
                    continue;
                }
                let mut freed = Some(prior);
                while let Some(prior) = freed {
                    let taker = self.takers[&prior];
                    owners[prior] = Some(taker);
                    freed = partners[taker].replace(prior);
                }
                return true;
            }
        }
        false
    }
}
