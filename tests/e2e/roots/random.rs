//! Random repositories, of which one copy is applied with `-all` and another root by root.
//!
//! `ESKER_SEEDS=100..2000` runs other seeds.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value as Json;

use super::{apply_reviewed, commit, reads, repository};
use crate::batch::{attempt, check_all, seeds};
use crate::project::Project;

const BLOCKS: usize = 3;

/// In their order, which is not that of their names.
struct Design {
    roots: Vec<Root>,
    /// Of the module that all roots share.
    suffix: u8,
}

struct Root {
    name: String,
    has_backend: bool,
    blocks: Vec<Block>,
}

#[derive(Clone, Copy)]
struct Block {
    word: u8,
    /// A root before its own, and one of that root's blocks.
    source: Option<(usize, usize)>,
    replaces: bool,
    /// Whether its output is unknown while it changes.
    is_computed: bool,
    count: u8,
}

impl Block {
    fn random(random: &mut StdRng, root: usize) -> Self {
        let source = (root > 0 && random.random_bool(0.7))
            .then(|| (random.random_range(0..root), random.random_range(0..BLOCKS)));
        Self {
            word: random.random_range(0..3),
            source,
            replaces: random.random(),
            is_computed: random.random(),
            count: random.random_range(1..3),
        }
    }
}

impl Design {
    fn random(random: &mut StdRng) -> Self {
        let mut names =
            Vec::from_iter((0..random.random_range(3..6)).map(|at| format!("root{at}")));
        names.shuffle(random);
        let roots = names.into_iter().enumerate().map(|(at, name)| Root {
            name,
            has_backend: random.random(),
            blocks: (0..BLOCKS).map(|_| Block::random(random, at)).collect(),
        });
        Self { roots: roots.collect(), suffix: 0 }
    }

    fn edit(&mut self, random: &mut StdRng) {
        let root = random.random_range(0..self.roots.len());
        self.roots[root].blocks[random.random_range(0..BLOCKS)] = Block::random(random, root);
        self.suffix += u8::from(random.random_bool(0.2));
    }

    fn write(&self, project: &Project) {
        project.write(
            "modules/name/main.tf",
            format!("output \"suffix\" {{ value = \"s{}\" }}", self.suffix),
        );
        for root in &self.roots {
            let mut text = String::from("module \"name\" { source = \"../modules/name\" }\n");
            text += if root.has_backend { "terraform {\n backend \"local\" {}\n}\n" } else { "" };
            let sources =
                BTreeSet::from_iter(root.blocks.iter().filter_map(|it| Some(it.source?.0)));
            text.extend(sources.into_iter().map(|it| reads(&self.roots[it].name)));
            for (at, Block { word, source, replaces, is_computed, count }) in
                root.blocks.iter().enumerate()
            {
                let source = source.map_or("module.name.suffix".into(), |(root, block)| {
                    format!(
                        "data.terraform_remote_state.{}.outputs.b{block}.text",
                        self.roots[root].name
                    )
                });
                let (value, read) = (
                    format!("\"w{word}-${{{source}}}\""),
                    if *is_computed { "output" } else { "input" },
                );
                let trigger = if *replaces { &value } else { "null" };
                text += &format!(
                    "resource \"terraform_data\" \"b{at}\" {{\n count = {count}\n input = {value}\n triggers_replace = {trigger}\n}}\n\
                     output \"b{at}\" {{ value = {{ text = terraform_data.b{at}[0].{read}, count = {count} }} }}\n"
                );
            }
            project.write(&format!("{}/main.tf", root.name), text);
        }
    }
}

/// Each object as its root, its address and its value, and the same with its id in place of its value.
fn objects(project: &Project, design: &Design) -> [BTreeSet<(String, String)>; 2] {
    let mut found = [BTreeSet::new(), BTreeSet::new()];
    for Root { name, .. } in &design.roots {
        let state = project.run(&format!("-chdir={name} show -json")).success().json();
        let all = state["values"]["root_module"]["resources"].as_array().into_iter().flatten();
        for object in all.filter(|it| it["mode"] == "managed") {
            let address = format!("{name}: {}", object["address"].as_str().unwrap());
            found[0].insert((address.clone(), object["values"]["output"].to_string()));
            found[1].insert((address, object["values"]["id"].to_string()));
        }
    }
    found
}

fn differing<'a>(
    a: &'a BTreeSet<(String, String)>,
    b: &'a BTreeSet<(String, String)>,
) -> BTreeSet<&'a String> {
    a.symmetric_difference(b).map(|it| &it.0).collect()
}

fn named_in(review: &Json) -> BTreeSet<String> {
    let list = |it: &Json| it.as_array().cloned().unwrap_or_default();
    let groups = list(&review["changes"]).into_iter().flat_map(|group| {
        let objects = list(&group["variants"]).into_iter().flat_map(|it| list(&it["objects"]));
        Vec::from_iter(objects.map(|it| {
            format!("{}: {}", group["plan"].as_str().unwrap(), it["address"].as_str().unwrap())
        }))
    });
    groups.collect()
}

fn play(random: &mut StdRng) {
    let (mut design, together, apart) = (Design::random(random), repository(&[]), Project::empty());
    let mut before = [Default::default(), Default::default()];
    for step in 0..3 {
        (0..random.random_range(1..3)).for_each(|_| design.edit(random));
        [&together, &apart].into_iter().for_each(|it| design.write(it));
        let review = |flags: &str| {
            together.run(&format!("review -all -format=json -base=main {flags}")).success().json()
        };
        let reviews = [review(""), review("-offline")];
        match random.random() {
            true => apply_reviewed(&together, reviews[0]["digest"].as_str().unwrap()).success(),
            false => together.apply("-all"),
        };
        design.roots.iter().for_each(|it| {
            drop(apart.run(&format!("-chdir={} apply -auto-approve", it.name)).success())
        });
        let after @ [[values, ids], [values_apart, ids_apart]] =
            &[&together, &apart].map(|it| objects(it, &design));
        let [[old_values, old_ids], [_, old_ids_apart]]: &[[BTreeSet<_>; 2]; 2] = &before;
        assert_eq!(values, values_apart, "step {step}");
        assert_eq!(
            differing(old_ids, ids),
            differing(old_ids_apart, ids_apart),
            "step {step}: other objects were replaced"
        );
        for named in reviews.iter().map(named_in) {
            let changed = differing(old_values, values).into_iter().chain(differing(old_ids, ids));
            assert_eq!(
                Vec::from_iter(changed.filter(|it| !named.contains(*it))),
                [""; 0],
                "step {step}: not in a review"
            );
        }
        together.assert_no_changes("-all");
        commit(&together);
        before = after.clone();
    }
    together.run("destroy -all -auto-approve").success();
    assert_eq!(objects(&together, &design)[0], BTreeSet::new());
}

#[test]
fn all_does_what_applying_root_by_root_does_and_its_review_misses_nothing() {
    check_all(&seeds(0..6), |seed| {
        let failure = attempt(|| play(&mut StdRng::seed_from_u64(*seed))).err();
        Vec::from_iter(failure.map(|why| format!("seed {seed}: {why}")))
    });
}
