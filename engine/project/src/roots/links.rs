//! Which root modules come before which. It never holds a cycle.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use esker_value::Diagnostic;

#[derive(Clone)]
pub(super) struct Links {
    names: Arc<[String]>,
    /// For each root, those that it depends on, each with the line that says so.
    upstream: Vec<BTreeMap<usize, String>>,
}

impl Links {
    pub fn new(names: Arc<[String]>) -> Self {
        Self { upstream: vec![BTreeMap::new(); names.len()], names }
    }

    pub fn upstream(&self, root: usize) -> impl Iterator<Item = usize> + '_ {
        self.upstream[root].keys().copied()
    }

    /// The same links, each turned around.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::new(self.names.clone());
        for (reader, all) in self.upstream.iter().enumerate() {
            all.iter().for_each(|(read, place)| {
                drop(reversed.upstream[*read].insert(reader, place.clone()))
            });
        }
        reversed
    }

    /// Fails, and adds nothing, if the link would close a cycle.
    pub fn add(&mut self, reader: usize, read: usize, place: &str) -> Result<(), Diagnostic> {
        if self.upstream[reader].contains_key(&read) {
            return Ok(());
        }
        let (mut reached_from, mut pending) =
            (BTreeMap::from([(read, reader)]), VecDeque::from([read]));
        while let Some(at) = pending.pop_front() {
            if at == reader {
                let mut way = Vec::from_iter(std::iter::successors(Some(at), |it| {
                    (*it != read).then(|| reached_from[it])
                }));
                way.push(reader);
                way.reverse();
                return Err(self.cycle(&way, place));
            }
            for next in self.upstream(at) {
                reached_from.entry(next).or_insert_with(|| {
                    pending.push_back(next);
                    at
                });
            }
        }
        self.upstream[reader].insert(read, place.into());
        Ok(())
    }

    /// `way` ends where it starts. `first` is the line of its first link, which has not been added.
    fn cycle(&self, way: &[usize], first: &str) -> Diagnostic {
        let names = Vec::from_iter(way.iter().map(|it| self.names[*it].as_str()));
        let lines = way.windows(2).map(|it| {
            let place = self.upstream[it[0]].get(&it[1]).map_or(first, String::as_str);
            format!("`{}` depends on `{}`, through {place}.", self.names[it[0]], self.names[it[1]])
        });
        Diagnostic::error(format!(
            "Root modules depend on each other in a cycle: {}",
            names.join(" -> ")
        ))
        .detail(Vec::from_iter(lines).join("\n"))
        .help("move what they share into a separate root module, or `exclude` one of them in `.esker.hcl`")
    }
}
