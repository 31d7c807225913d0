use crate::testing::{assert_mentions, config, loaded, with_large_stack};
use crate::{Config, load_saved};

const RELAY: &str = r#"
    variable "to" {}
    variable "other" { default = 0 }
    module "inner" { source = "../${var.to}" }
"#;

fn dirs(config: &Config) -> String {
    config.modules.iter().map(|it| it.dir.as_str()).collect::<Vec<_>>().join(" ")
}

/// The folders of the modules, or else the errors. A `;` stands for a line break.
fn outcome(main: &str) -> String {
    let main = main.replace(';', "\n");
    let loaded = loaded(&[
        ("main.tf", &main),
        ("terraform.tfvars", "given = \"b\""),
        ("relay/main.tf", RELAY),
        ("a/main.tf", ""),
        ("b/main.tf", ""),
    ]);
    match loaded.diagnostics.is_empty() {
        true => format!("[{}]", dirs(&loaded.config.unwrap())),
        false => loaded.diagnostics.to_string(),
    }
}

fn with_source(source: &str) -> String {
    outcome(&format!(
        r#"variable "given" {{ default = "a" }};variable "usual" {{ default = "a" }}
           variable "missing" {{}};variable "none" {{ default = null }}
           variable "secret" {{;default = "./a";sensitive = true;}}
           locals {{;dir = "./${{var.given}}";late = t.r.id;ping = local.pong;pong = local.ping;}}
           resource "t" "r" {{}};module "m" {{;source = {source};}}"#
    ))
}

#[test]
fn a_source_may_use_variables_locals_and_functions() {
    assert_mentions(
        with_source,
        &[
            (r#""./${var.usual}""#, "[. a]"),
            ("local.dir", "[. b]"),
            (r#"tuple("./a", "./b")[1]"#, "[. b]"),
            (r#""${path.module}/${terraform.workspace == "default" ? "a" : "b"}""#, "[. a]"),
            (r#""./a";version = var.none"#, "[. a]"),
        ],
    );
}

#[test]
fn what_is_not_static_is_refused() {
    assert_mentions(
        with_source,
        &[
            ("local.late", "`t.r` is not known when modules are loaded"),
            (r#"try(local.late, "./a")"#, "`t.r` is not known"),
            (r#""./${count.index}";count = 1"#, "`count.index` is not known"),
            ("var.secret", "cannot be sensitive"),
            ("var.missing", "TF_VAR_missing"),
            ("var.none", "`source` cannot be null"),
            ("var.usual", "is not installed"),
            ("var.gven", "did you mean `given`?"),
            ("local.ping", "depends on itself"),
            ("[local.dir]", "Invalid value for `source`"),
            (r#""./a";version = var.usual"#, "A local module cannot have a `version`"),
        ],
    );
}

#[test]
fn each_call_of_a_folder_passes_its_own_values_down() {
    let main = r#"
        resource "t" "r" {}
        module "x" {
          source = "./relay"
          to     = "a"
          other  = t.r.id
        }
        module "y" {
          source = "./relay"
          to     = "b"
        }"#;
    let files = [("main.tf", main), ("relay/main.tf", RELAY), ("a/a.tf", ""), ("b/b.tf", "")];
    let config = config(&files);
    assert_eq!(dirs(&config), ". relay a relay b");
    assert_eq!(dirs(&load_saved(&config.saved_sources()).config.unwrap()), dirs(&config));
    assert!(outcome(&main.replace("\"b\"", "t.r.id")).contains("`t.r` is not known"));
}

/// A root module that calls itself under each of `names`, so many levels deep.
fn recursive(names: &[&str], levels: u32) -> String {
    let source = format!(r#"var.n < {levels} ? "./" : "./leaf""#);
    let call = |name| {
        format!(
            "module \"{name}\" {{
source = {source}
n = var.n + 1
}}
"
        )
    };
    let variable = "variable \"n\" { default = 0 }
";
    let main = variable.to_owned() + &names.iter().map(call).collect::<String>();
    let loaded = loaded(&[("main.tf", &main), ("leaf/main.tf", variable)]);
    loaded.config.map_or(loaded.diagnostics.to_string(), |config| dirs(&config))
}

#[test]
fn a_module_may_call_itself_until_a_variable_ends_it() {
    with_large_stack(|| {
        assert_eq!(recursive(&["a"], 2), ". . . leaf");
        assert!(recursive(&["a"], 1000).contains("limit of 100 levels"));
        assert!(recursive(&["a", "b"], 50).contains("50000 module calls"));
    });
}

#[test]
fn a_chain_of_references_has_a_limit() {
    with_large_stack(|| {
        let chain: String = (0..2000).map(|at| format!("v{at} = local.v{};", at + 1)).collect();
        let main =
            format!(r#"locals {{;{chain}v2000 = "./a";}};module "m" {{ source = local.v0 }}"#);
        assert!(outcome(&main).contains("longer than the limit of 1000"));
    });
}
