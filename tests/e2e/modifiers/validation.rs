//! Validators, rules, and arguments that the schema refuses.

use super::everywhere::{Everywhere, positions};
use super::{calls, set_later};
use crate::project::Project;

/// Arguments that break a check, and what its error says.
const BROKEN: [(&str, &str); 11] = [
    ("size = 65", "`@size` must be between 1 and 64"),
    ("size = 1.5", "`@size` must be a whole number"),
    ("password = \"short\"", "`@password` must have at least 8 characters"),
    ("colours = [\"red\", \"red\", \"red\"]", "`@colours` must have at most 2 elements"),
    ("user = \"ada\"", "`@user` also requires `@password`"),
    (
        "script = \"a\"\nboot = { snapshot = \"b\" }",
        "`@script` cannot be set with `@boot.snapshot`",
    ),
    ("boot = {}", "Exactly one of `@boot.image` and `@boot.snapshot` must be set"),
    (
        "boot = { image = \"a\", snapshot = \"b\" }",
        "Exactly one of `@boot.image` and `@boot.snapshot`",
    ),
    ("address = { v4 = null }", "At least one of `@address.v4` and `@address.v6` must be set"),
    ("low = 2\nhigh = 1", "`@low` and `@high` must be in rising order"),
    ("colours = [\"red\", \"green\"]", "`@colours[1]` must be one of \"red\", \"blue\""),
];

#[test]
fn an_error_names_the_full_path_of_each_attribute() {
    for (arguments, words) in BROKEN {
        let lab = Everywhere::new(arguments);
        lab.assert_problem("error", words);
        lab.project.run("apply -auto-approve").error(&[&words.replace('@', "")]);
        assert_eq!(calls(&lab.project, "create").len(), 0);
    }
}

#[test]
fn checks_wait_for_unknown_values_and_then_pass() {
    let later = r#"{ size = 64, password = "long enough", colour = "red", image = "a", none = tostring(null), low = 1 }"#;
    let lab = Everywhere::new(
        "size = local.later.size
        user = \"ada\"
        password = local.later.password
        colours = [local.later.colour]
        script = \"a\"
        boot = { image = local.later.image, snapshot = local.later.none }
        address = { v6 = local.later.image }
        low = local.later.low
        high = 1",
    );
    set_later(&lab.project, later);
    lab.plan(&["create"]);
    lab.settle();
}

#[test]
fn checks_that_waited_fail_at_apply_before_any_call() {
    let cases = [
        ("size = local.later.big", "`@size` must be between 1 and 64"),
        ("user = \"ada\"\npassword = local.later.none", "`@user` also requires `@password`"),
        (
            "boot = { image = \"a\", snapshot = local.later.big }",
            "`@boot.image` and `@boot.snapshot`",
        ),
        ("low = local.later.big\nhigh = 1", "`@low` and `@high` must be in rising order"),
    ];
    for (arguments, words) in cases {
        let lab = Everywhere::new(arguments);
        set_later(&lab.project, "{ big = 65, none = tostring(null) }");
        lab.plan(&["create"]);
        let run = lab.project.run("apply saved.plan").exits(1);
        for position in positions() {
            let pattern =
                regex::Regex::new(&words.replace('@', &position.prefix_pattern())).unwrap();
            assert!(pattern.is_match(&run.stderr), "{position}\n{run}");
        }
        assert_eq!(calls(&lab.project, "create").len(), 0);
        assert_eq!(lab.project.run("state list").stdout, "terraform_data.later\n");
    }
}

/// A destroy comes before the creates of what it depends on, so the check cannot stop that half.
#[test]
fn a_check_that_fails_at_apply_stops_the_create_of_a_replacement() {
    let project = Project::lab(r#"resource "lab_thing" "a" { name = "a" }"#);
    project.apply("");
    project.write("main.tf", "resource \"lab_thing\" \"a\" {\nname = \"a\"\nsize = local.later\n}");
    set_later(&project, "65");
    project.run("apply -auto-approve").error(&["`size` must be between 1 and 64"]);
    assert_eq!([calls(&project, "create").len(), calls(&project, "delete").len()], [1, 1]);
    set_later(&project, "64");
    project.apply("");
    project.assert_no_changes("");
}

#[test]
fn an_error_shows_a_value_only_if_it_is_no_secret() {
    let lab = Everywhere::new("size = 4711");
    lab.project.run("plan").error(&["it is 4711"]);
    lab.project
        .write("main.tf", "variable \"size\" { sensitive = true }\nvariable \"password\" {}");
    lab.configure("size = var.size\nlow = var.size\nhigh = 1\npassword = var.password");
    let run = lab.project.run("plan -var size=4711 -var password=hunter2");
    run.error(&["`size`", "`low`", "`password`"]).never_says("4711").never_says("hunter2");
}

#[test]
fn a_required_attribute_cannot_be_missing_or_null() {
    for name in ["", "name = null"] {
        let lab = Everywhere::new("");
        for position in positions() {
            let file = format!("{position}.tf");
            let hcl = lab.project.read(&file);
            let (before, after) = hcl.rsplit_once("\nname = ").unwrap();
            lab.project
                .write(&file, format!("{before}\n{name}\n{}", after.split_once('\n').unwrap().1));
        }
        lab.assert_problem("error", "name");
        lab.project.run("plan").error(&["required argument `name`"]);
    }
}

#[test]
fn a_required_attribute_that_turns_out_null_fails_at_apply() {
    for argument in
        ["name = local.later.none", "name = \"a\"\nlist = [{ name = local.later.none }]"]
    {
        let project = Project::lab(&format!("resource \"lab_thing\" \"a\" {{\n{argument}\n}}"));
        set_later(&project, "{ none = tostring(null) }");
        project.run("plan -out=saved.plan").success();
        project.run("apply saved.plan").error(&["`name` is null"]);
        assert_eq!(calls(&project, "create").len(), 0);
    }
}

#[test]
fn a_computed_attribute_cannot_be_set() {
    Everywhere::new("etag = \"mine\"").assert_problem("error", "`etag` cannot be set");
}

#[test]
fn a_key_that_the_schema_lacks_is_an_error_at_any_depth() {
    for (arguments, key, hint) in
        [("nite = 1", "nite", "note"), ("boot = { image = \"a\", imagr = null }", "imagr", "image")]
    {
        let lab = Everywhere::new(arguments);
        lab.assert_problem("error", key);
        lab.project.run("plan").error(&[&format!("did you mean `{hint}`")]);
    }
}

#[test]
fn a_stray_key_is_found_in_a_value_from_elsewhere() {
    let project = Project::lab("");
    set_later(&project, r#"{ name = "a", nite = "b" }"#);
    for value in ["local.later", "tomap(local.later)", r#"merge({ name = "a" }, { nite = "b" })"#] {
        project.write(
            "main.tf",
            format!("resource \"lab_thing\" \"a\" {{\nname = \"a\"\nlist = [{value}]\n}}"),
        );
        project.run("apply -auto-approve").error(&["nite"]);
    }
    assert_eq!(calls(&project, "create").len(), 0);
}

#[test]
fn a_variable_drops_a_key_that_its_type_lacks() {
    let project = Project::lab(
        r#"variable "parts" {
          type    = list(object({ name = string }))
          default = [{ name = "a", nite = "dropped" }]
        }
        resource "lab_thing" "a" {
          name = "a"
          list = var.parts
        }"#,
    );
    project.apply("").never_says("dropped");
    assert_eq!(calls(&project, "create")[0]["inputs"]["list"][0]["name"], "a");
    project.assert_no_changes("");
}
