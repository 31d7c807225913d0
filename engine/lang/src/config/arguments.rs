//! Taking the arguments and blocks that the language itself defines out of a body.

use esker_value::{Diagnostic, Diagnostics, Span, Text, Type, Value, convert, is_identifier};

use super::{ProviderName, Repetition};
use crate::eval::evaluate_constant;
use crate::syntax::{Access, AccessKind, Block, Body, Expr, Kind, Named};
use crate::{Reference, Target, not_supported};

/// A block whose parts are taken one by one.
pub(super) struct Arguments<'d> {
    type_name: Text,
    pub span: Span,
    body: Body,
    /// The names that were asked for, to suggest.
    known: Vec<&'static str>,
    pub errors: &'d mut Diagnostics,
}

/// The labels of a block, if it has one for each of `meanings`.
pub(super) fn labels<const N: usize>(
    block: &Block,
    meanings: [&str; N],
) -> Result<[Text; N], Diagnostic> {
    let texts: Vec<Text> = block.labels.iter().map(|label| label.text.clone()).collect();
    let type_name = &block.type_name;
    let texts = texts.try_into().map_err(|_| {
        let form: String = meanings.iter().map(|meaning| format!(" \"{meaning}\"")).collect();
        Diagnostic::error(format!("Wrong number of labels for a `{type_name}` block"))
            .help(format!("write `{type_name}{form} {{ … }}`"))
            .at(block.span)
    })?;
    match block.labels.iter().find(|label| !is_identifier(&label.text)) {
        Some(label) => Err(invalid_name(label.span)),
        None => Ok(texts),
    }
}

pub(super) fn invalid_name(span: Span) -> Diagnostic {
    Diagnostic::error("Invalid name")
        .help("a name must start with a letter or `_`, and may contain only letters, digits, `_` and `-`")
        .at(span)
}

/// A constant of a primitive type, unless it is null.
pub(super) fn constant(expr: &Expr, name: &str, ty: Type) -> Result<Option<Value>, Diagnostic> {
    let value = convert(&evaluate_constant(expr)?, ty).map_err(|error| {
        Diagnostic::error(format!("Invalid value for `{name}`: {error}")).at(expr.span)
    })?;
    Ok((!value.is_null()).then_some(value))
}

/// A name and its steps, also in the quotes that early versions of the language needed.
pub(super) fn as_named(expr: &Expr) -> Option<Named> {
    // `null` is also the name of a provider.
    let is_null = |expr: &Expr| expr.folded().is_some_and(Value::is_null);
    let null = |steps: &[Access]| Some(Named { root: "null".into(), steps: steps.into() });
    match &expr.kind {
        Kind::Named(named) => return Some(named.clone()),
        Kind::Access(base, steps) if is_null(base) => return null(steps),
        _ if is_null(expr) => return null(&[]),
        _ => {}
    }
    let parts: Vec<&str> = expr.as_literal_text()?.split('.').collect();
    let step =
        |name: &&str| Access { kind: AccessKind::Attribute((*name).into()), span: expr.span };
    let named = Named { root: parts[0].into(), steps: parts[1..].iter().map(step).collect() };
    parts.into_iter().all(is_identifier).then_some(named)
}

/// `aws` or `aws.east`.
pub(super) fn provider_name(expr: &Expr) -> Result<ProviderName, Diagnostic> {
    match provider_instance(expr)? {
        (name, None) => Ok(name),
        (_, Some(key)) => {
            Err(Diagnostic::error("A provider configuration cannot have an instance key here")
                .at(key.span))
        }
    }
}

/// The same, or `aws.regional[KEY]`.
pub(super) fn provider_instance(expr: &Expr) -> Result<(ProviderName, Option<Expr>), Diagnostic> {
    let instance = as_named(expr).and_then(|Named { root: local_name, steps }| {
        let (alias, key) = match &*steps {
            [] => (None, None),
            [alias] => (Some(alias.as_attribute()?), None),
            [alias, Access { kind: AccessKind::Index(key), .. }] => {
                (Some(alias.as_attribute()?), Some(Expr::clone(key)))
            }
            _ => return None,
        };
        Some((ProviderName { local_name, alias: alias.cloned() }, key))
    });
    instance.ok_or_else(|| {
        Diagnostic::error("Expected the name of a provider configuration")
            .help("write `NAME`, `NAME.ALIAS` or `NAME.ALIAS[KEY]`; only the key can be computed")
            .at(expr.span)
    })
}

/// The elements of a list that must be written out.
pub(super) fn written_list<'e>(expr: &'e Expr, name: &str) -> Result<&'e [Expr], Diagnostic> {
    expr.as_tuple().ok_or_else(|| {
        Diagnostic::error(format!("`{name}` must be a static list in brackets")).at(expr.span)
    })
}

fn dependency(expr: &Expr) -> Result<Reference, Diagnostic> {
    let error = || {
        Diagnostic::error(
            "`depends_on` must refer to whole resources or modules, not attributes or expressions",
        )
        .help("name a resource or a module, as in `[terraform_data.a, module.b]`")
        .at(expr.span)
    };
    let named = as_named(expr).ok_or_else(error)?;
    let split = named.split(expr.span)?;
    match (&split.target, split.rest) {
        (_, []) => Ok(split.into_reference()),
        (Target::Resource(_) | Target::Module(_), [key]) if key.as_literal_key().is_some() => {
            Ok(split.into_reference())
        }
        _ => Err(error()),
    }
}

impl<'d> Arguments<'d> {
    pub fn new(block: Block, errors: &'d mut Diagnostics) -> Self {
        let Block { type_name, span, body, .. } = block;
        Self { type_name, span, body, known: Vec::new(), errors }
    }

    pub fn report(&mut self, error: Diagnostic, span: Span) {
        self.errors.push(error.at(span));
    }

