//! Evaluating `count`, `for_each` and `enabled`.

use std::sync::atomic::{AtomicUsize, Ordering};

use esker_lang::{Expr, Repetition};
use esker_value::function::Phase;
use esker_value::limits::INSTANCES;
use esker_value::{Diagnostic, InstanceKey, Type, TypeKind, Value, View, convert};

use super::expansion::{Instance, ModuleInstanceId};
use super::scope::EvalScope;
use crate::problems::Result;

/// `None` if they are not known, or if the walk only validates.
type Instances = Option<Vec<Instance>>;

/// Makes the instances of blocks, and counts them all against one limit.
pub(super) struct Expander {
    only_validates: bool,
    total: AtomicUsize,
}

impl Expander {
    pub fn new(phase: Phase) -> Self {
        Self { only_validates: phase == Phase::Validate, total: AtomicUsize::new(0) }
    }

    /// A block's instances within the module instance of `scope`.
    pub fn instances(&self, scope: &EvalScope<'_>, repetition: &Repetition) -> Result<Instances> {
        match repetition {
            Repetition::Single => {
                self.add_to_total(1)?;
                Ok(Some(vec![Instance::new(scope.module_instance(), InstanceKey::None)]))
            }
            Repetition::Count(expr) => self.repeat(scope, "count", expr, Self::counted),
            Repetition::Enabled(expr) => self.repeat(scope, "enabled", expr, Self::switched),
            Repetition::ForEach(expr) => self.repeat(scope, "for_each", expr, Self::keyed),
        }
    }

    fn repeat(
        &self,
        scope: &EvalScope<'_>,
        argument: &str,
        expr: &Expr,
        instances: fn(&Self, ModuleInstanceId, &Value) -> Result<Instances, Diagnostic>,
    ) -> Result<Instances> {
        let (value, module_instance) = (scope.evaluate(expr)?, scope.module_instance());
        if value.marks().is_ephemeral() {
            return Err(Diagnostic::error(format!("`{argument}` must not be ephemeral"))
                .detail("Instance keys are stored in the state, and must be the same during plan and apply.")
                .at(expr.span())
                .into());
        }
        let instances =
            instances(self, module_instance, &value).map_err(|error| error.at(expr.span()))?;
        let is_named_unknown = || value.has_unknown() && !value.has_pending();
        Ok(instances.or_else(|| {
            is_named_unknown()
                .then(|| vec![Instance::representative(module_instance, argument, &value)])
        }))
    }

    fn add_to_total(&self, more: usize) -> Result<(), Diagnostic> {
        if more <= INSTANCES && self.total.fetch_add(more, Ordering::Relaxed) + more <= INSTANCES {
            return Ok(());
        }
        Err(Diagnostic::error(format!("There are more instances than the limit of {INSTANCES}")))
    }

    /// Counts instances against the limit, and says whether to make them.
    fn admits(&self, instances: usize) -> Result<bool, Diagnostic> {
        if self.only_validates { Ok(false) } else { self.add_to_total(instances).map(|()| true) }
    }

    fn switched(
        &self,
        module_instance: ModuleInstanceId,
        value: &Value,
    ) -> Result<Instances, Diagnostic> {
        let Some(is_enabled) = plain_switch("enabled", value)? else { return Ok(None) };
        let instance = is_enabled.then(|| Instance::new(module_instance, InstanceKey::None));
        Ok(self.admits(1)?.then(|| instance.into_iter().collect()))
    }

    fn counted(
        &self,
        module_instance: ModuleInstanceId,
        value: &Value,
    ) -> Result<Instances, Diagnostic> {
        let invalid = |detail: String| {
            Diagnostic::error("`count` must be a whole number, zero or more").detail(detail)
        };
        let number = convert(value, Type::NUMBER)
            .map_err(|_| invalid(format!("It is {}.", with_article(value))))?;
        let count = match number.view() {
            View::Unknown => return Ok(None),
            View::Number(count) if count.is_integer() && !count.is_negative() => count.to_i64(),
            _ => return Err(invalid(format!("It is {number}."))),
        };
        let count = count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
        let instance = |index| Instance::new(module_instance, InstanceKey::Index(index as u64));
        Ok(self.admits(count)?.then(|| (0..count).map(instance).collect()))
    }

    fn keyed(
        &self,
        module_instance: ModuleInstanceId,
        value: &Value,
    ) -> Result<Instances, Diagnostic> {
        let invalid = |detail: String| {
            Diagnostic::error("`for_each` must be a map, or a set of strings").detail(detail)
        };
        if value.marks().is_sensitive() {
            return Err(Diagnostic::error("`for_each` must not be sensitive")
                .detail(
                    "Its keys become part of resource addresses, which are shown and stored in plain text.",
                )
                .help("if only the values are secret, use `nonsensitive(toset(keys(…)))`"));
        }
        match value.ty().kind() {
            _ if value.is_null() => return Err(invalid("It is null.".into())),
            TypeKind::Dynamic | TypeKind::Map(_) | TypeKind::Object(_) => {}
            TypeKind::Set(element) if element == Type::STRING || element.is_dynamic() => {}
            TypeKind::Set(_) if value.items().is_empty() => {}
            TypeKind::List(_) | TypeKind::Tuple(_) => {
                let error = invalid(format!("It is {}.", with_article(value)));
                return Err(error.help("wrap a list of strings in `toset(…)`"));
            }
            _ => return Err(invalid(format!("It is {}.", with_article(value)))),
        }
        let keys = match value.view() {
            View::Map(fields) | View::Object(fields) => fields.keys().to_vec(),
            View::Set(items) if !value.has_unknown() => {
                let keys: Option<Vec<_>> =
                    items.iter().map(|item| item.as_text().cloned()).collect();
                keys.ok_or_else(|| {
                    invalid("The set contains a null.".into()).help("`compact(…)` drops nulls")
                })?
            }
            _ => return Ok(None),
        };
        let instance = |(key, item): (_, &Value)| Instance {
            value: item.clone().with_marks(value.marks()),
            ..Instance::new(module_instance, InstanceKey::Key(key))
        };
        Ok(self
            .admits(keys.len())?
            .then(|| keys.into_iter().zip(value.items()).map(instance).collect()))
    }
}

/// A setting that is on or off, unless it is unknown. The plan reveals it, so it cannot be secret.
pub(super) fn plain_switch(name: &str, value: &Value) -> Result<Option<bool>, Diagnostic> {
    if value.marks().is_sensitive() || value.marks().is_ephemeral() {
        return Err(Diagnostic::error(format!("`{name}` must not be sensitive or ephemeral"))
            .detail("The plan and the state would reveal its value."));
    }
    let invalid = |kind: String| {
        Diagnostic::error(format!("`{name}` must be true or false"))
            .detail(format!("It is {kind}."))
    };
    match convert(value, Type::BOOL) {
        Ok(switch) if switch.is_null() => Err(invalid("null".into())),
        Ok(switch) => Ok(switch.as_bool()),
        Err(_) => Err(invalid(with_article(value))),
    }
}

fn with_article(value: &Value) -> String {
    let name = value.ty().describe();
    format!("{} {name}", if name.starts_with(['a', 'o']) { "an" } else { "a" })
}
