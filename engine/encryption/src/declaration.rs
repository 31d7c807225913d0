//! What the `encryption` block and `TF_ENCRYPTION` say together, before anything is evaluated.

use std::collections::BTreeMap;

use esker_lang::{Block, Body, Expr, Module, parse_body, parse_encryption_json};
use esker_value::{Diagnostic, Diagnostics, Environment, Source, Span};

pub(crate) const VARIABLE: &str = "TF_ENCRYPTION";

type Result<T = ()> = std::result::Result<T, Diagnostics>;

#[derive(Default)]
pub(crate) struct Declaration {
    /// By their addresses, such as `key_provider.pbkdf2.main` or `method.aes_gcm.main`.
    parts: BTreeMap<String, Block>,
    pub state: Choice,
    pub plan: Choice,
    /// The default one, and one for each data source that has its own.
    pub remote_states: BTreeMap<String, Choice>,
}

/// The method for one kind of file.
#[derive(Default)]
pub(crate) struct Choice {
    method: Option<Expr>,
    fallback: Option<Box<Self>>,
    pub enforced: Vec<Expr>,
    pub span: Option<Span>,
}

impl Declaration {
    /// The variable overrides the block, setting by setting.
    pub fn new(root: &Module, environment: &Environment) -> Result<Self> {
        if let [first, second, ..] = &root.encryption[..] {
            let error = Diagnostic::error("A module can have only one `encryption` block");
            return Err(error.at(second.span).also(first.span, "the first is here").into());
        }
        let mut declaration = Self::default();
        root.encryption.iter().try_for_each(|block| declaration.add(&block.body))?;
        if let Some(text) = environment.text(VARIABLE).filter(|it| !it.trim().is_empty()) {
            let parse =
                if text.trim_start().starts_with('{') { parse_encryption_json } else { parse_body };
            declaration.add(&parse(Source::confidential(VARIABLE, text))?)?;
        }
        Ok(declaration)
    }

    /// The block that `reference` names, with its address. `kind` is `method` or `key_provider`.
    pub fn find(&self, kind: &str, reference: &Expr) -> Result<(&str, &Block)> {
        // It is no value, so its text is read: bare, in quotes, or with `["NAME"]` for a step.
        let names =
            reference.span().text().split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let address = Vec::from_iter(names.filter(|name| !name.is_empty())).join(".");
        let found = self.parts.get_key_value(&address).filter(|(_, block)| block.type_name == kind);
        found.map(|(address, block)| (address.as_str(), block)).ok_or_else(|| {
            Diagnostic::error(format!(
                "This does not refer to a `{kind}` in the `encryption` block"
            ))
            .help(format!("write `{kind}.TYPE.NAME`"))
            .suggest(&address, self.parts.keys())
            .at(reference.span())
            .into()
        })
    }

    fn add(&mut self, body: &Body) -> Result {
        refuse_other_arguments(body, &[])?;
        for block in &body.blocks {
            match (block.type_name.as_str(), &block.labels[..]) {
                (kind @ ("key_provider" | "method"), [ty, name]) => {
                    let known = self.parts.entry(format!("{kind}.{}.{}", ty.text, name.text));
                    merge(&mut known.or_insert_with(|| block.clone()).body, &block.body);
                }
                ("state", []) => self.state.add(block, true)?,
                ("plan", []) => self.plan.add(block, true)?,
                ("remote_state_data_sources", []) => {
                    refuse_other_arguments(&block.body, &[])?;
                    for inner in &block.body.blocks {
                        let name = match (inner.type_name.as_str(), &inner.labels[..]) {
                            ("default", []) => String::new(),
                            ("remote_state_data_source", [name]) => name.text.to_string(),
                            _ => return Err(unsupported(inner)),
                        };
                        self.remote_states.entry(name).or_default().add(inner, false)?;
                    }
                }
                _ => return Err(unsupported(block)),
            }
        }
        Ok(())
    }
}

impl Choice {
    /// The method, and then each fallback.
    pub fn methods(&self) -> impl Iterator<Item = &Expr> {
        std::iter::successors(Some(self), |it| it.fallback.as_deref())
            .filter_map(|it| it.method.as_ref())
    }

    fn add(&mut self, block: &Block, may_enforce: bool) -> Result {
        refuse_other_arguments(
            &block.body,
            if may_enforce { &["method", "enforced"] } else { &["method"] },
        )?;
        let argument = |name| block.body.attribute(name).map(|it| it.value.clone());
        self.method = argument("method").or(self.method.take());
        self.enforced.extend(argument("enforced"));
        self.span = Some(block.span);
        for inner in &block.body.blocks {
            if inner.type_name != "fallback" || !inner.labels.is_empty() {
                return Err(unsupported(inner));
            }
            self.fallback.insert(Box::default()).add(inner, false)?;
        }
        Ok(())
    }
}

fn merge(base: &mut Body, other: &Body) {
    base.attributes.retain(|it| other.attribute(&it.name).is_none());
    base.attributes.extend(other.attributes.iter().cloned());
    base.blocks.retain(|it| other.blocks.iter().all(|new| new.type_name != it.type_name));
    base.blocks.extend(other.blocks.iter().cloned());
}

pub(crate) fn refuse_other_arguments(body: &Body, known: &[&str]) -> Result {
    let Some(other) = body.attributes.iter().find(|it| !known.contains(&it.name.as_str())) else {
        return Ok(());
    };
    let error = Diagnostic::error(format!(
        "Unsupported argument `{}` in the `encryption` block",
        other.name
    ));
    Err(error.suggest(&other.name, known).at(other.name_span).into())
}

fn unsupported(block: &Block) -> Diagnostics {
    Diagnostic::error(format!("A `{}` block with these labels is not allowed here", block.type_name))
        .help("an `encryption` block has `key_provider`, `method`, `state`, `plan` and `remote_state_data_sources`")
        .at(block.span)
        .into()
}
