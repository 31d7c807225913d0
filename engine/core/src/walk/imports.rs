//! What an `import` block asks for.

use esker_lang::{Expr, Import};
use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, ModuleStep, Span, Type, TypeKind, Value, convert,
};

use super::evaluation::Walk;
use super::expansion::Instance;
use super::scope::EvalScope;
use crate::problems::Result;

pub(crate) struct ImportTarget {
    pub address: Address,
    /// A string, which may be unknown or sensitive.
    pub id: Value,
    pub span: Span,
}

/// `None` if their addresses are not known.
pub(crate) fn import_targets(walk: &Walk, import: &Import) -> Result<Option<Vec<ImportTarget>>> {
    let instances = match &import.for_each {
        Some(expr) => {
            elements(&walk.scope(0, 0).evaluate(expr)?).map_err(|it| it.at(expr.span()))?
        }
        None => vec![Instance::new(0, InstanceKey::None)],
    };
    let (mut targets, mut problems) = (Vec::new(), Diagnostics::new());
    for instance in &instances {
        let found = problems.keep(target(&walk.instance_scope(0, instance), import));
        targets.push(found.flatten().filter(|_| !instance.is_placeholder));
    }
    problems.or_ok(targets.into_iter().collect())
}

/// Unlike a resource's, this `for_each` also takes a list.
fn elements(value: &Value) -> Result<Vec<Instance>, Diagnostic> {
    if value.marks().is_sensitive() || value.marks().is_ephemeral() {
        return Err(Diagnostic::error("`for_each` must not be sensitive or ephemeral"));
    }
    let is_set = matches!(value.ty().kind(), TypeKind::Set(_));
    if value.is_unknown() || (is_set && value.has_unknown()) {
        return Ok(vec![Instance::placeholder(0)]);
    }
    if value.is_null() || value.ty().is_primitive() {
        return Err(Diagnostic::error("`for_each` must be a map, a set or a list"));
    }
    let instance = |(at, item): (usize, &Value)| {
        let key = match (value.as_fields(), item.as_text().filter(|_| is_set)) {
            (Some(fields), _) => InstanceKey::Key(fields.keys()[at].clone()),
            (None, Some(text)) => InstanceKey::Key(text.clone()),
            (None, None) => InstanceKey::Index(at as u64),
        };
        Instance { value: item.clone().with_marks(value.marks()), ..Instance::new(0, key) }
    };
    Ok(value.items().iter().enumerate().map(instance).collect())
}

fn target(scope: &EvalScope<'_>, import: &Import) -> Result<Option<ImportTarget>> {
    let id = convert(&scope.evaluate(&import.id)?, Type::STRING).ok();
    let is_fit =
        |id: &Value| !id.is_null() && id.as_str() != Some("") && !id.marks().is_ephemeral();
    let id = id.filter(is_fit).ok_or_else(|| {
        Diagnostic::error("`id` must be a string that is neither empty nor ephemeral")
            .at(import.id.span())
    })?;
    let mut steps = Vec::new();
    for (name, expr) in &import.calls {
        let Some(key) = key(scope, expr.as_ref())? else { return Ok(None) };
        steps.push(ModuleStep { name: name.clone(), key });
    }
    Ok(key(scope, import.key.as_ref())?.map(|key| {
        let (module, resource) = (steps.into_iter().collect(), import.resource.clone());
        ImportTarget { address: Address { module, resource, key }, id, span: import.span }
    }))
}

fn key(scope: &EvalScope<'_>, expr: Option<&Expr>) -> Result<Option<InstanceKey>> {
    let Some(expr) = expr else { return Ok(Some(InstanceKey::None)) };
    let value = scope.evaluate(expr)?;
    let is_secret = value.marks().is_sensitive() || value.marks().is_ephemeral();
    match InstanceKey::from_value(&value) {
        None if value.is_unknown() => Ok(None),
        Some(key) if !is_secret => Ok(Some(key)),
        _ => Err(Diagnostic::error("A key must be a string or a whole number, and not sensitive")
            .at(expr.span())
            .into()),
    }
}
