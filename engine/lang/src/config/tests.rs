use esker_value::{Marks, Source, Type, Value};

use super::*;
use crate::parse_expression;
use crate::testing::{assert_mentions, config, folder, load, loaded};

const CHILD: &str = "variable \"v\" { default = 1 }\noutput \"out\" { value = var.v }\n";

/// The errors in a root module that may call `./child`. A `;` stands for a line break.
fn errors(main: &str) -> String {
    loaded(&[("main.tf", &main.replace(';', "\n")), ("child/main.tf", CHILD)])
        .diagnostics
        .to_string()
}

#[test]
fn other_tools_files_are_left_alone() {
    let config = config(&[
        ("main.tf", ""),
        ("env.hcl", "locals { a = 1 }"),
        ("template.hcl", "%{ if a }"),
        ("backend.hcl", "bucket = \"b\""),
        ("terragrunt.hcl", "{"),
        ("a.tftest.hcl", "{"),
        (".hidden.tf", "{"),
        ("main.tf~", "{"),
        ("folder.tf/main.tf", "{"),
    ]);
    let names: Vec<_> = config.modules[0].module.files.iter().map(|file| file.name()).collect();
    assert_eq!(names, ["main.tf"]);
}

#[test]
fn no_file_that_may_hold_resources_is_skipped() {
    let misspelt = loaded(&[("main.hcl", "resouce \"a\" \"b\" {}")]).diagnostics.to_string();
    assert!(misspelt.contains("did you mean `resource`?"), "{misspelt}");
}

#[test]
fn a_tofu_file_is_read_in_the_place_of_its_twin() {
    let files = [
        ("a.tf", "{"),
        ("a.tofu", ""),
        ("a.tf.json", "{}"),
        ("b.tf.json", "{"),
        ("b.tofu.json", "{}"),
        ("c.json", "{"),
    ];
    let config = config(&files);
    let names: Vec<_> = config.modules[0].module.files.iter().map(|file| file.name()).collect();
    assert_eq!(names, ["a.tf.json", "a.tofu", "b.tofu.json"]);
}

#[test]
fn all_files_are_parsed_and_reported_in_order() {
    let padding = "# padding\n".repeat(10_000);
    let texts = [0, 1, 2].map(|at| format!("{padding}locals {{ v{at} = [ }}"));
    let Loaded { config, diagnostics } =
        loaded(&[("a.tf", &texts[0]), ("b.tf", &texts[1]), ("c.tf", &texts[2])]);
    let places: Vec<_> = diagnostics.iter().map(|it| it.span.unwrap().to_string()).collect();
    assert_eq!(places, ["a.tf:10001", "b.tf:10001", "c.tf:10001"]);
    assert!(config.is_none());
}

#[test]
fn references_are_checked() {
    let with = |rest: &str| {
        errors(&format!(
            "variable \"zone\" {{}};resource \"t\" \"one\" {{}};resource \"t\" \"many\" {{ count = 1 }}
             module \"m\" {{ source = \"./child\" }};module \"ms\" {{;source = \"./child\";count = 1;}};{rest}"
        ))
    };
    let valid = "[var.zone, t.many[0].id, resource.t.one, module.m[\"out\"].x, module.ms[*].out, tofu.workspace]";
    assert_eq!(with(&format!("locals {{ a = {valid} }}")), "");
    assert_mentions(
        |expr| with(&format!("locals {{ a = try({expr}, 1) }}")),
        &[
            ("var.zoen", "The variable `var.zoen` is not declared; did you mean `zone`?"),
            ("local.b", "`local.b` is not declared"),
            ("data.t.one.id", "did you mean `t.one`?"),
            ("locals.a", "did you mean `local.a`?"),
            ("module.n", "`module.n` is not declared"),
            ("t.many.id", "`t.many[0].id`"),
            ("t.one[0]", "cannot have an index"),
            ("count.index", "only in"),
            ("each.value", "only in"),
            ("self.id", "only in a provisioner"),
            ("var[\"zone\"]", "`var.NAME`"),
            ("zone", "not a valid reference"),
            ("path.home", "`path.module`"),
        ],
    );
    assert!(with("locals { a = module.ms.out }").contains("needs an index"));
    for expr in ["module.m.outt", "module.ms[var.zone].outt", "module.ms[*].outt"] {
        assert!(with(&format!("locals {{ a = {expr} }}")).contains("no output `outt`"), "{expr}");
        assert_eq!(with(&format!("locals {{ a = try({expr}, 1) }}")), "");
    }
    assert_mentions(
        |inside| with(&format!("resource \"t\" \"r\" {{;{inside};}}")),
        &[
            ("count = count.index", "only in"),
            ("count = 1;for_each = {}", "only one of"),
            ("depends_on = [t.one.id]", "whole resources or modules"),
            ("depends_on = [t.none]", "not declared"),
            ("provider = t.east", "no provider configuration `t.east`"),
            (
                "provisioner \"local-exec\" {;when = destroy;command = var.zone;}",
                "destroy-time provisioner",
            ),
        ],
    );
}

