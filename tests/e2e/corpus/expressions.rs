//! Runs `fixtures/expressions`.

use std::fs;

use serde_json::{Value as Json, json};

use super::json::{differences, items, parse, true_paths};
use super::{attempt, case_files, check_all, files_in, fixture, no_crash};
use crate::project::Project;

const BATCH: usize = 60;

struct Case {
    /// Its file and line, as an identifier.
    name: String,
    expr: String,
    expected: Json,
}

impl Case {
    fn needs_unknown(&self) -> bool {
        self.expr.contains("local.u")
    }

    fn needs_marks(&self) -> bool {
        self.expr.contains("sensitive(")
    }

    fn blocks(&self) -> String {
        let Self { name, expr, .. } = self;
        // The object keeps a null result, and its type, from being dropped as an output.
        let (wrapped, sensitive) = (format!("{{ v = local.{name} }}"), self.needs_marks());
        let mut blocks = format!("locals {{\n  {name} = {expr}\n}}\n");
        blocks +=
            &format!("output \"{name}\" {{\n  value = {wrapped}\n  sensitive = {sensitive}\n}}\n");
        if sensitive {
            // An output is sensitive as a whole. Only an argument shows which parts are.
            blocks +=
                &format!("resource \"terraform_data\" \"{name}\" {{\n  input = {wrapped}\n}}\n");
        }
        blocks
    }

    fn failure(&self, why: &str) -> String {
        format!("{}: {}\n{}", self.name, self.expr, why.trim_start())
    }

    /// What Esker made of it, in the form of `expected`.
    fn answer(&self, plan: &Json, outputs: &Json) -> Json {
        let (output, change) = (&outputs[&self.name], &plan["output_changes"][&self.name]);
        let value = output["value"].get("v").expect("the output has a value");
        let mut answer = json!({"type": output["type"][1]["v"], "value": value});

        let mask = inside(&change["after_unknown"], "v");
        let unknown = true_paths(mask);
        let planned = with_nulls(&change["after"]["v"], mask);
        if *mask != true && (!unknown.is_empty() || planned != *value) {
            answer["planned"] = planned;
        }
        let resource = items(&plan["resource_changes"]).find(|it| it["name"] == self.name);
        let marks = resource.map_or(&output["sensitive"], |it| {
            inside(inside(&it["change"]["after_sensitive"], "input"), "v")
        });
        for (key, paths) in [("unknown", unknown), ("sensitive", true_paths(marks))] {
            if !paths.is_empty() {
                answer[key] = paths.into();
            }
        }
        answer
    }
}

/// A mask that is `true` holds for all that is inside.
fn inside<'a>(mask: &'a Json, key: &str) -> &'a Json {
    if mask.is_object() { &mask[key] } else { mask }
}

/// Puts null at every unknown place, as the plan leaves unknown attributes out.
fn with_nulls(value: &Json, mask: &Json) -> Json {
    match (value, mask) {
        (Json::Object(fields), Json::Object(masks)) => fields
            .keys()
            .chain(masks.keys())
            .map(|key| (key, with_nulls(&value[key], &mask[key])))
            .collect(),
        (Json::Array(items), Json::Array(masks)) if items.len() == masks.len() => {
            items.iter().zip(masks).map(|(item, mask)| with_nulls(item, mask)).collect()
        }
        (_, Json::Bool(true)) => Json::Null,
        _ => value.clone(),
    }
}

/// The cases that must fail, and those that must not.
fn load() -> (Vec<Case>, Vec<Case>) {
    let mut cases = Vec::new();
    for file in case_files("expressions", "jsonl") {
        let topic = file.file_stem().unwrap().to_string_lossy();
        for (line, text) in (1..).zip(fs::read_to_string(&file).unwrap().lines()) {
            let mut expected = parse(text);
            let expr =
                serde_json::from_value(expected.as_object_mut().unwrap().remove("expr").unwrap())
                    .unwrap();
            cases.push(Case { name: format!("{topic}-line-{line}"), expr, expected });
        }
    }
    cases.into_iter().partition(|case| case.expected.get("error").is_some())
}

fn project(cases: &[Case]) -> Project {
    let mut hcl: String = cases.iter().map(Case::blocks).collect();
    if cases.iter().any(Case::needs_unknown) {
        let input = fs::read_to_string(fixture("expressions/local-u.expr")).unwrap();
        hcl += &format!("resource \"terraform_data\" \"u\" {{\n  input = {input}\n}}\n");
        hcl += "locals {\n  u = terraform_data.u.output\n}\n";
    }
    let (project, root) = (Project::new(&hcl), fixture("expressions"));
    for file in files_in(&root.join("files")) {
        project
            .write(file.strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    project
}

fn answers(cases: &[Case]) -> Vec<Json> {
    let project = project(cases);
    let run = |arguments| no_crash(project.run(arguments)).success().stdout;
    run("plan -out=saved.plan");
    let plan = parse(&run("show -json saved.plan"));
    run("apply saved.plan");
    let outputs = parse(&run("output -json"));
    cases.iter().map(|case| case.answer(&plan, &outputs)).collect()
}

/// Runs the cases in one configuration, and halves them to find any that stop it.
fn wrong_answers(cases: &[Case]) -> Vec<String> {
    let judge = |(case, answer): (&Case, Json)| {
        let differences = differences(Some(&case.expected), Some(&answer), "");
        (!differences.is_empty()).then(|| case.failure(&differences))
    };
    match (attempt(|| answers(cases)), cases) {
        (Ok(answers), _) => cases.iter().zip(answers).filter_map(judge).collect(),
        (Err(why), [case]) => vec![case.failure(&why)],
        (Err(why), _) => {
            let found: Vec<_> =
                cases.chunks(cases.len().div_ceil(2)).flat_map(wrong_answers).collect();
            if found.is_empty() {
                vec![cases[0].failure(&format!("its batch fails: {why}"))]
            } else {
                found
            }
        }
    }
}

fn assert_refused(case: &Case) {
    let run = no_crash(project(std::slice::from_ref(case)).run("plan")).exits(1);
    assert!(run.stderr.lines().any(|line| line.starts_with("Error: ")), "no error\n{run}");
    let is_missing = |text: &str| {
        let text = text.to_lowercase();
        ["unknown function", "no function named", "implemented"].iter().any(|it| text.contains(it))
    };
    let is_meant = is_missing(&case.expected["error"].to_string());
    assert!(is_meant || !is_missing(&run.stderr), "refused as a missing feature\n{run}");
}

#[test]
fn values_are_as_recorded() {
    let (_, mut cases) = load();
    // Those that need no resource run without any.
    cases.sort_by_key(|case| (case.needs_unknown(), case.needs_marks()));
    check_all(&cases.chunks(BATCH).collect::<Vec<_>>(), |batch| wrong_answers(batch));
}

#[test]
fn errors_are_refused() {
    let (cases, _) = load();
    check_all(&cases, |case| {
        Vec::from_iter(attempt(|| assert_refused(case)).err().map(|why| case.failure(&why)))
    });
}
