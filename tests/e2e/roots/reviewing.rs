use super::{commit, edit, example, reads, renamed_topic, repository};
use crate::project::Project;

const CHAIN: &str = "which comes from `data.terraform_remote_state.data.outputs.topic_arn`, which changes in the root `data`, \
                     where `module.orders.random_id.topic` is replaced, because of `modules/topic/main.tf:7`";

fn masked(markdown: &str) -> String {
    let ids =
        regex::Regex::new(r#"`[0-9a-f-]{7,}`|(:|(b64_\w+|dec|id) = ")[\w+/=:-]{6,}"#).unwrap();
    ids.replace_all(markdown, "[MASKED]").into()
}

#[test]
fn the_cause_of_a_downstream_change_leads_back_to_the_edited_line() {
    let project = renamed_topic();
    insta::assert_snapshot!(masked(
        &project.run("review -all -base=main").success().says(&[CHAIN]).stdout
    ));
    project.run("review -all").success().says(&[
        "in 2 of 3 roots",
        "which changes in the root `data`",
        "1 root with nothing to do",
    ]);
    project
        .run("review -all -format=html")
        .success()
        .says(&["<td><code>app</code></td>", "Root modules, each before"]);
    project
        .run("review -all -fail-on=replace")
        .exits(3)
        .says(&["app: terraform_data.policy is replaced"]);
}

#[test]
fn it_does_so_offline_too() {
    let project = renamed_topic();
    for root in ["app", "data", "network"] {
        std::fs::remove_file(project.path(&format!("{root}/terraform.tfstate"))).unwrap();
    }
    let run = project.run("review -all -base=main -offline").success();
    run.says(&["2 to replace", "| `app` | ⚠️ 1 to replace | `data` |", CHAIN]).never_says("Digest");
    project.git("switch -c comment main");
    project.write("network/notes.tf", "# Only a comment.\n");
    project.run("review -all -base=main -offline").success().says(&["No changes in 3 roots"]);
}

#[test]
fn a_known_value_is_traced_through_two_roots() {
    let project = example();
    project.write("data/more.tf", "output \"subnet\" { value = terraform_data.subnet.input }\n");
    project.write("app/more.tf", "resource \"terraform_data\" \"route\" {\n  triggers_replace = data.terraform_remote_state.data.outputs.subnet\n}\n");
    commit(&project);
    project.apply("-all");
    edit(&project, "network/main.tf", "10.0.", "10.9.");
    for flags in ["", "-offline"] {
        project
            .run(&format!("review -all -base=main {flags}"))
            .success()
            .never_says("terraform_data.policy")
            .says(&[
                "where `terraform_data.subnet` is updated, because of `network/main.tf:6`",
                "+ triggers_replace = \"10.9.1.0/24\"",
            ]);
    }
}

#[test]
fn what_the_base_would_do_downstream_is_told_apart() {
    let project = renamed_topic();
    project.git("switch -c later");
    project.write("data/extra.tf", "output \"extra\" { value = 1 }");
    project
        .run("review -all -base=rename")
        .success()
        .says(&["Replace 2 (destroyed first), already pending"]);
}

#[test]
fn offline_the_same_address_in_two_roots_is_two_objects() {
    let base = "resource \"random_id\" \"it\" { byte_length = 4 }\noutput \"it\" { value = random_id.it.hex }\n";
    let app = reads("a")
        + &reads("b")
        + "resource \"terraform_data\" \"it\" { triggers_replace = data.terraform_remote_state.a.outputs.it }";
    let project = repository(&[("a/main.tf", base), ("b/main.tf", base), ("app/main.tf", &app)]);
    edit(&project, "app/main.tf", "state.a.outputs", "state.b.outputs");
    ["a/notes.tf", "b/notes.tf"].iter().for_each(|it| project.write(it, ""));
    project.run("review -all -base=main -offline").success().says(&["1 may be replaced"]);
}

#[test]
fn offline_a_root_that_is_only_perhaps_read_gives_a_may() {
    let base = "terraform {\n backend \"s3\" {}\n}\noutput \"it\" { value = 1 }";
    let app = "data \"terraform_remote_state\" \"it\" {\n backend = \"s3\"\n config = { bucket = \"b\", key = \"k\" }\n}\n\
               resource \"terraform_data\" \"it\" { triggers_replace = data.terraform_remote_state.it.outputs.it }";
    let project = repository(&[("base/main.tf", base), ("app/main.tf", app)]);
    project.write("base/notes.tf", "");
    project.run("review -all -base=main -offline").success().says(&["No changes in 2 roots"]);
    edit(&project, "base/main.tf", "= 1", "= 2");
    project
        .run("review -all -base=main -offline")
        .success()
        .says(&["| `app` | ⚠️ 1 may be replaced |"]);
    project
        .write(".esker.hcl", "root \"base\" { backend_config = { bucket = \"b\", key = \"k\" } }");
    project
        .run("review -all -base=main -offline")
        .success()
        .says(&["| `app` | ⚠️ 1 to replace | `base` |"]);
}

#[test]
fn a_failure_skips_its_readers_and_leaves_no_digest() {
    let project = renamed_topic();
    project.write("data/bad.tf", "output \"bad\" { value = var.none }");
    let run = project.run("review -all").exits(1).never_says("Digest");
    run.says(&[
        "The review failed",
        "| `data` | ❌ Failed |",
        "| `app` | ❌ Skipped, because `data` failed |",
        "at `data/bad.tf:1`",
    ]);
}

#[test]
fn a_denial_in_one_root_leaves_no_digest() {
    let project = renamed_topic();
    project.write(
        "policy/main.rego",
        "package main\ndeny contains \"no\" if input.resource_changes[_].name == \"policy\"\n",
    );
    project
        .run("review -all -policy=policy")
        .exits(3)
        .says(&["| `app` | ❌ Denied by a policy"])
        .never_says("Digest");
    project.run("plan -all -policy=policy").exits(3).says(&["app Denied by a policy"]);
}

#[test]
fn an_object_that_moves_between_roots_gets_the_command_that_keeps_it() {
    let queue = "resource \"terraform_data\" \"queue\" { input = \"orders\" }\n";
    let project = repository(&[
        ("a/main.tf", "output \"it\" { value = 1 }"),
        ("a/queue.tf", queue),
        ("b/main.tf", "output \"it\" { value = 1 }"),
    ]);
    project.apply("-all");
    project.git("mv a/queue.tf b/queue.tf");
    let command = "-chdir=a state mv -to=../b terraform_data.queue terraform_data.queue";
    for flags in ["", "-base=main -offline"] {
        project
            .run(&format!("review -all {flags}"))
            .success()
            .says(&[&format!("keep it with `esker {command}`")]);
    }
    project.write("b/queue.tf", queue.replace("orders", "other"));
    project.run("review -all").success().never_says("state mv");
    project.write("b/queue.tf", queue);
    project.run(command).success();
    project.assert_no_changes("-all");
    project.git("mv b/queue.tf a/queue.tf");
    project.write(".esker.hcl", "root \"second\" { path = \"b\" }");
    let command = "-root=second state mv -to=a terraform_data.queue terraform_data.queue";
    project.run("review -all").success().says(&[command]);
    project.run(command).success();
    project.assert_no_changes("-all");
}

#[test]
fn a_root_that_the_branch_adds_or_takes_away_is_named() {
    let project = example();
    project.apply("-all");
    project.git("rm -rq app");
    project.write(
        "new/main.tf",
        reads("data")
            + "output \"it\" { value = data.terraform_remote_state.data.outputs.topic_arn }",
    );
    for flags in ["", "-offline"] {
        project
            .run(&format!("review -all -base=main {flags}"))
            .success()
            .says(&["removes the root module `app`", "| `new` | 1 output"]);
    }
}

#[test]
fn drift_is_reported_for_each_root() {
    let file = "resource \"local_file\" \"it\" {\n filename = \"made.log\"\n content = \"text\"\n}";
    let project = repository(&[("a/main.tf", file), ("b/main.tf", file)]);
    project.apply("-all");
    project.run("drift -all").success().says(&["No drift in 2 roots"]);
    std::fs::remove_file(project.path("a/made.log")).unwrap();
    project.write("earlier.log", project.run("drift -all -format=json").exits(2).stdout);
    project.run("drift -all -since=earlier.log").success();
    std::fs::remove_file(project.path("b/made.log")).unwrap();
    project
        .run("drift -all -since=earlier.log")
        .exits(2)
        .says(&["| `b` |", "Drift that the earlier report has too: 1"]);
}

#[test]
fn a_hundred_roots_fit_in_a_comment_with_their_digest() {
    let project: Project = repository(&[(
        "modules/big/main.tf",
        "resource \"terraform_data\" \"it\" {\n count = 5\n triggers_replace = \"old\"\n}",
    )]);
    for at in 0..100 {
        project.write(
            &format!("teams/a-team|with-a-long-name-{at}/production/main.tf"),
            "module \"big\" { source = \"../../../modules/big\" }",
        );
    }
    project.apply("-all");
    edit(&project, "modules/big/main.tf", "old", &"new ".repeat(200));
    let review = project.run("review -all -format=json").success();
    let digest = review.json()["digest"].as_str().unwrap().to_owned();
    let comment = project
        .run("review -all -max-size=60000")
        .success()
        .says(&["500 to replace in 100 roots", &digest])
        .stdout;
    assert!(
        comment.len() <= 60_000 && comment.matches("| ⚠️ 5 to replace |").count() == 100,
        "{comment}"
    );
    assert!(!comment.contains("| `teams/a-team|"));
    project.write("saved.log", review.stdout);
    for size in [2000, 5000, 20_000] {
        assert!(
            project
                .run(&format!("review saved.log -max-size={size}"))
                .success()
                .says(&["500 to replace"])
                .stdout
                .len()
                <= size
        );
    }
}
