//! The server goes away in mid-apply. These tests need it to themselves.

use std::time::Duration;

use super::{member, server_file, tool};
use crate::applier::start_blocked;
use crate::project::Project;

fn control(project: &Project, arguments: &[&str]) {
    tool(project, &server_file("ctl"), arguments);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_apply_goes_on_through_restarts_and_crashes() {
    let project = member(
        "restarted",
        r#"resource "terraform_data" "a" {
          count = 600
          provisioner "local-exec" { command = "echo ${self.id} >>made; sleep 0.03" }
        }"#,
    );
    project.write("made", "");
    let mut apply = project.command("apply -auto-approve -concise -parallelism=4");
    let mut apply = apply.stdout(std::process::Stdio::null()).spawn().unwrap();
    for (count, mode) in [(20, "fast"), (120, "immediate"), (220, "immediate")] {
        while project.read("made").lines().count() < count {
            assert!(apply.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
        }
        control(&project, &["restart", "-m", mode]);
    }
    project.collect(apply.wait_with_output().unwrap()).success();
    let stored = project
        .run("state sql -csv \"select attributes ->> 'id' id from resources order by 1\"")
        .stdout;
    let mut made: Vec<_> = project.read("made").lines().map(str::to_owned).collect();
    made.sort();
    assert_eq!((made.len(), stored), (600, format!("id\n{}\n", made.join("\n"))));
    project.run("state log").says(&["succeeded +600"]);
    project.run("state check").success();
    project.assert_no_changes("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_lock_is_taken_again_while_there_is_nothing_to_write() {
    let project = member("retaken", "");
    let apply = start_blocked(&project);
    control(&project, &["restart", "-m", "fast"]);
    assert!((0..200).any(|_| project.run("state status").success().stdout.contains("held by")));
    project.write("go", "");
    project.collect(apply.wait_with_output().unwrap()).success();
}
