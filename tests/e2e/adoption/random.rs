//! Random objects with every feature of a schema are imported, and each generated file plans no change.
//!
//! `ESKER_SEEDS=100..2000` runs other seeds.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value as Json, json};

use super::import;
use crate::batch::{attempt, check_all, seeds};
use crate::project::Project;

const THINGS: usize = 3;
const SECRET: &str = "secret-";
const TEXTS: [&str; 14] = [
    "plain",
    "",
    "two\nlines\r\n",
    "quote \" and \\ and \t",
    "${var.x} and %{ if } and $${y} and $$",
    "für 🦀 \u{202e} \u{7f}",
    "for",
    "a b",
    r#"{"a":[1.5,{"${b}":null}],"big":123456789012345678901234567890,"for":"\u003c"}"#,
    r#"{ "spaced": true }"#,
    "[]",
    "id-1",
    "id-2/*",
    "-0",
];

struct Dice(StdRng);

impl Dice {
    fn text(&mut self) -> Json {
        (*TEXTS.choose(&mut self.0).unwrap()).into()
    }

    fn some(&mut self, make: impl Fn(&mut Self) -> Json) -> Vec<Json> {
        (0..self.0.random_range(0..3)).map(|_| make(self)).collect()
    }

    fn one_of<const N: usize>(&mut self, choices: [Json; N]) -> Json {
        choices.choose(&mut self.0).unwrap().clone()
    }

    /// The arguments of the schema's `part`, which keep to its rules.
    fn part(&mut self, depth: usize) -> Json {
        let mut part = json!({
            "note": self.text(),
            "zone": self.text(),
            "kind": self.text(),
            "size": self.0.random_range(1..4),
            "host": self.one_of([json!("Mixed.Case"), json!("lower")]),
            "legacy": self.text(),
            "password": format!("{SECRET}{}", self.0.random_range(100..104)),
            "colours": self.some(|it| it.one_of([json!("red"), json!("blue")])),
            "low": self.0.random_range(-1..2),
            "high": self.0.random_range(2..4),
            "boot": self.one_of([json!({"image": ""}), json!({"snapshot": "s"})]),
            "address": self.one_of([json!({"v4": ""}), json!({"v4": "4", "v6": "6"})]),
        });
        if let Some(depth) = depth.checked_sub(1) {
            let entries = self.some(|it| json!([it.text(), it.part(depth)]));
            let map = Map::from_iter(
                entries.iter().map(|it| (it[0].as_str().unwrap().to_owned(), it[1].clone())),
            );
            (part["one"], part["map"]) = (self.part(depth), map.into());
            (part["list"], part["set"]) =
                (self.some(|it| it.part(depth)).into(), self.some(|it| it.part(depth)).into());
        }
        part.as_object_mut().unwrap().retain(|_, _| self.0.random_bool(0.4));
        part["name"] =
            format!("n{}{}", self.0.random::<u32>(), self.text().as_str().unwrap()).into();
        if part["password"].is_string() && self.0.random() {
            part["user"] = self.text();
        }
        if part["boot"]["snapshot"].is_null() && self.0.random_bool(0.1) {
            part["script"] = self.text();
        }
        part
    }
}

/// JSON as an expression, with its templates escaped.
fn expression(value: &Json) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}

fn check(seed: u64) {
    let (mut dice, mut text) = (Dice(StdRng::seed_from_u64(seed)), String::new());
    for at in 0..THINGS {
        let mut thing = dice.part(2);
        thing["items"] = dice.some(|it| json!({"name": it.text()})).into();
        let arguments = thing
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("{name} = {}\n", expression(value)));
        let blocks = dice
            .some(Dice::text)
            .into_iter()
            .map(|it| format!("blocks {{ name = {} }}\n", expression(&it)));
        text += &format!(
            "resource \"lab_thing\" \"t{at}\" {{\n{}}}\n",
            arguments.chain(blocks).collect::<String>()
        );
    }
    let project = Project::lab(&text);
    project.apply("-parallelism=1");
    let state = project.state_json();
    let resources = state["resources"].as_array().unwrap().iter();
    let imports = resources.map(|it| {
        import(
            it["name"].as_str().unwrap(),
            it["instances"][0]["attributes"]["id"].as_str().unwrap(),
        )
    });
    project.write("main.tf", imports.collect::<String>());
    project.run("state rm lab_thing.t0 lab_thing.t1 lab_thing.t2").success();

    let summary = format!("{THINGS} to import, 0 to add, 0 to change, 0 to destroy");
    project
        .run("plan -generate-config-out=new.tf -out=saved.plan")
        .success()
        .says(&[&summary])
        .never_says(SECRET);
    let written = project.read("new.tf");
    for unwanted in [SECRET, "size = 2", "zone = ", "etag"] {
        assert!(
            !Vec::from_iter(written.split_whitespace())
                .join(" ")
                .replace("\"etag-", "")
                .contains(unwanted),
            "{unwanted} in {written}"
        );
    }
    assert!(text.contains("script") || !written.contains("ignore_changes"), "{written}");
    project.run("fmt -check -diff new.tf").success();

    // The file alone gives the same, once the variables have their values.
    let plan = project.run("show -json saved.plan").success().json();
    let values = plan["variables"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, it)| (name.clone(), it["value"].clone()));
    project.write("terraform.tfvars.json", Json::from(Map::from_iter(values)).to_string());
    project.apply("").says(&[&summary]);
    project.assert_no_changes("");
}

#[test]
fn a_generated_file_plans_only_imports() {
    check_all(&seeds(0..24), |seed| {
        Vec::from_iter(attempt(|| check(*seed)).err().map(|it| format!("seed {seed}: {it}")))
    });
}
