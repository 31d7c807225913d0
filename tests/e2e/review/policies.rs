//! `-policy`. `.ci/policy-verdicts` compares the verdicts with conftest's.

use serde_json::Value as Json;

use crate::project::Project;

const RULES: &str = r#"package main

deny_input contains sprintf("%s has %v", [change.address, change.change.after.input]) if {
	some change in input.resource_changes
	change.change.after.input in data.limits.forbidden
}

warn contains "Something changes." if count(input.resource_changes) > 0
"#;

fn project(hcl: &str) -> Project {
    let project = Project::new(hcl);
    project.write("policy/main.rego", RULES);
    project.write("policy/limits/data.yaml", "forbidden: [hunter2, 1]\n");
    project
}

#[test]
fn a_denial_exits_with_3_changes_nothing_and_shows_no_secret() {
    let project = project(
        "variable \"text\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = var.text }",
    );
    project.run("plan -var text=hunter2 -out=saved.plan").success();
    for command in
        ["plan", "apply -auto-approve", "review", "review -format=html", "review -format=json"]
    {
        let run = project.run(&format!("{command} -policy=policy -var text=hunter2")).exits(3);
        run.says(&[
            "main.deny_input",
            "terraform_data.a has (sensitive value)",
            "Something changes.",
        ])
        .never_says("hunter2");
    }
    project.run("apply -policy=policy saved.plan").exits(3);
    let review = project.run("review -policy=policy saved.plan").exits(3).never_says("Digest");
    assert!(
        review.stdout.starts_with("### ❌ Denied by a policy: 1 to create")
            && review.stdout.contains("\n\n#### Policies: 1 denial, 1 warning\n"),
        "{review}"
    );
    assert_eq!(project.run("show -json").json()["values"], Json::Null);
    project.apply("-policy=policy -var text=fine").says(&["Something changes.", "1 added"]);
}

#[test]
fn a_slip_in_a_message_does_not_lose_the_denial() {
    let project = project("");
    project.write("policy/main.rego", "package main\ndeny contains sprintf(\"%d, %s\", [1.5])\n");
    project.run("plan -policy=policy").exits(3).says(&["%!d(float64=1.5), %!s(MISSING)"]);
}

#[test]
fn each_round_is_judged() {
    let project = project(
        "resource \"terraform_data\" \"n\" { input = 2 }\nresource \"terraform_data\" \"a\" {\ncount = terraform_data.n.output\ninput = count.index\n}",
    );
    project.run("apply -auto-approve -policy=policy").exits(3).says(&["terraform_data.a[1] has 1"]);
    assert_eq!(project.run("state list").stdout, "terraform_data.n\n");
}

#[test]
fn a_policy_works_however_it_was_saved() {
    let project = project("resource \"terraform_data\" \"a\" { input = 1 }");
    project.write("policy/main.rego", format!("\u{feff}{}", RULES.replace('\n', "\r\n")));
    project.write("policy/limits/data.yaml", "\u{feff}forbidden:\r\n  - 1\r\n");
    project.run("plan -policy=policy").exits(3);
}

#[test]
fn a_policy_that_cannot_give_a_verdict_is_an_error() {
    let project = Project::new("resource \"terraform_data\" \"a\" {}");
    project.write("policy/README.md", "");
    project.run("plan -policy=policy").error(&["There is no policy in `policy`"]);
    project.run("review -policy=missing").error(&["`missing`"]).says(&["The review failed"]);
    for (rules, error) in [
        ("deny contains msg if {", "main.rego:"),
        (
            "deny contains \"a\" if {\nfalse\nunheard(1)\n}",
            "main.rego:4: `unheard` is not a function",
        ),
        ("f(x) := g(x)\ng(x) := f(x)\ndeny contains f(1)", "calls itself"),
        ("deny contains msg if true", "msg"),
        ("allow := true", "no rule to evaluate"),
        ("deny := true", "other than messages"),
    ] {
        project.write("policy/main.rego", format!("package main\n{rules}\n"));
        project.run("apply -auto-approve -policy=policy").error(&[error]).never_says("Creating");
    }
}

#[test]
fn other_packages_are_asked_if_named_and_never_skipped_in_silence() {
    let project = project("resource \"terraform_data\" \"a\" {}");
    project.write("policy/team.rego", "package team.web\ndeny[msg] { msg := \"Not today.\" }\n");
    project.run("plan -policy=policy").success().says(&["`team.web` are not evaluated"]);
    for name in ["team.web", "*"] {
        project
            .run(&format!("plan -policy=policy -policy-namespace={name}"))
            .exits(3)
            .says(&["Not today."]);
    }
    project.run("plan -policy=policy/team.rego").exits(3);
    project
        .run("plan -policy=policy -policy-namespace=team.wab")
        .error(&["did you mean `team.web`?"]);
}
