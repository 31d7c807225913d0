use super::{
    apply_reviewed, commit, digest, edit, example, reads, renamed_topic, repository, state_of,
};
use crate::project::Project;

/// A resource whose create fails until the file `ok.log` is at the top of the repository.
const GATE: &str = "resource \"terraform_data\" \"gate\" {\n  provisioner \"local-exec\" { command = \"test -e ../ok.log\" }\n}\n";

fn states(project: &Project) -> [String; 3] {
    ["network", "data", "app"].map(|root| state_of(project, root))
}

#[test]
fn one_apply_of_the_review_leaves_every_plan_empty() {
    for (project, flags) in
        [(example(), ""), (renamed_topic(), ""), (renamed_topic(), "-base=main")]
    {
        let digest = digest(&project, flags);
        apply_reviewed(&project, &digest).success().says(&["[app] Apply complete!"]);
        project.assert_no_changes("-all");
        let arn = project.run("-chdir=data output -raw topic_arn").stdout;
        assert!(state_of(&project, "app").contains(&format!("publish to {arn}")));
        let applied = states(&project);
        apply_reviewed(&project, &digest).success();
        assert_eq!(states(&project), applied);
        assert_eq!(
            project
                .files_holding("reviewed_changes")
                .iter()
                .filter(|it| it.ends_with("/terraform.tfstate"))
                .count(),
            0
        );
    }
}

#[test]
fn every_root_is_checked_before_any_is_changed() {
    let provisioner = "\"policy\" {\n provisioner \"local-exec\" { command = \"true\" }";
    for (file, old, new) in [
        ("app/main.tf", "publish to", "subscribe to"),
        ("app/main.tf", "\"policy\" {", provisioner),
        ("network/main.tf", "output", "resource \"terraform_data\" \"more\" {}\noutput"),
        ("app/main.tf", "outputs.topic_arn", "outputs.nothing"),
    ] {
        let project = renamed_topic();
        let (digest, before) = (digest(&project, ""), states(&project));
        edit(&project, file, old, new);
        apply_reviewed(&project, &digest).error(&["Nothing was changed"]);
        assert_eq!(states(&project), before, "{new}");
    }
}

#[test]
fn a_root_that_the_review_left_out_is_left_alone() {
    let project = renamed_topic();
    let (digest, before) = (digest(&project, "-base=main"), state_of(&project, "network"));
    project.write("network/more.tf", "resource \"terraform_data\" \"more\" {}");
    apply_reviewed(&project, &digest).success().never_says("[network]");
    assert_eq!(state_of(&project, "network"), before);
    project.run(&format!("-chdir=app apply -auto-approve -expect={digest}")).error(&["add `-all`"]);
    apply_reviewed(&project, &digest[..16]).error(&["not from a review of all root modules"]);
}

#[test]
fn a_failure_skips_its_readers_and_a_rerun_goes_on_under_the_same_review() {
    for failing in ["network", "data", "app"] {
        let project = renamed_topic();
        project.write(&format!("{failing}/gate.tf"), GATE);
        project.write("alone/main.tf", "resource \"terraform_data\" \"it\" {}");
        let (digest, app) = (digest(&project, ""), state_of(&project, "app"));
        let run = apply_reviewed(&project, &digest)
            .exits(1)
            .says(&["alone 1 added", &format!("{failing} Failed")]);
        if failing != "app" {
            run.says(&[&format!("app Skipped, because {failing} failed")]);
            assert_eq!(state_of(&project, "app"), app);
        }
        apply_reviewed(&project, &digest).exits(1).never_says("review");
        project.write("ok.log", "");
        apply_reviewed(&project, &digest).success();
        project.assert_no_changes("-all");
    }
}

#[test]
fn a_rerun_takes_up_a_root_that_was_never_begun() {
    let project = renamed_topic();
    project.write("data/zone.tf", "resource \"local_file\" \"wreck\" {\n filename = \"../app/wreck.tf\"\n content = \"resource {\"\n lifecycle { destroy = false }\n}");
    let digest = digest(&project, "");
    apply_reviewed(&project, &digest).exits(1).says(&["app Failed"]);
    // The file stays for `data`, but is no longer configuration of `app`.
    project.write("app/wreck.tofu", "");
    edit(&project, "app/main.tf", "publish to", "subscribe to");
    apply_reviewed(&project, &digest).error(&["This is not the plan that was reviewed"]);
    edit(&project, "app/main.tf", "subscribe to", "publish to");
    apply_reviewed(&project, &digest).success().says(&["app 1 added, 0 changed, 1 destroyed"]);
    project.assert_no_changes("-all");
}

