//! Objects that one root module destroys while another creates one like them.

use std::collections::HashMap;

use esker_plan::{Change, Plan};
use esker_report::review::Twin;

use super::root::Root;
use crate::paths::way;

/// One root's deletes and creates, where a move may be meant.
#[derive(Default)]
pub(super) struct LooseEnds([Vec<Change>; 2]);

impl LooseEnds {
    pub fn of(plan: &Plan) -> Self {
        let [deletes, creates] = plan.possible_moves();
        // A `moved` block is suggested for these.
        let (old, new): (Vec<_>, Vec<_>) = esker_core::twins(&deletes, &creates)
            .into_iter()
            .map(|(a, b)| (&a.key, &b.key))
            .unzip();
        Self([(deletes, old), (creates, new)].map(|(all, mut paired)| {
            paired.sort();
            all.into_iter().filter(|it| paired.binary_search(&&it.key).is_err()).cloned().collect()
        }))
    }
}

pub(super) fn twins(all: &[(&Root, &LooseEnds)]) -> Vec<Twin> {
    let [deletes, creates] =
        [0, 1].map(|side| Vec::from_iter(all.iter().flat_map(|(_, it)| &it.0[side])));
    let owners = all.iter().flat_map(|(root, it)| {
        it.0.iter().flatten().map(move |change| (std::ptr::from_ref(change), *root))
    });
    let owners: HashMap<_, _> = owners.collect();
    let pairs = esker_core::twins(&deletes, &creates).into_iter().filter_map(|(old, new)| {
        let [from, to] = [old, new].map(|it| owners[&std::ptr::from_ref(it)]);
        let [old, new] = [old, new].map(|it| it.key.address.to_string());
        let command = command(from, to, [&old, &new]).filter(|_| from.name != to.name)?;
        Some(Twin { from: (from.name.clone(), old), to: (to.name.clone(), new), command })
    });
    let mut twins = Vec::from_iter(pairs);
    twins.sort_by(|a, b| a.from.cmp(&b.from));
    twins
}

/// To be run in the folder of the review.
fn command(from: &Root, to: &Root, addresses: [&str; 2]) -> Option<String> {
    let quoted = |text: &str| shlex::try_quote(text).ok().map(String::from);
    let (flag, destination) = match from.environment.profile() {
        Some(_) => ("-root", to.name.clone()),
        None if to.name == to.path => ("-chdir", way(from.folder(), to.folder())),
        None => ("-chdir", to.name.clone()),
    };
    let [old, new] = addresses.map(quoted);
    Some(format!(
        "esker {flag}={} state mv -to={} {} {}",
        quoted(&from.name)?,
        quoted(&destination)?,
        old?,
        new?
    ))
}
