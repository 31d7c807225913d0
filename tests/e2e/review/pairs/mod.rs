//! Random pairs of configurations. An offline review of each misses no change that really applying
//! the base and planning the branch shows, and each of its verdicts without "may" is right.
//!
//! `ESKER_SEEDS=100..2000` runs other seeds.

mod design;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use design::Design;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use regex::Regex;
use serde_json::Value as Json;

use crate::batch::{attempt, check_all, seeds};
use crate::project::Project;

/// What only the real runs are told.
const HIDDEN_VALUES: &str = "-var unset=Hidden -var width=2";
const ACTIONS: [&str; 4] = ["destroy", "replace", "update", "create"];
/// In these, instances are not known offline, or a provider derives a value from a placeholder.
const HARD_SEEDS: [u64; 5] = [41, 64, 65, 187, 315];
const BRANCHES: usize = 4;

/// For each address, whether the verdict is certain, and the actions that it allows.
fn verdicts(review: &Json) -> BTreeMap<String, (bool, Vec<String>)> {
    let mut verdicts = BTreeMap::new();
    for change in review["changes"].as_array().unwrap() {
        let action = change["action"].as_str().unwrap();
        let others = change["may_also"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let actions: Vec<String> = [action].into_iter().chain(others).map(Into::into).collect();
        let objects = change["variants"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["objects"].as_array().unwrap());
        for object in objects.filter(|_| ACTIONS.contains(&action) || action == "defer") {
            let is_certain = change["is_certain"] == true && action != "defer";
            verdicts
                .insert(object["address"].as_str().unwrap().into(), (is_certain, actions.clone()));
        }
    }
    verdicts
}

fn real_actions(plan: &Json) -> BTreeMap<String, &'static str> {
    let changes = plan["resource_changes"].as_array().into_iter().flatten();
    let action = |change: &Json| match change["change"]["actions"].to_string().as_str() {
        r#"["delete"]"# => Some("destroy"),
        r#"["update"]"# => Some("update"),
        r#"["create"]"# => Some("create"),
        both => both.contains(',').then_some("replace"),
    };
    changes.filter_map(|it| Some((it["address"].as_str()?.into(), action(it)?))).collect()
}

/// Gives the number of verdicts that are certain, and of the others.
fn compare(project: &Project) -> [usize; 2] {
    let real = real_actions(&project.plan_json(HIDDEN_VALUES));
    let offline =
        verdicts(&project.run("review -base=main -offline -format=json").success().json());
    let covers = |name: &str, address: &str| {
        let pattern = regex::escape(name).replace(r"\[\*\]", r"(\[[^\]]*\])?");
        Regex::new(&format!(r"^{pattern}($|\.)")).unwrap().is_match(address)
    };
    for (address, action) in &real {
        let is_foreseen = offline.iter().any(|(name, (_, actions))| {
            covers(name, address) && actions.iter().any(|it| it == action)
        });
        assert!(is_foreseen, "missed {action} of {address}: {offline:#?}");
    }
    for (address, (_, actions)) in offline.iter().filter(|(_, (is_certain, _))| *is_certain) {
        assert_eq!(real.get(address).copied(), Some(actions[0].as_str()), "wrong about {address}");
    }
    [true, false]
        .map(|wanted| offline.values().filter(|(is_certain, _)| *is_certain == wanted).count())
}

#[test]
fn offline_agrees_with_a_real_plan() {
    let totals = [AtomicUsize::new(0), AtomicUsize::new(0)];
    check_all(&[seeds(0..12), HARD_SEEDS.into()].concat(), |seed| {
        let mut random = StdRng::seed_from_u64(*seed);
        let base = Design::new(&mut random);
        let project = Project::lab(&base.to_string());
        project.write("part/main.tf", design::MODULE);
        project.branch_off();
        let mut branch = base.clone();
        let outcome = attempt(|| {
            project.apply(HIDDEN_VALUES);
            // A base that never settles cannot be taken as applied.
            project.apply(HIDDEN_VALUES);
            project.assert_no_changes(HIDDEN_VALUES);
            assert_eq!(compare(&project), [0, 0]);
            for _ in 0..BRANCHES {
                branch = base.clone();
                (0..random.random_range(1..4)).for_each(|_| branch.edit(&mut random));
                project.write("main.tf", branch.to_string());
                totals
                    .iter()
                    .zip(compare(&project))
                    .for_each(|(total, count)| _ = total.fetch_add(count, Ordering::Relaxed));
            }
        });
        Vec::from_iter(
            outcome.err().map(|failure| {
                format!("seed {seed}: {failure}\n--- base\n{base}--- branch\n{branch}")
            }),
        )
    });
    let [certain, uncertain] = totals.map(AtomicUsize::into_inner);
    println!("{certain} certain verdicts, and {uncertain} with \"may\"");
    assert!(certain * 2 > uncertain, "saying \"may\" of everything is no answer");
}