#[test]
fn an_expression_from_outside_is_checked_too() {
    let config =
        config(&[("main.tf", "module \"m\" { source = \"./child\" }"), ("child/main.tf", CHILD)]);
    let check = |text| config.check_references(&parse_expression(Source::new("x", text)).unwrap());
    assert_eq!([check("module.m.out").len(), check("[module.m.no, var.v]").len()], [0, 2]);
}

#[test]
fn malformed_blocks_are_refused() {
    assert_mentions(
        errors,
        &[
            (
                "variable \"a\" {};variable \"a\" {}",
                "main.tf:2: The variable `a` is declared twice",
            ),
            ("variable \"count\" {}", "cannot be named"),
            ("variable \"a\" { type = strng }", "did you mean `string`?"),
            ("variable \"a\" { type = \"string\" }", "without quotes"),
            ("variable \"a\" { defualt = 1 }", "did you mean `default`?"),
            ("variable \"a\" { default = var.b }", "reference is not allowed"),
            ("variable \"a\" {;type = number;default = \"x\";}", "Invalid default"),
            (
                "variable \"a\" {;validation {;condition = true;error_message = \"\";};}",
                "refer to `var.a`",
            ),
            ("output \"a\" {}", "`value` is missing"),
            ("resource \"a\" {}", "number of labels"),
            ("resource \"a\" \"1\" {}", "Invalid name"),
            ("a = 1", "outside any block"),
            ("terraform {;provider_meta \"a\" { b = path.root };}", "reference is not allowed"),
            ("terraform {;provider_meta \"a\" {;b {};};}", "cannot contain nested blocks"),
            ("terraform {;provider_meta \"a\" {};provider_meta \"a\" {};}", "declared twice"),
            ("module \"m\" {}", "`source` is missing"),
            ("module \"m\" { source = \"./none\" }", "Cannot open the module folder `none`"),
            ("module \"m\" { source = \"./\" }", "cycle"),
            ("module \"m\" {;source = \"./child\";w = 1;}", "no variable `w`"),
            ("terraform { required_version = \"< 0.13\" }", "`required_version`"),
            ("terraform {;required_providers { a = { version = \"new\" } };}", "Invalid version"),
        ],
    );
}

#[test]
fn what_is_not_supported_is_refused_with_a_hint() {
    let resource = |inside: &str| format!("resource \"a\" \"b\" {{\n{inside}\n}}");
    assert_eq!(errors(&resource("lifecycle {}")), "");
    for text in [
        resource("lifecycle {\naction_trigger {}\n}").as_str(),
        "action \"a\" \"b\" {}",
        "terraform { experiments = [] }",
    ] {
        let error = errors(text);
        assert!(
            error.contains("Esker does not support") && error.contains(" yet; "),
            "{text}: {error}"
        );
    }
}

