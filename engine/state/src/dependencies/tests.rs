use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn block(number: usize) -> BlockAddress {
    format!("box.b{number}").parse().unwrap()
}

/// Each set takes in some blocks and some earlier sets, and comes with its blocks written out.
fn random_sets(seed: u64) -> Vec<(Dependencies, BTreeSet<BlockAddress>)> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut all = vec![(Dependencies::default(), BTreeSet::new())];
    for _ in 0..40 {
        let own =
            Vec::from_iter((0..rng.random_range(0..12)).map(|_| block(rng.random_range(0..90))));
        let earlier =
            (0..rng.random_range(0..3)).map(|_| all[rng.random_range(0..all.len())].clone());
        let (sets, lists): (Vec<_>, Vec<_>) = earlier.unzip();
        let flat = lists.into_iter().flatten().chain(own.clone()).collect();
        all.push((Dependencies::union(own, sets), flat));
    }
    all
}

#[test]
fn a_union_has_the_blocks_of_its_parts() {
    for (set, flat) in (0..20).flat_map(random_sets) {
        assert_eq!(set.blocks(), Vec::from_iter(&flat));
        assert_eq!(set.is_empty(), flat.is_empty());
        assert_eq!(set, Dependencies::union(set.own_blocks().to_vec(), set.included().to_vec()));
    }
}

#[test]
fn a_rewrite_reaches_every_part() {
    let rename = |it: &BlockAddress| if *it < block(30) { block(100) } else { it.clone() };
    for seed in 0..20 {
        let mut rewriter = Rewriter::new(|own: &[_]| Some(own.iter().map(rename).collect()));
        for (set, flat) in random_sets(seed) {
            let (rewritten, expected) = (
                rewriter.rewrite(&set).unwrap_or(set),
                BTreeSet::from_iter(flat.iter().map(rename)),
            );
            assert_eq!(rewritten.blocks(), Vec::from_iter(&expected));
        }
    }
}

#[test]
fn a_long_chain_is_walked_and_dropped_without_recursion() {
    let link = |earlier, number| Dependencies::union([block(number)], [earlier]);
    assert_eq!((0..50_000).fold(Dependencies::default(), link).blocks().len(), 50_000);
}
