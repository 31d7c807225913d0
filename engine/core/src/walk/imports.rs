//! What an `import` block asks for.

use esker_lang::{Expr, Import};
use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, ModuleStep, Span, Type, TypeKind, Value, convert,
};

use super::{Member, Place, Visited, Walk};

pub(crate) struct Wanted {
    pub address: Address,
    /// A string, which may be unknown or sensitive.
    pub id: Value,
    pub span: Span,
}

impl Walk {
    /// `None` if it is not known which addresses those are.
    pub fn imports(&self, import: &Import) -> Visited<Option<Vec<Wanted>>> {
        let members = match &import.for_each {
            Some(expr) => {
                elements(&self.place(0, 0).evaluate(expr)?).map_err(|it| it.at(expr.span()))?
            }
            None => vec![Member::new(0, InstanceKey::None)],
        };
        let (mut wanted, mut problems) = (Vec::new(), Diagnostics::new());
        for member in &members {
            let found = problems.keep(wanted_at(&self.place_of(0, member), import));
            wanted.push(found.flatten().filter(|_| !member.is_stand_in));
        }
        problems.or_ok(wanted.into_iter().collect())
    }
}

/// Unlike a resource's, this `for_each` also takes a list.
fn elements(value: &Value) -> Result<Vec<Member>, Diagnostic> {
    if value.marks().is_sensitive() || value.marks().is_ephemeral() {
        return Err(Diagnostic::error("`for_each` must not be sensitive or ephemeral"));
    }
    let is_set = matches!(value.ty().kind(), TypeKind::Set(_));
    if value.is_unknown() || (is_set && value.has_unknown()) {
        return Ok(vec![Member::stand_in(0)]);
    }
    if value.is_null() || value.ty().is_primitive() {
        return Err(Diagnostic::error("`for_each` must be a map, a set or a list"));
    }
    let member = |(at, item): (usize, &Value)| {
        let key = match (value.as_fields(), item.as_text().filter(|_| is_set)) {
            (Some(fields), _) => InstanceKey::Key(fields.keys()[at].clone()),
            (None, Some(text)) => InstanceKey::Key(text.clone()),
            (None, None) => InstanceKey::Index(at as u64),
        };
        Member { value: item.clone().with_marks(value.marks()), ..Member::new(0, key) }
    };
    Ok(value.items().iter().enumerate().map(member).collect())
}

fn wanted_at(place: &Place<'_>, import: &Import) -> Visited<Option<Wanted>> {
    let id = convert(&place.evaluate(&import.id)?, Type::STRING).ok();
    let is_fit =
        |id: &Value| !id.is_null() && id.as_str() != Some("") && !id.marks().is_ephemeral();
    let id = id.filter(is_fit).ok_or_else(|| {
        Diagnostic::error("`id` must be a string that is neither empty nor ephemeral")
            .at(import.id.span())
    })?;
    let mut steps = Vec::new();
    for (name, expr) in &import.calls {
        let Some(key) = key(place, expr.as_ref())? else { return Ok(None) };
        steps.push(ModuleStep { name: name.clone(), key });
    }
    Ok(key(place, import.key.as_ref())?.map(|key| {
        let (module, resource) = (steps.into_iter().collect(), import.resource.clone());
        Wanted { address: Address { module, resource, key }, id, span: import.span }
    }))
}

fn key(place: &Place<'_>, expr: Option<&Expr>) -> Visited<Option<InstanceKey>> {
    let Some(expr) = expr else { return Ok(Some(InstanceKey::None)) };
    let value = place.evaluate(expr)?;
    let is_secret = value.marks().is_sensitive() || value.marks().is_ephemeral();
    match InstanceKey::from_value(&value) {
        None if value.is_unknown() => Ok(None),
        Some(key) if !is_secret => Ok(Some(key)),
        _ => Err(Diagnostic::error("A key must be a string or a whole number, and not sensitive")
            .at(expr.span())
            .into()),
    }
}
