//! A move that is killed, and what can be done before it is run again.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use esker_simulator::Server;
use serde_json::Value as Json;

use super::bucket::{Bucket, backend};
use super::{LOCAL, MOVE, Roots};

const UNFINISHED: &str = "The move of terraform_data.db to another state is not finished";

/// Nothing is lost, the source cannot destroy what both have, and a rerun finishes the move.
#[track_caller]
fn assert_recovers(roots: &Roots, ids: &[Json]) {
    let (left, arrived) = (roots.ids("app", "db"), roots.ids("data", "main"));
    assert!(left == ids || arrived == ids, "{left:?} {arrived:?}");
    if !left.is_empty() && !arrived.is_empty() {
        roots.app("apply -auto-approve").error(&[UNFINISHED, MOVE]);
    }
    roots.app(MOVE).success();
    roots.assert_moved(ids);
}

/// Kills the move before and after each write to the bucket, which has one of the states or both.
fn kill_at_each_write(kinds: [&str; 2]) {
    for step in 0.. {
        let server = Server::start(Bucket::default());
        let [app, data] = [(kinds[0], "app"), (kinds[1], "data")]
            .map(|(kind, key)| if kind == "s3" { backend(&server, key) } else { kind.into() });
        let roots = Roots::new([&app, &data]);
        let ids = roots.ids("app", "db");
        let mut command = roots.0.command(&format!("-chdir=app {MOVE}"));
        let mut output = server.with(|bucket| {
            bucket.steps_left = Some(step);
            bucket.client.insert(command.spawn().unwrap()).stdout.take().unwrap()
        });
        std::io::copy(&mut output, &mut std::io::sink()).unwrap();
        let (mut client, left) =
            server.with(|it| (it.client.take().unwrap(), it.steps_left.take()));
        if client.wait().unwrap().success() {
            // A lock, an upload and an unlock, at the least.
            assert!(step >= 6 && left == Some(0), "{step} {left:?}");
            return roots.assert_moved(&ids);
        }
        assert_recovers(&roots, &ids);
    }
}

#[test]
fn a_kill_at_each_step_between_two_buckets_loses_nothing() {
    kill_at_each_write(["s3", "s3"]);
}

#[test]
fn a_kill_at_each_step_to_a_bucket_loses_nothing() {
    kill_at_each_write(["", "s3"]);
    kill_at_each_write([LOCAL, "s3"]);
}

#[test]
fn a_kill_at_each_step_from_a_bucket_loses_nothing() {
    kill_at_each_write(["s3", ""]);
    kill_at_each_write(["s3", LOCAL]);
}

fn listing(folder: &Path) -> Vec<(PathBuf, u64, SystemTime)> {
    let entries = ["app", "data"].map(|it| folder.join(it).read_dir().unwrap());
    let facts = entries.into_iter().flatten().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((entry.path(), metadata.len(), metadata.modified().ok()?))
    });
    facts.collect()
}

/// These have no server to stop at, so the kill follows the first change to a file, then the second, and so on.
#[test]
fn a_kill_after_each_change_to_the_files_loses_nothing() {
    for kinds in [["", LOCAL], [LOCAL, ""]] {
        for changes in 1.. {
            let roots = Roots::new(kinds);
            let (ids, folder) = (roots.ids("app", "db"), roots.0.path(""));
            let (mut seen, mut left) = (listing(&folder), changes);
            let mut child = roots.0.command(&format!("-chdir=app {MOVE}")).spawn().unwrap();
            while left > 0 && child.try_wait().unwrap().is_none() {
                let now = listing(&folder);
                left -= usize::from(std::mem::replace(&mut seen, now) != seen);
            }
            child.kill().and_then(|()| child.wait()).unwrap();
            assert_recovers(&roots, &ids);
            if left > 0 {
                break;
            }
        }
    }
}

