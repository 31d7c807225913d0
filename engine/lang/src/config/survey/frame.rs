//! Evaluating a module with nothing installed or planned. What cannot be known is unknown.

use std::cell::{Cell, RefCell};

use esker_value::limits::STATIC_DEPTH;
use esker_value::{Diagnostic, ModulePath, Span, Value};
use foldhash::HashMap;

use super::partial::{Partial, PartialSettings, nested};
use crate::config::{Module, ModuleCall, Repetition, Surroundings, Variable};
use crate::syntax::Kind;
use crate::{Body, Expr, Runtime, Scope, Target, evaluate};

/// A block with more instances is looked at once, with an unknown key.
const MOST_INSTANCES: usize = 256;
/// The most references that are followed to find the known ends of one string.
const MOST_STEPS: usize = 1000;

/// One call of a module.
pub(super) struct Frame<'a> {
    pub dir: String,
    pub path: ModulePath,
    pub module: &'a Module,
    caller: Option<(&'a Frame<'a>, &'a ModuleCall)>,
    surroundings: &'a dyn Surroundings,
    runtime: &'a Runtime,
    known: RefCell<HashMap<Target, Value>>,
    /// How many references lead to the one in hand.
    depth: &'a Cell<usize>,
}

/// A frame, as one instance of a block sees it.
#[derive(Clone)]
pub(super) struct Instance<'a> {
    frame: &'a Frame<'a>,
    key: Value,
    value: Value,
}

impl<'a> Frame<'a> {
    pub fn root(
        module: &'a Module,
        surroundings: &'a dyn Surroundings,
        runtime: &'a Runtime,
        depth: &'a Cell<usize>,
    ) -> Self {
        let (dir, path, known) = (".".into(), ModulePath::root(), RefCell::default());
        Self { dir, path, module, caller: None, surroundings, runtime, known, depth }
    }

    pub fn child(&'a self, call: &'a ModuleCall, dir: String, module: &'a Module) -> Self {
        let (path, known) = (self.path.child(call.name.clone()), RefCell::default());
        Self { dir, path, module, caller: Some((self, call)), known, ..*self }
    }

    pub fn any_instance(&'a self) -> Instance<'a> {
        Instance { frame: self, key: Value::UNKNOWN, value: Value::UNKNOWN }
    }

    /// `None` if they are not known.
    pub fn instances(&'a self, repetition: &Repetition) -> Option<Vec<Instance<'a>>> {
        let any = self.any_instance();
        let Some(expr) = repetition.expr() else { return Some(vec![any]) };
        let given = any.value(expr);
        let with = |key: Value, value: &Value| Instance { frame: self, key, value: value.clone() };
        match repetition {
            Repetition::Count(_) => {
                let count = given.as_i64().filter(|it| *it <= MOST_INSTANCES as i64)?;
                Some((0..count).map(|index| with(index.into(), &Value::UNKNOWN)).collect())
            }
            Repetition::Enabled(_) => Some(Vec::from_iter(given.as_bool()?.then_some(any))),
            _ if given.is_unknown() || given.items().len() > MOST_INSTANCES => None,
            _ => Some(match given.as_fields() {
                Some(fields) => {
                    fields.iter().map(|(key, it)| with(key.as_str().into(), it)).collect()
                }
                None => given.items().iter().map(|it| with(it.clone(), it)).collect(),
            }),
        }
    }

    fn remembered(&'a self, target: &Target) -> Value {
        if let Some(known) = self.known.borrow().get(target) {
            return known.clone();
        }
        if self.depth.get() >= STATIC_DEPTH {
            return Value::UNKNOWN;
        }
        // Only a reference from within its own value finds this.
        self.known.borrow_mut().insert(target.clone(), Value::UNKNOWN);
        self.depth.update(|it| it + 1);
        let value = self.compute(target).unwrap_or(Value::UNKNOWN);
        self.depth.update(|it| it - 1);
        self.known.borrow_mut().insert(target.clone(), value.clone());
        value
    }

    fn compute(&'a self, target: &Target) -> Option<Value> {
        match target {
            Target::Variable(name) => self.variable(self.module.variables.get(name)?),
            Target::Local(name) => {
                Some(self.any_instance().value(&self.module.locals.get(name)?.value))
            }
            Target::PathModule => Some(self.dir.as_str().into()),
            Target::PathRoot => Some(".".into()),
            Target::PathCwd => Some(self.runtime.environment.path_cwd().into()),
            Target::Workspace => self.surroundings.workspace().ok().map(Into::into),
            _ => None,
        }
    }

    fn variable(&self, variable: &Variable) -> Option<Value> {
        let given = match self.caller {
            Some((caller, call)) => {
                call.arguments.get(&variable.name).map(|it| caller.any_instance().value(it))
            }
            None => self.surroundings.input(self.module, variable).ok()?.map(|it| it.value),
        };
        Some(variable.finish(given, variable.span).ok()?.unmarked_deep())
    }
}

impl Scope for Instance<'_> {
    fn resolve(&self, target: &Target, _: Span) -> Result<Value, Diagnostic> {
        Ok(match target {
            Target::EachKey | Target::CountIndex => self.key.clone(),
            Target::EachValue => self.value.clone(),
            _ => self.frame.remembered(target),
        })
    }
}

impl<'a> Instance<'a> {
    pub fn value(&self, expr: &Expr) -> Value {
        evaluate(expr, self.frame.runtime, self).map_or(Value::UNKNOWN, |it| it.unmarked_deep())
    }

