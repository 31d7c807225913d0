//! Which configuration of a provider serves which object.

use super::{calls, count, project, thing};

const REGIONS: &str = r#"
variable "regions" { default = "east,west" }
variable "in_use" { default = "east,west" }
provider "fake" {
  alias    = "region"
  for_each = toset(split(",", var.regions))
  token    = each.key
}
resource "fake_thing" "a" {
  for_each = toset(split(",", var.in_use))
  provider = fake.region[each.key]
  name     = each.key
}
module "caller" {
  source    = "./caller"
  for_each  = toset(split(",", var.in_use))
  providers = { fake = fake.region[each.key] }
}
output "tokens" { value = join(",", [for it in module.caller : it.token]) }
"#;

fn regions() -> crate::project::Project {
    let project = project("");
    project.write("main.tf", REGIONS);
    project.write("caller/required.tf", project.read("required.tf"));
    project.write(
        "caller/main.tf",
        "data \"fake_caller\" \"me\" {}\noutput \"token\" { value = data.fake_caller.me.token }",
    );
    project
}

#[test]
fn each_instance_has_its_own_provider_until_it_is_destroyed() {
    let project = regions();
    project.apply("").says(&["tokens = \"east,west\""]);
    let made = calls(&project);
    assert_eq!(["apply with \"east\"", "apply with \"west\""].map(|it| count(&made, it)), [1, 1]);
    let state = project.state_json();
    let things =
        state["resources"].as_array().unwrap().iter().find(|it| it["mode"] == "managed").unwrap();
    assert!(
        things["instances"][1]["provider"].as_str().unwrap().ends_with(".region[\"west\"]"),
        "{things}"
    );

    let east = "-var in_use=east";
    project.run(&format!("plan {east} -var regions=east")).error(&["west"]);
    project.apply(east).says(&["1 destroyed"]);
    let deletes = Vec::from_iter(calls(&project).into_iter().filter(|it| it.starts_with("delete")));
    assert_eq!(deletes, ["delete with \"west\""]);
    project.assert_no_changes(&format!("{east} -var regions=east"));
}

#[test]
fn a_key_that_chooses_no_provider_is_an_error_at_its_line() {
    let project = regions();
    project.run("plan -var in_use=north").error(&["north", "main.tf:11"]);
    project.write("main.tf", REGIONS.replacen("fake.region[each.key]", "fake.region", 1));
    project.run("validate").error(&["needs a key", "main.tf:9"]);
}

#[test]
fn a_configuration_that_nothing_uses_is_left_alone() {
    let spare = "provider \"fake\" {\nalias = \"spare\"\ntoken = \"expired\"\n}\n";
    let project = project(&(thing("name = \"a\"") + spare));
    project.apply("");
    project.write("main.tf", thing("name = \"a\";provider = fake.spare") + spare);
    project.run("plan").error(&["The token has expired"]);
}
