//! `esker fmt`: which files it takes, what it prints, and how it writes.

use crate::project::Project;

const UNTIDY: &str = "locals {\na=\"${1}\"\n}\n";
const TIDY: &str = "locals {\n  a = 1\n}\n";

#[test]
fn it_checks_shows_and_then_writes() {
    let project = Project::new(UNTIDY);
    let diff = "main.tf\n--- old/main.tf\n+++ new/main.tf\n@@ -1,3 +1,3 @@\n locals {\n-a=\"${1}\"\n+  a = 1\n }\n";
    assert_eq!(project.run("fmt -check -diff").exits(3).stdout, diff);
    assert_eq!(project.run("fmt -write=false -list=false").success().stdout, TIDY);
    assert_eq!(project.run_with_stdin("fmt -", UNTIDY).success().stdout, TIDY);
    assert_eq!(project.run_with_stdin("fmt -check -", UNTIDY).exits(3).stdout, "");
    assert_eq!(project.read("main.tf"), UNTIDY);
    assert_eq!(project.run("fmt").success().stdout, "main.tf\n");
    assert_eq!(project.read("main.tf"), TIDY);
    assert_eq!(project.run("fmt -check").success().stdout, "");
}

#[test]
fn other_tools_files_are_left_alone_unless_named() {
    let project = Project::empty();
    for name in
        ["a.hcl", "b.tftest.hcl", "c.pkr.hcl", ".hidden/d.tf", "sub/e.tofu", "sub/f.tf.json"]
    {
        project.write(name, UNTIDY);
    }
    project.write("prod.tfvars", "a=1\n");
    project.write("sub/policy.hcl", "path \"x\" {\na=1\n}\n");
    assert_eq!(project.run("fmt").success().stdout, "a.hcl\nb.tftest.hcl\nprod.tfvars\n");
    let deeper = project.run("fmt -recursive").success().stdout;
    assert_eq!(deeper.replace('\\', "/"), "sub/e.tofu\n");
    assert_eq!(project.run("fmt ./c.pkr.hcl").success().stdout, "c.pkr.hcl\n");
    project.run("fmt sub/f.tf.json").exits(2).says(&["Cannot format `sub/f.tf.json`"]);
}

#[test]
fn a_broken_file_is_named_and_kept_and_the_others_are_formatted() {
    let project = Project::new(UNTIDY);
    let broken = "a=1\npassword=\"hunter2\n";
    project.write("a.tfvars", broken);
    project.run("fmt").exits(2).says(&["a.tfvars", "never closed"]).never_says("hunter2");
    assert_eq!([project.read("a.tfvars"), project.read("main.tf")], [broken, TIDY]);
}

#[test]
fn a_byte_order_mark_is_dropped() {
    let project = Project::new(&format!("\u{feff}{TIDY}"));
    assert_eq!(project.run("fmt").success().stdout, "main.tf\n");
    assert_eq!(project.read("main.tf"), TIDY);
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_its_file_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::empty();
    project.write("shared/real.tf", UNTIDY);
    let real = project.path("shared/real.tf");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, project.path("link.tf")).unwrap();
    project.run("fmt").success();
    assert!(project.path("link.tf").is_symlink());
    assert_eq!(project.read("shared/real.tf"), TIDY);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
