//! Ephemeral resources, and write-only attributes.

use super::{calls, count, project, thing};

const LEASE: &str = "ephemeral \"fake_lease\" \"a\" {}\n";
const SECRET: &str = "short-lived";

#[test]
fn an_ephemeral_value_reaches_the_provider_and_nothing_else() {
    for protocol in ["5", "6"] {
        let uses =
            thing("name = \"a\";quirk = \"dawdles\";password = ephemeral.fake_lease.a.value");
        let project = project(&(uses + LEASE)).env("FAKE_PROTOCOL", protocol);
        project.run("plan -out=saved.plan").success().never_says(SECRET);
        project.run("show -json saved.plan").success().never_says(SECRET);
        let planning = calls(&project);
        assert_eq!([count(&planning, "Open"), count(&planning, "Close")], [1, 1]);

        project.run("apply saved.plan").success().never_says(SECRET);
        let applying = calls(&project);
        let at =
            |start: &str| applying.iter().position(|call| call.starts_with(start)).expect(start);
        assert!(
            at("Open") < at("apply with null and \"short-lived\"")
                && at("apply with") < at("Close")
        );
        assert!(at("Renew") < at("Close"));
        for file in ["saved.plan", "esker.db"] {
            let bytes = std::fs::read(project.path(file)).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{file}");
        }
        project.run("state pull").success().never_says("ephemeral");
        project.assert_no_changes("");
    }
}

#[test]
fn it_can_configure_a_provider_also_for_a_destroy() {
    let settings = "provider \"fake\" {\nalias = \"b\"\ntoken = ephemeral.fake_lease.a.value\n}\n";
    let project = project(&(thing("name = \"a\";provider = fake.b") + LEASE + settings));
    project.apply("");
    assert_eq!(count(&calls(&project), "apply with \"short-lived\""), 1);
    project.run("destroy -auto-approve").success().says(&["1 destroyed"]);
    let destroying = calls(&project);
    assert_eq!([count(&destroying, "Open"), count(&destroying, "Close")], [2, 2]);
}

#[test]
fn it_waits_for_a_change_that_it_depends_on() {
    let leases = "ephemeral \"fake_lease\" \"a\" {\ncount = 2\nfor = fake_thing.a.name\n}";
    let project = project(&(thing("name = \"a\"") + leases));
    project.run("plan -out=saved.plan").success();
    assert_eq!(count(&calls(&project), "Open"), 0);
    project.run("apply saved.plan").success();
    assert_eq!(count(&calls(&project), "Open"), 2);
}

#[test]
fn the_built_in_providers_have_theirs_too() {
    let project = crate::project::Project::new(include_str!("../../../fixtures/plugins/main.tf"));
    project.apply("").says(&["year = 2031", "iso_year = 2020", "minutes = 90"]);
    let password = project.read("password");
    assert_eq!(password.len(), 12);
    project.run("state pull").success().never_says(&password);
}

#[test]
fn nothing_that_is_stored_can_take_one() {
    let project = project(&(thing("name = ephemeral.fake_lease.a.value") + LEASE));
    project.run("validate").error(&["`name` cannot take an ephemeral value"]);
    project.write(
        "main.tf",
        format!("{LEASE}output \"a\" {{ value = ephemeral.fake_lease.a.value }}"),
    );
    project.run("validate").error(&["cannot take an ephemeral value"]);
    assert_eq!(count(&calls(&project), "Open"), 0);
}
