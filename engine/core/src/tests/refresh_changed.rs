//! `-refresh=changed`: what it reads, and that it agrees with a full refresh.

use std::collections::{BTreeMap, BTreeSet};

use esker_plan::Goal;

use super::harness::{NOTHING, Planned, Project, options, server};
use super::random_configuration::RandomConfiguration;
use crate::{PlanOptions, Refresh};

const SEEDS: std::ops::Range<u64> = 0..150;

fn changed_only(project: &Project) -> Planned {
    project.plan_with(PlanOptions { refresh: Refresh::Changed, ..options(Goal::Converge) })
}

/// Each change, with its values.
fn in_full(planned: &Planned) -> BTreeMap<String, String> {
    planned.plan().changes.iter().map(|it| (it.key.to_string(), format!("{it:?}"))).collect()
}

fn servers_read(project: &Project) -> Vec<String> {
    project.cloud.reads().into_iter().filter(|id| !id.starts_with("image-")).collect()
}

#[test]
fn with_no_drift_the_plan_is_that_of_a_full_refresh() {
    let (mut changes, mut unread) = (0, 0);
    for seed in SEEDS {
        let random = RandomConfiguration::new(seed);
        let project = random.edited();
        let (partial, full) = (changed_only(&project), random.edited().plan());
        assert_eq!(in_full(&partial), in_full(&full), "seed {seed}");
        let (partial, full) = (partial.plan(), full.plan());
        assert_eq!(
            (&partial.prior, &partial.unchanged),
            (&full.prior, &full.unchanged),
            "seed {seed}"
        );
        let read = servers_read(&project);
        assert_eq!(partial.unread, Some(random.addresses().count() - read.len()), "seed {seed}");
        assert!(read.windows(2).all(|it| it[0] != it[1]), "seed {seed} reads twice: {read:?}");
        (changes, unread) = (changes + partial.changes.len(), unread + partial.unread.unwrap());
    }
    assert!(changes > 100 && unread > 500, "{changes} changes, {unread} unread objects");
}

#[test]
fn no_object_is_changed_on_a_stale_reading() {
    for seed in SEEDS.take(25) {
        let random = RandomConfiguration::new(seed);
        let without_drift = in_full(&random.edited().plan());
        for (address, is_gone) in random.addresses().flat_map(|it| [(it, false), (it, true)]) {
            let [project, twin] = [(); 2].map(|()| random.edited());
            for it in [&project, &twin] {
                if is_gone { it.cloud.remove(address) } else { it.cloud.rename(address, "drifted") }
            }
            let (partial, full) = (in_full(&changed_only(&project)), in_full(&twin.plan()));
            let read = servers_read(&project);
            let case = format!("seed {seed}, {address}, gone: {is_gone}");
            let mut stored = partial
                .keys()
                .filter(|key| project.state.objects.keys().any(|it| it.to_string() == **key));
            assert!(stored.all(|key| read.contains(key)), "{case}");
            if read.contains(address) {
                assert_eq!(partial, full, "{case}");
                continue;
            }
            assert_eq!(partial, without_drift, "{case}");
            // The drift may reach a change only through another object, which is read as it is now.
            let differing = BTreeSet::from_iter(
                full.keys().filter(|key| *key != address && full.get(*key) != partial.get(*key)),
            );
            let is_direct =
                !differing.is_empty() && differing.iter().all(|key| partial.contains_key(*key));
            assert!(!is_direct, "{case} reaches {differing:?}");
        }
    }
}

#[test]
fn one_instance_of_many_is_read_with_the_one_that_it_refers_to() {
    let config = r#"
        resource "cloud_server" "queue" { for_each = { a = 1, b = 2, c = 3 } }
        resource "cloud_server" "role" {
          for_each = cloud_server.queue
          name     = each.key == "b" ? each.value.id : null
        }"#;
    let all = ["queue", "role"]
        .map(|name| ["a", "b", "c"].map(|key| server(&format!("cloud_server.{name}[\"{key}\"]"))));
    let project = Project::new(config).with_state(all.into_iter().flatten());
    let planned = changed_only(&project);
    assert_eq!(planned.changes(), [r#"Update cloud_server.role["b"]"#]);
    assert_eq!(project.cloud.reads(), [r#"cloud_server.queue["b"]"#, r#"cloud_server.role["b"]"#]);
    assert_eq!(planned.plan().unread, Some(4));
}

#[test]
fn a_change_that_was_made_by_hand_already_is_not_planned() {
    let project = Project::new(r#"resource "cloud_server" "a" { name = "new" }"#)
        .with_state([server("cloud_server.a").with("name", "old")]);
    project.cloud.rename("cloud_server.a", "new");
    let planned = changed_only(&project);
    assert_eq!(
        (planned.changes().len(), planned.drift()),
        (0, vec!["Update cloud_server.a".into()])
    );
}

#[test]
fn an_object_is_not_destroyed_for_a_stale_count() {
    let config = r#"
        resource "cloud_server" "switch" {
          lifecycle { ignore_changes = [name] }
        }
        resource "cloud_server" "a" { count = cloud_server.switch.name == "on" ? 1 : 0 }"#;
    let project = Project::new(config).with_state([
        server("cloud_server.switch").with("name", "off"),
        server("cloud_server.a[0]"),
    ]);
    project.cloud.rename("cloud_server.switch", "on");
    assert_eq!(changed_only(&project).changes(), NOTHING);
}

#[test]
fn an_error_stands_only_after_its_inputs_are_read() {
    let config = r#"
        resource "cloud_server" "a" {
          lifecycle { ignore_changes = [name] }
        }
        data "cloud_image" "of_a" { name = cloud_server.a.name }"#;
    let project =
        Project::new(config).with_state([server("cloud_server.a").with("name", "missing")]);
    assert_eq!(changed_only(&project).errors(), ["There is no such image"]);
    project.cloud.rename("cloud_server.a", "present");
    assert!(!changed_only(&project).has_failed());
}

#[test]
fn data_sources_are_read_once_even_if_nothing_changes() {
    let config = r#"
        data "cloud_image" "base" { name = "base" }
        resource "cloud_server" "a" { name = data.cloud_image.base.id }
        resource "cloud_server" "b" { name = "edited" }"#;
    let project = Project::new(config).with_state([
        server("cloud_server.a").with("name", "image-base"),
        server("cloud_server.b"),
    ]);
    assert_eq!(changed_only(&project).changes(), ["Update cloud_server.b"]);
    assert_eq!(project.cloud.reads(), ["cloud_server.b", "image-base"]);
}

#[test]
fn a_full_refresh_reads_each_object_of_a_chain_once() {
    let link = |at: usize| {
        format!(
            "resource \"cloud_server\" \"a{at}\" {{ depends_on = [cloud_server.a{}] }}\n",
            at - 1
        )
    };
    let config = String::from_iter((1..10).map(link)) + "resource \"cloud_server\" \"a0\" {}";
    let addresses = Vec::from_iter((0..10).map(|at| format!("cloud_server.a{at}")));
    let project = Project::new(&config).with_state(addresses.iter().map(|it| server(it)));
    project.cloud.remove("cloud_server.a9");
    assert_eq!(project.plan().changes(), ["Create cloud_server.a9 (Vanished)"]);
    assert_eq!(project.cloud.reads(), addresses);
}