/// The provider configuration of each resource, in a root module with one call of `child`.
fn providers(root: &str, call: &str, child: &str) -> String {
    let main = format!("{root};module \"m\" {{;source = \"./child\";{call};}}").replace(';', "\n");
    let Loaded { config, diagnostics } =
        loaded(&[("main.tf", &main), ("child/main.tf", &child.replace(';', "\n"))]);
    let config = config.unwrap();
    let used = config.modules.iter().flat_map(|node| node.providers.values());
    let used = used
        .map(|at| &config.providers[*at])
        .map(|it| format!("{} {};", it.address, it.block.is_some()));
    used.collect::<String>().replace("registry.opentofu.org/", "") + &diagnostics.to_string()
}

#[test]
fn providers_are_inherited_by_source_or_passed_by_name() {
    let (blocks, plain) =
        ("provider \"a\" {};provider \"a\" { alias = \"x\" }", "resource \"a_b\" \"c\" {}");
    assert_eq!(providers("", "", plain), "provider[\"hashicorp/a\"] false;");
    assert_eq!(providers(blocks, "", plain), "provider[\"hashicorp/a\"] true;");
    let passed = "provider[\"hashicorp/a\"].x true;";
    assert_eq!(providers(blocks, "providers = { a = a.x }", plain), passed);
    assert_eq!(
        providers(blocks, "providers = { a = a.x }", &format!("provider \"a\" {{}};{plain}")),
        passed
    );

    let renamed = |more: &str, name: &str| {
        format!(
            "terraform {{;required_providers {{;z = {{ source = \"registry.terraform.io/hashicorp/a\", {more} }};}};}}
             resource \"a_b\" \"c\" {{ provider = {name} }}"
        )
    };
    assert_eq!(providers(blocks, "", &renamed("", "z")), "provider[\"hashicorp/a\"] true;");
    let aliased = renamed("configuration_aliases = [z.y]", "z.y");
    assert_eq!(providers(blocks, "providers = { z.y = a.x }", &aliased), passed);
    assert!(providers(blocks, "", &aliased).contains("needs the provider configuration `z.y`"));
    assert!(providers(blocks, "providers = { z.y = b }", &aliased).contains("cannot be passed"));
    assert_eq!(config(&[("main.tf", &aliased.replace(';', "\n"))]).unconfigured_aliases().len(), 1);

    let own = format!("provider \"a\" {{ k = 1 }};{plain}");
    assert_eq!(providers(blocks, "", &own), "module.m.provider[\"hashicorp/a\"] true;");
    assert!(providers(blocks, "count = 1", &own).contains("cannot configure a provider"));
    assert!(providers(blocks, "providers = { a = a }", &own).contains("configured twice"));
}

#[test]
fn a_provider_may_be_named_null() {
    let (root, child) =
        ("provider \"null\" { alias = \"x\" }", "resource \"a\" \"b\" { provider = null }");
    let used = providers(root, "providers = { null = null.x }", child);
    assert_eq!(used, "provider[\"hashicorp/null\"].x true;");
}

