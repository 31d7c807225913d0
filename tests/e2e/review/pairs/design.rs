//! A random configuration whose blocks refer to earlier ones, and edits to it.

use std::fmt;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

pub const MODULE: &str = r#"
variable "fixed" { type = string }
variable "loose" { type = string }
resource "terraform_data" "inner" {
  triggers_replace = var.fixed
  input            = var.loose
}
output "id" { value = terraform_data.inner.id }
output "echo" { value = var.loose }
"#;

/// A block's header, its arguments with `A` and `B` for two expressions, and the strings that it has.
type Template = (&'static str, &'static str, &'static [&'static str]);

const TEMPLATES: [Template; 9] = [
    (
        "resource \"lab_thing\"",
        "name = \"n\"\n  kind = A\n  note = B",
        &["id", "etag", "zone", "kind", "label"],
    ),
    ("resource \"lab_thing\"", "name = A\n  host = B", &["id", "etag", "name"]),
    (
        "resource \"lab_thing\"",
        "name = \"n\"\n  script = A\n  list = [{ name = \"e\", kind = B }]",
        &["id", "script", "list[0].id"],
    ),
    (
        "resource \"lab_thing\"",
        "name = \"n\"\n  zone = A\n  set = [{ name = \"e\", note = B }]",
        &["id", "zone"],
    ),
    (
        "resource \"terraform_data\"",
        "triggers_replace = A\n  input = B",
        &["id", "output", "input"],
    ),
    ("resource \"null_resource\"", "triggers = { a = A, b = B }", &["id", "triggers.a"]),
    (
        "resource \"random_id\"",
        "byte_length = 4\n  prefix = A\n  keepers = { b = B }",
        &["hex", "id"],
    ),
    ("data \"null_data_source\"", "inputs = { a = A, b = B }", &["outputs.a"]),
    ("module", "source = \"./part\"\n  fixed = A\n  loose = B", &["id", "echo"]),
];
const REPETITIONS: [&str; 8] = [
    "",
    "",
    "",
    "",
    "count = 1",
    "count = 2",
    "count = var.width",
    "for_each = toset([\"0\", var.set])",
];
const WRAPPERS: [&str; 7] = [
    "lower(@)",
    "upper(@)",
    "\"x-${@}\"",
    "substr(@, 0, 2)",
    "(var.set == \"a\" ? @ : \"other\")",
    "(length(@) > 3 ? \"long\" : \"short\")",
    "join(\"-\", [for it in [@, \"z\"] : it])",
];

#[derive(Clone)]
struct Term {
    /// A block, and the position of one of its strings. Without one, or if that is gone, `text`.
    source: Option<(usize, usize)>,
    text: &'static str,
    wrapper: Option<&'static str>,
}

#[derive(Clone)]
struct Block {
    template: Template,
    terms: [Term; 2],
    repetition: &'static str,
    ignores_changes: bool,
    trigger: Option<usize>,
    is_present: bool,
    is_moved: bool,
}

#[derive(Clone)]
pub struct Design {
    setting: &'static str,
    blocks: Vec<Block>,
}

fn term(earlier: usize, random: &mut StdRng) -> Term {
    let source = (earlier > 0 && random.random_bool(0.6))
        .then(|| (random.random_range(0..earlier), random.random_range(0..60)));
    let text =
        ["\"a\"", "\"b\"", "\"B\"", "var.set", "var.unset", "local.both"].choose(random).unwrap();
    Term {
        source,
        text,
        wrapper: WRAPPERS.choose(random).copied().filter(|_| random.random_bool(0.3)),
    }
}

impl Design {
    pub fn new(random: &mut StdRng) -> Self {
        let mut design = Self { setting: "a", blocks: Vec::new() };
        (0..random.random_range(4..9)).for_each(|_| design.add(random));
        design
    }

