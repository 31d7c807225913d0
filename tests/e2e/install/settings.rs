//! Where the CLI configuration is found. The provider's registry is a closed port on loopback, so
//! only a mirror can serve it.

use crate::project::Project;

const HCL: &str = "provider_installation {\nfilesystem_mirror { path = \"mirror\" }\n}";
const JSON: &str = r#"{"provider_installation": {"filesystem_mirror": [{"path": "mirror"}]}}"#;

/// The home folder is the project's. `folder` is a mirror, which spells the provider in its own way.
fn project(folder: &str) -> Project {
    let required = "required_providers {\ndemo = { source = \"127.0.0.1:1/acme/demo\" }\n}";
    let project = Project::new(&format!("terraform {{\n{required}\n}}"));
    let platform = project.run("version -json").json()["platform"].as_str().unwrap().to_owned();
    project.write(
        &format!("{folder}/127.0.0.1:1/Acme/demo/1.1/{platform}/terraform-provider-demo"),
        "",
    );
    let xdg = project.path("xdg").display().to_string();
    project.env("TF_CLI_CONFIG_FILE", "").env("XDG_CONFIG_HOME", &xdg).env("XDG_DATA_DIRS", &xdg)
}

#[test]
fn a_mirror_is_found_in_each_file_that_the_peers_read() {
    for (name, text) in [
        (".terraformrc", JSON),
        (".terraform.d/mirror.tfrc", HCL),
        (".terraform.d/mirror.tfrc.json", JSON),
        ("xdg/opentofu/tofurc", HCL),
        ("xdg/opentofu/mirror.tfrc", HCL),
    ] {
        let project = project("mirror");
        project.write(name, text);
        project.run("init").success().says(&["demo 1.1.0 is installed"]);
    }
}

#[test]
fn customary_folders_need_no_settings() {
    for folder in ["terraform.d/plugins", ".terraform.d/plugins", "xdg/terraform/plugins"] {
        let project = project(folder).env("TF_CLI_CONFIG_FILE", "missing.tfrc");
        project.run("init").success().says(&["1.1.0 is installed", "missing.tfrc` does not exist"]);
    }
}

#[test]
fn a_named_file_is_found_from_before_chdir_and_takes_the_place_of_the_others() {
    let project = project("inner/mirror").env("TF_CLI_CONFIG_FILE", "cli.tfrc");
    project.write("inner/main.tf", project.read("main.tf"));
    project.write("cli.tfrc", HCL);
    project.write(".terraform.d/broken.tfrc", "{");
    project.run("-chdir=inner init").success().says(&["1.1.0 is installed"]);
}

#[test]
fn no_way_of_installing_is_ignored_in_silence() {
    let project = project("mirror");
    let init = |inside: &str| {
        project.write(".tofurc", HCL.replacen('\n', &format!("\n{inside}\n"), 1));
        project.run("init")
    };
    init("oci_mirror {\nrepository_template = \"a\"\n}").error(&["`oci_mirror`"]);
    init("network_mirror = 1").error(&[".tofurc:2"]);
    project.write(".terraform.d/more.tfrc", "provider_installation {}");
    init("dev_overrides {\n\"acme/other\" = \"bin\"\n}").success().says(&["Only the first"]);
}
