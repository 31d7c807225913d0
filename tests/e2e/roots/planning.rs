use super::{edit, example, reads, renamed_topic, repository};

#[test]
fn a_new_repository_is_planned_from_outputs_that_do_not_exist_yet() {
    let project = example();
    project
        .run("init -all")
        .success()
        .says(&["app Initialized data Initialized network Initialized"]);
    project.run("validate -all").success().says(&["network Valid"]);
    insta::assert_snapshot!(project.run("plan -all"));
    assert_eq!(project.files_holding("lineage"), [""; 0]);
}

#[test]
fn the_downstream_change_shows_only_with_all() {
    let project = renamed_topic();
    project.run("-chdir=app plan -detailed-exitcode").success();
    project
        .run("plan -all -detailed-exitcode")
        .exits(2)
        .says(&["terraform_data.policy must be replaced", "network No changes"]);
}

#[test]
fn only_the_outputs_that_change_reach_the_reader() {
    let base = "resource \"random_id\" \"it\" { byte_length = 4 }\noutput \"ids\" { value = { fixed = \"a\", made = random_id.it.hex } }";
    let app = reads("base")
        + "locals { ids = data.terraform_remote_state.base.outputs.ids }\n\
        resource \"terraform_data\" \"each\" {\n for_each = local.ids\n input = each.value\n}";
    let project = repository(&[("base/main.tf", base), ("app/main.tf", &app)]);
    project.run("plan -all").success().says(&["app 2 to add"]);
    project.apply("-all");
    edit(&project, "base/main.tf", "= 4", "= 5");
    project
        .run("plan -all")
        .success()
        .says(&["each[\"made\"] will be updated", "app 0 to add, 1 to change"]);
    edit(&project, "base/main.tf", "ids\" {", "renamed\" {");
    project.run("plan -all").error(&["=== app ===", "ids"]);
}

#[test]
fn an_unknown_count_is_deferred_and_a_lookup_of_what_is_to_come_waits() {
    let base = "resource \"random_integer\" \"it\" {\n min = 2\n max = 2\n}\nresource \"local_file\" \"it\" {\n filename = \"made.log\"\n content = \"text\"\n}\n\
                output \"count\" { value = random_integer.it.result }\noutput \"file\" { value = local_file.it.filename }";
    let app = reads("base")
        + "locals { base = data.terraform_remote_state.base.outputs }\n\
        resource \"terraform_data\" \"it\" { count = local.base.count }\n\
        data \"local_file\" \"it\" { filename = \"../base/${local.base.file}\" }\noutput \"text\" { value = data.local_file.it.content }";
    let project = repository(&[("base/main.tf", base), ("app/main.tf", &app)]);
    project.run("plan -all").success().says(&[
        "terraform_data.it[*] is deferred",
        "data.local_file.it will be read during apply",
    ]);
    project.apply("-all").says(&["app 2 added"]);
    project.assert_no_changes("-all");
}

#[test]
fn a_read_that_only_a_plan_shows_still_waits_for_its_root() {
    let app = "data \"local_file\" \"name\" { filename = \"name.txt\" }\ndata \"terraform_remote_state\" \"it\" {\n backend = \"local\"\n \
               config = { path = data.local_file.name.content }\n}\nresource \"terraform_data\" \"it\" { input = data.terraform_remote_state.it.outputs.it }";
    let project = repository(&[
        ("app/main.tf", app),
        ("app/name.txt", "../base"),
        ("base/main.tf", "output \"it\" { value = \"late\" }"),
    ]);
    project
        .run("plan -all -root-parallelism=1")
        .success()
        .says(&["input = \"late\""])
        .never_says("Error");
    project.apply("-all -root-parallelism=1").never_says("Error");
    project.assert_no_changes("-all");
    project.write("base/back.tf", reads("app"));
    project.run("plan -all").exits(1).says(&["in a cycle: app -> base -> app"]);
}

#[test]
fn a_planned_secret_stays_hidden_downstream() {
    let base = "variable \"token\" { sensitive = true }\noutput \"token\" {\n value = var.token\n sensitive = true\n}";
    let app = reads("base")
        + "resource \"terraform_data\" \"it\" { input = \"key ${data.terraform_remote_state.base.outputs.token}\" }";
    let project = repository(&[("base/main.tf", base), ("app/main.tf", &app)]);
    for command in [
        "plan",
        "plan -json",
        "review",
        "review -format=html",
        "review -format=json",
        "apply -auto-approve",
    ] {
        project
            .run(&format!("{command} -all -var=token=swordfish"))
            .success()
            .says(&["terraform_data"])
            .never_says("swordfish");
    }
}

#[test]
fn flags_reach_the_roots_that_they_are_for() {
    let project = repository(&[
        (
            "a/main.tf",
            "variable \"zone\" {}\noutput \"it\" { value = \"${var.zone} in ${basename(path.cwd)}\" }",
        ),
        ("deep/b/main.tf", "variable \"size\" {}\noutput \"it\" { value = var.size }"),
        ("common.tfvars", "size = 42"),
    ]);
    project
        .run("plan -all -var=zone=north -var-file=common.tfvars")
        .success()
        .says(&["\"north in a\"", "it = 42"]);
    for (flags, phrase) in [
        ("plan -all -var=zoen=north", "which no root module declares"),
        ("plan -all -var-file=prod.tfvars", "every root module reads the same `-var-file`"),
        ("plan -all -out=x.plan", "`-all` and `-out` cannot be used together"),
        ("plan -all -target=a.b", "an address belongs to one root module"),
        ("apply -all x.plan", "cannot apply a saved plan"),
        ("plan -base=main", "`-base` needs `-all`"),
        ("review -root-parallelism=2", "`-root-parallelism` needs `-all`"),
        ("-root=a plan -all", "selects one root module"),
        ("-chdir=.git plan -all", "There is no root module"),
    ] {
        project.run(flags).error(&[phrase]);
    }
    project
        .env("TF_DATA_DIR", "/tmp/one")
        .run("init -all")
        .error(&["all root modules the same data folder"]);
}

#[test]
fn json_names_the_root_of_each_message() {
    let project = example();
    for command in ["init", "plan", "apply -auto-approve"] {
        let run = project.run(&format!("{command} -all -json")).success();
        let lines = Vec::from_iter(
            run.stdout.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap()),
        );
        assert!(lines.iter().all(|it| it["root"].is_string() || it["type"] == "version"), "{run}");
        assert!(lines.iter().any(|it| it["root"] == "app") && run.stderr.is_empty(), "{run}");
    }
    project.write("data/bad.tf", "output \"bad\" { value = var.none }");
    let verdicts = project.run("validate -all -json").exits(1).json();
    assert_eq!(
        Vec::from_iter(
            verdicts.as_array().unwrap().iter().map(|it| format!("{} {}", it["root"], it["valid"]))
        ),
        ["\"app\" true", "\"data\" false", "\"network\" true"]
    );
}