/// Both states are in the bucket. The move fails at the destination's upload, which has taken effect if `arrives`.
fn halfway(arrives: bool) -> (Server<Bucket>, Roots, Vec<Json>) {
    let server = Server::start(Bucket::default());
    let roots = Roots::new([&backend(&server, "app"), &backend(&server, "data")].map(|it| &**it));
    let ids = roots.ids("app", "db");
    let before = server.with(|it| it.objects["data"].clone());
    server.with(|it| it.failing = Some("data"));
    roots.app(MOVE).error(&["In the destination `../data`", UNFINISHED]);
    server.with(|it| it.failing = None);
    if !arrives {
        server.with(|it| it.objects.insert("data".into(), before));
    }
    (server, roots, ids)
}

/// Changes the destination's file as Terraform would, which drops Esker's fields.
fn refresh_by_terraform(server: &Server<Bucket>) {
    server.with(|bucket| {
        let file = bucket.objects.get_mut("data").unwrap();
        let mut state: Json = serde_json::from_slice(file).unwrap();
        state.as_object_mut().unwrap().retain(|name, _| !name.starts_with("esker_"));
        state["resources"][1]["instances"][0]["attributes"]["output"]["value"] = "drifted".into();
        *file = state.to_string().into();
    });
}

#[test]
fn the_source_refuses_every_change_until_the_move_is_finished() {
    let (_server, roots, ids) = halfway(true);
    for command in [
        "plan",
        "destroy -auto-approve",
        "state rm terraform_data.db",
        "state mv terraform_data.db terraform_data.other",
        "state mv -to=../data terraform_data.db terraform_data.other",
        "state mv -to=../data -to-env=TF_WORKSPACE=other terraform_data.db terraform_data.main",
    ] {
        roots.app(command).error(&[UNFINISHED]);
    }
    roots.data("state mv -to=../app terraform_data.main terraform_data.back").error(&[UNFINISHED]);
    assert_recovers(&roots, &ids);
    roots.app("state pull").never_says("esker_moving");
    roots.app(MOVE).success().says(&["has already been moved", "already"]);
}

#[test]
fn a_rerun_keeps_what_the_destination_has_done_since() {
    let (_server, roots, ids) = halfway(true);
    roots.data("apply -auto-approve -replace=terraform_data.main[0]").success();
    let replaced = roots.ids("data", "main");
    assert_ne!(replaced, ids);
    roots.app(MOVE).success();
    roots.assert_moved(&replaced);
}

#[test]
fn a_rerun_knows_objects_that_terraform_has_refreshed() {
    let (server, roots, ids) = halfway(true);
    refresh_by_terraform(&server);
    roots.app(MOVE).success();
    assert_eq!((roots.ids("app", "db"), roots.ids("data", "main")), (vec![], ids));
    roots.data("state pull").says(&["drifted"]);
}

#[test]
fn a_rerun_refuses_other_objects_and_a_restore_gives_the_move_up() {
    let (_server, roots, ids) = halfway(false);
    roots.data("apply -auto-approve").success().says(&["2 added"]);
    roots.app(MOVE).error(&["there is already a resource at that address"]);
    let refusal = roots.app("plan").error(&[UNFINISHED]).stderr;
    let words = Vec::from_iter(refusal.split([' ', '\n', '`']).filter(|it| !it.is_empty()));
    let serial = words.windows(2).find(|it| it[0] == "restore").unwrap()[1];
    roots.app(&format!("state restore -auto-approve {serial}")).success();
    roots.app("plan").success();
    assert_eq!(roots.ids("app", "db"), ids);
}

#[test]
fn a_signal_during_the_wait_for_the_second_lock_releases_the_first() {
    let server = Server::start(Bucket::default());
    let roots = Roots::new([&backend(&server, "app"), &backend(&server, "data")].map(|it| &**it));
    // The second lock is taken, so the move waits with the first in its hand.
    server.with(|it| it.objects.insert("data.tflock".into(), br#"{"ID":"other"}"#.into()));
    server.take_requests();
    let waiting = MOVE.replace("mv", "mv -lock-timeout=5m");
    let mut child = roots.0.command(&format!("-chdir=app {waiting}")).spawn().unwrap();
    while !server.take_requests().iter().any(|it| it.line() == "PUT /states/data.tflock") {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(server.with(|it| it.objects.contains_key("app.tflock")));
    std::process::Command::new("kill").arg(child.id().to_string()).status().unwrap();
    child.wait().unwrap();
    assert!(!server.with(|it| it.objects.contains_key("app.tflock")));
}
