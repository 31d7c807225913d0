//! The checks on an import that need no provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::Config;
use esker_state::{Object, ObjectKey};
use esker_value::{Address, Diagnostic, Diagnostics, Mode, ResourceId, Text};
use foldhash::{HashMap, HashSet};

/// Checks that each `import` block leads to a resource.
pub(crate) fn check_imports(config: &Config) -> Diagnostics {
    let faults = config.modules[0].module.imports.iter().filter_map(|import| {
        let address = import.block().without_keys();
        let error = match (config.declaration(&address), &import.provider) {
            (None, _) => undeclared_import(&address),
            (Some((module, resource)), Some(named))
                if module != 0 || *named != resource.provider =>
            {
                Diagnostic::error(format!("This `provider` is not that of {address}"))
                    .help("remove it; an object is imported through its resource's provider")
            }
            _ => return None,
        };
        Some(error.at(import.span))
    });
    faults.collect()
}

pub(crate) fn undeclared_import(address: &Address) -> Diagnostic {
    Diagnostic::error(format!("The configuration has no {address}"))
        .detail("The next plan would destroy an object that is imported there.")
        .help("declare it first")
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
                    .detail("If both are one object, destroying either destroys both.")
                    .about(key),
            );
        }
    }
    warnings
}
