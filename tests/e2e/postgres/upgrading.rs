//! What the last release left on a server and in a folder.

use rand::distr::{Alphanumeric, SampleString};
use rand::{SeedableRng, rngs::StdRng};

use super::{ONE, connected, declare, member, psql, setting};
use crate::project::Project;

#[test]
#[ignore = "needs PostgreSQL"]
fn format_2_stays_as_it_is_until_a_name_is_too_long_for_it() {
    let tables = include_str!("../../../fixtures/state/format-2.postgres.sql");
    let format = || psql(&Project::empty(), "SELECT format FROM old.esker_file");
    psql(&Project::empty(), &format!("CREATE SCHEMA old; {}", tables.replace('#', "old.esker_")));
    let project = member("old", ONE);
    project.apply("");
    assert_eq!(format(), "2\n");

    let key = Alphanumeric.sample_string(&mut StdRng::seed_from_u64(0), 9000);
    let long = format!(
        "resource \"terraform_data\" \"b\" {{ for_each = toset([\"{key}\"]) }}\noutput \"o{key}\" {{ value = 1 }}"
    );
    project.write("long.tf", long);
    project.apply("").says(&["1 added, 0 changed, 0 destroyed"]);
    assert_eq!(format(), "3\n");
    project.assert_no_changes("");
    project.run("state check").success();
    project.run("destroy -auto-approve").success().says(&["2 destroyed"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_recorded_password_stays_out_of_git() {
    for folder in [None, Some("data"), Some(".")] {
        let project = connected(ONE).env("TF_DATA_DIR", folder.unwrap_or_default());
        declare(&project, "schema_name = \"ignored\"");
        project.git("init --quiet");
        project.write("data/notes", "");
        project.run(&format!("init -backend-config=conn_str={}", setting("PG_CONN_STR"))).success();
        let untracked = || project.git("ls-files --others --exclude-standard");
        assert_eq!(untracked(), "backend.tf\ndata/notes\nmain.tf");

        let forget =
            || std::fs::remove_file(project.path(folder.unwrap_or(".esker")).join(".gitignore"));
        forget().unwrap();
        project.run("plan").success().never_says("git tracks");
        assert_eq!(untracked(), "backend.tf\ndata/notes\nmain.tf");
        forget().unwrap();
        project.git("add -A");
        project.run("plan").success().says(&["git tracks", "esker-backend.json"]);
    }
}
