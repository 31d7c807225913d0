use super::{commit, example, reads, repository};
use crate::project::Project;

/// The roots that an edit to one file affects. The edit is then undone.
#[track_caller]
fn affected_by(project: &Project, file: &str, text: &str) -> Vec<String> {
    project.write(file, text);
    let names = affected(project);
    project.git("checkout .");
    project.git("clean -fdq");
    names
}

#[track_caller]
fn affected(project: &Project) -> Vec<String> {
    let roots = project.run("roots -json -base=main").success().json();
    let roots = roots.as_array().unwrap().iter().filter(|it| it["affected"] == true);
    roots.map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_root_is_affected_through_all_that_it_reads() {
    let value = |expression: &str| {
        format!("resource \"terraform_data\" \"it\" {{\n input = {expression}\n}}\n")
    };
    let project = repository(&[
        (".esker.hcl", "root \"named\" { var_files = [\"../envs/prod.tfvars\"] }"),
        ("README.md", ""),
        ("deep/main.tf", "module \"outer\" { source = \"../modules/outer\" }"),
        ("modules/outer/main.tf", "module \"inner\" { source = \"../inner\" }"),
        (
            "modules/inner/main.tf",
            &value("templatefile(\"${path.module}/../../templates/a.tftpl\", {})"),
        ),
        ("templates/a.tftpl", "text"),
        ("reader/main.tf", &reads("deep")),
        (
            "looping/main.tf",
            &value("[for it in fileset(\"../teams\", \"*.yml\") : file(\"../teams/${it}\")]"),
        ),
        ("teams/a.yml", ""),
        ("zipping/main.tf", &value("{ source_dir = \"${path.module}/../src\" }")),
        (
            "joining/main.tf",
            &value("[for it in [\"lib\"] : join(\"/\", [path.module, \"..\", it])]"),
        ),
        ("indexing/main.tf", &value("{ a = 1 }[file(\"../key.txt\")]")),
        ("named/main.tf", &(value("var.size") + "variable \"size\" {}")),
        ("envs/prod.tfvars", "size = 1"),
        ("scripted/main.tf", &(value("var.zone") + "variable \"zone\" {}")),
        ("scripted/nested/main.tf", &value("1")),
    ]);
    let nothing: &[&str] = &[];
    for (file, text, expected) in [
        ("README.md", "x", nothing),
        ("deep/new.tf", "", &["deep", "reader"]),
        ("reader/notes.txt", "", &["reader"]),
        ("modules/inner/more.tf", "", &["deep", "reader"]),
        ("templates/a.tftpl", "x", &["deep", "reader"]),
        ("templates/unused.tftpl", "x", nothing),
        ("teams/new.yml", "", &["looping"]),
        ("src/lib/index.js", "", &["zipping"]),
        ("lib/index.js", "", &["joining"]),
        ("key.txt", "a", &["indexing"]),
        ("envs/prod.tfvars", "zone = 2", &["named"]),
        ("envs/dev.tfvars", "zone = 2", &["scripted"]),
        ("scripted/nested/more.tf", "", &["scripted/nested"]),
        ("deep/.terraform.lock.hcl", "", nothing),
    ] {
        assert_eq!(affected_by(&project, file, text), expected, "{file}");
    }
    assert_eq!(affected_by(&project, ".esker.hcl", "").len(), 9);
}

#[test]
fn when_in_doubt_a_root_is_affected() {
    let project = repository(&[
        ("any_file/main.tf", "variable \"name\" {}\noutput \"it\" { value = file(var.name) }"),
        ("any_module/main.tf", "variable \"name\" {}\nmodule \"it\" { source = var.name }"),
        ("broken/main.tf", "resource {"),
        ("including/main.tf", "output \"it\" { value = templatefile(\"a.tftpl\", {}) }"),
        ("including/a.tftpl", "${file(\"../anything\")}"),
        ("sure/main.tf", "output \"it\" { value = 1 }"),
    ]);
    assert_eq!(affected(&project), [""; 0]);
    assert_eq!(
        affected_by(&project, "anything", ""),
        ["any_file", "any_module", "broken", "including"]
    );
}

#[cfg(unix)]
#[test]
fn a_link_leads_to_the_file_that_matters() {
    let project = repository(&[
        ("shared/common.tf", "output \"a\" { value = 1 }"),
        ("a/main.tf", ""),
        ("b/main.tf", "output \"b\" { value = 1 }"),
    ]);
    std::os::unix::fs::symlink("../shared/common.tf", project.path("a/common.tf")).unwrap();
    commit(&project);
    assert_eq!(affected_by(&project, "shared/common.tf", "output \"a\" { value = 2 }"), ["a"]);
}

#[test]
fn commits_and_deletions_count_and_only_the_affected_roots_run() {
    let project = example();
    project.apply("-all");
    project.git("switch -c change");
    project.run("plan -all -base=main").success().says(&["No root module is affected."]);
    project.write("data/extra.tf", "output \"extra\" { value = 1 }");
    commit(&project);
    project.run("roots -base=main").says(&[
        "app data yes: it depends on data",
        "yes: data/extra.tf has changed",
        "network no",
    ]);
    project
        .run("plan -all -base=main -detailed-exitcode")
        .exits(2)
        .says(&["[app] Done"])
        .never_says("[network]");
    project.git("rm -rq modules");
    project.git("rm -q data/extra.tf");
    assert_eq!(affected(&project), ["app", "data"]);
    project.run("roots -base=nowhere").error(&["git cannot find the revision `nowhere`"]);
}
