//! `esker convert`.

use esker_simulator::tfc::TOKEN;

use super::Bench;
use crate::project::Project;

fn manifest(metadata: &str, spec: &str) -> String {
    format!(
        "apiVersion: app.terraform.io/v1alpha2
kind: Workspace
metadata: {{ {metadata} }}
spec:
  organization: acme
  name: app
{spec}
"
    )
}

#[test]
fn several_documents_become_one_configuration() {
    let project = Project::empty();
    let first = manifest(
        "name: 1st.app, namespace: red, labels: { a: b }",
        "  token: { secretKeyRef: &secret { name: hcp, key: api.token } }
  description: null
  versionControl: { repository: a/b, oAuthTokenID: ot-1, speculativePlans: false }
  tags: [a, b]
  terraformVariables:
    - { name: a, valueFrom: { configMapKeyRef: { name: for, key: each, optional: true } } }
    - { name: b, sensitive: true, valueFrom: { secretKeyRef: *secret } }
status: { workspaceID: ws-1 }",
    );
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: { name: hcp }\nstringData: { 1: hidden-1 }\n";
    project.write("a.yaml", format!("---\n{first}---\n# Nothing.\n---\n{secret}"));
    let second = manifest(
        "name: 1st-app, namespace: blue",
        "  token: { secretKeyRef: { name: hcp, key: api.token } }\n  deletionPolicy: destroy",
    );
    project.write(
        "b.yaml",
        format!("apiVersion: v1\nkind: List\nitems:\n- {}", second.replace('\n', "\n  ")),
    );
    let run = project.run("convert a.yaml b.yaml").success().never_says("hidden-");
    insta::assert_snapshot!(run);
    project.write("main.tf", &run.stdout);
    project.run("validate").success();
}

#[test]
fn text_reaches_the_service_as_it_was_written() {
    let bench = Bench::without_token("").env("TF_VAR_hcp_token", TOKEN);
    let spec = "  token: { secretKeyRef: { name: hcp, key: token } }
  description: |
    ${a} $${b} %{ if c } \"é\" \\n
      $$ EOT
  workingDirectory: '1.10'";
    bench.write(
        "app.yaml",
        format!("\u{feff}{}", manifest("name: app", spec).replace('\n', "\r\n")),
    );
    bench.write("main.tf", bench.run("convert app.yaml").success().stdout);
    bench.converge();
    let remote = bench.remote("workspaces", "app").attributes;
    assert_eq!(remote["description"], "${a} $${b} %{ if c } \"é\" \\n\n  $$ EOT\n");
    assert_eq!(remote["working-directory"], "1.10");
}

#[test]
fn the_examples_manifest_converts() {
    let project = Project::empty();
    project.write("workspace.yaml", include_str!("../../../examples/tfc/workspace.yaml"));
    project.write("main.tf", project.run("convert workspace.yaml").success().stdout);
    project.run("validate").success();
}

#[test]
fn a_mistake_names_its_file_and_line() {
    let project = Project::empty();
    let with = |spec: &str| manifest("name: é", spec);
    for (text, phrases) in [
        (
            with("  applyMethd: auto"),
            &["w.yaml:7", "no field `applyMethd`", "did you mean `applyMethod`?"][..],
        ),
        (with("  apply_method: auto"), &["w.yaml:7", "no field `apply_method`"]),
        (with("  workspaceID: ws-1"), &["w.yaml:7", "no field `workspaceID`"]),
        (with("  runTasks:\n    - name: a\n      stag: b"), &["w.yaml:9", "did you mean `stage`?"]),
        (
            with("  runTasks:\n    - name: a\n      stage: b"),
            &["w.yaml:9", "`run_tasks[0].stage` must match"],
        ),
        (with("  teamAccess:\n    - access: read"), &["w.yaml:8", "`team` is missing"]),
        (with("  terraformVersion: 1.10"), &["w.yaml:7", "put it in quotes"]),
        (with("  allowDestroyPlan: 'no'"), &["w.yaml:7", "must be true or false"]),
        (with("  tags: a"), &["w.yaml:7", "must be a list"]),
        (with("  project: a"), &["w.yaml:7", "must be a mapping"]),
        (with("  name: again"), &["w.yaml:7", "The YAML cannot be read"]),
        (with("  description: \"hidden-1"), &["The YAML cannot be read"]),
        (with(&format!("  tags: {}", "[".repeat(10_000))), &["The YAML cannot be read"]),
        (with("spek: {}"), &["w.yaml:7", "did you mean `spec`?"]),
        (manifest("nam: a", ""), &["w.yaml:3", "did you mean `name`?"]),
        (with("").replace("alpha2", "alpha1"), &["w.yaml:2", "is not supported"]),
        (with("").replace("app.terraform.io", "example.com"), &["`w.yaml` contains no Workspace"]),
        ("a: b".into(), &["w.yaml:1", "needs `kind` and `apiVersion`"]),
        (String::new(), &["`w.yaml` contains no Workspace"]),
    ] {
        project.write("w.yaml", text);
        assert_eq!(project.run("convert w.yaml").error(phrases).never_says("hidden-").stdout, "");
    }
    project.run("convert absent.yaml").error(&["Cannot read `absent.yaml`"]);
}
