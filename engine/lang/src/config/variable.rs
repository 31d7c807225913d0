//! `variable` blocks, and the values that variables take.

use esker_value::{Diagnostic, Diagnostics, Marks, Span, Text, Type, Value};

use super::arguments::{Arguments, labels};
use super::{Condition, Variable, lifecycle};
use crate::constraint::{mismatch, parse_constraint};
use crate::eval::evaluate_constant;
use crate::{Block, Defaults, Expr, Target};

/// The names that mean something else in a `module` block.
const RESERVED: [&str; 10] = [
    "_",
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "locals",
    "provider",
    "providers",
    "source",
    "version",
];

/// For each variable whose `type` is overridden, the `optional()` defaults of its original type.
/// Terraform keeps applying those, and not the ones of the new type.
pub(super) type OriginalDefaults = foldhash::HashMap<Text, Defaults>;

pub(super) fn decode(
    block: Block,
    originals: &OriginalDefaults,
    errors: &mut Diagnostics,
) -> Result<Variable, Diagnostic> {
    let [name] = labels(&block, ["NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    if RESERVED.contains(&&*name) {
        let error = Diagnostic::error(format!("A variable cannot be named `{name}`"));
        arguments.report(error.help("`module` blocks reserve that name"), arguments.span);
    }
    let constraint = arguments.take("type").map(|expr| {
        arguments.errors.keep(variable_type(&expr)).unwrap_or((Type::DYNAMIC, Defaults::default()))
    });
    let (ty, defaults) = constraint.unzip();
    let defaults = originals.get(&name).cloned().or(defaults);
    let validations = arguments.plain_blocks("validation").into_iter();
    let mut variable = Variable {
        validations: validations.map(|block| validation(&name, block, arguments.errors)).collect(),
        name,
        description: arguments.text("description").map(|(text, _)| text),
        ty,
        defaults: defaults.unwrap_or_default(),
        default: None,
        default_span: None,
        sensitive: arguments.flag("sensitive").unwrap_or(false),
        ephemeral: arguments.flag("ephemeral").unwrap_or(false),
        nullable: arguments.flag("nullable").unwrap_or(true),
        deprecated: arguments.deprecated(),
        span: arguments.span,
    };
    if let Some(expr) = arguments.take("default") {
        variable.default_span = Some(expr.span);
        // A default that is wrong must not make the variable look required.
        let default = arguments.errors.keep(variable.default_from(&expr));
        variable.default = Some(default.unwrap_or(Value::unknown(variable.constraint())));
    }
    // Any variable may be used in a module's `source`, so `const` only rules out secrets.
    if arguments.flag("const") == Some(true) && variable.is_secret() {
        let error = Diagnostic::error("A `const` variable cannot be sensitive or ephemeral");
        arguments.report(error, arguments.span);
    }
    arguments.finish();
    Ok(variable)
}

pub(super) fn variable_type(expr: &Expr) -> Result<(Type, Defaults), Diagnostic> {
    match expr.as_keyword().map(Text::as_str) {
        Some("list") => Ok((Type::list(Type::DYNAMIC), Defaults::default())),
        Some("map") => Ok((Type::map(Type::DYNAMIC), Defaults::default())),
        _ => parse_constraint(expr),
    }
}

fn validation(name: &Text, block: Block, errors: &mut Diagnostics) -> Condition {
    let (rule, own) = (lifecycle::condition(block, errors), Target::Variable(name.clone()));
    let is_written = rule.condition.span != rule.span;
    if is_written && rule.condition.references().iter().all(|reference| reference.target != own) {
        let error = Diagnostic::error(format!("This condition must refer to `{own}`"));
        errors.push(error.at(rule.condition.span));
    }
    rule
}

impl Variable {
    /// One that takes any value, as a variable does that only a test file reads.
    pub fn untyped(name: Text, span: Span) -> Self {
        let (description, ty, defaults, default, default_span, validations) = Default::default();
        let (sensitive, ephemeral, nullable) = (false, false, true);
        Self {
            name,
            description,
            ty,
            defaults,
            default,
            default_span,
            sensitive,
            ephemeral,
            nullable,
            deprecated: None,
            validations,
            span,
        }
    }

    /// The type that values are converted to.
    pub fn constraint(&self) -> Type {
        self.ty.unwrap_or(Type::DYNAMIC)
    }

    /// The value of the variable, from what was given at `at`, if anything was.
    pub fn finish(&self, given: Option<Value>, at: Span) -> Result<Value, Diagnostic> {
        let name = &self.name;
        let value = match (given, &self.default) {
            (Some(given), _) if given.deep_marks().is_ephemeral() && !self.ephemeral => {
                return Err(Diagnostic::error(format!(
                    "The variable `{name}` cannot take an ephemeral value"
                ))
                .at(at)
                .also(self.span, "to allow that, set `ephemeral = true` on the variable"));
            }
            (None, Some(default)) => default.clone(),
            (None, None) => {
                return Err(Diagnostic::error(format!(
                    "The required variable `{name}` has no value"
                ))
                .at(at));
            }
            (Some(given), default) => match (self.converted(given, "value", at)?, default) {
                // What a placeholder stands for may be null.
                (value, Some(default))
                    if let Some(symbol) = value.symbol().filter(|_| !self.nullable) =>
                {
                    value.with_symbol(symbol.and(default))
                }
                (value, _) if self.nullable || !value.is_null() => value,
                (_, Some(default)) => default.clone(),
                (_, None) => {
                    let error = Diagnostic::error(format!("The variable `{name}` cannot be null"));
                    return Err(error
                        .at(at)
                        .also(self.span, "it has `nullable = false` and no default"));
                }
            },
        };
        Ok(value.with_marks(self.marks()))
    }

    /// What stands for its value where that is not known.
    pub fn unknown(&self) -> Value {
        Value::unknown(self.constraint()).with_marks(self.marks())
    }

    pub fn is_secret(&self) -> bool {
        self.marks().is_secret()
    }

    pub fn marks(&self) -> Marks {
        let mut marks = Marks::empty();
        marks.set(Marks::SENSITIVE, self.sensitive);
        marks.set(Marks::EPHEMERAL, self.ephemeral);
        marks
    }

    fn converted(&self, value: Value, role: &str, at: Span) -> Result<Value, Diagnostic> {
        // The mark keeps the keys of the value out of the error.
        self.defaults.convert(&value.with_marks(self.marks()), self.constraint()).map_err(|error| {
            let error =
                mismatch(&format!("Invalid {role} for the variable `{}`", self.name), error);
            match self.is_secret() && at.source().is_quotable() {
                // An error quotes the lines that it points at.
                true => error.detail(format!("The {role} is at {at}.")).at(self.span),
                false => error.at(at).also(self.span, "declared here"),
            }
        })
    }

    fn default_from(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        let value = self.converted(evaluate_constant(expr)?, "default", expr.span)?;
        if value.is_null() && !self.nullable {
            return Err(Diagnostic::error("The default cannot be null with `nullable = false`")
                .at(expr.span));
        }
        Ok(value.without_marks(self.marks()))
    }
}
