//! The backend `pg`, on the server that `.ci/postgres` starts. That script runs these tests.

mod connecting;
mod locks;
mod moving;
mod restart;
mod upgrading;

use std::process::Command;

use crate::project::Project;

const ONE: &str = "resource \"terraform_data\" \"a\" { input = 1 }\noutput \"id\" { value = terraform_data.a.id }";

fn setting(name: &str) -> String {
    std::env::var(name).expect("`.ci/postgres` sets it")
}

/// A file of the server's.
fn server_file(name: &str) -> String {
    format!("{}/{name}", setting("ESKER_TEST_POSTGRES"))
}

fn declare(project: &Project, settings: &str) {
    project.write("backend.tf", format!("terraform {{\nbackend \"pg\" {{\n{settings}\n}}\n}}"));
}

fn connected(hcl: &str) -> Project {
    Project::new(hcl).env("PG_CONN_STR", &setting("PG_CONN_STR"))
}

/// Gives a schema the tables that the last release made, unless it exists.
fn own_tables(schema: &str) {
    let project = connected("");
    if psql(&project, &format!("SELECT 1 FROM pg_namespace WHERE nspname = '{schema}'")).is_empty()
    {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/own-tables");
        tool(&project, script, &[schema]);
    }
}

/// A folder whose state is in Esker's own tables. Each test has schemas of its own.
fn member(schema: &str, hcl: &str) -> Project {
    own_tables(schema);
    sharer(schema, hcl)
}

/// In a new schema, its state is in Terraform's table.
fn sharer(schema: &str, hcl: &str) -> Project {
    let project = connected(hcl);
    declare(&project, &format!("schema_name = {schema:?}"));
    project.run("init").success();
    project
}

/// Runs another program in the folder, and gives what it prints.
fn tool(project: &Project, program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(project.path("")).env("TF_INPUT", "0");
    project.finish(&mut command).success().stdout
}

fn psql(project: &Project, statements: &str) -> String {
    tool(project, "psql", &["-qAt", "-vON_ERROR_STOP=1", &setting("PG_CONN_STR"), "-c", statements])
}