#[test]
fn a_rerun_refuses_what_was_edited_in_a_root_that_had_begun() {
    let project = renamed_topic();
    project.write("app/gate.tf", GATE);
    let digest = digest(&project, "");
    apply_reviewed(&project, &digest).exits(1);
    project.write("app/gate.tf", GATE.replace("test -e ../ok.log", "true"));
    apply_reviewed(&project, &digest).error(&["The configuration or a variable has changed"]);
    project.write("app/gate.tf", format!("{GATE}resource \"terraform_data\" \"more\" {{}}"));
    apply_reviewed(&project, &digest)
        .error(&["terraform_data.more: the review did not include this action"]);
}

#[test]
fn a_root_that_someone_has_applied_by_hand_counts_as_done() {
    let project = example();
    project.apply("-all");
    edit(&project, "network/main.tf", "10.0.", "10.9.");
    let digest = digest(&project, "");
    project.run("-chdir=network apply -auto-approve").success();
    apply_reviewed(&project, &digest).success().says(&["data 0 added, 1 changed"]);

    // Here the review did not know the output, and the root may have failed under the review first.
    for has_failed in [false, true] {
        let project = renamed_topic();
        project.write("data/gate.tf", GATE);
        project.write(
            "network/id.tf",
            "resource \"terraform_data\" \"id\" {}\noutput \"id\" { value = terraform_data.id.id }",
        );
        project.run("-chdir=network apply -auto-approve").success();
        project.write(
            "app/id.tf",
            reads("network")
                + "output \"id\" { value = data.terraform_remote_state.network.outputs.id }",
        );
        let digest = super::digest(&project, "");
        if has_failed {
            apply_reviewed(&project, &digest).exits(1);
        }
        project.write("ok.log", "");
        project.run("-chdir=data apply -auto-approve").success();
        apply_reviewed(&project, &digest).success().says(&["app 1 added, 0 changed, 1 destroyed"]);
        project.assert_no_changes("-all");
    }
}

#[test]
fn a_downstream_root_stops_if_a_known_value_changes_or_an_action_is_new() {
    let base = "resource \"terraform_data\" \"it\" {\n provisioner \"local-exec\" { command = \"echo new > ../app/note.log\" }\n}\n\
                resource \"random_integer\" \"it\" {\n min = 1\n max = 1\n}\noutput \"count\" { value = random_integer.it.result }";
    for (block, phrase) in [
        ("input = file(\"note.log\")", "terraform_data.it: a value has changed since the review"),
        (
            "count = data.terraform_remote_state.base.outputs.count",
            "terraform_data.it[0]: the review did not include this action",
        ),
    ] {
        let app = format!("{}resource \"terraform_data\" \"it\" {{\n {block}\n}}", reads("base"));
        let project =
            repository(&[("base/main.tf", base), ("app/main.tf", &app), ("app/note.log", "old")]);
        apply_reviewed(&project, &digest(&project, "")).error(&[phrase]).says(&["base 2 added"]);
        assert!(!state_of(&project, "app").contains("terraform_data"));
        apply_reviewed(&project, &digest(&project, "")).success();
    }
}

#[test]
fn a_replacement_that_turns_out_needless_is_not_made() {
    let base = "resource \"terraform_data\" \"it\" { input = { name = \"same\", tag = 1 } }\noutput \"name\" { value = terraform_data.it.output.name }";
    let app = reads("base")
        + "resource \"terraform_data\" \"it\" {\n input = 1\n triggers_replace = data.terraform_remote_state.base.outputs.name\n}";
    let project = repository(&[("base/main.tf", base), ("app/main.tf", &app)]);
    project.apply("-all");
    edit(&project, "base/main.tf", "tag = 1", "tag = 2");
    edit(&project, "app/main.tf", "input = 1", "input = 2");
    project.run("plan -all").says(&["must be replaced"]);
    apply_reviewed(&project, &digest(&project, ""))
        .success()
        .says(&["app 0 added, 1 changed, 0 destroyed"]);
}

