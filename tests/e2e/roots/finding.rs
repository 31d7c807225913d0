use serde_json::json;

use super::{example, listed, reads, repository};

const THING: &str = "resource \"terraform_data\" \"thing\" {}\n";

fn backend(kind: &str, settings: &str) -> String {
    format!("terraform {{\n  backend \"{kind}\" {{\n{settings}\n  }}\n}}\n{THING}")
}

fn remote(kind: &str, arguments: &str) -> String {
    format!("data \"terraform_remote_state\" \"it\" {{\n  backend = \"{kind}\"\n{arguments}\n}}\n")
}

#[test]
fn roots_are_listed_with_what_they_read() {
    let project = example();
    assert_eq!(
        project.run("roots").stdout,
        "Root     Depends on\napp      data\ndata     network\nnetwork\n"
    );
    let app = &project.run("roots -json").json()[0];
    assert_eq!(
        [&app["path"], &app["depends_on"], &app["affected"]],
        [&json!("app"), &json!(["data"]), &json!(true)]
    );
}

#[test]
fn modules_and_the_files_of_other_tools_are_no_roots() {
    let project = repository(&[
        (
            "live/main.tf",
            "module \"a\" { source = \"../lib/a\" }\nmodule \"c\" { source = local.c }\nlocals { c = \"../lib/c\" }",
        ),
        ("lib/a/main.tf", "module \"b\" { source = \"../b\" }"),
        ("lib/b/main.tf", THING),
        ("lib/c/main.tf", THING),
        ("modules/unused/main.tf", THING),
        ("modules/bootstrap/main.tf", &backend("local", "path = \"x.tfstate\"")),
        ("live/tests/main.tftest.hcl", ""),
        ("live/tests/setup/main.tf", THING),
        ("live/.terraform/modules/x/main.tf", THING),
        ("shared/versions.tf", "terraform { required_version = \">= 1\" }"),
        ("native/main.hcl", THING),
        ("json/main.tf.json", r#"{"resource": {"terraform_data": {"a": {}}}}"#),
        ("broken/main.tf", "resource {"),
        ("vault/policy.hcl", "path \"secret/*\" { capabilities = [\"read\"] }"),
        ("unit/terragrunt.hcl", "terraform { source = \"${get_repo_root()}/stacks//vpc\" }"),
        ("inline/terragrunt.hcl", ""),
        ("inline/main.tf", THING),
        ("stacks/vpc/main.tf", &backend("s3", "")),
        ("scratch.log/main.tf", THING),
    ]);
    assert_eq!(listed(&project, ""), ["broken", "json", "live", "modules/bootstrap", "native"]);
}

#[test]
fn each_kind_of_backend_is_matched_with_its_readers() {
    let cases = [
        (
            "s3",
            "bucket = \"b\"\nkey = \"k\"",
            "config = { bucket = \"b\", key = \"k\", region = \"r\" }",
        ),
        ("gcs", "bucket = \"b\"\nprefix = \"k/\"", "config = { bucket = \"b\", prefix = \"k\" }"),
        (
            "azurerm",
            "storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"k\"",
            "config = { storage_account_name = \"a\", container_name = \"c\", key = \"k\" }",
        ),
        ("consul", "path = \"k\"", "config = { path = \"k\" }"),
        (
            "http",
            "address = \"http://127.0.0.1:1/k\"",
            "config = { address = \"http://127.0.0.1:1/k\" }",
        ),
        (
            "kubernetes",
            "secret_suffix = \"k\"",
            "config = { secret_suffix = \"k\", namespace = \"default\" }",
        ),
        ("pg", "schema_name = \"k\"", "config = { schema_name = \"k\" }"),
        (
            "remote",
            "organization = \"o\"\nworkspaces { name = \"k\" }",
            "config = { organization = \"o\", workspaces = { name = \"k\" } }",
        ),
        ("local", "path = \"../states/k\"", "config = { path = \"${path.module}/../states/k\" }"),
    ];
    for (kind, settings, config) in cases {
        let other = |text: &str| text.replace("k\"", "other\"").replace("\"k/\"", "\"other\"");
        let project = repository(&[
            ("a/main.tf", &backend(kind, settings)),
            ("b/main.tf", &backend(kind, &other(settings))),
            ("reader/main.tf", &remote(kind, config)),
            ("stranger/main.tf", &remote(kind, &other(config).replace("other", "elsewhere"))),
        ]);
        assert_eq!(listed(&project, ""), ["a", "b", "reader <- a", "stranger"], "{kind}");
    }
}

#[test]
fn a_read_is_followed_through_variables_modules_loops_and_workspaces() {
    let s3 = |key: &str| {
        backend("s3", &format!("bucket = \"b\"\nkey = \"{key}\"\nworkspace_key_prefix = \"envs\""))
    };
    let config = |key: &str| format!("config = {{ bucket = \"b\", key = {key} }}");
    let project = repository(&[
        (".esker.hcl", "root \"db\" { workspace = \"prod\" }"),
        ("db/main.tf", &s3("db")),
        ("dns/main.tf", &s3("prod/dns")),
        ("net/main.tf", &s3("prod/net")),
        (
            "modules/lookup/main.tf",
            &(remote("s3", &config("\"${var.env}/net\"")) + "variable \"env\" {}"),
        ),
        (
            "in_module/main.tf",
            "variable \"env\" {}\nmodule \"m\" {\n source = \"../modules/lookup\"\n env = var.env\n}",
        ),
        ("in_module/terraform.tfvars", "env = \"prod\""),
        (
            "in_loop/main.tf",
            &remote(
                "s3",
                &format!(
                    "for_each = toset([\"dns\", \"net\"])\n{}",
                    config("\"prod/${each.key}\"")
                ),
            ),
        ),
        ("in_workspace/main.tf", &remote("s3", &config("\"envs/prod/db\""))),
        ("off/main.tf", &remote("s3", &format!("count = 0\n{}", config("\"prod/net\"")))),
        ("unsure/main.tf", &(remote("s3", &config("\"${var.env}/dns\"")) + "variable \"env\" {}")),
    ]);
    let expected = [
        "db",
        "dns",
        "in_loop <- dns, net",
        "in_module <- net",
        "in_workspace <- db",
        "net",
        "off",
        "unsure",
    ];
    assert_eq!(listed(&project, ""), expected);
    assert_eq!(project.run("roots -json").json()[7]["may_depend_on_names"], json!(["dns"]));
    assert_eq!(listed(&project, "-var=env=prod")[7], "unsure <- dns");
}

#[test]
fn where_the_bucket_is_not_known_the_nearest_root_with_that_key_is_taken() {
    let reader = remote("s3", "config = { bucket = var.bucket, key = \"account\" }")
        + "variable \"bucket\" {}";
    let account = backend("s3", "key = \"account\"");
    let project = repository(&[
        ("a/account/main.tf", &account),
        ("a/app/main.tf", &reader),
        ("b/account/main.tf", &account),
    ]);
    assert_eq!(listed(&project, ""), ["a/account", "a/app <- a/account", "b/account"]);
    project.run("roots").says(&["a/account, perhaps b/account"]);
}

#[test]
fn a_state_in_esker_db_is_found_by_its_folder_or_its_file() {
    for path in ["../base", "../base/esker.db", "../base/terraform.tfstate", "./../app/../base/"] {
        let project = repository(&[
            ("base/main.tf", THING),
            ("app/main.tf", &remote("local", &format!("config = {{ path = \"{path}\" }}"))),
        ]);
        assert_eq!(listed(&project, ""), ["app <- base", "base"], "{path}");
    }
}

#[test]
fn a_cycle_is_an_error_that_names_it() {
    let project = repository(&[
        ("a/main.tf", &reads("b")),
        ("b/main.tf", &reads("c")),
        ("c/main.tf", &reads("a")),
        ("d/main.tf", &reads("d")),
    ]);
    for command in ["roots", "plan -all", "apply -all -auto-approve"] {
        project
            .run(command)
            .error(&["in a cycle: c -> a -> b -> c", "`a` depends on `b`, through a/main.tf:1"]);
    }
    project.write("c/main.tf", THING);
    assert_eq!(listed(&project, ""), ["a <- b", "b <- c", "c", "d"]);
}

#[test]
fn locals_that_hold_each_other_and_modules_that_call_each_other_end() {
    let project = repository(&[
        (
            "a/main.tf",
            &(remote("s3", "config = local.a")
                + "locals {\n a = { key = local.b }\n b = \"${local.b}${local.a}\"\n}\nmodule \"m\" { source = \"../m\" }"),
        ),
        ("m/main.tf", "module \"x\" { source = \"./\" }\nmodule \"y\" { source = \"./\" }"),
    ]);
    assert_eq!(listed(&project, ""), ["a"]);
}
