//! What the protocol leaves to its client to check, in a configuration and in a plan.

use esker_provider::protocol::Effect;
use esker_value::schema::{Attribute, Block, Measure, Nesting, Requirement, Rule, Syntax};
use esker_value::{Diagnostic, Diagnostics, Path, Step, TypeKind, Value};

use crate::objects::{NULL, is_present, member, visit};

/// Errors for too few or too many blocks.
pub fn block_counts(block: &Block, config: &Value) -> Diagnostics {
    let mut problems = Diagnostics::new();
    visit(block, config, (&Path::root(), false), &mut |path, attribute, value| {
        let ([Rule::Check(wanted)], Some(count)) = (&attribute.rules[..], value.known_length())
        else {
            return;
        };
        let Requirement::Within { measure: Measure::Size, least, most } = wanted else { return };
        let [least, most] = [least, most].map(|it| it.as_ref().and_then(|it| it.0.as_i64()));
        if !(least.unwrap_or(0)..=most.unwrap_or(i64::MAX)).contains(&(count as i64)) {
            let error = Diagnostic::error(format!("`{path}` {wanted}"));
            problems.push(error.detail(format!("it has {count}")).on(path.clone()));
        }
    });
    problems
}

/// The first attribute whose planned value is neither the configured one nor, where the provider
/// takes both for the same, the prior one.
pub fn departure(block: &Block, [prior, config, planned]: [&Value; 3]) -> Option<Path> {
    if is_present(config) != is_present(planned) {
        return Some(Path::root());
    }
    block.iter().take(config.items().len()).enumerate().find_map(|(at, (name, attribute))| {
        let mut path = departure_at(attribute, [prior, config, planned].map(|it| member(it, at)))?;
        path.prepend(Step::Attr(name.clone()));
        Some(path)
    })
}

fn departure_at(attribute: &Attribute, [prior, config, planned]: [&Value; 3]) -> Option<Path> {
    let is_settled = attribute.write_only
        || planned == config
        || (planned.is_unknown() && config.is_unknown())
        || (planned.is_null() && config.is_null())
        || (attribute.computed && (config.is_null() || !attribute.optional))
        || (planned == prior && !prior.is_null() && !config.is_null());
    if is_settled {
        return None;
    }
    let nested = attribute.nested().filter(|nested| nested.syntax != Syntax::Either);
    let Some(nested) = nested.filter(|_| is_present(config) && is_present(planned)) else {
        return Some(Path::root());
    };
    let (wanted, given) = (nested.objects(config), nested.objects(planned));
    match nested.nesting {
        Nesting::Single => departure(&nested.block, [prior, config, planned]),
        // A default may make two blocks alike.
        Nesting::Set if nested.syntax == Syntax::Blocks => None,
        // The elements of a set cannot be paired, and unknown ones may merge.
        Nesting::Set => (wanted.len() != given.len() && !config.has_unknown()).then(Path::root),
        _ if wanted.len() != given.len() => Some(Path::root()),
        // The path stops here, as a key may be secret.
        Nesting::List | Nesting::Map => (0..wanted.len()).find_map(|at| {
            let step = [config.step_to(at)];
            let sides = [prior, config, planned].map(|it| it.at(&step).unwrap_or(&NULL));
            departure(&nested.block, sides).map(|_| Path::root())
        }),
    }
}

/// Of the paths that a provider names, those that do call for a replacement. It also names some
/// that do not change.
pub fn replacements(block: &Block, paths: Vec<Path>, [prior, planned]: [&Value; 2]) -> Vec<Effect> {
    let changes = |path: &Path| {
        let [old, new] = [prior, planned].map(|it| reach(it, path));
        block.is_write_only(path)
            || new.has_unknown()
            || (old != new && (!old.is_null() || !new.is_null()))
    };
    let mut paths: Vec<Path> =
        paths.iter().map(|path| outside_sets(path, [prior, planned])).filter(changes).collect();
    paths.sort();
    paths.dedup();
    let rule = "Changing it replaces the object.";
    paths.into_iter().map(|path| Effect { path, rule: rule.into(), replaces: true }).collect()
}

/// A part of an unknown value is unknown, and one that is missing is null.
fn reach<'a>(value: &'a Value, path: &[Step]) -> &'a Value {
    path.iter().fold(value, |value, step| match value.is_unknown() {
        true => value,
        false => value.at(std::slice::from_ref(step)).unwrap_or(&NULL),
    })
}

fn outside_sets(path: &Path, sides: [&Value; 2]) -> Path {
    let is_set = |length: &usize| {
        sides.iter().any(|it| matches!(reach(it, &path[..*length]).ty().kind(), TypeKind::Set(_)))
    };
    path[..(0..path.len()).find(is_set).unwrap_or(path.len())].iter().cloned().collect()
}
