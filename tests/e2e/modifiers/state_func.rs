//! `script` has a state function: its SHA-1.

use std::fs;

use serde_json::Value as Json;

use super::everywhere::Everywhere;
use super::{calls, service_file, set_later};

/// Scripts and their digests. Nothing else holds the word `real`.
const FIRST: [&str; 2] = ["echo real one", "55c0ca38547677e87265028cbc47cdbb37081b73"];
const SECOND: [&str; 2] = ["echo real two", "135defd8f2e03ebe75e10e928acd4df6883ed3c9"];

fn setting([script, _]: [&str; 2]) -> String {
    format!("script = \"{script}\"")
}

#[track_caller]
fn assert_state_has_only(lab: &Everywhere, digest: &str) {
    lab.assert_stored("script", digest);
    for line in ["state pull", "show -json", "show -show-sensitive"] {
        lab.project.run(line).success().never_says("echo real").says(&[digest]);
    }
    let paths = fs::read_dir(lab.project.path(".")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.to_string_lossy().contains("esker.db"));
    let bytes: Vec<u8> = files.flat_map(|path| fs::read(path).unwrap()).collect();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains(digest) && !text.contains("echo real"));
}

#[test]
fn the_provider_gets_the_value_and_all_else_its_result() {
    let lab = Everywhere::new("");
    for (pair @ [script, digest], action) in [(FIRST, "create"), (SECOND, "update")] {
        lab.configure(&setting(pair));
        for change in lab.plan(&[action]) {
            assert_eq!(change.after()["script"], digest, "{}", change.position);
            assert!(!change.json.to_string().contains("echo real"), "{}", change.position);
        }
        lab.project.apply("-show-sensitive").says(&[digest]).never_says("echo real");
        lab.assert_sent(action, "script", script);
        // The service answers a read with the real value.
        lab.project.assert_no_changes("");
        assert_state_has_only(&lab, digest);
    }
}

#[test]
fn a_saved_plan_still_sends_the_value() {
    let lab = Everywhere::new("script = var.script");
    lab.project.write("main.tf", "variable \"script\" {}");
    lab.project.run(&format!("plan -out=saved.plan -var 'script={}'", FIRST[0])).success();
    lab.project.run("show saved.plan").success().never_says("echo real");
    lab.configure(&setting(SECOND));
    lab.project.run("apply saved.plan").success().never_says("echo real");
    lab.assert_sent("create", "script", FIRST[0]);
    assert_state_has_only(&lab, FIRST[1]);
    lab.configure(&setting(FIRST));
    lab.project.assert_no_changes("-var script=unused");
}

#[test]
fn a_value_that_is_unknown_at_plan_is_sent_too() {
    let lab = Everywhere::new("script = \"echo real ${local.later}\"");
    for (word, [script, digest], action) in
        [("\"one\"", FIRST, "create"), ("\"two\"", SECOND, "update")]
    {
        set_later(&lab.project, word);
        for change in lab.plan(&[action]) {
            assert!(change.is("after_unknown", "script"), "{}", change.position);
        }
        lab.settle();
        lab.assert_sent(action, "script", script);
        assert_state_has_only(&lab, digest);
    }
}

#[test]
fn an_unchanged_value_is_sent_with_an_update_and_a_replacement() {
    let lab = Everywhere::applied(&setting(FIRST));
    for (other, actions) in [("note", &["update"][..]), ("kind", &["delete", "create"])] {
        lab.configure(&format!("{}\n{other} = \"new\"", setting(FIRST)));
        for change in lab.plan(actions) {
            assert_eq!(
                [&change.before()["script"], &change.after()["script"]],
                [FIRST[1]; 2],
                "{}",
                change.position
            );
        }
        lab.settle();
        lab.assert_sent(actions[actions.len() - 1], "script", FIRST[0]);
    }
    lab.configure("kind = \"new\"");
    lab.plan(&["update"]);
    lab.settle();
    lab.assert_stored("script", Json::Null);
}

#[test]
fn drift_is_compared_and_shown_by_results() {
    let lab = Everywhere::applied(&setting(FIRST));
    for (_, thing) in lab.stored() {
        let file = service_file(&thing);
        lab.project.write(&file, lab.project.read(&file).replace(FIRST[0], SECOND[0]));
    }
    for change in lab.plan(&["update"]) {
        assert_eq!(
            [&change.before()["script"], &change.after()["script"]],
            [SECOND[1], FIRST[1]],
            "{}",
            change.position
        );
    }
    lab.project.run("show -show-sensitive saved.plan").success().never_says("echo real");
    lab.settle();
    assert_state_has_only(&lab, FIRST[1]);
}

#[test]
fn references_and_failed_creates_hold_the_result() {
    let lab = Everywhere::new(&setting(FIRST));
    lab.project.write("main.tf", "output \"script\" { value = lab_thing.Block.script }");
    lab.project.write("service/create-list_Block.fault", "incomplete");
    lab.project.run("apply -auto-approve").error(&["gave up"]).never_says("echo real");
    assert_state_has_only(&lab, FIRST[1]);
    lab.project.apply("");
    assert!(calls(&lab.project, "update")[0].to_string().contains(FIRST[0]));
    assert_eq!(lab.project.run("output -raw script").stdout, FIRST[1]);
    lab.project.assert_no_changes("");
}
