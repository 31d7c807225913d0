//! Reduces `show -json` to what a scenario's recording holds.

use std::cmp::Reverse;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};
use serde_json::{Map, Value as Json, json};

use super::json::{items, true_paths};

pub type Table = Map<String, Json>;

/// The attributes whose values a provider makes up.
fn generated_attributes(resource_type: &Json) -> &'static [&'static str] {
    match resource_type.as_str().unwrap_or_default() {
        "terraform_data" | "null_resource" | "random_pet" => &["id"],
        "random_id" => &["id", "hex", "dec"],
        "random_password" => &["result", "bcrypt_hash"],
        "random_string" | "random_uuid" => &["result"],
        _ => &[],
    }
}

/// Names each generated value `<id1>`, `<result2>` and so on, for a whole scenario.
pub struct Recorder<'a> {
    source: &'a str,
    /// Values and their names, the longest value first.
    names: Vec<(String, String)>,
    count: usize,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, names: Vec::new(), count: 0 }
    }

    pub fn plan(&mut self, plan: &Json) -> Table {
        let changes = self.changes(&plan["resource_changes"]);
        let drift = self.changes(&plan["resource_drift"]);
        let outputs = plan["output_changes"].as_object().into_iter().flatten().map(|(name, it)| {
            let mut change = outline(it);
            change.extend(["before", "after"].map(|side| (side.into(), self.mask(&it[side]))));
            (name, change)
        });
        table(
            json!({"resource_changes": changes, "resource_drift": drift, "output_changes": outputs.collect::<Json>()}),
        )
    }

    pub fn state(&mut self, state: &Json) -> Table {
        let resources = resources_in(&state["values"]["root_module"]);
        let objects = self.by_address(resources, "deposed_key", |it| {
            let tainted = Some(true).filter(|_| it["tainted"] == true);
            let (values, sensitive) =
                (without_nulls(&it["values"]), paths(&it["sensitive_values"]));
            table(json!({"tainted": tainted, "values": values, "sensitive": sensitive}))
        });
        table(json!({"state": objects, "outputs": self.mask(&state["values"]["outputs"])}))
    }

    fn changes(&mut self, changes: &Json) -> Table {
        self.by_address(items(changes).collect(), "deposed", |it| {
            let mut change = outline(&it["change"]);
            change.extend(table(json!({
                "action_reason": it["action_reason"],
                "previous_address": it["previous_address"],
                "before": without_nulls(&it["change"]["before"]),
                "after": without_nulls(&it["change"]["after"]),
            })));
            change
        })
    }

    /// Deposed objects are numbered, as their keys are random.
    fn by_address(
        &mut self,
        mut objects: Vec<&Json>,
        deposed: &str,
        reduce: impl Fn(&Json) -> Table,
    ) -> Table {
        objects.sort_by_key(|it| it["address"].as_str());
        for it in &objects {
            for values in [&it["change"]["before"], &it["change"]["after"], &it["values"]] {
                self.learn(&it["type"], values);
            }
        }
        let mut entries: Vec<_> =
            objects.iter().map(|it| (it, self.mask(&reduce(it).into()))).collect();
        entries.sort_by_key(|(_, body)| body.to_string());
        let mut found = Table::new();
        for (object, body) in entries {
            let address = object["address"].as_str().unwrap();
            let mut numbered = (1..).map(|number| format!("{address} (deposed {number})"));
            let key = object.get(deposed).and_then(|_| numbered.find(|it| !found.contains_key(it)));
            assert!(
                found.insert(key.unwrap_or(address.into()), body).is_none(),
                "{address} is listed twice"
            );
        }
        found
    }

    fn name_of(&self, value: &Json) -> Option<String> {
        self.names.iter().find(|(known, _)| value == known).map(|(_, name)| name.clone())
    }

    fn learn(&mut self, resource_type: &Json, values: &Json) {
        for attribute in generated_attributes(resource_type) {
            // A value that the scenario spells out is not generated.
            if let Some(value) = values[attribute].as_str().filter(|it| !self.source.contains(it))
                && self.name_of(&values[attribute]).is_none()
            {
                self.count += 1;
                self.names.push((value.into(), format!("<{attribute}{}>", self.count)));
            }
        }
        // A `random_id`'s `b64_std` equals its `id` by chance, so it has that name either way.
        if let (Some(text), Some(name)) = (values["b64_std"].as_str(), self.name_of(&values["id"]))
        {
            self.names.push((text.trim_end_matches('=').into(), name));
        }
        self.names.sort_by_key(|(value, _)| Reverse(value.len()));
    }

    pub fn mask(&self, value: &Json) -> Json {
        match value {
            Json::Object(fields) => {
                fields.iter().map(|(key, it)| (self.mask_text(key), self.mask(it))).collect()
            }
            Json::Array(items) => items.iter().map(|it| self.mask(it)).collect(),
            Json::String(text) => self.mask_text(text).into(),
            _ => value.clone(),
        }
    }

    fn mask_text(&self, text: &str) -> String {
        static TIME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ").unwrap());
        let text = self
            .names
            .iter()
            .fold(text.to_owned(), |text, (value, name)| text.replace(value, name));
        let is_now = |time: Timestamp| time.duration_until(Timestamp::now()).as_hours() == 0;
        let mask = |time: &Captures<'_>| {
            if time[0].parse().is_ok_and(is_now) { "<now>".into() } else { time[0].to_owned() }
        };
        TIME.replace_all(&text, mask).into()
    }
}

/// The status of each instance that has conditions, or of its block if it has no instances.
pub fn verdicts(plan: &Json) -> Json {
    let checked = items(&plan["checks"]).flat_map(|block| match block["instances"].as_array() {
        Some(instances) if !instances.is_empty() => instances.iter().collect(),
        _ => vec![block],
    });
    checked
        .map(|it| (it["address"]["to_display"].as_str().unwrap(), it["status"].clone()))
        .collect()
}

/// The entries of an object that are neither null nor empty.
pub fn table(object: Json) -> Table {
    let mut table: Table = serde_json::from_value(object).unwrap();
    table.retain(|_, value| ![Json::Null, json!([]), json!({})].contains(value));
    table
}

fn without_nulls(object: &Json) -> Json {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

/// What changes of resources and of outputs have in common.
fn outline(change: &Json) -> Table {
    let mut replace_paths: Vec<&Json> = items(&change["replace_paths"]).collect();
    replace_paths.sort_by_key(ToString::to_string);
    table(json!({
        "actions": change["actions"],
        "replace_paths": replace_paths,
        "importing": change["importing"]["id"],
        "after_unknown": paths(&change["after_unknown"]),
        "before_sensitive": paths(&change["before_sensitive"]),
        "after_sensitive": paths(&change["after_sensitive"]),
    }))
}

/// Such as `.input[0]`, or `.` for the whole value.
fn paths(mask: &Json) -> Vec<String> {
    let spell =
        |step: &Json| step.as_str().map_or_else(|| format!("[{step}]"), |key| format!(".{key}"));
    true_paths(mask)
        .iter()
        .map(|path| if path.is_empty() { ".".into() } else { path.iter().map(spell).collect() })
        .collect()
}

fn resources_in(module: &Json) -> Vec<&Json> {
    items(&module["resources"])
        .chain(items(&module["child_modules"]).flat_map(resources_in))
        .collect()
}
