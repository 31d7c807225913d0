use super::data;
use crate::project::Project;

const TOKEN: &str = "variable \"token\" { ephemeral = true }\n";

fn holds(project: &Project, file: &str, text: &str) -> bool {
    String::from_utf8_lossy(&std::fs::read(project.path(file)).unwrap()).contains(text)
}

#[test]
fn a_value_reaches_a_provider_but_no_plan_or_state() {
    let project = Project::lab(&format!(
        r#"{TOKEN}
        module "login" {{
          source = "./login"
          token  = var.token
        }}
        provider "lab" {{ token = module.login.header }}
        resource "lab_thing" "a" {{ name = "a" }}"#
    ));
    let header = "output \"header\" {\nvalue = \"Bearer ${var.token}\"\nephemeral = true\n}";
    project.write("login/main.tf", format!("{TOKEN}{header}"));
    assert!(!project.plan_json("-var token=hunter2").to_string().contains("hunter2"));
    assert!(!holds(&project, "saved.plan", "hunter2"));
    project.run("apply -input=false saved.plan").error(&["`token` has no value", "ephemeral"]);
    project.write("service/create-a.fault", "leak");
    project.run("apply -var token=another saved.plan").exits(1).never_says("another");
    std::fs::remove_file(project.path("service/create-a.fault")).unwrap();
    project.apply("-var token=hunter2").never_says("hunter2");
    assert!(!holds(&project, "esker.db", "hunter2"));
}

#[test]
fn a_value_goes_nowhere_that_is_stored() {
    for (hcl, phrase) in [
        (data("a", "input = [var.token]"), "ephemeral"),
        (data("a", "count = length(var.token)"), "`count` must not be ephemeral"),
        ("output \"a\" { value = var.token }".into(), "ephemeralasnull"),
        ("module \"m\" {\nsource = \"./m\"\nplain = var.token\n}".into(), "ephemeral"),
    ] {
        let project = Project::new(&format!("{TOKEN}{hcl}"));
        project.write("m/main.tf", "variable \"plain\" {}");
        project.run("plan -var token=hunter2").error(&[phrase, "main.tf:"]).never_says("hunter2");
    }
}