    /// `None` if it is null or a collection.
    pub fn text(&self, expr: &Expr) -> Option<Partial> {
        self.text_within(expr, &mut { MOST_STEPS })
    }

    /// The value of a template tells only how it starts, so this reads its parts.
    fn text_within(&self, expr: &Expr, steps: &mut usize) -> Option<Partial> {
        let value = self.value(expr);
        let Some(left) = steps.checked_sub(1).filter(|_| value.is_unknown()) else {
            return Partial::of(&value);
        };
        *steps = left;
        match (&expr.kind, self.definition(expr)) {
            (Kind::Template(parts), _) => {
                Some(parts.iter().fold("".into(), |text: Partial, part| {
                    text.then(self.text_within(part, steps).unwrap_or(Partial::ANY))
                }))
            }
            (Kind::Call(call), _) if call.name == "abspath" && call.arguments.len() == 1 => {
                self.text_within(&call.arguments[0], steps)
            }
            (_, Some((instance, definition))) => instance.text_within(definition, steps),
            _ => Partial::of(&value),
        }
    }

    /// Where a bare reference to a local value or to a module's variable gets its value.
    fn definition(&self, expr: &Expr) -> Option<(Self, &'a Expr)> {
        let Kind::Named(named) = &expr.kind else { return None };
        match named.split(expr.span).ok().filter(|it| it.rest.is_empty())?.target {
            Target::Local(name) => {
                Some((self.frame.any_instance(), &self.frame.module.locals.get(&name)?.value))
            }
            Target::Variable(name) => {
                let (caller, call) = self.frame.caller?;
                Some((caller.any_instance(), call.arguments.get(&name)?))
            }
            _ => None,
        }
    }

    /// Adds an argument, or with no name, each attribute of an object.
    pub fn add_setting(&self, settings: &mut PartialSettings, name: &str, expr: &Expr) {
        let first = (self.clone(), expr);
        let definitions = std::iter::successors(Some(first), |(it, expr)| it.definition(expr));
        let (writer, written) = definitions.take(MOST_STEPS).last().unwrap_or((self.clone(), expr));
        let value = self.value(expr);
        let items = written.as_object().filter(|items| {
            value.has_unknown() && items.iter().all(|it| it.key.as_literal_text().is_some())
        });
        match items {
            // Two local values may hold each other.
            Some(items) if !name.contains('.') => items.iter().for_each(|item| {
                let key = item.key.as_literal_text().map_or("", |it| it.as_str());
                writer.add_setting(settings, &nested(name, key), &item.value);
            }),
            _ if value.is_unknown() => {
                settings.add_text(name, self.text(expr).unwrap_or(Partial::ANY));
            }
            _ => settings.add(name, &value),
        }
    }

    pub fn add_settings(&self, settings: &mut PartialSettings, outer: &str, body: &Body) {
        for attribute in &body.attributes {
            self.add_setting(settings, &nested(outer, &attribute.name), &attribute.value);
        }
        for block in &body.blocks {
            self.add_settings(settings, &nested(outer, &block.type_name), &block.body);
        }
    }
}
