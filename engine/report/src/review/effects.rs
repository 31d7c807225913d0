//! What a destroy or a replacement does to the objects around it.

use esker_plan::Action;
use esker_value::{BlockAddress, Mode};
use foldhash::{HashMap, HashSet};

use super::grouping::Cluster;
use super::model::{Graph, Kind, Node};
use super::sentence::{Sentence, code, say};
use super::sorting::distinct;
use super::study::Study;

const MOST_NAMED: usize = 8;
const MOST_NODES: usize = 150;

/// How each cluster stands to the others, by their positions.
pub(super) struct Relations {
    /// The clusters that each sets off, with how many of their objects.
    followers: Vec<Vec<(usize, usize)>>,
    pub is_follower: Vec<bool>,
    /// The blocks with an object that exists, and outlives this plan.
    surviving: HashSet<BlockAddress>,
}

fn blocks_of(cluster: &Cluster) -> Vec<&BlockAddress> {
    distinct(cluster.items().filter_map(|item| item.block.as_ref()))
}

fn is_dangerous(cluster: &Cluster) -> bool {
    cluster.first().traits.class.kind.is_dangerous()
}

impl Study<'_> {
    pub(super) fn relations(&self, clusters: &[Cluster]) -> Relations {
        let mut cluster_of = HashMap::default();
        for (position, cluster) in clusters.iter().enumerate() {
            cluster_of.extend(cluster.items().filter_map(|item| Some((item.change?, position))));
        }
        let (mut followers, mut is_follower) =
            (vec![Vec::new(); clusters.len()], vec![false; clusters.len()]);
        for (position, cluster) in clusters.iter().enumerate() {
            for at in cluster.traced() {
                let causes = self.parents(at).flat_map(|parent| [parent, self.terminal(parent)]);
                for cause in distinct(causes.filter_map(|it| cluster_of.get(&it)))
                    .into_iter()
                    .filter(|it| **it != position)
                {
                    is_follower[position] = true;
                    match followers[*cause].last_mut() {
                        Some((last, count)) if *last == position => *count += 1,
                        _ => followers[*cause].push((position, 1_usize)),
                    }
                }
            }
        }
        let kept = self
            .plan
            .changes
            .iter()
            .filter(|it| matches!(it.action, Action::NoOp | Action::Update));
        let kept = self.plan.unchanged.iter().chain(kept.map(|change| &change.key.address));
        let surviving =
            kept.filter(|it| it.resource.mode == Mode::Managed).map(|it| it.block()).collect();
        Relations { followers, is_follower, surviving }
    }

    pub(super) fn effects(
        &self,
        clusters: &[Cluster],
        relations: &Relations,
        position: usize,
    ) -> Vec<Sentence> {
        let (cluster, mut effects) = (&clusters[position], Vec::new());
        let followers = &relations.followers[position];
        let class = |at: usize| clusters[at].first().traits.class;
        for kind in [Kind::Destroy, Kind::Replace, Kind::Update] {
            for is_certain in [true, false] {
                let hit = followers.iter().filter(|(at, _)| {
                    (class(*at).kind, class(*at).is_certain) == (kind, is_certain)
                });
                let named: Vec<_> =
                    hit.map(|(at, count)| counted(&clusters[*at], *count)).collect();
                if !named.is_empty() && (kind.is_dangerous() || is_dangerous(cluster)) {
                    let verb = if is_certain {
                        format!("This {}s ", kind.name())
                    } else {
                        format!("This may {} ", kind.name())
                    };
                    effects.push(say(&verb).list(named, "and", MOST_NAMED));
                }
            }
        }
        if !is_dangerous(cluster) {
            return effects;
        }
        let blocks = blocks_of(cluster);
        let is_partial = blocks.iter().any(|block| relations.surviving.contains(block));
        // Where instances pair up, those that survive are the partners of ones that survive here.
        let paired: HashSet<_> = followers
            .iter()
            .filter(|_| is_partial)
            .flat_map(|(at, _)| blocks_of(&clusters[*at]))
            .collect();
        let referrers = distinct(blocks.iter().flat_map(|block| self.explain.referrers(block)));
        let spared =
            referrers.iter().filter(|it| relations.surviving.contains(*it) && !paired.contains(it));
        let spared: Vec<_> = spared.map(code).collect();
        if !spared.is_empty() {
            let lead = if is_partial {
                "Refers to its block but is not replaced: "
            } else {
                "Refers to it but is not replaced: "
            };
            effects.push(say(lead).list(spared, "and", MOST_NAMED));
        }
        effects
    }

    /// `clusters` are in the order of risk, and the least risky blocks may be left out.
    pub(super) fn graph<'c>(&self, clusters: impl Iterator<Item = &'c Cluster>) -> Graph {
        let mut blocks: Vec<(BlockAddress, Option<usize>)> = Vec::new();
        for (position, cluster) in clusters.enumerate() {
            for block in blocks_of(cluster) {
                match blocks.iter().position(|(known, _)| known == block) {
                    Some(at) => _ = blocks[at].1.get_or_insert(position),
                    None if blocks.len() < MOST_NODES => {
                        blocks.push((block.clone(), Some(position)))
                    }
                    None => {}
                }
                let is_wanted = is_dangerous(cluster) && blocks.len() < MOST_NODES;
                for referrer in
                    is_wanted.then(|| self.explain.referrers(block)).into_iter().flatten()
                {
                    if blocks.len() < MOST_NODES
                        && blocks.iter().all(|(known, _)| *known != referrer)
                    {
                        blocks.push((referrer, None));
                    }
                }
            }
        }
        let positions: HashMap<_, _> =
            blocks.iter().enumerate().map(|(at, (block, _))| (block, at)).collect();
        let edges = blocks.iter().enumerate().flat_map(|(from, (block, _))| {
            let referrers = self.explain.referrers(block);
            distinct(referrers.iter().filter_map(|it| Some([from, *positions.get(it)?])))
        });
        let nodes =
            blocks.iter().map(|(block, change)| Node { block: block.to_string(), change: *change });
        Graph { nodes: nodes.collect(), edges: edges.collect() }
    }
}

fn counted(cluster: &Cluster, count: usize) -> Sentence {
    let count = if count == cluster.traced().count() { cluster.count() } else { count };
    super::headings::subject(&cluster.label(), count, cluster.count())
}
