use std::sync::Arc;

use esker_value::Value;

use crate::testing::{assert_mentions, config, loaded};
use crate::{Body, Ignored, Module, Repetition};

const BASE: &str = r#"
    terraform {
      required_providers {
        t = { source = "a/t", version = "1.0" }
        u = { source = "a/u" }
      }
    }
    provider "t" {
      alias = "x"
      one   = 1
      two   = 2
    }
    variable "v" { default = "1" }
    locals {
      a = 1
      b = 2
    }
    output "o" { value = 1 }
    module "m" {
      source = "./child"
      count  = 1
    }
    resource "t_t" "a" {
      for_each = {}
      one      = 1
      two      = 2
      disk {}
      dynamic "disk" {
        for_each = []
        content {}
      }
      port {}
      lifecycle {
        create_before_destroy = true
        ignore_changes        = [one]
      }
      provisioner "local-exec" { command = "a" }
      provisioner "local-exec" { command = "b" }
    }
"#;

/// A `;` stands for a line break.
fn merged(overrides: &str) -> Arc<Module> {
    let overrides = overrides.replace(';', "\n");
    let files = [("main.tf", BASE), ("child/main.tf", ""), ("override.tf", &overrides)];
    Arc::clone(&config(&files).modules[0].module)
}

fn problems(overrides: &str) -> String {
    let overrides = overrides.replace(';', "\n");
    let files = [("main.tf", BASE), ("child/main.tf", ""), ("override.tf", &overrides)];
    loaded(&files).diagnostics.to_string()
}

fn outline(body: &Body) -> String {
    let arguments =
        body.attributes.iter().map(|it| format!("{}={}", it.name, it.value.span.text()));
    let blocks = body.blocks.iter().map(|it| it.type_name.to_string());
    arguments.chain(blocks).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_resource_is_merged_by_argument_and_by_type_of_block() {
    let module = merged(
        r#"resource "t_t" "a" {;count = 2;two = 3;disk {};lifecycle { ignore_changes = all }
           provisioner "local-exec" { command = "c" };}"#,
    );
    let resource = module.resources.values().next().unwrap();
    assert_eq!(outline(&resource.body), "one=1 two=3 port disk");
    assert!(matches!(resource.repetition, Repetition::Count(_)));
    assert!(resource.lifecycle.create_before_destroy);
    assert!(matches!(resource.lifecycle.ignore_changes, Ignored::All));
    let commands: Vec<_> = resource.provisioners.iter().map(|it| outline(&it.body)).collect();
    assert_eq!(commands, ["command=\"c\""]);
}

#[test]
fn other_blocks_keep_what_is_not_overridden() {
    let module = merged(
        r#"variable "v" { type = number };locals { a = 3 };output "o" { sensitive = true }
           provider "t" {;alias = "x";two = 3;};provider "u" {}
           terraform {;required_providers { t = { source = "b/t" } };}"#,
    );
    assert_eq!(module.variables["v"].default, Some(Value::from(1)));
    assert_eq!(["a", "b"].map(|name| module.locals[name].value.span.text()), ["3", "2"]);
    assert!(module.outputs["o"].sensitive && module.outputs["o"].value.span.text() == "1");
    let providers: Vec<_> = module.provider_blocks.values().map(|it| outline(&it.body)).collect();
    assert_eq!(providers, ["one=1 two=3", ""]);
    assert_eq!(module.required_providers.len(), 2);
    assert_eq!(module.required_providers["t"].version, None);
}

#[test]
fn override_files_of_every_form_apply_last_and_by_name() {
    let files = [
        ("z.tf", "locals {\na = 0\nb = 0\nc = 0\n}"),
        ("a_override.tf", "locals {\na = 1\nb = 1\nc = 1\n}"),
        ("b_override.tf.json", r#"{"locals": {"b": 2, "c": 2}}"#),
        ("override.tofu", "locals { c = 3 }"),
        ("nooverride.tf", "locals { d = 4 }"),
    ];
    let module = &config(&files).modules[0].module;
    let values: Vec<_> = module.locals.values().map(|it| it.value.span.text()).collect();
    assert_eq!(values, ["1", "2", "3", "4"]);
}

#[test]
fn what_cannot_be_overridden_is_reported() {
    assert_mentions(
        problems,
        &[
            (r#"data "t_t" "a" {}"#, "There is no data `t_t.a` to override"),
            (r#"provider "t" { alias = "y" }"#, "There is no provider `t.y` to override"),
            (r#"terraform {;provider_meta "t" {};}"#, "no effect in an override file"),
            ("locals { c = 1 }", "There is no local value `c` to override"),
            (r#"output "o" { depends_on = [t_t.a] }"#, "cannot contain `depends_on`"),
            ("moved {;from = t_t.b;to = t_t.a;}", "cannot contain `moved` blocks"),
            (r#"variable "v" {;validation {};}"#, "cannot contain `validation` blocks"),
            (
                r#"resource "t_t" "a" {;lifecycle {;precondition {};};}"#,
                "cannot contain `precondition`",
            ),
            (r#"variable "v" { type = list(string) }"#, "Invalid default"),
            (r#"module "m" { for_each = {} }"#, "`for_each` overrides nothing"),
            (r#"module "m" {;lifecycle { enabled = false };}"#, "`enabled` overrides nothing"),
            (r#"resource "t_t" "a" {;lifecycle { ignore_changes = [] };}"#, "because it is empty"),
        ],
    );
}
