//! The plugin bridge, on the provider in `tests/plugin`. `.ci/plugins` runs it on real ones.
#![cfg(unix)]

mod adoption;
mod configurations;
mod developing;
mod ephemeral;
mod objects;
mod pins;
mod process;
mod review;
mod roots;

use std::path::PathBuf;

use crate::project::{Project, example};

const REQUIRED: &str = r#"
    terraform {
      required_providers {
        fake = { source = "acme/fake" }
      }
    }
"#;

/// A folder in which the provider is installed.
fn project(hcl: &str) -> Project {
    let project = Project::new(hcl);
    project.write("required.tf", REQUIRED);
    add_to_mirror(&project, "acme/fake", "1.0.0");
    project.run("init -plugin-dir=mirror").success();
    project
}

/// Puts the provider into the folder `mirror`, under any name, and gives its path.
fn add_to_mirror(project: &Project, source: &str, version: &str) -> PathBuf {
    let platform = project.run("version -json").json()["platform"].as_str().unwrap().to_owned();
    let folder =
        project.path(&format!("mirror/registry.opentofu.org/{source}/{version}/{platform}"));
    std::fs::create_dir_all(&folder).unwrap();
    let name = source.split_once('/').unwrap().1;
    let executable = folder.join(format!("terraform-provider-{name}_v{version}"));
    std::os::unix::fs::symlink(example("fake-plugin"), &executable).unwrap();
    executable
}

fn thing(arguments: &str) -> String {
    format!("resource \"fake_thing\" \"a\" {{\n{}\n}}\n", arguments.replace(';', "\n"))
}

/// What the provider has noted since this was last called.
fn calls(project: &Project) -> Vec<String> {
    let log = std::fs::read_to_string(project.path("calls.log")).unwrap_or_default();
    project.write("calls.log", "");
    log.lines().map(String::from).collect()
}

fn count(calls: &[String], start: &str) -> usize {
    calls.iter().filter(|call| call.starts_with(start)).count()
}
