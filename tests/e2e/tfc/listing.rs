//! `esker query`.

use super::{Bench, EVERYTHING};

#[test]
fn every_page_of_every_organization_is_listed() {
    let bench = Bench::new("");
    bench.write(
        "far.tf",
        "resource tfc_workspace far {\norganization = \"globex\"\nname = \"app\"\n}\n",
    );
    bench.hcp.with(|hcp| (0..100).for_each(|it| drop(hcp.add("workspaces", &format!("w{it}")))));
    bench.converge();
    bench.tamper("workspaces", "app", "name", "renamed");
    bench.run("query tfc_workspace").success().says(&[
        "managed as tfc_workspace.app",
        "managed as tfc_workspace.far",
        "acme/w99 unmanaged",
        "2 managed, 101 unmanaged",
    ]);
    bench.converge();

    bench.run("query -generate-config-out=new.tf tfc_workspace").success();
    bench.run("plan").success().says(&["101 to import, 0 to add, 0 to change, 0 to destroy"]);
}

#[test]
fn a_workspace_with_everything_is_imported_with_no_change() {
    let bench = Bench::applied(EVERYTHING);
    bench.lose_state();
    bench.write("main.tf", "provider \"tfc\" {}\n");
    bench.run("query -generate-config-out=new.tf tfc_workspace").success().never_says("hidden-");
    let generated = bench.read("new.tf");
    assert!(!generated.contains("hidden-") && !generated.contains("all_workspaces"), "{generated}");
    assert!(generated.contains("ignore_changes = [environment_variables[0].value,"), "{generated}");
    let bench = bench.env("TF_VAR_acme_app_environment_variables_value", "never sent");
    let bench = bench.env("TF_VAR_acme_app_terraform_variables_value", "[1, 2]");
    bench.run("plan").success().says(&["2 to import, 0 to add, 0 to change, 0 to destroy"]);
    assert_eq!(bench.converge(), [""; 0]);

    // The secrets that the import could not read outlast an update.
    bench.write("new.tf", generated.replace("All of it", "Changed"));
    assert_eq!(bench.converge(), ["PATCH /workspaces/ws-"]);
    bench.assert_has_everything();
}
