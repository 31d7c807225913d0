//! Reaching the server, and what it gets to see.

use super::{ONE, connected, declare, member, server_file, setting, sharer, tool};
use crate::project::Project;

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_checked_as_far_as_the_mode_asks() {
    let port = setting("ESKER_TEST_POSTGRES_PORT");
    let [authority, stranger, own] =
        ["authority.crt", "stranger.crt", "server.crt"].map(server_file);
    let client = format!(
        "user=certified sslcert={} sslkey={}",
        server_file("certified.crt"),
        server_file("certified.key")
    );
    for (parameters, refusal) in [
        ("host=127.0.0.1".to_owned(), None),
        (format!("host=localhost sslmode=verify-full sslrootcert={authority}"), None),
        (format!("host=localhost sslmode=verify-full sslrootcert={own}"), None),
        (format!("host=127.0.0.1 sslmode=verify-ca sslrootcert={authority}"), None),
        (format!("host=127.0.0.1 {client}"), None),
        (format!("host={} password=''", server_file("")), None),
        (
            format!("host=127.0.0.1 sslmode=verify-full sslrootcert={authority}"),
            Some("not valid for name"),
        ),
        (format!("host=localhost sslmode=require sslrootcert={stranger}"), Some("UnknownIssuer")),
        ("host=localhost sslmode=verify-full".into(), Some("UnknownIssuer")),
        (format!("host=127.0.0.1 {client} sslmode=disable"), Some("no encryption")),
        ("host=127.0.0.1 password=hunter-wrong".into(), Some("password authentication failed")),
        ("host=127.0.0.1 sslmode=verify".into(), Some("`sslmode` must be")),
        ("host=127.0.0.1 colour=red".into(), Some("unrecognized configuration parameter")),
    ] {
        let project = Project::new(ONE)
            .env("PGPORT", &port)
            .env("PGUSER", "esker")
            .env("PGDATABASE", "postgres");
        project.write(".pgpass", "*:*:postgres:esker:hunter-pg\n");
        declare(&project, &format!("schema_name = \"tls\"\nconn_str = {parameters:?}"));
        let init = project.run("init").never_says("hunter");
        match refusal {
            Some(cause) => init.error(&[cause]),
            None => init.success(),
        };
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_team_shares_a_schema_and_other_projects_stay_apart() {
    let odd = "team \"a\"; #? $1";
    let [ada, grace, other] = [odd, odd, "team_b"].map(|schema| sharer(schema, ONE));
    ada.apply("");
    grace.assert_no_changes("");
    assert_eq!(grace.run("state log").stdout, ada.run("state log").stdout);
    other.run("plan").says(&["1 to add"]);
    grace.run("init -reconfigure -backend-config=table_name=second").success();
    grace.run("plan").says(&["1 to add"]);
    assert!(!ada.path("esker.db").exists());

    declare(&other, "");
    other.run("init -reconfigure -backend-config=schema_name=team_c -backend-config=skip_schema_creation=true").error(&["`skip_schema_creation` is set"]);
    other.run("init -reconfigure").success();
    other
        .env("PG_SCHEMA_NAME", "team_d")
        .run("plan")
        .error(&["the table team_d.states does not exist"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_is_encrypted_or_pruned_is_not_in_the_servers_files() {
    let hcl =
        |marker: &str| format!("resource \"terraform_data\" \"a\" {{ input = \"{marker}\" }}");
    let plain = member("erased", &hcl("marker-pruned"));
    let holding = |marker: &str, folder: &str| {
        tool(&plain, "psql", &["-c", "CHECKPOINT", &setting("PG_CONN_STR")]);
        let script = "grep -rlsF -- \"$0\" \"$1\" | wc -l";
        tool(&plain, "sh", &["-c", script, marker, &server_file(folder)]).trim() != "0"
    };
    plain.apply("");
    plain.write("main.tf", hcl("marker-rekeyed"));
    plain.apply("");
    assert!(holding("marker-pruned", "data/base"));
    plain.run("state prune -keep=1").success();
    plain.finish(plain.command("state rekey").env("ESKER_STATE_KEY", "sesame")).success();
    plain.run("state list").error(&["is encrypted"]);

    let sealed = member("sealed", &hcl("marker-sealed")).env("ESKER_STATE_KEY", "sesame");
    sealed.apply("");
    assert!(!holding("marker-sealed", "data"));
    assert!(!holding("marker-pruned", "data/base") && !holding("marker-rekeyed", "data/base"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn remote_state_reads_eskers_rows_or_terraforms_table() {
    let ours = member("remote_esker", ONE);
    ours.apply("");
    let theirs = connected(ONE);
    declare(&theirs, "schema_name = \"remote_tofu\"");
    tool(&theirs, "tofu", &["init"]);
    tool(&theirs, "tofu", &["apply", "-auto-approve"]);
    let ids = [ours.run("output -raw id").stdout, tool(&theirs, "tofu", &["output", "-raw", "id"])];

    let project = Project::new(
        r#"variable "schema" {}
        variable "server" {}
        data "terraform_remote_state" "it" {
          backend = "pg"
          config  = { conn_str = var.server, schema_name = var.schema }
        }
        output "id" { value = data.terraform_remote_state.it.outputs.id }"#,
    );
    let project = project.env("TF_VAR_server", &setting("PG_CONN_STR"));
    for (schema, id) in ["remote_esker", "remote_tofu"].into_iter().zip(ids) {
        project.apply(&format!("-var schema={schema}")).says(&[&id]);
    }
    project.run("show").never_says("hunter");
    project
        .run("plan -var schema=remote_absent")
        .error(&["Unable to find remote state"])
        .never_says("hunter");
}
