//! Releases of the language, deprecations, templates and connections. `.ci/remote` has a real SSH server.

use crate::project::Project;

fn requiring(constraint: &str) -> String {
    format!("terraform {{ required_version = \"{constraint}\" }}\n")
}

#[test]
fn a_new_state_records_the_newest_release_that_all_modules_allow() {
    for (root, child, release) in [
        (">= 1.0", "~> 1.15", "1.15."),
        ("= 1.5.7", ">= 0.13", "1.5.7"),
        ("~> 0.14.3", "< 1", "0.14."),
    ] {
        let project = Project::new(
            &(requiring(root)
                + "module \"m\" { source = \"./m\" }\nresource \"terraform_data\" \"a\" {}"),
        );
        project.write("m/main.tf", requiring(child));
        project.apply("");
        let recorded = project.state_json()["terraform_version"].clone();
        assert!(recorded.as_str().unwrap().starts_with(release), "{root}: {recorded}");
    }
}

#[test]
fn constraints_that_no_one_release_meets_are_refused() {
    for (root, child) in [(">= 1.16", ">= 1"), ("< 0.13", "< 1"), ("< 1.5", ">= 1.6")] {
        let project = Project::new(&(requiring(root) + "module \"m\" { source = \"./m\" }"));
        project.write("m/main.tf", requiring(child));
        project.run("validate").error(&["`required_version`", "main.tf:1"]);
    }
}

#[test]
fn what_is_deprecated_warns_only_those_who_use_it() {
    let project = Project::new("module \"m\" { source = \"./m\" }");
    project.write("m/main.tf", "variable \"old\" {\ndefault = 1\ndeprecated = \"Set another.\"\n}\noutput \"old\" {\nvalue = var.old\ndeprecated = \"Read another.\"\n}");
    project.run("plan").success().never_says("another");
    project.write(
        "main.tf",
        "module \"m\" {\nsource = \"./m\"\nold = 2\n}\noutput \"o\" { value = module.m.old }",
    );
    project.run("plan").success().says(&[
        "Set another.",
        "main.tf:3",
        "Read another.",
        "main.tf:5",
    ]);
}

#[test]
fn a_faulty_connection_is_refused_before_anything_is_made() {
    let resource = |connection: &str, provisioner: &str| {
        format!("resource \"terraform_data\" \"a\" {{\n{connection}\nprovisioner {provisioner}\n}}")
            .replace(';', "\n")
    };
    let (host, inline) =
        ("connection { host = \"127.0.0.1\" }", "\"remote-exec\" { inline = [\"true\"] }");
    for (text, error) in [
        (resource("connection { port = 1 }", inline), "`host`"),
        (
            resource("connection {;host = \"127.0.0.1\";type = \"winrm\";}", inline),
            "does not support WinRM",
        ),
        (resource(host, "\"remote-exec\" {}"), "exactly one of"),
        (
            resource(host, "\"file\" {;source = \"a\";content = \"b\";destination = \"c\";}"),
            "exactly one of",
        ),
    ] {
        let project = Project::new(&text);
        project.run("apply -auto-approve").error(&[error, "main.tf:"]).never_says("Creating");
    }
}

#[test]
fn a_machine_that_never_answers_taints_its_resource_and_shows_no_password() {
    let project = Project::new(
        r#"
        resource "terraform_data" "a" {
          connection {
            host     = "127.0.0.1"
            port     = 1
            password = "hunter2"
            timeout  = "1s"
          }
          provisioner "remote-exec" { inline = ["true"] }
        }
    "#,
    );
    project.run("apply -auto-approve").error(&["127.0.0.1"]).never_says("hunter2");
    project.run("plan").success().says(&["is tainted"]);
}

#[test]
fn a_template_includes_itself_under_a_condition_and_try_takes_a_list() {
    let project = Project::new("");
    project.write(
        "count.tftpl",
        "${n}%{ if n != 0 } ${templatefile(\"count.tftpl\", { n = n - 1 })}%{ endif }",
    );
    for (expression, value) in [
        ("templatefile(\"count.tftpl\", { n = 6 })", "\"6 5 4 3 2 1 0\""),
        ("try([][0], [3, 4]...)", "3"),
        ("can([1]...)", "true"),
    ] {
        assert_eq!(project.run_with_stdin("console", expression).success().stdout.trim(), value);
    }
    project.run_with_stdin("console", "try([]...)").error(&["Invalid arguments for `try`"]);
    project
        .run_with_stdin("console", "templatefile(\"count.tftpl\", { n = -1 })")
        .error(&["deeper than the limit"]);
}