#[test]
fn it_asks_once_for_all_roots_and_again_for_what_was_not_shown() {
    let project = renamed_topic();
    let before = states(&project);
    project.run_with_stdin("apply -all", "no\n").error(&["Apply cancelled"]);
    project.run("apply -all -input=false").error(&["add `-auto-approve`"]);
    assert_eq!(states(&project), before);
    let run = project.run_with_stdin("apply -all", "yes\n").success();
    assert_eq!(
        [
            run.stdout.matches("Enter a value").count(),
            run.stdout.matches("policy must be replaced").count()
        ],
        [1, 1],
        "{run}"
    );

    project.write("data/count.tf", "resource \"random_integer\" \"it\" {\n min = 1\n max = 1\n}\noutput \"count\" { value = random_integer.it.result }");
    project.write("app/count.tf", "resource \"terraform_data\" \"it\" { count = data.terraform_remote_state.data.outputs.count }");
    let run = project
        .run_with_stdin("apply -all", "yes\nyes\n")
        .success()
        .says(&["terraform_data.it[0] will be created"]);
    assert_eq!(run.stdout.matches("Enter a value").count(), 2, "{run}");
    project.assert_no_changes("-all");
}

#[test]
fn a_destroy_goes_downstream_first_and_stops_before_what_is_still_read() {
    let project = example();
    for root in ["network", "data", "app"] {
        let command = format!("test {root} != data -o -e ../ok.log && echo {root} >> ../order.log");
        let block = format!(
            "resource \"terraform_data\" \"last\" {{\n provisioner \"local-exec\" {{\n when = destroy\n command = \"{command}\"\n}}\n}}"
        );
        project.write(&format!("{root}/last.tf"), block);
    }
    commit(&project);
    project.apply("-all");
    let command = format!("destroy -all -auto-approve -expect={}", digest(&project, "-destroy"));
    project.run(&command).exits(1).says(&["network Skipped, because data failed"]);
    project.write("ok.log", "");
    project.run(&command).success();
    assert_eq!(project.read("order.log"), "app\ndata\nnetwork\n");
    project.run("destroy -all -auto-approve").success().says(&["app Nothing to destroy"]);
    project.run("review -all -destroy").success().says(&["No changes"]);
}

#[test]
fn independent_roots_run_side_by_side() {
    // Each waits for the other to have begun.
    let waiting = |own: &str, other: &str| {
        let command = format!(
            "touch ../{own}.log; for i in $(seq 600); do test -e ../{other}.log && exit; sleep 0.1; done; exit 1"
        );
        format!(
            "resource \"terraform_data\" \"it\" {{\n provisioner \"local-exec\" {{ command = \"{command}\" }}\n}}"
        )
    };
    repository(&[("a/main.tf", &waiting("a", "b")), ("b/main.tf", &waiting("b", "a"))])
        .apply("-all")
        .says(&["[a] terraform_data.it: Creation complete"]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_lets_the_running_roots_record_their_work_and_begins_no_other() {
    // The provisioner's parent is not always Esker itself, so the test leaves its id in a file.
    let command =
        "until test -s ../pid.log; do sleep 0.05; done; kill -INT $(cat ../pid.log); sleep 1";
    let first = format!(
        "resource \"terraform_data\" \"it\" {{\n provisioner \"local-exec\" {{ command = \"{command}\" }}\n}}"
    );
    let project = repository(&[
        ("a/main.tf", &first),
        ("b/main.tf", "resource \"terraform_data\" \"it\" {}"),
    ]);
    let child = project.command("apply -all -auto-approve -root-parallelism=1").spawn().unwrap();
    project.write("pid.log", child.id().to_string());
    project
        .collect(child.wait_with_output().unwrap())
        .error(&["Interrupted before this root module was started"]);
    assert!(
        state_of(&project, "a").contains("terraform_data")
            && !state_of(&project, "b").contains("terraform_data")
    );
    project.run("-chdir=a plan -detailed-exitcode").success();
}

#[cfg(unix)]
#[test]
fn a_rerun_after_a_kill_goes_on_under_the_same_review() {
    let project = renamed_topic();
    let command = "until test -s ../pid.log; do sleep 0.05; done; test -e ../ok.log || kill -KILL $(cat ../pid.log)";
    project.write("data/kill.tf", format!("resource \"terraform_data\" \"kill\" {{\n input = module.orders.arn\n provisioner \"local-exec\" {{ command = \"{command}\" }}\n}}"));
    let digest = digest(&project, "");
    let child =
        project.command(&format!("apply -all -auto-approve -expect={digest}")).spawn().unwrap();
    project.write("pid.log", child.id().to_string());
    project.collect(child.wait_with_output().unwrap()).exits(-1);
    project.write("ok.log", "");
    apply_reviewed(&project, &digest).success();
    project.assert_no_changes("-all");
}