#[test]
fn the_number_of_module_calls_is_limited() {
    let call = |name, to| format!("module \"{name}\" {{ source = \"../m{to}\" }}\n");
    let levels =
        (0..20).map(|at| (format!("m{at}/main.tf"), call("a", at + 1) + &call("b", at + 1)));
    let levels: Vec<_> = levels.chain([("m20/main.tf".into(), String::new())]).collect();
    let root = folder(&levels.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    assert!(load(&root.path().join("m0")).diagnostics.to_string().contains("50000 module calls"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_saved_sources_load_the_same() {
    use std::os::unix::fs::symlink;
    let root = folder(&[
        ("root/main.tf", "module \"m\" { source = \"./link\" }"),
        ("real/a/main.tf", "module \"n\" { source = \"../b\" }"),
        ("real/b/main.tf", CHILD),
    ]);
    let path = root.path().join("root");
    symlink("../real/a", path.join("link")).unwrap();
    let dirs = |config: &Config| config.modules.iter().map(|it| it.dir.clone()).collect::<Vec<_>>();
    let config = load(&path).config.unwrap();
    assert_eq!(dirs(&config), [".", "../real/a", "../real/b"]);

    symlink("nowhere", path.join("dangling.tf")).unwrap();
    assert!(load(&path).diagnostics.to_string().contains("Cannot read `dangling.tf`"));
    drop(root);
    assert_eq!(dirs(&load_saved(&config.saved_sources()).config.unwrap()), dirs(&config));
}

fn finished(arguments: &str, given: Option<Value>) -> String {
    let config =
        config(&[("main.tf", &format!("variable \"v\" {{\n{}\n}}", arguments.replace(';', "\n")))]);
    let variable = &config.modules[0].module.variables["v"];
    variable
        .finish(given, variable.span)
        .map_or_else(|error| error.to_string(), |value| value.to_string())
}

fn value(text: &str) -> Option<Value> {
    parse_expression(Source::new("x", text)).unwrap().constant()
}

#[test]
fn a_variable_takes_defaults_at_any_depth() {
    let ty = "type = map(object({ a = optional(number, 1), b = optional(object({ c = optional(string, \"x\") }), {}) }))";
    let got = finished(ty, value("{ p = { a = null }, q = { a = \"2\", b = { c = 3 } } }"));
    assert_eq!(got, r#"{p = {a = 1, b = {c = "x"}}, q = {a = 2, b = {c = "3"}}}"#);
    assert_eq!(finished(ty, Some(Value::unknown(Type::DYNAMIC))), "(known after apply)");
    assert_eq!(finished("default = 1", None), "1");
    assert_eq!(finished("default = 1", value("null")), "null");
    assert_eq!(finished("default = 1;nullable = false", value("null")), "1");
    assert!(finished("nullable = false", value("null")).contains("cannot be null"));
}

#[test]
fn a_sensitive_variable_shows_nothing() {
    assert_eq!(finished("sensitive = true;default = 1", None), "(sensitive value)");
    let secret = value("{ hunter2 = \"x\" }");
    let marked = secret.clone().map(|value| value.with_marks(Marks::SENSITIVE));
    for error in [
        finished("sensitive = true;type = map(number)", secret),
        finished("type = map(number)", marked),
    ] {
        assert!(error.contains("variable `v`") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn modules_tests_and_variables_come_from_the_environments_folder_and_revision() {
    let main = "variable \"x\" {}\nvariable \"y\" {}\nmodule \"m\" { source = \"../shared\" }";
    let top = folder(&[
        ("repo/app/main.tf", main),
        ("repo/app/x.tfvars", "x = \"new\""),
        ("repo/app/tests/new.tftest.hcl", ""),
        ("repo/shared/new.tf", ""),
        ("base/app/main.tf", main),
        ("base/app/x.tfvars", "x = \"old\""),
        ("base/app/tests/old.tftest.hcl", ""),
        ("base/shared/old.tf", ""),
    ]);
    let path = |name| top.path().join(name);
    let branch = esker_value::Environment::new(path("repo/app"), []).with_variable("TF_VAR_y", "");
    let base = branch.at_revision(path("repo"), path("base"));
    for (environment, word) in [(branch, "new"), (base, "old")] {
        let config = crate::testing::load_in(&environment).config.unwrap();
        assert_eq!(config.modules[1].module.files[0].name(), format!("../shared/{word}.tf"));
        let tests = read_tests(&environment, "tests", &mut Default::default());
        assert_eq!(tests[0].name, format!("tests/{word}.tftest.hcl"));
        let flags = [crate::InputFlag::File("x.tfvars".into())];
        let (inputs, _) = crate::gather_inputs(&load_root(&environment), &environment, &flags);
        assert_eq!(
            Vec::from_iter(inputs.values().map(|it| it.value.as_str().unwrap())),
            [word, ""]
        );
        assert_eq!(inputs["x"].origin.to_string(), "x.tfvars:1");
    }
}
