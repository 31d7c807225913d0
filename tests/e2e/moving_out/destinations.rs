//! Which state `-to` names, and how both are locked and encrypted.

use esker_simulator::Server;

use super::bucket::{Bucket, backend};
use super::{KEPT, LOCAL, MOVE, Roots, database};

fn moving(flags: &str) -> String {
    format!("state mv {flags} terraform_data.db terraform_data.main")
}

#[test]
fn a_folder_that_cannot_take_the_objects_is_refused() {
    let roots = Roots::new([LOCAL, ""]);
    let ids = roots.ids("app", "db");
    roots.0.write("notes/README.md", "");
    roots.0.write("shared/main.tf", KEPT);
    roots.0.write("app/calls.tf", "module \"shared\" { source = \"../shared\" }");
    roots.0.write(
        "twin/main.tf",
        "terraform {\nbackend \"local\" { path = \"../app/terraform.tfstate\" }\n}",
    );
    roots.0.write("fresh/main.tf", backend(&Server::start(Bucket::default()), "fresh"));
    for (flags, phrase) in [
        ("-to=../absent", "There is no root module `../absent`"),
        ("-to=../notes", "`../notes` is not a root module"),
        ("-to=../shared", "This root module calls it"),
        ("-to=.", "refers to the state that the resources are already in"),
        ("-to=../twin", "refers to the state that the resources are already in"),
        ("-to=../fresh", "In the destination `../fresh`: Esker has not been initialized"),
        ("-to=../data -to-env==x", "takes NAME=VALUE"),
        ("-to-env=A=b", "-to"),
    ] {
        roots.app(&moving(flags)).error(&[phrase]);
    }
    roots
        .app("state mv -to=../data terraform_data.absent terraform_data.main")
        .error(&["does not match anything"]);
    roots
        .app("state mv -to=../data terraform_data.kept terraform_data.kept")
        .error(&["already a resource instance"]);
    roots
        .app(&moving("-to=../data -dry-run"))
        .success()
        .says(&["Would move", "in esker.db of `../data`"]);
    assert_eq!((roots.ids("app", "db"), roots.ids("data", "main")), (ids, vec![]));
}

#[test]
fn a_root_that_has_no_state_yet_gets_one() {
    for kind in ["", LOCAL] {
        let roots = Roots::unapplied(["", kind]);
        roots.app("apply -auto-approve").success();
        let ids = roots.ids("app", "db");
        roots.move_block();
        roots.app(MOVE).success();
        roots.data("apply -auto-approve").success().says(&["1 added, 0 changed, 0 destroyed"]);
        roots.assert_moved(&ids);
    }
}

#[test]
fn each_root_has_its_own_workspace_unless_the_variable_names_one() {
    let roots = Roots::new(["", LOCAL]);
    roots.data("workspace new blue").success();
    roots.app(MOVE).success().says(&["(workspace blue)"]);
    assert_eq!(roots.ids("data", "main").len(), 2);

    let roots = Roots(roots.0.env("TF_WORKSPACE", "blue"));
    roots.data("state mv -to=../app terraform_data.main terraform_data.db").success();
    let ids = roots.ids("app", "db");
    // Both workspaces are in one `esker.db`, which has one lock.
    roots.app(&moving("-to=. -to-env=TF_WORKSPACE")).success();
    assert_eq!((ids.len(), roots.ids("app", "db")), (2, vec![]));
    assert_eq!(Roots(roots.0.env("TF_WORKSPACE", "default")).ids("app", "main"), ids);
}

#[test]
fn one_data_folder_cannot_serve_both_roots() {
    let roots = Roots::new([LOCAL, LOCAL]);
    let folder = roots.0.path("app/.esker");
    let roots = Roots(roots.0.env("TF_DATA_DIR", folder.to_str().unwrap()));
    roots.app(MOVE).error(&["TF_DATA_DIR gives both root modules the same data folder"]);
    roots.app(&moving("-to=../data -to-env=TF_DATA_DIR=.esker")).success();
    assert!(roots.0.read("data/terraform.tfstate").contains("\"main\""));
}

