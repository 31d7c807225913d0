//! `esker roots`, `.esker.hcl`, and the commands that take `-all`.

mod affected;
mod applying;
mod finding;
mod planning;
mod random;
mod reviewing;
mod settings;

use std::path::Path;

use serde_json::Value as Json;

use crate::project::{Project, Run, files_in};

/// A block that reads the state of the root in a folder beside its own.
pub fn reads(root: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"{root}\" {{\n  backend = \"local\"\n  \
         config  = {{ path = \"../{root}/terraform.tfstate\" }}\n}}\n"
    )
}

pub fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write(".gitignore", ".terraform/\n*.tfstate*\nesker.db*\n*.log\n");
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.git("init -b main");
    commit(&project);
    project
}

pub fn commit(project: &Project) {
    project.git("add --all");
    project.git("commit --allow-empty -m edit");
}

/// `examples/roots`, in which `app` reads `data`, which reads `network`.
pub fn example() -> Project {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/roots");
    let project = repository(&[]);
    for file in files_in(&folder).iter().filter(|it| it.extension().is_some_and(|it| it == "tf")) {
        project.write(
            file.strip_prefix(&folder).unwrap().to_str().unwrap(),
            std::fs::read(file).unwrap(),
        );
    }
    commit(&project);
    project
}

/// The example, applied, and a branch that renames the topic in the shared module.
pub fn renamed_topic() -> Project {
    let project = example();
    project.apply("-all");
    project.git("switch -c rename");
    edit(&project, "modules/topic/main.tf", "-events", "-changes");
    commit(&project);
    project
}

#[track_caller]
pub fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{file} lacks {old:?}");
    project.write(file, text.replace(old, new));
}

/// Each root as `name <- a, b`.
#[track_caller]
fn listed(project: &Project, flags: &str) -> Vec<String> {
    let roots = project.run(&format!("roots -json {flags}")).success().json();
    let line = |root: &Json| {
        let upstream = Vec::from_iter(
            root["depends_on_names"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()),
        );
        format!("{} <- {}", root["name"].as_str().unwrap(), upstream.join(", "))
            .trim_end_matches(" <- ")
            .to_owned()
    };
    roots.as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn digest(project: &Project, flags: &str) -> String {
    let review = project.run(&format!("review -all -format=json {flags}")).success().json();
    review["digest"].as_str().unwrap().into()
}

fn apply_reviewed(project: &Project, digest: &str) -> Run {
    project.run(&format!("apply -all -auto-approve -expect={digest}"))
}

/// Empty if the root has no state.
fn state_of(project: &Project, root: &str) -> String {
    project.run(&format!("-root={root} state pull")).stdout
}
