//! Objects that an earlier release of the provider stored.

use serde_json::{Value as Json, json};

use super::{calls, change, instance, settle};
use crate::project::Project;

/// A project whose state has one `lab_disk`, with these attributes beside its id and name.
fn stored_as(version: u64, mut attributes: Json) -> Project {
    let project = Project::lab(
        "resource \"lab_disk\" \"a\" {\nname = \"a\"\ncapacity { megabytes = 2048 }\n}",
    );
    // The service does not tell the size, so only the upgraders can.
    project.write("service/home/id-0.json", r#"{"id": "id-0", "name": "a"}"#);
    attributes["id"] = "id-0".into();
    attributes["name"] = "a".into();
    let resource = json!({
        "mode": "managed", "type": "lab_disk", "name": "a",
        "provider": "provider[\"registry.terraform.io/esker/lab\"]",
        "instances": [{"schema_version": version, "attributes": attributes}],
    });
    let state = json!({"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "old", "resources": [resource]});
    project.run_with_stdin("state push -", &state.to_string()).success();
    project
}

#[test]
fn each_older_version_passes_through_the_upgraders_in_turn() {
    let current = json!({"capacity": {"megabytes": 2048}, "retired": true});
    for (version, attributes) in
        [(0, json!({"size": "2G"})), (1, json!({"gigabytes": 2})), (2, current)]
    {
        let project = stored_as(version, attributes);
        project.assert_no_changes("-refresh=false");
        assert_eq!(change(&project, "a")["actions"], json!(["no-op"]));
        assert_eq!(instance(&project, "a")["schema_version"], version, "a plan writes nothing");
        settle(&project);
        let stored = instance(&project, "a");
        assert_eq!(stored["schema_version"], 2);
        assert_eq!(stored["attributes"]["capacity"], json!({"megabytes": 2048}));
        assert!(
            stored["attributes"]["size"].is_null() && stored["attributes"]["gigabytes"].is_null()
        );
    }
}

#[test]
fn an_old_object_is_updated_replaced_and_destroyed_as_a_new_one() {
    let project = stored_as(0, json!({"size": "2G"}));
    project.write("main.tf", project.read("main.tf").replace("name = \"a\"", "name = \"b\""));
    assert_eq!(change(&project, "a")["actions"], json!(["update"]));
    settle(&project);

    let project = stored_as(0, json!({"size": "1G"}));
    let change = change(&project, "a");
    assert_eq!(change["before"]["capacity"]["megabytes"], 1024);
    assert_eq!(change["replace_paths"], json!([["capacity"]]));
    settle(&project);

    let project = stored_as(1, json!({"gigabytes": 2}));
    project.write("main.tf", "");
    project.apply("-refresh=false");
    assert!(!project.path("service/home/id-0.json").exists());
    project.assert_no_changes("");
}

#[test]
fn what_cannot_be_upgraded_is_refused_and_kept() {
    let newer = stored_as(3, json!({"capacity": {"megabytes": 2048}}));
    let broken = stored_as(0, json!({"size": "2"}));
    for (project, words) in
        [(newer, "schema version is 3"), (broken, "The stored size has no unit")]
    {
        let before = project.state_json();
        for line in ["plan", "apply -auto-approve -refresh=false", "destroy -auto-approve"] {
            project.run(line).error(&["lab_disk.a", words]);
        }
        assert_eq!(project.state_json(), before);
        assert_eq!(calls(&project, "read").len(), 0);
    }
}