#[test]
fn each_state_keeps_its_own_encryption() {
    let roots = Roots::unapplied(["", ""]);
    roots.0.write(
        "data/encryption.tf",
        r#"variable "phrase" {}
        terraform {
          encryption {
            key_provider "pbkdf2" "own" {
              passphrase = var.phrase
              iterations = 200000
            }
            method "aes_gcm" "own" { keys = key_provider.pbkdf2.own }
            state { method = method.aes_gcm.own }
          }
        }"#,
    );
    roots.0.write("plain/main.tf", KEPT);
    let roots = Roots(roots.0.env("ESKER_STATE_KEY", "sesame"));
    roots.app("apply -auto-approve").success();
    let phrase = "-to-env=TF_VAR_phrase=a-phrase-of-some-length";
    roots.app(&moving(&format!("-to=../data {phrase}"))).error(&["ESKER_STATE_KEY cannot encrypt"]);
    roots
        .app(&moving(&format!("-to=../data {phrase} -to-env=ESKER_STATE_KEY")))
        .success()
        .never_says("not encrypted");
    assert_eq!(roots.0.files_holding("hunter2"), ["app/main.tf"]);
    assert!(roots.0.read("data/terraform.tfstate").contains("encrypted_data"));
    roots.app("state log").says(&["TF_VAR_phrase=..."]).never_says("some-length");
    roots
        .app(
            "state mv -to=../plain -to-env=ESKER_STATE_KEY terraform_data.kept terraform_data.kept",
        )
        .success()
        .says(&["to one that is not encrypted"]);
}

#[test]
fn opposite_moves_take_the_locks_in_one_order() {
    let server = Server::start(Bucket::default());
    let roots = Roots::new([&backend(&server, "app"), &backend(&server, "data")].map(|it| &**it));
    let locks = |root: &str, arguments: &str| {
        server.take_requests();
        roots.0.run(&format!("-chdir={root} {arguments}")).success();
        let lines = server.take_requests().into_iter().map(|it| it.line());
        Vec::from_iter(lines.filter(|it| it.starts_with("PUT") && it.ends_with(".tflock")))
    };
    let order = ["PUT /states/app.tflock", "PUT /states/data.tflock"];
    assert_eq!(locks("app", MOVE), order);
    assert_eq!(locks("data", "state mv -to=../app terraform_data.main terraform_data.db"), order);

    // The receipt of the first move must not pass for that of the third.
    roots.0.write("app/main.tf", database("db") + KEPT);
    roots.app("plan -detailed-exitcode").success();
    let ids = roots.ids("app", "db");
    server.with(|it| it.objects.insert("data.tflock".into(), br#"{"ID":"other"}"#.into()));
    roots
        .app(&moving("-to=../data -lock-timeout=200ms"))
        .error(&["Waiting for the state lock", "In the destination"]);
    server.with(|it| it.objects.remove("data.tflock"));
    roots.app(MOVE).success();
    roots.move_block();
    roots.assert_moved(&ids);
}

#[test]
fn a_root_can_be_named_as_in_the_repositorys_settings() {
    let roots = Roots::unapplied(["", ""]);
    roots.0.write(
        ".esker.hcl",
        "root \"old\" {\npath = \"app\"\nworkspace = \"blue\"\n}\nroot \"new\" {\npath = \"data\"\n}",
    );
    roots.0.run("-root=old apply -auto-approve").success();
    // The source's workspace must not reach the destination.
    roots.0.run(&format!("-root=old {}", moving("-to=new"))).success().never_says("blue");
    assert_eq!(roots.ids("data", "main").len(), 2);
    assert_eq!(roots.0.run("-root=old state list").stdout, "terraform_data.kept\n");
}
