//! Changing the backend, and taking over from Terraform.

use super::{ONE, connected, declare, member, own_tables, psql, setting, sharer, tool};
use crate::history::three_runs;
use crate::project::Project;

#[test]
#[ignore = "needs PostgreSQL"]
fn state_moves_with_its_history_in_both_directions() {
    let project =
        three_runs().env("PG_CONN_STR", &setting("PG_CONN_STR")).env("ESKER_STATE_KEY", "sesame");
    project.run("state rekey").success();
    project.run("workspace new other").success();
    project.run("workspace select default").success();
    let all = || {
        ["state log", "state pull -at 1", "state diff 1", "workspace list"]
            .map(|it| project.run(it).success().stdout)
    };
    let before = all();

    ["moved", "moved_on"].into_iter().for_each(own_tables);
    declare(&project, "schema_name = \"moved\"");
    project.run("plan").error(&["has not been initialized"]);
    project.run("init").error(&["-migrate-state", "-reconfigure"]);
    project.run("init -migrate-state").success().says(&["esker.db-moved-1"]).never_says("hunter");
    assert!(!project.path("esker.db").exists());
    assert_eq!(all(), before);

    project.apply("");
    let before = all();
    declare(&project, "schema_name = \"moved_on\"");
    for command in ["plan", "state rm terraform_data.db", "state prune -keep=1"] {
        project.run(command).error(&["backend configuration has changed"]);
    }
    project.run("init -migrate-state").success();
    std::fs::remove_file(project.path("backend.tf")).unwrap();
    project.run("plan").error(&["has been removed"]);
    project.run("init -backend=false").success();
    project.run("init").error(&["The backend has changed"]);
    project.run("init -migrate-state").success();
    assert_eq!(all(), before);
    project.assert_no_changes("");

    // What was left there is part of this history, and so may be replaced.
    declare(&project, "schema_name = \"moved\"");
    project.run("init -migrate-state").success();
    assert_eq!(all(), before);
    project.run("state check").success();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_state_is_overwritten_only_by_force() {
    let (first, second) = (member("taken", ONE), connected(ONE));
    let [theirs, ours] = [&first, &second].map(|it| (it.apply(""), it.state_json()).1);
    declare(&second, "schema_name = \"taken\"");
    second.run("init -migrate-state").error(&["another state", "-force-copy"]);
    assert_eq!(first.state_json(), theirs);
    second.run("init -force-copy").success().says(&["esker.db-replaced-1"]);
    assert_eq!(first.state_json(), ours);
    let saved = Project::empty();
    std::fs::copy(second.path("esker.db-replaced-1"), saved.path("esker.db")).unwrap();
    assert_eq!(saved.state_json(), theirs);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn settings_come_from_variables_flags_and_files() {
    let project = Project::new(&format!(
        "{ONE}\nvariable \"stage\" {{}}\nlocals {{ schema = \"app_${{var.stage}}\" }}"
    ));
    declare(&project, "schema_name = local.schema");
    project.write("pg.tfbackend", format!("\u{feff}conn_str = {:?}\r\n", setting("PG_CONN_STR")));
    project.run("init -backend-config=pg.tfbackend").error(&["stage"]);
    project
        .run("init -backend-config=pg.tfbackend -var stage=dev")
        .success()
        .says(&["\"app_dev\""]);
    project.run("init -var stage=dev").success();
    project.apply("-var stage=dev");
    project.run("state rm -dry-run terraform_data.a").success();
    project.run("plan -var stage=prod").error(&["backend configuration has changed"]);
    project.run("init -var stage=prod").error(&["The backend has changed"]).never_says("hunter");

    std::fs::remove_dir_all(project.path(".esker")).unwrap();
    for command in ["plan -var stage=dev", "output", "state list"] {
        project.run(command).error(&["has not been initialized"]);
    }
    let flags = format!(
        "-backend-config=conn_str={} -backend-config schema_name=app_dev",
        setting("PG_CONN_STR")
    );
    project.run(&format!("init -var stage=other {flags}")).success();
    project.assert_no_changes("-var stage=other");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_schema_is_shared_with_terraform_and_has_a_history_for_the_team() {
    let project = connected(ONE);
    declare(&project, "");
    let tofu = |line: &str| tool(&project, "tofu", &line.split(' ').collect::<Vec<_>>());
    for line in ["init -backend-config=schema_name=shared", "apply -auto-approve"] {
        tofu(line);
    }
    project.run("plan").error(&["esker init"]);
    project.run("init").success().says(&["\"shared\""]);
    project.assert_no_changes("");
    project.apply("-replace=terraform_data.a");
    tofu("plan -detailed-exitcode");
    let log = sharer("shared", ONE).run("state log").success();
    log.says(&["(outside Esker)", "apply -auto-approve"]);
    project.env("ESKER_STATE_KEY", "sesame").run("plan").error(&["`encryption` block"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn eskers_own_tables_stay_in_use_until_their_state_is_moved() {
    let (project, colleague) = (member("leaving", ONE), member("leaving", ONE));
    project.apply("");
    let id = project.run("output -raw id").success().stdout;
    project.run("init").success().says(&["Esker's own tables", "-migrate-state"]);
    project.run("init -migrate-state").success().says(&["esker.db-moved-1"]);
    assert!(psql(&project, "SELECT data FROM leaving.states").contains(&id));
    colleague.run("plan").error(&["no tables", "esker init"]);
    colleague.run("init").success();
    colleague.assert_no_changes("");
}
