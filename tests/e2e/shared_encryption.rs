//! OpenTofu's `encryption` block. `.ci/backends` checks that OpenTofu reads what Esker writes.

use crate::project::Project;

const MAIN: &str = "resource \"terraform_data\" \"a\" { input = \"hunter2\" }\noutput \"id\" { value = terraform_data.a.id }\nvariable \"phrase\" { default = \"a first phrase of some length\" }";

/// The key `new` comes from the variable, and `old` is the variable's default.
fn declare(project: &Project, targets: &str) {
    let key = |name: &str, phrase: &str| {
        format!(
            "key_provider \"pbkdf2\" \"{name}\" {{\npassphrase = {phrase}\niterations = 200000\nhash_function = \"sha256\"\nencrypted_metadata_alias = \"main\"\n}}\n\
             method \"aes_gcm\" \"{name}\" {{ keys = key_provider.pbkdf2.{name} }}\n"
        )
    };
    let keys = key("new", "var.phrase") + &key("old", "\"a first phrase of some length\"");
    project.write("encryption.tf", format!("terraform {{\nencryption {{\n{keys}method \"unencrypted\" \"none\" {{}}\n{targets}\n}}\n}}"));
}

fn with_fallback(method: &str) -> String {
    format!("state {{\nmethod = method.aes_gcm.new\nfallback {{ method = method.{method} }}\n}}")
}

#[test]
fn no_file_holds_the_state_or_a_plan_in_the_clear() {
    let project = Project::new(MAIN);
    declare(
        &project,
        "state { method = method.aes_gcm.new }\nplan { method = method.aes_gcm.new }",
    );
    project.run("plan -out=saved.plan").success();
    project.run("apply saved.plan").success();
    assert_eq!(project.files_holding("hunter2"), ["main.tf"]);
    project.run("show terraform.tfstate").success().says(&["hunter2"]);
    project
        .run("plan -var=phrase=another-phrase-of-some-length")
        .error(&["no method", "has its key"]);
    project.env("ESKER_STATE_KEY", "sesame").run("plan").error(&["`encryption` block"]);
}

#[test]
fn a_fallback_reads_the_old_file_and_the_next_apply_rewrites_it() {
    let project = Project::new(MAIN);
    project.write("terraform.tfstate", "");
    project.apply("");
    declare(&project, "state { method = method.aes_gcm.new }");
    project.run("plan").error(&["is not encrypted", "fallback"]);
    declare(&project, &with_fallback("unencrypted.none"));
    project.apply("").says(&["0 added, 0 changed"]);
    assert_eq!(project.files_holding("hunter2"), ["main.tf", "terraform.tfstate.backup"]);

    let project = project.env("TF_VAR_phrase", "a second phrase of some length");
    declare(&project, &with_fallback("aes_gcm.old"));
    project.apply("");
    declare(&project, "state { method = method.aes_gcm.new }");
    project.run("output").success().says(&["id = "]);
    for command in ["output", "state list", "show"] {
        let mut command =
            project.command(&format!("{command} -var 'phrase=a second phrase of some length'"));
        project.finish(command.env_remove("TF_VAR_phrase")).success();
    }
}

#[test]
fn the_variable_completes_the_block_and_enforced_forbids_the_clear() {
    let project = Project::new(MAIN);
    declare(&project, "state { enforced = true }");
    project.run("validate").success();
    project.run("plan").error(&["has no `method`"]);
    let project = project.env("TF_ENCRYPTION", "state { method = method.unencrypted.none }");
    project.run("plan").error(&["`enforced`"]);
    let project = project.env("TF_ENCRYPTION", r#"{"state": {"method": "${method.aes_gcm.old}"}}"#);
    project.apply("");
    assert_eq!(project.files_holding("hunter2"), ["main.tf"]);
    project
        .env("TF_ENCRYPTION", "state { method = method.aes_gcm.odl }")
        .run("validate")
        .error(&["does not refer to a `method`"]);
}

#[test]
fn an_encrypted_esker_db_is_never_moved_into_the_clear() {
    let project = Project::new(MAIN).env("ESKER_STATE_KEY", "sesame");
    project.apply("");
    project.write("backend.tf", "terraform {\nbackend \"local\" {}\n}");
    project.run("init -migrate-state").error(&["would be stored unencrypted"]);
    declare(&project, "state { method = method.aes_gcm.new }");
    project.run("plan").error(&["cannot encrypt esker.db"]);
    project.run("init -migrate-state").success().says(&["unset ESKER_STATE_KEY"]);
    assert_eq!(project.files_holding("hunter2"), ["main.tf"]);
    project
        .finish(project.command("plan -detailed-exitcode").env_remove("ESKER_STATE_KEY"))
        .success();
}

#[cfg(unix)]
#[test]
fn a_program_can_give_the_keys() {
    let project = Project::new(MAIN);
    let key = "AAECAwQFBgcICQoLDA0ODw==";
    let answer = format!(
        r#"{{"keys":{{"encryption_key":"{key}","decryption_key":"{key}"}},"meta":{{"external_data":{{"n":1}}}}}}"#
    );
    project.write("keys.sh", format!("echo '{{\"magic\":\"OpenTofu-External-Key-Provider\",\"version\":1}}'\ncat >>asked\necho '{answer}'"));
    let text = "key_provider \"external\" \"a\" { command = [\"/bin/sh\", \"keys.sh\"] }\nmethod \"aes_gcm\" \"a\" { keys = key_provider.external.a }\nstate { method = method.aes_gcm.a }";
    let project = project.env("TF_ENCRYPTION", text);
    project.apply("");
    project.run("output").success().says(&["id = "]);
    assert_eq!(project.read("asked"), r#"null{"external_data":{"n":1}}"#);
    assert_eq!(project.files_holding("hunter2"), ["main.tf"]);
}

#[test]
fn a_key_can_be_derived_from_another_but_not_from_itself() {
    let key = |name: &str, source: &str| {
        format!("key_provider \"pbkdf2\" \"{name}\" {{\n{source}\niterations = 200000\n}}\n")
    };
    let rest = key("b", "chain = key_provider.pbkdf2.a")
        + "method \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.b }\nstate { method = method.aes_gcm.m }";
    let project =
        Project::new(MAIN).env("TF_ENCRYPTION", &(key("a", "passphrase = var.phrase") + &rest));
    project.apply("");
    project.run("output").success().says(&["id = "]);
    project.run("output -var phrase=another-phrase-of-some-length").error(&["no method"]);
    project
        .env("TF_ENCRYPTION", &(key("a", "chain = key_provider.pbkdf2.b") + &rest))
        .run("output")
        .error(&["leads back"]);
}

#[test]
fn rekey_names_the_shared_file_that_it_leaves_alone() {
    let run = crate::shared::left_by_terraform().run("state rekey");
    run.error(&["terraform.tfstate", "`encryption` block"]);
}
