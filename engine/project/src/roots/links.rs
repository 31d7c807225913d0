//! Which root modules come before which. It never holds a cycle.

use std::collections::{BTreeMap, VecDeque};

/// For each root, those that it reads, each with the line that says so.
#[derive(Clone)]
pub(super) struct Links(Vec<BTreeMap<usize, String>>);

/// Each root with the line by which it reads the next. The last reads the first.
pub(super) type Cycle = Vec<(usize, String)>;

impl Links {
    pub fn new(count: usize) -> Self {
        Self(vec![BTreeMap::new(); count])
    }

    pub fn upstream(&self, root: usize) -> impl Iterator<Item = usize> + '_ {
        self.0[root].keys().copied()
    }

    #[allow(dead_code)]
    pub fn downstream(&self, root: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.0.len()).filter(move |it| self.0[*it].contains_key(&root))
    }

    pub fn add(&mut self, reader: usize, read: usize, place: &str) -> Result<(), Cycle> {
        if self.0[reader].contains_key(&read) {
            return Ok(());
        }
        let (mut reached_from, mut pending) =
            (BTreeMap::from([(read, read)]), VecDeque::from([read]));
        while let Some(at) = pending.pop_front() {
            if at == reader {
                let back =
                    std::iter::successors(Some(at), |it| (*it != read).then(|| reached_from[it]));
                let way = Vec::from_iter(back);
                let steps = way.windows(2).rev().map(|it| (it[1], self.0[it[1]][&it[0]].clone()));
                return Err([(reader, place.into())].into_iter().chain(steps).collect());
            }
            for next in self.upstream(at) {
                reached_from.entry(next).or_insert_with(|| {
                    pending.push_back(next);
                    at
                });
            }
        }
        self.0[reader].insert(read, place.into());
        Ok(())
    }
}
