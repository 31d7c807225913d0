//! `moved`, `removed` and `import` blocks.

use esker_value::{
    Diagnostic, Diagnostics, InstanceKey, Mode, ModuleStep, Region, ResourceId, Text,
};

use super::arguments::{Arguments, as_named, labels, provider_name};
use super::lifecycle::selector;
use super::{Import, Moved, Removed, Selector, provisioner};
use crate::{Block, Expr};

/// An address as it is written, in which a key may be any expression.
struct Written {
    calls: Vec<(Text, Option<Expr>)>,
    resource: Option<(ResourceId, Option<Expr>)>,
}

fn written(expr: &Expr) -> Option<Written> {
    let named = as_named(expr)?;
    let mut parts = vec![(named.root.clone(), None)];
    for step in &named.steps {
        match (selector(step)?, parts.last_mut()?) {
            (Selector::Name(name), _) => parts.push((name, None)),
            (Selector::Key(key), (_, free @ None)) => *free = Some(key),
            (Selector::Key(_), _) => return None,
        }
    }
    let (mut calls, mut rest) = (Vec::new(), &parts[..]);
    while let [(word, None), call, tail @ ..] = rest
        && word == "module"
    {
        calls.push(call.clone());
        rest = tail;
    }
    let (mode, rest) = match rest {
        [] => return Some(Written { calls, resource: None }),
        [(word, None), tail @ ..] if word == "data" => (Mode::Data, tail),
        [(word, None), tail @ ..] if word == "resource" => (Mode::Managed, tail),
        _ => (Mode::Managed, rest),
    };
    let [(type_name, None), (name, key)] = rest else { return None };
    let id = ResourceId { mode, type_name: type_name.clone(), name: name.clone() };
    let is_value = ["var", "local", "each", "count", "path"].contains(&type_name.as_str());
    (!is_value).then(|| Written { calls, resource: Some((id, key.clone())) })
}

pub(super) fn region(expr: &Expr, name: &str) -> Result<Region, Diagnostic> {
    let literal = |key: &Option<Expr>| match key {
        Some(key) => InstanceKey::from_value(key.folded()?),
        None => Some(InstanceKey::None),
    };
    let region = written(expr).and_then(|Written { calls, resource }| {
        let step =
            |(name, key): &(Text, _)| Some(ModuleStep { name: name.clone(), key: literal(key)? });
        let resource = match resource {
            Some((id, key)) => Some((id, literal(&key)?)),
            None => None,
        };
        Some(Region { module: calls.iter().map(step).collect::<Option<_>>()?, resource })
    });
    region.ok_or_else(|| {
        Diagnostic::error(format!("`{name}` must be the address of a resource or a module"))
            .help("write it out, as in `module.net.local_file.config[0]`; it cannot be computed")
            .at(expr.span)
    })
}

impl Arguments<'_> {
    /// `None` if the argument is missing or `read` refuses it, which has been reported.
    fn address<T>(
        &mut self,
        name: &'static str,
        read: fn(&Expr, &str) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        let expr = Some(self.required(name)).filter(|expr| expr.span != self.span)?;
        self.errors.keep(read(&expr, name))
    }
}

pub(super) fn moved(block: Block, errors: &mut Diagnostics) -> Result<Option<Moved>, Diagnostic> {
    let [] = labels(&block, [])?;
    let mut arguments = Arguments::new(block, errors);
    let ends = (arguments.address("from", region), arguments.address("to", region));
    let span = arguments.span;
    arguments.finish();
    let (Some(from), Some(to)) = ends else { return Ok(None) };
    let mode = |end: &Region| end.resource.as_ref().map(|(id, _)| id.mode);
    if mode(&from) != mode(&to) {
        return Err(Diagnostic::error(format!("{from} cannot move to {to}"))
            .help("a resource moves to a resource, and a module to a module"));
    }
    if from == to {
        return Err(Diagnostic::error(format!("This block moves {from} to the same address")));
    }
    Ok(Some(Moved { from, to, span }))
}

pub(super) fn removed(
    block: Block,
    errors: &mut Diagnostics,
) -> Result<Option<Removed>, Diagnostic> {
    let [] = labels(&block, [])?;
    let mut arguments = Arguments::new(block, errors);
    let from = arguments.address("from", region);
    let destroy = arguments.single("lifecycle").and_then(|mut lifecycle| {
        let destroy = lifecycle.flag("destroy");
        lifecycle.finish();
        destroy
    });
    let (provisioners, span) = (provisioner::decode_all(&mut arguments), arguments.span);
    arguments.finish();
    let Some(from) = from else { return Ok(None) };

    let mut keys = from.module.iter().map(|it| &it.key).chain(from.resource.iter().map(|it| &it.1));
    if keys.any(|key| *key != InstanceKey::None) {
        return Err(Diagnostic::error(format!(
            "`removed` must refer to a whole resource or module, not {from}"
        ))
        .help(
            "remove the instance keys, or remove one instance from the state with `esker state rm`",
        ));
    }
    if from.resource.as_ref().is_some_and(|(id, _)| id.mode == Mode::Data) {
        return Err(Diagnostic::error(format!("{from} is a data source"))
            .help("delete the `data` block instead; that destroys nothing"));
    }
    for provisioner in &provisioners {
        let problem = match (provisioner.at_destroy, &from.resource, destroy) {
            (false, ..) => Diagnostic::error("A provisioner in `removed` needs `when = destroy`"),
            (_, None, _) => {
                Diagnostic::error("A `removed` block for a module cannot have a provisioner")
            }
            (.., Some(true)) => continue,
            _ => Diagnostic::warning("This provisioner will not run, because nothing is destroyed"),
        };
        errors.push(problem.at(provisioner.span));
    }
    if destroy.is_none() {
        errors.push(
            Diagnostic::warning(format!("{from} will be forgotten (removed from the state), and not destroyed"))
                .help("Terraform would destroy it by default, so set `lifecycle { destroy = … }` explicitly")
                .at(span),
        );
    }
    Ok(Some(Removed { from, destroys: destroy == Some(true), provisioners, span }))
}

pub(super) fn import(block: Block, errors: &mut Diagnostics) -> Result<Option<Import>, Diagnostic> {
    let [] = labels(&block, [])?;
    let mut arguments = Arguments::new(block, errors);
    let to = arguments.address("to", |expr, _| match written(expr) {
        Some(Written { calls, resource: Some((id, key)) }) if id.mode == Mode::Managed => {
            Ok((calls, id, key))
        }
        _ => Err(Diagnostic::error("`to` must be the address of a resource")
            .help("only its keys can be computed, as in `local_file.page[each.key]`")
            .at(expr.span)),
    });
    let provider = arguments.take("provider");
    let provider = provider.and_then(|expr| arguments.errors.keep(provider_name(&expr)));
    let (identity, for_each) = (arguments.take("identity"), arguments.take("for_each"));
    let has_identity = identity.is_some();
    if has_identity {
        arguments.refuse_argument("id", || {
            Diagnostic::error("An `import` block can have only one of `id` and `identity`")
        });
    }
    let id = identity.unwrap_or_else(|| arguments.required("id"));
    let span = arguments.span;
    arguments.finish();
    Ok(to.map(|(calls, resource, key)| Import {
        calls,
        resource,
        key,
        id,
        has_identity,
        for_each,
        provider,
        span,
    }))
}
