//! `destroy = false`, OpenTofu's `skip_destroy`, and fields in the state that Esker does not know.

use serde_json::{Value as Json, json};

use crate::project::{Project, changes};

const KEEP: &str = "destroy = false";

/// Files whose names are their contents, so that another content replaces the object.
fn files(count: u32, name: &str, lifecycle: &str) -> String {
    format!(
        r#"resource "local_file" "a" {{
  count    = {count}
  filename = "{name}${{count.index}}"
  content  = "{name}"
  lifecycle {{
    {lifecycle}
  }}
}}"#
    )
}

fn applied(count: u32, lifecycle: &str) -> Project {
    let project = Project::new(&files(count, "old", lifecycle));
    project.apply("");
    project
}

fn edit_resource(project: &Project, edit: impl FnOnce(&mut Json)) {
    let mut file = project.state_json();
    edit(&mut file["resources"][0]);
    project.run_with_stdin("state push -force -", &file.to_string()).success();
}

#[test]
fn an_instance_that_goes_is_forgotten() {
    let project = applied(2, "");
    project.write("main.tf", files(1, "old", KEEP));
    let by_config = "local_file.a[1] forget forgot_because_lifecycle_destroy_in_config";
    assert_eq!(changes(&project.plan_json("")), [by_config]);
    project.apply("").says(&["0 destroyed, 1 forgotten"]);
    assert_eq!(project.state_json()["resources"][0]["instances"][0]["skip_destroy"], true);
    project.assert_no_changes("");

    project.write("main.tf", "");
    project.apply("").says(&["had `destroy = false`", "0 destroyed, 1 forgotten"]);
    assert!(project.path("old0").exists() && project.path("old1").exists());
    assert_eq!(project.run("state list").stdout, "");
}

#[test]
fn a_replacement_forgets_the_old_object_whatever_else_the_block_says() {
    for other in ["", "prevent_destroy = true", "create_before_destroy = true"] {
        let project = applied(1, "");
        project.write("main.tf", files(1, "new", &format!("{KEEP}\n{other}")));
        let change = "local_file.a[0] forget+create replace_because_cannot_update";
        assert_eq!(changes(&project.plan_json("")), [change]);
        project.run("show saved.plan").says(&["./+ resource", "0 to destroy, 1 to forget"]);
        project.run("review").success().says(&["the old object is left as it is"]);
        project.run("apply saved.plan").success().says(&["1 added, 0 changed, 0 destroyed"]);
        assert!(project.path("old0").exists() && project.path("new0").exists());
        assert_eq!(project.state_json()["resources"][0]["instances"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_destroy_forgets_the_object_and_fails_unless_told_not_to() {
    let project = applied(1, &format!("{KEEP}\nprevent_destroy = true"));
    project.run("destroy -auto-approve").error(&["1 forgotten object(s) still exist"]);
    assert_eq!(project.run("state list").stdout, "");
    project.apply("");
    project.run("destroy -auto-approve -suppress-forget-errors").success();
    assert!(project.path("old0").exists());
}

#[test]
fn the_setting_holds_until_it_is_turned_off() {
    let removed = "removed {\nfrom = local_file.a\nlifecycle { destroy = true }\n}";
    for (configuration, is_applied, is_kept) in [
        (files(1, "old", ""), false, true),
        (files(1, "old", ""), true, false),
        (files(1, "old", "destroy = true"), false, false),
        (removed.to_owned(), false, false),
    ] {
        let project = applied(1, KEEP);
        project.write("main.tf", &configuration);
        is_applied.then(|| project.apply(""));
        project.run("destroy -auto-approve -suppress-forget-errors").success();
        assert_eq!(project.path("old0").exists(), is_kept, "{configuration}");
    }
}

#[test]
fn a_deposed_object_is_forgotten_and_its_successor_stays() {
    let project = applied(2, "");
    edit_resource(&project, |resource| {
        let old = &mut resource["instances"][1];
        (old["index_key"], old["deposed"]) = (0.into(), "00ff00ff".into());
        old["skip_destroy"] = true.into();
    });
    project.write("main.tf", files(1, "old", ""));
    project.apply("").says(&["0 destroyed, 1 forgotten"]);
    assert!(project.path("old1").exists());
    project.assert_no_changes("");
}

#[test]
fn an_offline_review_knows_that_the_base_had_the_setting() {
    let project = Project::new(&files(1, "old", KEEP));
    ["init --quiet", "add main.tf", "commit --quiet -m base"]
        .into_iter()
        .for_each(|it| drop(project.git(it)));
    project.write("main.tf", "locals {}");
    project.run("review -base=HEAD -offline -fail-on=destroy").success().says(&["Forget 1"]);
}

#[test]
fn the_setting_is_a_constant_of_a_resource() {
    Project::new(&files(1, "old", "destroy = count.index == 0"))
        .run("validate")
        .error(&["write a literal value"]);
    let data = "data \"local_file\" \"a\" {\nfilename = \"a\"\nlifecycle { destroy = false }\n}";
    Project::new(data).run("validate").error(&["cannot have `destroy`"]);
}

#[test]
fn an_unknown_field_stops_a_destroy_and_a_replacement() {
    for (place, name) in
        [("/instances/0", "retain"), ("", "pinned"), ("/instances/0", "skip_destroy")]
    {
        let project = applied(1, "");
        edit_resource(&project, |it| it.pointer_mut(place).unwrap()[name] = "yes".into());
        project.assert_no_changes("");
        let error = [&format!("does not know: `{name}`"), "esker state push -force"];
        project.run("destroy -auto-approve").error(&error);
        project.run("apply -auto-approve -replace=local_file.a[0]").error(&error);
        edit_resource(&project, |it| it.pointer_mut(place).unwrap()[name] = false.into());
        project.run("destroy -auto-approve").success();
    }
}

#[test]
fn an_identity_stops_nothing() {
    let project = Project::new("resource \"terraform_data\" \"a\" { input = 1 }");
    project.apply("");
    let known = [("identity", json!({"id": "x"})), ("identity_schema_version", json!(1))];
    edit_resource(&project, |resource| {
        known.iter().for_each(|(name, value)| resource["instances"][0][name] = value.clone());
    });
    project.run("destroy -auto-approve").success();
}
