//! What signals do to commands and built-in providers. `.ci/check-terminal` has the cases that need
//! a terminal, and `plugins/process.rs` those of provider binaries.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::applier::{running, until};
use crate::project::Project;

pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Starts an apply that leads a process group, as a shell's job does.
pub fn start_apply(project: &Project) -> Child {
    project.command("apply -auto-approve").process_group(0).spawn().unwrap()
}

pub fn signal_group(name: &str, leader: &Child) {
    let kill = format!("kill -s {name} -- -{}", leader.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A shell command that holds the named pipe `alive` open, in a child and in a child that has left
/// the process group.
const LINGERING: &str = "exec 3>alive; sleep 60 & bash -mc 'sleep 60 & touch started; wait'";

/// Kills an apply that runs `LINGERING`, and expects that every process closes the pipe.
fn assert_ends_with_esker(hcl: &str, end: impl Fn(&mut Child)) {
    let project = Project::new(hcl);
    assert!(Command::new("mkfifo").arg(project.path("alive")).status().unwrap().success());
    let mut esker = start_apply(&project);
    let mut alive = std::fs::File::open(project.path("alive")).unwrap();
    wait_until(|| project.path("started").exists());
    end(&mut esker);
    esker.wait().unwrap();
    let (sender, closed) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(alive.read(&mut [0]).unwrap()));
    assert_eq!(closed.recv_timeout(Duration::from_secs(30)), Ok(0));
}

fn wait_for_notice(esker: &mut Child) {
    let mut errors = BufReader::new(esker.stderr.as_mut().unwrap()).lines();
    assert!(errors.any(|line| line.unwrap().starts_with("Stopping")));
}

#[test]
fn no_provisioner_outlives_esker() {
    let hcl = running("a", "", LINGERING);
    assert_ends_with_esker(&hcl, |esker| esker.kill().unwrap());
    assert_ends_with_esker(&hcl, |esker| signal_group("KILL", esker));
    assert_ends_with_esker(&hcl, |esker| {
        signal_group("TERM", esker);
        wait_for_notice(esker);
        signal_group("TERM", esker);
    });
}

#[test]
fn no_local_command_outlives_esker() {
    let hcl = format!(
        "data \"local_command\" \"a\" {{\ncommand = \"sh\"\narguments = [\"-c\", {LINGERING:?}]\n}}"
    );
    assert_ends_with_esker(&hcl, |esker| esker.kill().unwrap());
    assert_ends_with_esker(&hcl, |esker| signal_group("TERM", esker));
}

#[test]
fn a_daemon_that_a_finished_command_left_lives_on() {
    let wait = until("test -e go && touch survived");
    let project = Project::new(&running("a", "", &format!("({wait}) >/dev/null 2>&1 &")));
    project.apply("");
    project.write("go", "");
    wait_until(|| project.path("survived").exists());
}

#[test]
fn the_first_signal_ends_the_wait_of_a_built_in_provider() {
    for name in ["INT", "TERM", "HUP"] {
        let project = Project::new("resource \"time_sleep\" \"a\" { create_duration = \"1m\" }");
        let mut esker = start_apply(&project);
        let mut lines = BufReader::new(esker.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Creating")));
        signal_group(name, &esker);
        project.collect(esker.wait_with_output().unwrap()).error(&["The apply was stopped"]);
        assert_eq!(project.run("state list").stdout, "");
    }
}

/// An apply whose one provisioner waits for the file `go`.
fn blocked() -> Project {
    let next = "resource \"terraform_data\" \"next\" { input = terraform_data.slow.id }";
    Project::new(&(running("slow", "", &format!("touch started; {}", until("test -e go"))) + next))
}

#[test]
fn a_repeated_hangup_lets_running_work_finish() {
    let project = blocked();
    let mut esker = start_apply(&project);
    wait_until(|| project.path("started").exists());
    signal_group("HUP", &esker);
    wait_for_notice(&mut esker);
    drop((esker.stdout.take(), esker.stderr.take()));
    signal_group("HUP", &esker);
    project.write("go", "");
    assert_eq!(esker.wait().unwrap().code(), Some(1));
    project.run("plan").says(&["1 to add, 0 to change, 0 to destroy"]).never_says("interrupted");
}

#[test]
fn a_hangup_that_is_ignored_at_the_start_stays_ignored() {
    let project = blocked().through("sh".into());
    let script = format!("trap '' HUP; exec '{}' apply -auto-approve", env!("CARGO_BIN_EXE_esker"));
    let esker = project.command("-c").arg(script).process_group(0).spawn().unwrap();
    wait_until(|| project.path("started").exists());
    signal_group("HUP", &esker);
    project.write("go", "");
    project.collect(esker.wait_with_output().unwrap()).success().says(&["2 added"]);
}
