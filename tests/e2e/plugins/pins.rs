//! When a built-in provider stands in for its binary. The binary here is the fake provider, so it
//! shows by having the type `fake_caller`.

use super::add_to_mirror;
use crate::project::Project;

const LOCK: &str = ".terraform.lock.hcl";
const PET: &str = "resource \"random_pet\" \"a\" {}\n";
const CALLER: &str = "data \"fake_caller\" \"a\" { provider = random }\n";

fn pinned(version: &str) -> String {
    format!("terraform {{\nrequired_providers {{\nrandom = {{ version = {version:?} }}\n}}\n}}\n")
}

fn locking(version: &str) -> String {
    format!("provider \"registry.opentofu.org/hashicorp/random\" {{\nversion = {version:?}\n}}\n")
}

fn project(hcl: &str) -> Project {
    let project = Project::new(hcl).env("TF_CLI_ARGS_init", "-plugin-dir=mirror");
    for version in ["2.3.0", "3.10.0"] {
        add_to_mirror(&project, "hashicorp/random", version);
    }
    project
}

#[test]
fn a_constraint_in_any_module_takes_the_binary() {
    let project = project(&format!("{CALLER}module \"m\" {{ source = \"./m\" }}"));
    project.write("m/main.tf", pinned("< 3"));
    for command in ["validate", "plan", "test", "console"] {
        project.run(command).error(&[
            "3.9.0, which does not match the version constraint \"< 3.0.0\"",
            "run `esker init`",
        ]);
    }
    project.run("init -plugin-dir=m -lockfile=readonly").error(&["would change the lock file"]);
    project.run("init").success().says(&["random 2.3.0 is installed"]).never_says("built in");
    project.run("plan").success();

    project.write("m/main.tf", pinned(">= 3"));
    project.run("plan").error(&["2.3.0 does not match the version constraint", "init -upgrade"]);
    project.write("main.tf", pinned(">= 3") + PET);
    project.run("init -upgrade").success().says(&["random is built in"]).never_says("nothing");
    assert!(!project.read(LOCK).contains("random"));
    project.apply("");
}

#[test]
fn a_locked_version_takes_the_binary_and_an_upgrade_never_goes_back() {
    let project = project(CALLER);
    project.write(LOCK, locking("3.10.0"));
    project.run("plan").error(&["random is not installed", "pins another version"]);
    project.run("init -upgrade").success().says(&["random 3.10.0"]);
    project.run("plan").success();

    project.write("main.tf", PET);
    project.write(LOCK, locking("3.9.0"));
    project.run("plan").success();
    project.write(LOCK, "provider {");
    project.run("plan").error(&[LOCK]);
}

#[test]
fn an_object_with_no_block_and_a_saved_plan_obey_the_lock_file() {
    let project = project(PET);
    project.apply("");
    project.write("main.tf", "");
    project.run("plan -out=saved.plan").success();
    project.write(LOCK, locking("2.3.0"));
    project.run("apply saved.plan").error(&["random is not installed"]);
    project.run("plan").error(&["random is not installed"]);
    project.run("init").success().says(&["random 2.3.0 is installed"]);

    project.write("main.tf", pinned("2.3.0") + CALLER);
    project.run("state rm random_pet.a").success();
    project.run("plan -out=saved.plan").success();
    std::fs::remove_file(project.path(LOCK)).unwrap();
    project.run("apply saved.plan").error(&["does not match the version constraint \"2.3.0\""]);
}

#[test]
fn a_binary_that_cannot_read_an_object_says_to_raise_the_pin() {
    let thing = "resource \"fake_thing\" \"a\" {\nprovider = random\nname = \"a\"\n}";
    let project = project(&(pinned("2.3.0") + thing));
    project.run("init").success();
    project.apply("");
    let mut state = project.state_json();
    state["resources"][0]["instances"][0]["schema_version"] = 2.into();
    project.write("later.tfstate", state.to_string());
    project.run("state push -force later.tfstate").success();
    project.run("plan").error(&["saved this object, allow version 3.9.0"]);
}

#[test]
fn the_base_of_a_review_obeys_its_own_pin() {
    let project = project(&(pinned("2.3.0") + CALLER));
    project.git("init --quiet");
    project.git("add main.tf");
    project.git("commit -m base");
    project.write("main.tf", PET);
    let mirror = project.path("mirror");
    project.write(
        "cli.tfrc",
        format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror:?} }}\n}}"),
    );
    project.run("review -base=HEAD -offline").says(&["Cannot install the provider"]);
    let project = project.env("TF_CLI_CONFIG_FILE", "cli.tfrc");
    project.run("review -base=HEAD -offline").success().says(&["random_pet.a"]);
}
