//! A seeded configuration whose blocks read each other in many ways, and the state that it leads to.

use std::collections::BTreeMap;

use esker_plan::Action;
use esker_value::Mode;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::harness::{Project, Stored, server};

const BLOCKS: usize = 9;
const CHILD: &str = r#"
    variable "input" {}
    resource "cloud_server" "inner" { name = var.input }
    output "name" { value = cloud_server.inner.name }
    output "id" { value = cloud_server.inner.id }
    output "passed" { value = var.input }
"#;

/// `{salt}` in a block's text is what an edit changes, and `{count}` is what it may change too.
pub(super) struct RandomConfiguration {
    blocks: Vec<String>,
    /// The attributes of each object, after an apply of the unedited text.
    applied: BTreeMap<String, [Option<String>; 2]>,
    /// The blocks that an edit changes, each with its new count.
    edits: BTreeMap<usize, u32>,
}

impl RandomConfiguration {
    pub fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut blocks, mut readable) = (Vec::new(), Vec::new());
        (0..BLOCKS).for_each(|at| blocks.push(block(&mut rng, at, &mut readable)));
        let edits = (0..rng.random_range(0..3))
            .map(|_| (rng.random_range(0..BLOCKS), rng.random_range(1..4)))
            .collect();
        let mut this = Self { blocks, applied: BTreeMap::new(), edits };
        while this.apply_what_is_known() {}
        this
    }

    /// The edited configuration, with the state of the unedited one and a service of its own.
    pub fn edited(&self) -> Project {
        self.project(&self.edits)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        self.applied.keys()
    }

    fn project(&self, edits: &BTreeMap<usize, u32>) -> Project {
        let text = self.blocks.iter().enumerate().map(|(at, text)| {
            let (salt, count) = edits.get(&at).map_or(("old", 2), |count| ("new", *count));
            text.replace("{salt}", salt).replace("{count}", &count.to_string())
        });
        let stored = |(address, values): (&String, &[Option<String>; 2])| -> Stored {
            let set = ["name", "zone"].into_iter().zip(values);
            let set = set.filter_map(|(name, value)| Some((name, value.as_ref()?)));
            set.fold(server(address), |it, (name, value)| it.with(name, value))
        };
        Project::new(&String::from_iter(text))
            .with_child(CHILD)
            .with_state(self.applied.iter().map(stored))
    }

    /// Stores each object whose arguments are known. False if the plan was empty.
    fn apply_what_is_known(&mut self) -> bool {
        let planned = self.project(&BTreeMap::new()).plan();
        let changes = &planned.plan().changes;
        for change in changes.iter().filter(|it| it.key.address.resource.mode == Mode::Managed) {
            assert_eq!(change.action, Action::Create);
            let values = ["name", "zone"].map(|name| change.after.get(name).unwrap());
            if values.iter().all(|it| !it.has_unknown()) {
                self.applied
                    .insert(change.key.to_string(), values.map(|it| it.as_str().map(Into::into)));
            }
        }
        !changes.is_empty()
    }
}

/// `readable` has expressions for strings from the earlier blocks, and gets those of this one.
fn block(rng: &mut StdRng, at: usize, readable: &mut Vec<String>) -> String {
    let inputs = (0..rng.random_range(0..3)).filter_map(|_| readable.choose(rng));
    let inputs = String::from_iter(inputs.map(|it| format!("${{{it}}}")));
    let (value, own) = (format!("\"{{salt}}{inputs}\""), format!("cloud_server.b{at}"));
    let server = |body: &str| format!("resource \"cloud_server\" \"b{at}\" {{\n{body}\n}}\n");
    let module = |body: &str| format!("module \"b{at}\" {{\nsource = \"./child\"\n{body}\n}}\n");
    let (text, results) = match rng.random_range(0..9) {
        // Its drift is no change of its own, and reaches what reads it.
        0 | 1 => (
            server("name = \"{salt}\"\nlifecycle { ignore_changes = [name] }"),
            vec![format!("{own}.name")],
        ),
        2 => (server(&format!("name = {value}")), vec![format!("{own}.name"), format!("{own}.id")]),
        3 => (server(&format!("zone = {value}")), vec![format!("{own}.zone"), format!("{own}.id")]),
        4 => (
            server(&format!("count = {{count}}\nname = \"${{count.index}}{inputs}\"")),
            vec![format!("{own}[0].name"), format!("({own}[*].id)[0]")],
        ),
        5 => (
            server(&format!("for_each = {{ x = {value}, y = \"y\" }}\nname = each.value")),
            vec![format!("{own}[\"x\"].name"), format!("{own}[\"y\"].id")],
        ),
        6 => (format!("locals {{ b{at} = {value} }}\n"), vec![format!("local.b{at}")]),
        7 => (
            format!("data \"cloud_image\" \"b{at}\" {{ name = {value} }}\n"),
            vec![format!("data.cloud_image.b{at}.id")],
        ),
        _ => (
            module(&format!("count = {{count}}\ninput = \"${{count.index}}{inputs}\"")),
            ["name", "id", "passed"].map(|it| format!("module.b{at}[0].{it}")).into(),
        ),
    };
    readable.extend(results);
    text
}
