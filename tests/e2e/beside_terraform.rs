//! An `esker.db` beside a state file of Terraform's. It stays in use until `init -migrate-state`.

use crate::project::Project;
use crate::shared::{ONE, PROD, file};

/// What `init` left in the last release: a copy of Terraform's file in `esker.db`.
pub fn adopted(hcl: &str) -> Project {
    let project = Project::new(hcl);
    project.run_with_stdin("state push -", &file("main", 7).to_string()).success();
    project.write("terraform.tfstate", file("main", 7).to_string());
    project
}

#[test]
fn eskers_own_state_stays_in_use_until_it_is_moved() {
    let project = adopted(ONE);
    project.write("backend.tf", "terraform {\nbackend \"local\" {}\n}");
    for init in ["init", "init -reconfigure"] {
        project.run(init).success().says(&["state is in esker.db", "esker init -migrate-state"]);
    }
    project.apply("-replace=null_resource.a");
    assert_eq!(project.read("terraform.tfstate"), file("main", 7).to_string());
    let own = project.state_json();

    project.run("init -migrate-state").success().says(&["esker.db-moved-1"]);
    assert!(!project.path("esker.db").exists());
    let moved: serde_json::Value =
        serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    assert_eq!((&moved["resources"], &moved["lineage"]), (&own["resources"], &own["lineage"]));
    assert!(moved["serial"].as_u64() > Some(7));
    project.assert_no_changes("");
}

#[test]
fn a_move_takes_the_side_that_has_changed_and_refuses_if_both_have() {
    let project = adopted(ONE);
    project.write("terraform.tfstate", file("main", 8).to_string());
    project.run("init -migrate-state").success();
    assert_eq!(project.state_json(), file("main", 8));

    let project = adopted(ONE);
    project.apply("-replace=null_resource.a");
    project.write("terraform.tfstate", file("main", 8).to_string());
    project.run("init -migrate-state").error(&["each state has changes that the other does not"]);
    assert!(project.path("esker.db").exists());
    assert_eq!(project.read("terraform.tfstate"), file("main", 8).to_string());
}

#[test]
fn a_workspace_that_only_terraform_has_is_not_taken_for_an_empty_one() {
    let project = Project::new(ONE);
    project.apply("");
    project.write(PROD, file("prod", 3).to_string());
    for command in ["select prod", "select -or-create prod", "new prod"] {
        project.run(&format!("workspace {command}")).error(&[PROD, "esker init -migrate-state"]);
    }
    let project = project.env("TF_WORKSPACE", "prod");
    for command in ["plan", "state rm null_resource.a"] {
        project.run(command).error(&[PROD, "esker init -migrate-state"]);
    }
    project.run("output").says(&["Warning: Terraform's state is in"]);
    project.run("init -migrate-state").success();
    project.assert_no_changes("");
    project.env("TF_WORKSPACE", "default").assert_no_changes("");
}

#[test]
fn later_work_of_terraforms_stops_every_apply() {
    let project = adopted(ONE);
    for command in ["taint", "untaint", "taint", "untaint"] {
        project.run(&format!("{command} null_resource.a")).success();
    }
    project.run_with_stdin("state push -", &project.run("state pull").stdout).success();
    project.run("plan").success().never_says("Warning");
    project.plan_json("");

    // Esker's own serial is higher still.
    project.write("terraform.tfstate", file("main", 8).to_string());
    let warning = [
        "state has serial 8, but Esker adopted it at serial 7",
        "esker state push terraform.tfstate",
    ];
    project.run("plan").success().says(&warning);
    let before = project.state_json();
    for command in [
        "apply -auto-approve",
        "apply saved.plan",
        "destroy -auto-approve",
        "refresh",
        "import null_resource.a x",
    ] {
        project.run(command).error(&warning).says(&["move the file away"]);
    }
    assert_eq!(project.state_json(), before);
    project.run("state push terraform.tfstate -force").success();
    project.run("plan").success().never_says("Warning");

    project.write("terraform.tfstate", project.run("state pull").stdout);
    project.run("plan").success().never_says("Warning");
    project.write("terraform.tfstate", file("other", 1).to_string());
    project.run("plan").success().says(&["different lineages"]);
    project.run("refresh").error(&["different lineages"]);
    project.write("terraform.tfstate", "{");
    project.run("refresh").error(&["not a JSON object"]);
}

#[test]
fn work_of_terraforms_while_the_question_waits_stops_the_apply() {
    use std::io::{BufRead, BufReader, Write};
    let project = adopted(ONE);
    let mut destroy =
        project.command("destroy").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(destroy.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("1 to destroy")));
    project.write("terraform.tfstate", file("main", 8).to_string());
    destroy.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    project
        .collect(destroy.wait_with_output().unwrap())
        .error(&["changes that are missing from Esker's state"]);
}

#[test]
fn a_pulled_file_stops_nothing_until_terraform_changes_it() {
    let project = Project::new(ONE);
    project.apply("");
    let mut pulled = project.state_json();
    // What `terraform state push` makes of it.
    pulled["serial"] = 2.into();
    pulled["resources"][0]["instances"][0]["identity_schema_version"] = 0.into();
    project.write("terraform.tfstate", pulled.to_string());
    for _ in 0..3 {
        project.apply("-replace=null_resource.a").never_says("Warning");
    }
    pulled["resources"][0]["instances"][0]["attributes"]["id"] = "another".into();
    project.write("terraform.tfstate", pulled.to_string());
    project
        .run("apply -auto-approve")
        .error(&["Terraform's state has serial 2, and Esker's has 4"]);
}
