//! Putting together the items that are the same edit.

use super::items::{Item, Traits};
use super::model::Kind;
use super::sorting::buckets;
use crate::diff::{Edit, FlatLine};

/// Fewer blocks than this that are destroyed or replaced alike each keep an entry of their own.
const FEWEST_DANGEROUS_BLOCKS: usize = 6;
/// Fewer edits than these, which differ only in their values, are each shown in full.
const FEWEST_IN_A_BLOCK: usize = 4;
const FEWEST_ACROSS_BLOCKS: usize = 11;

/// One or more variants, each of one or more items with the same lines.
pub(super) struct Cluster(pub Vec<Vec<Item>>);

impl Cluster {
    pub fn items(&self) -> impl Iterator<Item = &Item> + Clone {
        self.0.iter().flatten()
    }

    pub fn first(&self) -> &Item {
        &self.0[0][0]
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    fn kind(&self) -> Kind {
        self.first().traits.class.kind
    }

    fn shape(&self) -> (Traits, Vec<(Edit, String)>) {
        let line = |line: &FlatLine| (line.edit, line.path().to_owned());
        (self.first().traits.clone(), self.first().lines.iter().map(line).collect())
    }
}

pub(super) fn cluster(items: Vec<Item>) -> Vec<Cluster> {
    let (outputs, items): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|it| it.traits.class.kind == Kind::Output);
    let equal = buckets(items, |item| (item.traits.clone(), item.lines.clone()));
    let clusters = equal.into_iter().flat_map(by_block).map(|items| Cluster(vec![items]));
    let in_blocks = buckets(clusters, |it| (it.shape(), it.first().block.clone()));
    let clusters = in_blocks.into_iter().flat_map(|like| {
        let fewest = if like[0].kind().is_whole() { 2 } else { FEWEST_IN_A_BLOCK };
        merge(like, fewest)
    });
    let type_of =
        |it: &Cluster| it.first().block.as_ref().map(|block| block.resource.type_name.clone());
    let across = buckets(clusters, |it| (it.shape(), type_of(it)));
    let clusters = across.into_iter().flat_map(|like| merge(like, FEWEST_ACROSS_BLOCKS));
    let outputs = buckets(outputs, |item| item.traits.class).into_iter();
    clusters
        .chain(outputs.map(|all| Cluster(all.into_iter().map(|item| vec![item]).collect())))
        .collect()
}

/// Splits items with the same lines, unless enough blocks have them.
fn by_block(items: Vec<Item>) -> Vec<Vec<Item>> {
    let Item { traits, lines, block, .. } = &items[0];
    let fewest = match traits.class.kind {
        _ if block.is_none() => 0,
        kind if kind.is_dangerous() => FEWEST_DANGEROUS_BLOCKS,
        _ if lines.is_empty() => FEWEST_ACROSS_BLOCKS,
        _ => 2,
    };
    let blocks = buckets(items, |item| item.block.clone());
    if blocks.len() < fewest { blocks } else { vec![blocks.into_iter().flatten().collect()] }
}

/// An edit that most of the objects share stays apart from the odd ones.
fn merge(like: Vec<Cluster>, fewest: usize) -> Vec<Cluster> {
    let total: usize = like.iter().map(Cluster::count).sum();
    let (mut kept, odd): (Vec<_>, Vec<_>) =
        like.into_iter().partition(|it| it.count() * 2 > total && it.count() > 2);
    match odd.len() < fewest {
        true => kept.extend(odd),
        false => kept.push(Cluster(odd.into_iter().flat_map(|it| it.0).collect())),
    }
    kept
}