    fn add(&mut self, random: &mut StdRng) {
        let earlier = self.blocks.len();
        self.blocks.push(Block {
            template: *TEMPLATES.choose(random).unwrap(),
            terms: [term(earlier, random), term(earlier, random)],
            repetition: REPETITIONS.choose(random).unwrap(),
            ignores_changes: random.random_bool(0.1),
            trigger: (earlier > 0 && random.random_bool(0.15))
                .then(|| random.random_range(0..earlier)),
            is_present: true,
            is_moved: false,
        });
    }

    pub fn edit(&mut self, random: &mut StdRng) {
        let (at, side) = (random.random_range(0..self.blocks.len()), random.random_range(0..2));
        let block = &mut self.blocks[at];
        match random.random_range(0..12) {
            0..4 => block.terms[side] = term(at, random),
            4 | 5 => block.terms[side].wrapper = WRAPPERS.choose(random).copied(),
            6 => block.repetition = REPETITIONS.choose(random).unwrap(),
            7 => block.is_present = false,
            8 => block.is_moved = true,
            9 => block.ignores_changes ^= true,
            10 => self.setting = "b",
            _ => self.add(random),
        }
    }

    fn address(&self, at: usize, letter: char) -> String {
        let header = self.blocks[at]
            .template
            .0
            .replace("resource \"", "")
            .replace(" \"", ".")
            .replace('"', "");
        format!("{header}.{letter}{at}")
    }

    fn present_address(&self, at: usize) -> Option<String> {
        let block = &self.blocks[at];
        block.is_present.then(|| self.address(at, if block.is_moved { 'm' } else { 'b' }))
    }

    /// That of an instance that the block always has.
    fn key(&self, at: usize) -> &'static str {
        match self.blocks[at].repetition.split(' ').next() {
            Some("count") => "[0]",
            Some("for_each") => "[\"0\"]",
            _ => "",
        }
    }

    fn expression(&self, term: &Term) -> String {
        let reference = term.source.and_then(|(at, choice)| {
            let (strings, key) = (self.blocks[at].template.2, self.key(at));
            Some(format!("{}{key}.{}", self.present_address(at)?, strings[choice % strings.len()]))
        });
        term.wrapper.unwrap_or("@").replace('@', &reference.unwrap_or(term.text.into()))
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "variable \"set\" {{ default = \"{}\" }}", self.setting)?;
        writeln!(
            f,
            "variable \"unset\" {{ type = string }}\nvariable \"width\" {{ type = number }}"
        )?;
        writeln!(f, "locals {{ both = \"${{var.set}}-${{var.unset}}\" }}")?;
        for (at, block) in self.blocks.iter().enumerate() {
            let Some(address) = self.present_address(at) else { continue };
            let (header, arguments, _) = block.template;
            let [a, b] = block.terms.each_ref().map(|term| self.expression(term));
            let arguments = arguments
                .replace("= A", "= \0")
                .replace("= B", &format!("= {b}"))
                .replace('\0', &a);
            writeln!(
                f,
                "{header} \"{}\" {{\n  {}\n  {arguments}",
                address.rsplit('.').next().unwrap(),
                block.repetition
            )?;
            if header.starts_with("resource") {
                let is_resource = |at: &usize| self.blocks[*at].template.0.starts_with("resource");
                let trigger = block
                    .trigger
                    .filter(is_resource)
                    .and_then(|at| {
                        Some(
                            self.present_address(at)? + if at % 2 == 0 { self.key(at) } else { "" },
                        )
                    })
                    .unwrap_or_default();
                let ignored = if block.ignores_changes { "all" } else { "[]" };
                writeln!(
                    f,
                    "  lifecycle {{\n    ignore_changes = {ignored}\n    replace_triggered_by = [{trigger}]\n  }}"
                )?;
            }
            writeln!(f, "}}")?;
            if block.is_moved && !header.starts_with("data") {
                writeln!(f, "moved {{\n  from = {}\n  to = {address}\n}}", self.address(at, 'b'))?;
            }
        }
        Ok(())
    }
}
