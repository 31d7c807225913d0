//! Work that could not be stored blocks the next run, wherever it went.
#![cfg(unix)]

use std::process::Command;

use crate::project::{Project, Run, files_in};

const MANY: &str = "resource \"terraform_data\" \"a\" { count = 400 }";

/// An apply whose writes fail past a size, as on a full disk. `TMPDIR` is `temporary`.
fn overflow(project: &Project, temporary: &str) -> Run {
    let script = "trap '' XFSZ; ulimit -f 600; exec \"$0\" apply -auto-approve -concise";
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_esker")]).current_dir(project.path(""));
    project.finish(shell.env_clear().env("TMPDIR", project.path(temporary))).exits(1)
}

/// The same, where the working folder cannot take the file either.
fn overflow_elsewhere(project: &Project, temporary: &str) -> Run {
    let obstacle = "mkdir -p errored.tfstate/full";
    let first = format!(
        "resource \"terraform_data\" \"first\" {{\nprovisioner \"local-exec\" {{ command = \"/bin/{obstacle}\" }}\n}}\n"
    );
    project.write(
        "main.tf",
        first + &MANY.replace("count = 400", "\ncount = 400\ninput = terraform_data.first.id\n"),
    );
    let run = overflow(project, temporary);
    std::fs::remove_dir_all(project.path("errored.tfstate")).unwrap();
    run
}

#[test]
fn a_file_in_the_temporary_folder_blocks_runs_with_any_temporary_folder() {
    let project = Project::empty();
    overflow_elsewhere(&project, "spare");
    let spare = files_in(&project.path("spare")).pop().unwrap().display().to_string();
    project.run("apply -auto-approve").error(&["could not save", &spare]);

    std::fs::remove_file(project.path("esker.db-unsaved-default")).unwrap();
    let temporary = project.path("spare").display().to_string();
    let project = project.env("TMPDIR", &temporary);
    project.run("apply -auto-approve").error(&["could not save", &spare]);
    project.run(&format!("state push {spare}")).success();
    project.apply("").never_says("interrupted");
}

#[test]
fn state_that_was_only_printed_blocks_until_it_is_pushed() {
    let project = Project::empty();
    let printed = overflow_elsewhere(&project, "main.tf").stdout;
    project.run("apply -auto-approve").error(&["in the output of that run"]);
    project.run_with_stdin("state push -", &project.run("state pull").stdout).success();
    project.run("plan").error(&["in the output of that run"]);
    project
        .run_with_stdin(
            "state push -force -",
            &printed[printed.find("{\n  \"version\"").unwrap()..],
        )
        .success();
    project.apply("");
}

#[test]
fn another_folder_with_the_same_database_is_blocked_too() {
    let (project, other) = (Project::new(MANY), Project::new(MANY));
    overflow(&project, "spare");
    std::os::unix::fs::symlink(project.path("esker.db"), other.path("esker.db")).unwrap();
    let file = project.path("errored.tfstate").display().to_string();
    other.run("apply -auto-approve").error(&[&file, "state discard-unsaved"]);
    other.run("state discard-unsaved").success();
    other.run("plan").success();
}

#[test]
fn deleting_the_file_gives_the_work_up() {
    let project = Project::new(MANY);
    overflow(&project, "spare");
    project.run("state discard-unsaved").error(&["errored.tfstate", "delete the file"]);
    let project = Project::new(MANY);
    overflow(&project, "spare");
    std::fs::remove_file(project.path("errored.tfstate")).unwrap();
    project.run("plan").success();
    assert!(!project.path("esker.db-unsaved-default").exists());
}
