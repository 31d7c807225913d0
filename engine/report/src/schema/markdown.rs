//! Reference pages. Lists rather than tables, so that a page also reads well in a terminal.

use esker_value::schema::{Attribute, Block, Package, Requirement, Rule, Syntax};
use esker_value::{Mode, Schema};

use super::text::{code, prose, setter, shown, type_name};

/// Documents a provider, or just its one type if it has nothing else.
pub fn markdown(package: &Package) -> String {
    let mut page = Page::default();
    let is_one_type = package.settings.is_none() && package.types.len() == 1;
    if !is_one_type {
        page.paragraph(format!("# Provider {}", code(package.name())));
        page.overview(package);
    }
    for (mode, title) in [
        (Mode::Managed, "Resource"),
        (Mode::Data, "Data source"),
        (Mode::Ephemeral, "Ephemeral resource"),
    ] {
        for (name, schema) in package.types_of(mode) {
            page.paragraph(format!(
                "{} {title} {}",
                if is_one_type { "#" } else { "##" },
                code(name)
            ));
            page.schema(schema);
        }
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn paragraph(&mut self, text: impl AsRef<str>) {
        if !text.as_ref().is_empty() {
            let gap = if self.0.is_empty() { "" } else { "\n" };
            self.0.push_str(&format!("{gap}{}\n", text.as_ref().trim_end()));
        }
    }

    fn overview(&mut self, package: &Package) {
        self.paragraph(prose(package.settings.as_ref().map_or("", |it| &it.description)));
        let mut facts = String::new();
        if package.address.contains('/') {
            facts += &format!("- Source: {}\n", code(&package.address));
        }
        for (mode, title) in [
            (Mode::Managed, "Resources"),
            (Mode::Data, "Data sources"),
            (Mode::Ephemeral, "Ephemeral resources"),
        ] {
            let names: Vec<String> = package.types_of(mode).map(|(name, _)| code(name)).collect();
            if !names.is_empty() {
                facts += &format!("- {title}: {}\n", names.join(", "));
            }
        }
        self.paragraph(facts);
        if let Some(settings) = package.settings.as_ref().filter(|it| it.block.iter().len() > 0) {
            self.paragraph("## Settings");
            self.paragraph(deprecation(&settings.deprecated));
            self.block(&settings.block);
        }
    }

    fn schema(&mut self, schema: &Schema) {
        self.paragraph(deprecation(&schema.deprecated));
        for paragraph in schema.description.replace("\r\n", "\n").split("\n\n") {
            self.paragraph(prose(paragraph));
        }
        if schema.version > 0 {
            self.paragraph(format!("Schema version {}.", schema.version));
        }
        self.block(&schema.block);
    }

    fn block(&mut self, block: &Block) {
        let (mut arguments, mut results) = (String::new(), String::new());
        for (name, attribute) in in_order(block) {
            let list = if attribute.is_settable() { &mut arguments } else { &mut results };
            item(list, name, attribute, 0, false);
        }
        let rules =
            block.rules.iter().map(|rule| format!("- {}\n", prose(&rule.to_string()))).collect();
        for (title, list) in [("Arguments:", arguments), ("Rules:", rules), ("Read-only:", results)]
        {
            if !list.is_empty() {
                self.paragraph(title);
                self.paragraph(list);
            }
        }
    }
}

/// What is required, what is optional, and then the rest.
fn in_order(block: &Block) -> Vec<(&str, &Attribute)> {
    let mut attributes: Vec<_> = block.iter().map(|(name, it)| (name.as_str(), it)).collect();
    attributes.sort_by_key(|(_, it)| (!it.required, !it.optional));
    attributes
}

fn item(list: &mut String, name: &str, it: &Attribute, depth: usize, in_secret: bool) {
    let (is_secret, nested) = (in_secret || it.sensitive, it.nested());
    let whole = Rule::Check(Requirement::Whole);
    let ty = if it.rules.contains(&whole) { "whole number".into() } else { type_name(it) };
    let mut facts = vec![prose(&ty)];
    facts.extend(nested.filter(|_| it.is_settable()).and_then(|nested| match nested.syntax {
        Syntax::Attribute => None,
        Syntax::Blocks => Some("written as blocks".into()),
        Syntax::Either => Some("may be written as blocks".into()),
    }));
    facts.extend((it.is_settable() || depth > 0).then(|| setter(it).into()));
    let default = it.default.as_ref().map(|value| shown(value, in_secret || it.has_secrets()));
    facts.extend(default.map(|value| format!("default {}", code(&value))));
    facts.extend(it.sensitive.then(|| "sensitive".into()));

    let mut sentences = vec![deprecation(&it.deprecated), sentence(&it.description)];
    // No check ever sees a value that cannot be set.
    let own = it.rules.iter().filter(|rule| it.is_settable() || !matches!(rule, Rule::Check(_)));
    let own = own.filter(|rule| **rule != whole);
    let rules = own.chain(nested.into_iter().flat_map(|nested| &nested.block.rules));
    sentences.extend(rules.map(|rule| prose(&rule.to_string())));
    sentences.extend(
        it.original_name.iter().map(|name| format!("Its original name is {}.", code(name))),
    );
    sentences.retain(|sentence| !sentence.is_empty());

    let (indent, colon) = ("  ".repeat(depth), if sentences.is_empty() { "" } else { ": " });
    let (name, facts, sentences) = (code(name), facts.join(", "), sentences.join(" "));
    list.push_str(&format!("{indent}- {name} ({facts}){colon}{sentences}\n"));
    for (name, inner) in nested.map(|nested| in_order(&nested.block)).unwrap_or_default() {
        item(list, name, inner, depth + 1, is_secret);
    }
}

/// With a full stop, as more may follow.
fn sentence(text: &str) -> String {
    let text = prose(text);
    if text.is_empty() || text.ends_with(['.', '!', '?', ':']) { text } else { text + "." }
}

fn deprecation(advice: &Option<String>) -> String {
    match advice.as_deref().map(sentence) {
        None => String::new(),
        Some(advice) if advice.is_empty() => "**Deprecated.**".into(),
        Some(advice) => format!("**Deprecated:** {advice}"),
    }
}
