//! What `kube` does with no cluster. `.ci/kube` runs it on a real API server.

use serde_json::json;

use crate::project::Project;

fn widget(spec: &str, more: &str) -> Project {
    let project = Project::new(&format!(
        "resource \"kube_widget_v1\" \"a\" {{\nmetadata = {{ name = \"a\", namespace = \"b\" }}\nspec = {{ {spec} }}\n{more}\n}}"
    ));
    project.write("provider.tf", "provider \"kube\" { crds = fileset(path.module, \"*.yaml\") }");
    project.write("crds.yaml", include_str!("../../fixtures/kube/crds.yaml"));
    project
}

#[test]
fn a_plan_has_the_defaults_and_each_value_keeps_its_type() {
    let ports = r#"[{ name = "a", target_port = 80 }, { name = "b", target_port = "http" }]"#;
    let project = widget(&format!("display_name = \"a\", ports = {ports}"), "");
    let change = project.plan_json("")["resource_changes"][0]["change"].clone();
    assert_eq!(
        [&change["after"]["id"], &change["after"]["spec"]["replicas"]],
        [&json!("b/a"), &json!(1)]
    );
    let ports = json!([{"name": "a", "target_port": 80}, {"name": "b", "target_port": "http"}]);
    assert_eq!(change["after"]["spec"]["ports"], ports);
    assert_eq!(change["after_unknown"]["status"], true);
}

#[test]
fn a_bad_field_fails_at_validate() {
    for (fields, error) in [
        ("replicsa = 2", "did you mean `replicas`?"),
        ("replicas = 0", "`spec.replicas` must be at least 1"),
        ("replicas = 1.5", "must be a whole number"),
        ("mode = \"slow\"", "must be one of \"fast\", \"safe\""),
        ("note = \"much too long\"", "at most 8 characters"),
        ("ports = [{ nmae = \"a\" }]", "`spec.ports[0].nmae` is not a field of the CRD"),
        ("ports = [{}]", "`spec.ports[0].name` is required"),
        ("ports = [{ name = [] }]", "must be of the type string"),
        ("ports = [{ name = \"a\", target_port = true }]", "a whole number or a string"),
        ("ports = \"a\"", "must be of the type list"),
    ] {
        widget(&format!("display_name = \"a\", {fields}"), "")
            .run("validate")
            .error(&[error, "main.tf:3"]);
    }
    widget("display_name = \"A\"", "").run("validate").error(&["must match `^[a-z]+$`"]);
    widget("", "").run("validate").error(&["display_name"]);
    for (wait, error) in [
        ("timeout = \"soon\"", "must be a duration"),
        ("fields = { \"status.phase\" = \"*\" }", "no field `status.phase`"),
    ] {
        widget("display_name = \"a\"", &format!("wait = {{ {wait} }}"))
            .run("validate")
            .error(&[error]);
    }
}

#[test]
fn the_crds_must_be_there_before_anything_is_evaluated() {
    let project = widget("display_name = \"a\"", "");
    for (settings, error) in [
        ("crds = []", "No CRD defines the resource type `kube_widget_v1`"),
        ("crds = [\"gone.yaml\"]", "Cannot read `gone.yaml`"),
        ("crds = [\"crds.yaml\", \"crds.yaml\"]", "Two CRDs define the resource type"),
        ("crds = var.crds", "`var.crds` is not known when schemas are loaded"),
    ] {
        project.write(
            "provider.tf",
            format!("variable \"crds\" {{}}\nprovider \"kube\" {{ {settings} }}"),
        );
        project.run("validate").error(&[error]);
    }
}