    pub fn take(&mut self, name: &'static str) -> Option<Expr> {
        self.known.push(name);
        let at = self.body.attributes.iter().position(|attribute| attribute.name == name)?;
        Some(self.body.attributes.remove(at).value)
    }

    /// A missing one gets an unknown placeholder, so that the block is still declared.
    pub fn required(&mut self, name: &'static str) -> Expr {
        self.take(name).unwrap_or_else(|| {
            self.report(
                Diagnostic::error(format!("The required argument `{name}` is missing")),
                self.span,
            );
            Expr::literal(Value::UNKNOWN, self.span)
        })
    }

    pub fn text(&mut self, name: &'static str) -> Option<(Text, Span)> {
        let expr = self.take(name)?;
        let value = self.errors.keep(constant(&expr, name, Type::STRING))??;
        Some((value.as_text()?.clone(), expr.span))
    }

    pub fn flag(&mut self, name: &'static str) -> Option<bool> {
        let expr = self.take(name)?;
        self.errors.keep(constant(&expr, name, Type::BOOL))??.as_bool()
    }

    /// Whether an argument that is one of two keywords is `unusual`.
    pub fn choice(&mut self, name: &'static str, usual: &str, unusual: &str) -> bool {
        let Some(expr) = self.take(name) else { return false };
        let word = expr.as_keyword().or(expr.as_literal_text()).map_or("", Text::as_str);
        if word != usual && word != unusual {
            self.report(
                Diagnostic::error(format!("`{name}` must be `{usual}` or `{unusual}`")),
                expr.span,
            );
        }
        word == unusual
    }

    pub fn blocks(&mut self, type_name: &'static str) -> Vec<Block> {
        self.known.push(type_name);
        self.body.blocks.extract_if(.., |block| block.type_name == type_name).collect()
    }

    /// The blocks of a type that takes no labels.
    pub fn plain_blocks(&mut self, type_name: &'static str) -> Vec<Block> {
        let blocks = self.blocks(type_name);
        self.errors.extend(blocks.iter().filter_map(|block| labels(block, []).err()));
        blocks
    }

    /// The one block of a type, if there is any.
    pub fn single(&mut self, type_name: &'static str) -> Option<Arguments<'_>> {
        Some(Arguments::new(self.single_block(type_name)?, self.errors))
    }

    pub fn single_block(&mut self, type_name: &'static str) -> Option<Block> {
        let mut blocks = self.plain_blocks(type_name).into_iter();
        let first = blocks.next()?;
        for other in blocks {
            let error = Diagnostic::error(format!("There is more than one `{type_name}` block"));
            self.report(error.also(first.span, "move its settings into this one"), other.span);
        }
        Some(first)
    }

    pub fn refuse_argument(&mut self, name: &'static str, error: impl FnOnce() -> Diagnostic) {
        if let Some(expr) = self.take(name) {
            self.report(error(), expr.span);
        }
    }

    pub fn refuse_blocks(&mut self, type_name: &'static str, help: &str) {
        for block in self.blocks(type_name) {
            self.report(not_supported(&format!("`{type_name}` blocks"), help), block.span);
        }
    }

    pub fn deprecated(&mut self) -> Option<Text> {
        let (text, span) = self.text("deprecated")?;
        if text.trim().is_empty() {
            self.report(
                Diagnostic::error("`deprecated` is empty").help("say what to use instead"),
                span,
            );
        }
        Some(text)
    }

    /// `enabled` is that of the block's `lifecycle`.
    pub fn repetition(&mut self, enabled: Option<Expr>) -> Repetition {
        let given = [
            self.take("for_each").map(Repetition::ForEach),
            self.take("count").map(Repetition::Count),
            enabled.map(Repetition::Enabled),
        ];
        let mut given = given.into_iter().flatten();
        let repetition = given.next().unwrap_or(Repetition::Single);
        for span in given.filter_map(|other| other.expr().map(Expr::span)) {
            let summary = "A block can have only one of `count`, `for_each` and `enabled`";
            self.report(Diagnostic::error(summary), span);
        }
        repetition
    }

    pub fn depends_on(&mut self) -> Vec<Reference> {
        let Some(expr) = self.take("depends_on") else { return Vec::new() };
        let items = self.errors.keep(written_list(&expr, "depends_on")).unwrap_or_default();
        items.iter().filter_map(|item| self.errors.keep(dependency(item))).collect()
    }

    /// What was not taken, with the content of a `_` block, in which no name is special.
    pub fn rest(&mut self) -> Body {
        for escaped in self.plain_blocks("_") {
            for attribute in &escaped.body.attributes {
                if self.body.attribute(&attribute.name).is_some() {
                    let summary = format!("The argument `{}` is set twice", attribute.name);
                    self.report(Diagnostic::error(summary), attribute.name_span);
                }
            }
            self.body.append(escaped.body);
        }
        std::mem::take(&mut self.body)
    }

    /// Refuses whatever was not taken.
    pub fn finish(self) {
        let arguments = self.body.attributes.iter().map(|it| ("argument", &it.name, it.name_span));
        let blocks = self.body.blocks.iter().map(|it| ("block", &it.type_name, it.span));
        for (noun, name, span) in arguments.chain(blocks) {
            let error = Diagnostic::error(format!(
                "Unsupported {noun} `{name}` in a `{}` block",
                self.type_name
            ));
            self.errors.push(
                match (self.known.contains(&name.as_str()), noun) {
                    (true, "block") => error.help(format!("it is an argument: write `{name} = …`")),
                    (true, _) => error.help(format!("it is a block: write `{name} {{ … }}`")),
                    (false, _) => error.suggest(name, &self.known),
                }
                .at(span),
            );
        }
    }
}
