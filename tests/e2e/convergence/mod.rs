//! Random graphs, edits, failures and crashes, over a service that refuses a call out of order.
//! Whatever happens, applying again converges, the plan is then empty, and no object is lost.
//!
//! `ESKER_SEEDS=100..2000` runs other seeds.

mod design;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use design::Design;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex::Regex;
use serde_json::Value as Json;

use crate::batch::{attempt, check_all, seeds};
use crate::project::{Project, Run};

const FAULTS: [&str; 5] =
    ["fail-before", "fail-after", "crash-before", "crash-after", "crash-when-saved"];
const CRASHED: i32 = 9;
/// Objects whose blocks came to depend on each other have no order that state could tell.
const TANGLED: &str = "in no particular order";

struct Trial {
    project: Project,
    design: Design,
    random: StdRng,
    history: String,
}

impl Trial {
    fn play(&mut self) {
        (0..self.random.random_range(3..7)).for_each(|_| self.design.add_block(&mut self.random));
        for step in 0..6 {
            (0..self.random.random_range(1..4)).for_each(|_| self.design.edit(&mut self.random));
            self.project.write("main.tf", self.design.to_string());
            self.history += &self.design.to_string();
            if self.random.random_bool(0.7) {
                self.troubled_apply();
            }
            if step == 0 || self.random.random_bool(0.5) {
                self.converge();
            }
        }
        if self.random.random_bool(0.5) {
            self.converge();
        }
        if self.random.random_bool(0.5) {
            self.project.write("main.tf", "");
        }
        self.until_done("destroy");
        assert_eq!(self.nodes(), BTreeMap::new());
        assert_eq!(self.stored(), BTreeMap::new());
    }

    fn run(&mut self, arguments: &str, fault: &str) -> Run {
        let parallelism = [1, 2, 10].choose(&mut self.random).unwrap();
        let arguments = format!("{arguments} -auto-approve -parallelism={parallelism}");
        let run = self.project.finish(self.project.command(&arguments).env("LAB_FAULT", fault));
        let steps = run.stdout.lines().filter(|it| it.contains("  # ") || it.contains("]:"));
        let steps = steps.collect::<Vec<_>>().join("\n");
        self.history += &format!("\n$ LAB_FAULT={fault} {arguments}\n{steps}\n{}", run.stderr);

        let refusals = fs::read_to_string(self.project.path("refusals")).unwrap_or_default();
        self.project.write("refusals", "");
        // What leaves objects out may well destroy something that those use.
        let is_narrowed = arguments.contains("-exclude") || arguments.starts_with("apply -target");
        let is_excused = is_narrowed || run.stdout.contains(TANGLED);
        assert!(refusals.is_empty() || is_excused, "a call was out of order: {refusals}");
        run.never_says("internal error").never_says("no longer what the plan showed")
    }

    fn troubled_apply(&mut self) {
        let random = &mut self.random;
        let fault = format!("{}:{}", random.random_range(0..8), FAULTS.choose(random).unwrap());
        let some_block = &self.design.blocks.choose(random).unwrap().address;
        let arguments = match random.random_range(0..12) {
            0 => format!("apply -target={some_block}"),
            1 => format!("apply -exclude={some_block}"),
            2 | 3 => format!("apply -replace={some_block}[0]"),
            4 => format!("destroy -target={some_block}"),
            5 => "destroy".into(),
            6 | 7 => "apply -var protect=true".into(),
            _ => "apply".into(),
        };
        let protected = self.protected();
        let run = self.run(&arguments, &fault);
        if arguments.contains("protect") {
            assert!(protected.iter().all(|id| self.nodes().contains_key(id)), "lost {protected:?}");
        }
        self.account_for_nodes(run.status == CRASHED);
    }

    /// The ids of the current objects that `prevent_destroy` covers.
    fn protected(&self) -> Vec<String> {
        let blocks = self.design.blocks.iter().filter(|it| it.is_protected);
        let addresses: Vec<&str> = blocks.map(|it| it.address.as_str()).collect();
        let mut stored = self.stored();
        stored.retain(|_, block| addresses.contains(&block.as_str()));
        self.nodes().into_keys().filter(|id| stored.contains_key(id)).collect()
    }

    /// Only a crash may leave an object out of the state, and then the next plan must name it.
    fn account_for_nodes(&mut self, has_crashed: bool) {
        let stored = self.stored();
        for (id, node) in self.nodes().into_iter().filter(|(id, _)| !stored.contains_key(id)) {
            assert!(has_crashed, "{node} is lost");
            let (label, index) = node["name"].as_str().unwrap().split_once('/').unwrap();
            let address = self.design.address(label.parse().unwrap());
            let warning = format!("create of {address}[{index}] was interrupted");
            self.project.run("plan").says(&[
                &warning,
                "no id was saved",
                "esker query -unmanaged lab_node",
                "esker import",
            ]);
            fs::remove_file(self.project.path(&format!("nodes/{id}"))).unwrap();
        }
    }

    /// One run must do, unless it says why it cannot. Then this follows its advice.
    fn until_done(&mut self, command: &str) {
        let advice = Regex::new(r"or\s+destroy\s+(\S+)\s+first").unwrap();
        for _ in 0..12 {
            let run = self.run(command, "");
            self.account_for_nodes(false);
            match advice.captures(&run.stderr) {
                Some(found) => self.until_done(&format!("destroy -target={}", &found[1])),
                None if run.status != 0 && run.stdout.contains(TANGLED) => {}
                None => return drop(run.success()),
            }
        }
        panic!("`{command}` does not converge");
    }

    fn converge(&mut self) {
        self.until_done("apply");
        self.project.run("plan -detailed-exitcode").success().never_says("interrupted");
        let nodes = self.nodes();
        assert_eq!(Vec::from_iter(nodes.keys()), Vec::from_iter(self.stored().keys()));
        let names: BTreeSet<_> = nodes.values().map(|node| node["name"].as_str()).collect();
        assert_eq!(names.len(), nodes.len(), "an instance exists twice");
    }

    /// What the service has, by id.
    fn nodes(&self) -> BTreeMap<String, Json> {
        let files = fs::read_dir(self.project.path("nodes")).into_iter().flatten();
        let nodes = files.map(|file| fs::read(file.unwrap().path()).unwrap());
        let nodes = nodes.map(|bytes| serde_json::from_slice::<Json>(&bytes).unwrap());
        nodes.map(|node| (node["id"].as_str().unwrap().into(), node)).collect()
    }

    /// The ids in the state, each with its block unless it is deposed.
    fn stored(&self) -> BTreeMap<String, String> {
        let state = self.project.run("show -json").success().json();
        let objects = state["values"]["root_module"]["resources"].as_array().into_iter().flatten();
        let entry = |it: &Json| {
            let block = format!("lab_node.{}", it["name"].as_str().unwrap());
            let block = if it["deposed_key"].is_null() { block } else { String::new() };
            (it["values"]["id"].as_str().unwrap().into(), block)
        };
        objects.map(entry).collect()
    }
}

#[test]
fn applying_again_converges_and_loses_nothing() {
    check_all(&seeds(0..24), |seed| {
        let (project, random) = (Project::lab(""), StdRng::seed_from_u64(*seed));
        let mut trial = Trial { project, design: Design::default(), random, history: "".into() };
        let failure = attempt(|| trial.play()).err();
        Vec::from_iter(
            failure.map(|why| format!("seed {seed}:\n{}\nseed {seed}: {why}", trial.history)),
        )
    });
}
