//! `.hcl` files are configuration only in a folder that has no Terraform files.

use crate::project::Project;

const SERVER: &str = "resource \"terraform_data\" \"server\" { count = 1 }\n";
const CALL: &str = "module \"app\" {\nsource = \"./app\"\nfor_each = { a = 1 }\n}\n";

fn project_with(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| project.write(name, text));
    project
}

#[test]
fn beside_terraform_files_they_are_ignored() {
    let project = project_with(&[
        ("main.tf", CALL),
        ("app/main.tf", SERVER),
        ("old.hcl", "resource \"terraform_data\" \"server\" {}"),
        ("sentinel.hcl", "module \"app\" { source = \"./app.sentinel\" }"),
        ("template.hcl", "%{ for path in paths }"),
        ("app/backend.hcl", "terraform {\nbackend \"pg\" {}\n}"),
    ]);
    project.write("binary.hcl", b"\xff\x00\xc3");
    project.apply("").says(&["1 added"]);
    project.assert_no_changes("");
    project.run("plan -destroy").success().says(&["binary.hcl, template.hcl"]);
}

#[test]
fn a_stray_terraform_file_destroys_nothing() {
    for (stray, ignored) in [
        ("stray.tf", "main.hcl"),
        ("stray.tofu.json", "main.hcl"),
        ("app/stray_override.tf", "app/main.hcl"),
    ] {
        let project = project_with(&[("main.hcl", CALL), ("app/main.hcl", SERVER)]);
        project.apply("");
        project
            .run("plan -replace=module.app[\\\"a\\\"].terraform_data.server[0] -out=saved")
            .success();
        project.write(stray, if stray.ends_with(".json") { "{}" } else { "" });
        let summary = format!("`{ignored}` is ignored");
        for command in
            ["plan", "plan -refresh-only", "apply -auto-approve", "destroy -auto-approve"]
        {
            project.run(command).error(&[&summary, "terraform_data.server[0]", "rename it"]);
        }
        // A saved plan holds its own copy of the configuration.
        project.run("apply saved").success().says(&["1 added"]);
    }
}

#[test]
fn every_block_that_decides_about_a_stored_object_counts() {
    let removed = "removed {\nfrom = terraform_data.server\nlifecycle { destroy = false }\n}";
    let moved = "moved {\nfrom = terraform_data.server\nto = terraform_data.new\n}";
    for (main, name, text) in [
        (SERVER, "override.hcl", SERVER),
        ("", "broken.hcl", "resource \"terraform_data\" \"server\" {\ncount = = 1"),
        ("", "removed.hcl", removed),
        ("", "moved.hcl", moved),
        (moved, "new.hcl", "resource \"terraform_data\" \"new\" { count = 1 }"),
    ] {
        let project = project_with(&[("main.tf", SERVER)]);
        project.apply("");
        project.write("main.tf", main);
        project.write(name, text);
        project.run("plan").error(&[&format!("`{name}` is ignored"), "in the state"]);
    }
}

#[test]
fn an_ignored_backend_is_refused() {
    for block in ["backend \"pg\" { conn_str = \"hunter2\" }", "cloud {}"] {
        let settings = format!("terraform {{\n{block}\n}}");
        let project = project_with(&[("main.tf", SERVER), ("state.hcl", &settings)]);
        for command in ["init", "plan", "state list", "workspace new a"] {
            let run = project.run(command).error(&["state.hcl:2", "a backend", "`state.tf`"]);
            assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
        }
        assert!(!project.path("esker.db").exists());
    }
}

#[test]
fn fmt_takes_them_only_where_they_are_configuration() {
    let names = ["main.tf", "ignored.hcl", "own/main.hcl", "own/terragrunt.hcl"];
    let project = project_with(&names.map(|name| (name, "a=1\n")));
    project.write("template.hcl", "%{ if");
    assert_eq!(project.run("fmt -recursive").success().stdout, "main.tf\nown/main.hcl\n");
}
