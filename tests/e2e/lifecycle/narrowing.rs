use super::data;
use crate::project::{Project, changes};

fn site() -> Project {
    let project = Project::new(
        &[
            data("net", ""),
            data(
                "host",
                "for_each = toset([\"web-1\", \"web-2\", \"db\"])\ninput = terraform_data.net.id",
            ),
            data("other", ""),
            "module \"m\" {\nsource = \"./m\"\ncount = 2\n}".into(),
        ]
        .concat(),
    );
    project.write("m/main.tf", data("a", ""));
    project
}

fn planned(project: &Project, arguments: &str) -> String {
    let names = changes(&project.plan_json(arguments)).into_iter();
    let names: Vec<_> = names.map(|it| it.split(' ').next().unwrap().to_owned()).collect();
    names.join(" ").replace("terraform_data.", "").replace('"', "")
}

#[test]
fn globs_choose_instances_and_bring_their_dependencies() {
    let project = site();
    for (arguments, expected) in [
        ("-target='terraform_data.host[web-*]'", "host[web-1] host[web-2] net"),
        ("-target='terraform_data.o*'", "other"),
        ("-target='module.m[*].terraform_data.a'", "module.m[0].a module.m[1].a"),
        ("-exclude='module.*' -exclude='terraform_data.host[web-?]'", "host[db] net other"),
        ("-exclude='terraform_data.n*'", "other module.m[0].a module.m[1].a"),
    ] {
        assert_eq!(planned(&project, arguments), expected, "{arguments}");
    }
}

#[test]
fn a_destroy_takes_dependants_and_spares_dependencies() {
    let project = site();
    project.apply("");
    let all_hosts = "host[db] host[web-1] host[web-2] net";
    assert_eq!(planned(&project, "-destroy -target=terraform_data.net"), all_hosts);
    let spared = "-destroy -exclude='terraform_data.host[\"db\"]' -exclude=module.m";
    assert_eq!(planned(&project, spared), "host[web-1] host[web-2] other");
}

#[test]
fn a_file_lists_targets_and_an_empty_one_selects_nothing() {
    let project = site();
    project.write("targets", "\u{feff}# Only these\r\n\tterraform_data.other\r\n\r\nmodule.m[1]");
    assert_eq!(planned(&project, "-target-file=targets"), "other module.m[1].a");
    project.write("targets", "");
    assert_eq!(planned(&project, "-target-file=targets"), "");
    project.write("targets", "\nterraform_data.[");
    project.run("plan -target-file=targets").error(&["targets:2"]);
}

#[test]
fn what_names_nothing_is_reported() {
    let project = site();
    project.apply("");
    project
        .run("plan -target=terraform_data.nett")
        .says(&["matches nothing at terraform_data.nett"]);
    project.run("plan -replace=terraform_data.host").says(&["name one instance, such as"]);
    project.run("plan -target=a.b -exclude=a.c").error(&["`-target`", "`-exclude`"]);
}

#[test]
fn refresh_records_drift_and_changes_no_object() {
    let project = Project::lab("resource \"lab_thing\" \"a\" { name = \"a\" }");
    project.apply("");
    std::fs::remove_dir_all(project.path("service/home")).unwrap();
    project.run("plan -refresh-only -detailed-exitcode").exits(2).says(&["has been deleted"]);
    project.run("refresh").success();
    assert_eq!(project.run("state list").stdout, "");
    assert_eq!(project.read("service/calls.jsonl").matches("\"create\"").count(), 1);
}
