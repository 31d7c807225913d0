//! What the roots of one command share, and what a finished one leaves behind.

use super::{REQUIRED, add_to_mirror, count, thing};
use crate::project::Project;

fn repository(roots: usize, hcl: &str) -> Project {
    let project = Project::empty();
    add_to_mirror(&project, "acme/fake", "1.0.0");
    let mirror = project.path("mirror");
    project.write(
        "cli.tfrc",
        format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror:?} }}\n}}"),
    );
    for root in 0..roots {
        project.write(&format!("root{root}/main.tf"), format!("{REQUIRED}{hcl}"));
    }
    std::fs::create_dir(project.path("tmp")).unwrap();
    let [settings, temporary] =
        ["cli.tfrc", "tmp"].map(|it| project.path(it).display().to_string());
    project.env("TF_CLI_CONFIG_FILE", &settings).env("TMPDIR", &temporary)
}

#[test]
fn roots_that_start_together_ask_for_schemas_once_in_each_environment() {
    let project = repository(4, &thing("name = \"a\""));
    project.write(
        ".esker.hcl",
        r#"
        root "root1" {
          workspace = "blue"
          env = { TF_VAR_size = "1", TF_DATA_DIR = "data" }
        }
        root "root2" {
          env = { FAKE_PROTOCOL = "6" }
        }
        "#,
    );
    project.run("init -all").success();
    project.run("plan -all -root-parallelism=4").success();
    let asked = |roots: &[usize]| {
        let log =
            String::from_iter(roots.iter().map(|it| project.read(&format!("root{it}/calls.log"))));
        let calls = Vec::from_iter(log.lines().map(String::from));
        [
            count(&calls, "start"),
            count(&calls, "shutdown"),
            count(&calls, "GetSchema") + count(&calls, "GetProviderSchema"),
        ]
    };
    assert_eq!([asked(&[0, 1, 3]), asked(&[2])], [[3, 3, 1], [1, 1, 1]]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_finished_root_leaves_no_process_thread_or_file_behind() {
    let census = r#"resource "terraform_data" "census" {
      input = fake_thing.a.id
      provisioner "local-exec" {
        command = "echo $(ls /proc/$PPID/fd | wc -l) $(ls /proc/$PPID/task | wc -l) $(ps -o pid= --ppid $PPID | wc -l) $(ls $TMPDIR | wc -l) >> ../census"
      }
    }"#;
    const ROOTS: usize = 20;
    let project = repository(ROOTS, &(thing("name = \"a\"") + census));
    project.run("init -all").success();
    project.run("apply -all -auto-approve -root-parallelism=1").success();
    let text = project.read("census");
    let rows = Vec::from_iter(
        text.lines()
            .map(|line| Vec::from_iter(line.split(' ').map(|it| it.parse::<usize>().unwrap()))),
    );
    assert_eq!(rows.len(), ROOTS);
    // What is just ending may be counted, but one leak for each root would add more than this.
    for (first, last) in rows[0].iter().zip(&rows[ROOTS - 1]) {
        assert!(*last < first + ROOTS / 2, "{text}");
    }
    assert_eq!(project.path("tmp").read_dir().unwrap().count(), 0);
}
