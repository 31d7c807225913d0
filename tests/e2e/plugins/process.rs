//! How many processes there are, and how they end.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::{add_to_mirror, calls, count, project, thing};
use crate::project::{Project, example};
use crate::signals::{signal_group, start_apply, wait_until};

#[test]
fn a_plan_and_an_apply_each_have_a_process_and_schemas_are_asked_for_once() {
    let project = project(&thing("name = \"a\""));
    assert_eq!(calls(&project), [""; 0]);
    project.apply("");
    let first = calls(&project);
    assert_eq!(["start", "GetSchema", "shutdown"].map(|it| count(&first, it)), [2, 1, 2]);
    project.assert_no_changes("");
    let second = calls(&project);
    assert_eq!(["start", "GetSchema"].map(|it| count(&second, it)), [1, 0]);
    project.run("state show fake_thing.a").success().says(&["id-a"]);
    assert_eq!(calls(&project), [""; 0]);

    let cached = std::fs::read_dir(project.path(".cache/esker/schemas")).unwrap().next().unwrap();
    std::fs::write(cached.unwrap().path(), "\x05\x01damaged").unwrap();
    project.assert_no_changes("");
}

#[test]
fn the_providers_of_the_state_start_while_the_configuration_loads() {
    let project = project(&thing("name = \"a\""));
    project.apply("");
    calls(&project);
    let pipe = project.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let esker = project.command("plan -var-file=pipe").spawn().unwrap();
    wait_until(|| project.read("calls.log").contains("start "));
    std::fs::write(pipe, "").unwrap();
    project.collect(esker.wait_with_output().unwrap()).success();
    let noted = calls(&project);
    assert_eq!(["start", "shutdown"].map(|it| count(&noted, it)), [1, 1]);
}

#[test]
fn providers_start_together_and_end_together() {
    let project = Project::new("provider \"left\" {}\nprovider \"right\" {}");
    for (name, other) in [("left", "right"), ("right", "left")] {
        let executable = add_to_mirror(&project, &format!("hashicorp/{name}"), "1.0.0");
        let script = format!(
            "#!/bin/sh
            meet() {{ : >{name}.$1; until [ -e {other}.$1 ]; do sleep 0.05; done; }}
            meet started; '{}'; meet ended; : >{name}.done",
            example("fake-plugin").display()
        );
        std::fs::remove_file(&executable).unwrap();
        std::fs::write(&executable, script).unwrap();
        std::fs::set_permissions(executable, PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.run("init -plugin-dir=mirror").success();
    project.run("validate").success();
    assert!(project.path("left.done").exists() && project.path("right.done").exists());
}

#[test]
fn a_crash_shows_its_panic_and_loses_nothing() {
    let second = "resource \"fake_thing\" \"b\" {\nname = fake_thing.a.id\nquirk = \"crashes\"\n}";
    let project = project(&(thing("name = \"a\"") + second));
    let said = ["`fake` crashed", "exit status: 2", "panic: the index is out of range"];
    project.run("apply -auto-approve").error(&said).never_says("hunter2");
    assert_eq!(project.run("state list").stdout, "fake_thing.a\n");
    project.run("plan").success().says(&["fake_thing.b", "interrupted"]);
}

#[test]
fn a_provider_ends_even_if_esker_is_killed() {
    let project = project(&thing("name = \"a\";quirk = \"hangs\""));
    project.write("calls.log", "");
    let mut esker = project.command("apply -auto-approve").spawn().unwrap();
    wait_until(|| project.read("calls.log").contains("apply with"));
    let socket =
        calls(&project).iter().rev().find_map(|it| it.strip_prefix("start ")).unwrap().to_owned();
    let mut connection = UnixStream::connect(&socket).unwrap();
    esker.kill().and_then(|()| esker.wait()).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let end = std::io::copy(&mut connection, &mut std::io::sink()).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
    wait_until(|| !Path::new(&socket).exists());
}

#[test]
fn the_first_signal_to_the_group_stops_a_create_and_keeps_its_id() {
    for name in ["INT", "TERM", "HUP"] {
        let project = project(&thing("name = \"a\";quirk = \"waits\""));
        project.write("calls.log", "");
        let esker = start_apply(&project);
        wait_until(|| project.read("calls.log").contains("apply with"));
        signal_group(name, &esker);
        project.collect(esker.wait_with_output().unwrap()).error(&["The wait was cancelled"]);
        project.run("state show fake_thing.a").success().says(&["id-a", "tainted"]);
    }
}
