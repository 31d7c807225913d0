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
    /// A string, or an object for an identity. It may be unknown or sensitive.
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

/// For validation, which has no connection to the provider.
pub(super) async fn check_import(walk: &Walk, import: &Import) -> Result {
    let (targets, prepared) = (import_targets(walk, import)?, &walk.prepared);
    let block =
        prepared.node_of(&import.block().without_keys()).and_then(|node| prepared.block(node));
    let Some(block) = block.filter(|_| import.has_identity) else { return Ok(()) };
    for target in targets.iter().flatten() {
        block
            .ty
            .identity(&target.id)
            .await
            .map_err(|errors| errors.map(|it| it.at(import.id.span())))?;
    }
    Ok(())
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
    let id = id(&scope.evaluate(&import.id)?, import.has_identity)
        .map_err(|it| it.at(import.id.span()))?;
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

fn id(value: &Value, is_identity: bool) -> Result<Value, Diagnostic> {
    let (id, rule) = match is_identity {
        true => (
            Some(value.clone()).filter(|it| it.is_unknown() || it.as_fields().is_some()),
            "`identity` must be an object that is not ephemeral",
        ),
        false => (
            convert(value, Type::STRING).ok(),
            "`id` must be a string that is neither empty nor ephemeral",
        ),
    };
    let is_fit =
        |id: &Value| !id.is_null() && id.as_str() != Some("") && !id.deep_marks().is_ephemeral();
    id.filter(is_fit).ok_or_else(|| Diagnostic::error(rule))
}

fn key(scope: &EvalScope<'_>, expr: Option<&Expr>) -> Result<Option<InstanceKey>> {
    let Some(expr) = expr else { return Ok(Some(InstanceKey::None)) };
    let value = scope.evaluate(expr)?;
    let is_secret = value.marks().is_sensitive() || value.marks().is_ephemeral();
    match InstanceKey::from_value(&value) {
        None if value.is_unknown() => Ok(None),
        Some(key) if !is_secret => Ok(Some(key)),
        _ => Err(Diagnostic::error(
            "An instance key must be a string or a whole number, and not sensitive",
        )
        .at(expr.span())
        .into()),
    }
}
