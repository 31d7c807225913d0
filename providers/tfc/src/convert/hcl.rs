//! Writes HCL in its canonical layout.

use esker_value::{Quoted, is_identifier};

pub type Body = Vec<(String, Expression)>;

pub enum Expression {
    Text(String),
    /// Source text on one line.
    Bare(String),
    List(Vec<Expression>),
    Object(Body),
}

const INDENT: &str = "  ";

/// `header` is such as `provider "tfc"`.
pub fn block(header: &str, body: &Body) -> String {
    format!("{header} {}\n", braces(body, ""))
}

impl Expression {
    fn render(&self, indent: &str) -> String {
        match self {
            Self::Text(text) => Quoted(text).to_string(),
            Self::Bare(source) => source.clone(),
            Self::Object(body) => braces(body, indent),
            Self::List(items) if items.iter().any(|item| matches!(item, Self::Object(_))) => {
                let inner = format!("{indent}{INDENT}");
                let lines = items.iter().map(|item| format!("{inner}{},\n", item.render(&inner)));
                format!("[\n{}{indent}]", lines.collect::<String>())
            }
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(|item| item.render(indent)).collect();
                format!("[{}]", items.join(", "))
            }
        }
    }
}

/// The `=` of neighbours are aligned, if their values take one line.
fn braces(body: &Body, indent: &str) -> String {
    if body.is_empty() {
        return "{}".into();
    }
    let inner = format!("{indent}{INDENT}");
    let entries: Vec<_> =
        body.iter().map(|(name, value)| (key(name), value.render(&inner))).collect();
    let mut text = "{\n".to_owned();
    for run in entries.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
        let width = run.iter().map(|(key, _)| key.chars().count()).max().unwrap_or_default();
        text.extend(run.iter().map(|(key, value)| format!("{inner}{key:width$} = {value}\n")));
    }
    text + indent + "}"
}

fn key(name: &str) -> String {
    let is_bare = is_identifier(name) && !matches!(name, "for" | "null" | "true" | "false");
    if is_bare { name.into() } else { Quoted(name).to_string() }
}
