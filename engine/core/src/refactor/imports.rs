//! The checks on an import that need no provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Config, Expr, Import};
use esker_state::{Object, ObjectKey};
use esker_value::{
    Address, Diagnostic, Diagnostics, InstanceKey, Mode, ModuleStep, ResourceId, Span, Text,
};
use foldhash::{HashMap, HashSet};

/// Checks each `import` block's provider, and that no two plainly lead to one instance.
pub(crate) fn check_imports(config: &Config) -> Diagnostics {
    let (mut problems, mut spans) = (Diagnostics::new(), HashMap::default());
    for import in &config.modules[0].module.imports {
        let block = import.block().without_keys();
        if let Some(((module, resource), named)) =
            config.declaration(&block).zip(import.provider.as_ref())
            && (module != 0 || *named != resource.provider)
        {
            let error =
                Diagnostic::error(format!("This `provider` differs from the provider of {block}"));
            problems.push(
                error
                    .help("remove the argument; an import uses the provider of its target resource")
                    .at(import.span),
            );
        }
        if let Some(address) = plain_address(import)
            && let Some(other) = spans.insert(address.clone(), import.span)
        {
            problems.push(imported_twice(&address, import.span, other));
        }
    }
    problems
}

/// `None` if it takes evaluation to tell.
fn plain_address(import: &Import) -> Option<Address> {
    let key = |expr: &Option<Expr>| {
        expr.as_ref().map_or(Some(InstanceKey::None), |it| InstanceKey::from_value(&it.constant()?))
    };
    let steps = import
        .calls
        .iter()
        .map(|(name, expr)| Some(ModuleStep { name: name.clone(), key: key(expr)? }));
    let (module, resource) = (steps.collect::<Option<_>>()?, import.resource.clone());
    import.for_each.is_none().then_some(Address { module, resource, key: key(&import.key)? })
}

pub(crate) fn imported_twice(address: &Address, span: Span, other: Span) -> Diagnostic {
    Diagnostic::error(format!("{address} is imported twice"))
        .at(span)
        .also(other, "also imported here")
}

/// An error for each `import` block that leads to no resource.
pub(crate) fn undeclared_imports(config: &Config) -> Diagnostics {
    let imports = config.modules[0].module.imports.iter().map(|it| (it.block().without_keys(), it));
    let undeclared = imports.filter(|(address, _)| config.declaration(address).is_none());
    let error = |(address, import): (Address, &Arc<Import>)| {
        undeclared_import(&address).at(import.span).help(match import.can_be_generated() {
            true => "declare the resource, or generate its block with `esker plan -generate-config-out=FILE`",
            false => "declare the resource first; Esker cannot generate a block that is in a module, \
                 or has `count` or `for_each`",
        })
    };
    undeclared.map(error).collect()
}

pub(crate) fn undeclared_import(address: &Address) -> Diagnostic {
    Diagnostic::error(format!("The configuration has no {address}"))
        .detail("The next plan would destroy an object imported to that address.")
        .help("declare the resource first")
}

/// Warns of each imported object that has the same type, provider and `id` as another object.
pub(crate) fn duplicate_imports(
    objects: &BTreeMap<ObjectKey, Arc<Object>>,
    imported: &[&Address],
) -> Diagnostics {
    let imported: HashSet<&Address> = imported.iter().copied().collect();
    let types: HashSet<&Text> = imported.iter().map(|it| &it.resource.type_name).collect();
    let (mut first_with, mut warnings) = (HashMap::default(), Diagnostics::new());
    // The stored ones come first, so that each pair has an imported one as its second.
    let (new, old): (Vec<_>, Vec<_>) =
        objects.iter().partition(|it| imported.contains(&it.0.address));
    for (key, object) in old.into_iter().chain(new) {
        let ResourceId { mode, type_name, .. } = &key.address.resource;
        let is_alike = *mode == Mode::Managed && types.contains(type_name);
        let id = is_alike.then(|| object.value().ok()?.get("id").cloned()).flatten();
        let Some(id) = id.filter(|id| !id.is_null()) else { continue };
        let first = *first_with.entry((type_name, &object.provider, id)).or_insert(key);
        if first != key && imported.contains(&key.address) {
            warnings.push(
                Diagnostic::warning(format!("{first} has the same id"))
                    .detail("If both are the same object, destroying either resource destroys it for both.")
                    .about(key),
            );
        }
    }
    warnings
}
