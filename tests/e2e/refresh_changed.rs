//! `-refresh=changed` on the command line. The planner's own tests cover what it reads.

use crate::project::{Project, changes};

fn files(first: &str) -> String {
    format!(
        r#"resource "local_file" "note" {{
  for_each = {{ a = "{first}", b = "b", c = "c" }}
  filename = each.key
  content  = each.value
}}"#
    )
}

/// One file is edited in the configuration, and another is deleted by hand.
fn edited() -> Project {
    let project = Project::new(&files("old"));
    project.apply("");
    project.write("main.tf", files("new"));
    std::fs::remove_file(project.path("b")).unwrap();
    project
}

#[test]
fn a_plan_says_how_many_objects_it_did_not_read() {
    let (project, note) = (edited(), "2 objects were not read");
    let plan = project.plan_json("-refresh=changed");
    assert_eq!(
        changes(&plan),
        [r#"local_file.note["a"] delete+create replace_because_cannot_update"#]
    );
    assert_eq!(plan["esker_unread_objects"], 2);
    project.run("show saved.plan").says(&[note]);
    project.run("review -refresh=changed").says(&[note]);
    project.apply("-refresh=changed").says(&[note, "1 added, 0 changed, 1 destroyed"]);
    project.run("plan -refresh=changed").says(&["No changes", "3 objects were not read"]);

    let full = project.plan_json("");
    assert_eq!((changes(&full).len(), full.get("esker_unread_objects")), (1, None));
}

#[test]
fn a_destroy_reads_what_it_destroys() {
    edited()
        .run("destroy -auto-approve -refresh=changed")
        .says(&["every object was read", "2 destroyed"]);
}

#[test]
fn it_is_refused_where_all_objects_or_none_must_be_read() {
    let project = edited();
    project
        .run("plan -refresh-only -refresh=changed")
        .error(&["-refresh-only", "-refresh=changed"]);
    project.run("drift -refresh=changed").error(&["cannot be used with `-refresh=changed`"]);
    project
        .run("review -offline -base=HEAD -refresh=changed")
        .error(&["-offline", "-refresh=changed"]);
    project.run("plan -refresh=some").error(&["true, false or changed"]);
    project.run("plan -refresh").says(&["2 to add"]);
}
