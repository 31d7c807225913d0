//! Naming and explaining each cluster.

use super::grouping::Cluster;
use super::model::{Group, Kind, Origin, Variant};
use super::names::with_any_keys;
use super::phrasing::{self, join_roots};
use super::sentence::{Sentence, code, say};
use super::sorting::{buckets, distinct};
use super::study::Study;

/// The most objects of one group whose causes are traced.
const MOST_TRACED: usize = 10_000;
const MOST_CHAINS: usize = 5;

impl Cluster {
    /// The positions of the changes that are traced.
    pub fn traced(&self) -> impl Iterator<Item = usize> + Clone {
        self.items().filter_map(|item| item.change).take(MOST_TRACED)
    }

    pub fn label(&self) -> String {
        let first = self.first();
        let blocks = || self.items().map(|item| item.block.as_ref());
        match &first.block {
            _ if self.count() == 1 => first.member.address.clone(),
            Some(block) if blocks().all(|it| it == Some(block)) => block.to_string(),
            Some(block)
                if blocks()
                    .flatten()
                    .all(|it| it.resource.type_name == block.resource.type_name) =>
            {
                block.resource.type_name.to_string()
            }
            _ => String::new(),
        }
    }
}

impl Study<'_> {
    pub(super) fn group(&self, cluster: Cluster, effects: Vec<Sentence>) -> Group {
        let (traits, label) = (cluster.first().traits.clone(), cluster.label());
        let class = traits.class;
        let why = match class.kind {
            _ if traits.why.is_some() => Vec::from_iter(traits.why),
            Kind::Destroy | Kind::Replace => self.chains(&cluster),
            _ if class.origin == Origin::Drift && class.kind == Kind::Update => {
                self.chains(&cluster)
            }
            _ => distinct(
                cluster.traced().filter_map(|at| phrasing::reason(&self.plan.changes[at], false)),
            ),
        };
        let mut roots: Vec<_> = cluster.traced().flat_map(|at| self.roots(at)).collect();
        // A change with no known cause is its own root, which its heading names already.
        let own: foldhash::HashSet<_> =
            cluster.items().take(MOST_TRACED).map(|it| code(&it.member.address)).collect();
        roots.retain(|(root, _)| !own.contains(root));
        if distinct(roots.iter().map(|(root, _)| root)).len() > MOST_CHAINS {
            roots.iter_mut().for_each(|(root, _)| root.edit_code(with_any_keys));
        }
        let at_stake = cluster.items().flat_map(|item| item.at_stake.iter().cloned()).collect();
        let variants = cluster.0.into_iter().map(|mut items| Variant {
            diff: std::mem::take(&mut items[0].lines),
            objects: items.into_iter().map(|item| item.member).collect(),
        });
        let (root, variants) = (join_roots(roots), variants.collect());
        Group {
            class,
            plan: None,
            label,
            why,
            root,
            remarks: traits.remarks,
            effects,
            may_also: traits.may_also,
            at_stake,
            variants,
        }
    }

    /// The chain that all objects share, or else the first few, each with the objects that have it.
    fn chains(&self, cluster: &Cluster) -> Vec<Sentence> {
        let chains: Vec<_> = cluster.traced().map(|at| (at, self.why(at))).collect();
        let is_shared = chains.iter().all(|(_, why)| *why == chains[0].1);
        let general = |(at, mut why): (usize, Vec<Sentence>)| {
            why.iter_mut().filter(|_| !is_shared).for_each(|it| it.edit_code(with_any_keys));
            (at, why)
        };
        let mut kinds = buckets(chains.into_iter().map(general), |(_, why)| why.clone());
        if let [only] = &mut kinds[..] {
            return only.swap_remove(0).1;
        }
        let rest: usize = kinds.iter().skip(MOST_CHAINS).map(Vec::len).sum();
        let named = kinds.iter().take(MOST_CHAINS).flat_map(|same| {
            let objects: Vec<_> =
                same.iter().map(|(at, _)| code(&self.plan.changes[*at].key.address)).collect();
            same[0].1.iter().map(move |why| {
                say("for ").list(objects.clone(), "and", 2).say(", ").then(why.clone())
            })
        });
        named
            .chain(
                (rest > 0).then(|| {
                    say(&format!("of other causes for {rest} more, which `esker why` shows"))
                }),
            )
            .collect()
    }
}
