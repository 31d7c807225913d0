//! Which root module has the state that a `terraform_remote_state` names.

use std::path::PathBuf;

use esker_lang::{Partial, RemoteRead};
use esker_value::Environment;

use super::place::{Fit, Place};
use crate::paths::shared_depth;

/// The folder of each root, and where its state is.
pub(super) struct Directory(pub Vec<(PathBuf, Place)>);

impl Directory {
    /// The roots that fit best. Of several that are only likely, the nearest is taken, and the
    /// others are possible. A root that reads its own state depends on nothing by that.
    pub fn candidates(
        &self,
        reader: usize,
        environment: &Environment,
        read: &RemoteRead,
    ) -> Vec<(usize, Fit)> {
        let place = |kind: &str| Place::new(kind, &read.config, &read.workspace, environment);
        let known = read.backend.known().map(place);
        let fit = |theirs: &Place| match &known {
            Some(own) => own.fit(theirs),
            None if read.backend.may_equal(&Partial::from(&*theirs.kind)) => {
                place(&theirs.kind).fit(theirs).min(Fit::Likely)
            }
            None => Fit::No,
        };
        let mut found = Vec::from_iter(self.0.iter().map(|(_, it)| fit(it)).enumerate());
        let is_exact = found.iter().any(|(_, fit)| *fit == Fit::Exact);
        found.retain(|(at, fit)| {
            *at != reader && *fit > Fit::No && (*fit == Fit::Exact || !is_exact)
        });
        let nearness = |at: usize| shared_depth(&self.0[reader].0, &self.0[at].0);
        let likely = Vec::from_iter(found.iter().filter(|it| it.1 == Fit::Likely).map(|it| it.0));
        let is_nearest =
            |at: usize| likely.iter().all(|it| *it == at || nearness(*it) < nearness(at));
        for (at, fit) in found.iter_mut().filter(|it| it.1 == Fit::Likely) {
            *fit = if is_nearest(*at) { Fit::Likely } else { Fit::Possible };
        }
        found
    }

    /// Two roots that surely have one state.
    pub fn sharers(&self, is_chosen: impl Fn(usize) -> bool) -> Option<[usize; 2]> {
        let mut pairs = (0..self.0.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        pairs.find(|[a, b]| {
            (is_chosen(*a) || is_chosen(*b)) && self.0[*a].1.fit(&self.0[*b].1) == Fit::Exact
        })
    }
}
