//! Checking that each reference names something, and is allowed where it stands.

use esker_value::{Diagnostic, Diagnostics, InstanceKey, Mode, ResourceId, Span, Text};

use super::{Condition, Config, Module, Provisioner, Repetition, Resource};
use crate::reference::Split;
use crate::syntax::{AccessKind, Named};
use crate::walk::FreeNames;
use crate::{Body, Expr, Reference, Target};

/// Looking for a similar name reads all names, so after this many errors it is no longer done.
const MOST_HINTS: usize = 50;

/// What an expression may refer to besides the declarations of its module.
#[derive(Clone, Copy, Default)]
struct Allowed<'a> {
    has_count: bool,
    has_each: bool,
    /// The `check` block that it stands in.
    check: Option<&'a Text>,
    has_self: bool,
    at_destroy: bool,
    /// In `try` or `can`, which may ask for an output that a module lacks.
    is_tried: bool,
}

struct Checker<'a> {
    module: &'a Module,
    /// The module that a call leads to, if it could be loaded.
    child: &'a dyn Fn(&str) -> Option<&'a Module>,
    errors: Diagnostics,
}

impl Config {
    /// Checks an expression that is not part of the configuration, as if it were a local value
    /// of the root module.
    pub fn check_references(&self, expr: &Expr) -> Diagnostics {
        self.check_but_for(&[], expr)
    }

    /// The same for an assertion in a test file, which has names of its own.
    pub fn check_assertion(&self, expr: &Expr) -> Diagnostics {
        self.check_but_for(&["output", "run", "var"], expr)
    }

    fn check_but_for(&self, roots: &[&str], expr: &Expr) -> Diagnostics {
        let node = &self.modules[0];
        let child = |name: &str| node.children.get(name).map(|id| &*self.modules[*id].module);
        let mut checker =
            Checker { module: &node.module, child: &child, errors: Diagnostics::new() };
        FreeNames::new(&mut |named, span, is_tried| {
            if !roots.contains(&named.root.as_str()) {
                checker.named(named, span, Allowed { is_tried, ..Allowed::default() });
            }
        })
        .expr(expr);
        checker.errors
    }
}

pub(super) fn check_module<'a>(
    module: &'a Module,
    child: &'a dyn Fn(&str) -> Option<&'a Module>,
) -> Diagnostics {
    let mut checker = Checker { module, child, errors: Diagnostics::new() };
    let plain = Allowed::default();
    module.variables.values().for_each(|it| checker.conditions(&it.validations, plain));
    module.locals.values().for_each(|local| checker.expr(&local.value, plain));
    for block in module.provider_blocks.values() {
        let allowed = checker.repeated(&block.repetition, &[]);
        checker.body(&block.body, allowed);
    }
    module.resources.values().for_each(|resource| checker.resource(resource));
    for call in module.calls.values() {
        let allowed = checker.repeated(&call.repetition, &call.depends_on);
        call.arguments
            .values()
            .chain(call.provider_keys())
            .for_each(|argument| checker.expr(argument, allowed));
    }
    for output in module.outputs.values() {
        checker.expr(&output.value, plain);
        checker.conditions(&output.preconditions, plain);
        checker.depends_on(&output.depends_on);
    }
    for check in module.checks.values() {
        checker.conditions(&check.assertions, Allowed { check: Some(&check.name), ..plain });
    }
    for removed in &module.removals {
        checker.provisioners(
            &removed.provisioners,
            Allowed { has_count: true, has_each: true, ..plain },
        );
    }
    for import in &module.imports {
        import.for_each.iter().for_each(|expr| checker.expr(expr, plain));
        let allowed = Allowed { has_each: import.for_each.is_some(), ..plain };
        import.arguments().for_each(|expr| checker.expr(expr, allowed));
    }
    checker.errors
}

fn needs_key(
    target: &dyn std::fmt::Display,
    repetition: &Repetition,
    attribute: &str,
) -> Diagnostic {
    let (argument, key) = match repetition {
        Repetition::Count(_) => ("count", "0"),
        _ => ("for_each", "\"KEY\""),
    };
    Diagnostic::error(format!("`{target}` has `{argument}`, so it needs an index"))
        .help(format!("name one instance, as in `{target}[{key}].{attribute}`"))
}

impl<'a> Checker<'a> {
    fn expr(&mut self, expr: &Expr, allowed: Allowed<'_>) {
        FreeNames::new(&mut |named, span, is_tried| {
            self.named(named, span, Allowed { is_tried, ..allowed })
        })
        .expr(expr);
    }

    fn body(&mut self, body: &Body, allowed: Allowed<'_>) {
        FreeNames::new(&mut |named, span, is_tried| {
            self.named(named, span, Allowed { is_tried, ..allowed })
        })
        .body(body);
    }

    fn resource(&mut self, resource: &Resource) {
        let allowed = self.repeated(&resource.repetition, &resource.depends_on);
        self.body(&resource.body, allowed);
        resource
            .provider_key
            .iter()
            .chain(resource.list_arguments())
            .for_each(|expr| self.expr(expr, allowed));
        self.provisioners(&resource.provisioners, allowed);
        let lifecycle = &resource.lifecycle;
        lifecycle.prevent_destroy.iter().for_each(|expr| self.expr(expr, Allowed::default()));
        lifecycle.replace_triggered_by.iter().for_each(|trigger| self.expr(&trigger.expr, allowed));
        self.conditions(&lifecycle.preconditions, allowed);
        self.conditions(&lifecycle.postconditions, Allowed { has_self: true, ..allowed });
    }

    fn conditions(&mut self, conditions: &[Condition], allowed: Allowed<'_>) {
        conditions
            .iter()
            .flat_map(Condition::expressions)
            .for_each(|expr| self.expr(expr, allowed));
    }

    fn provisioners(&mut self, provisioners: &[Provisioner], allowed: Allowed<'_>) {
        for provisioner in provisioners {
            self.body(
                &provisioner.body,
                Allowed { has_self: true, at_destroy: provisioner.at_destroy, ..allowed },
            );
        }
    }

    /// Checks what resources and calls have in common, and gives what the block may refer to.
    fn repeated(&mut self, repetition: &Repetition, depends_on: &[Reference]) -> Allowed<'static> {
        repetition.expr().into_iter().for_each(|expr| self.expr(expr, Allowed::default()));
        self.depends_on(depends_on);
        Allowed {
            has_count: matches!(repetition, Repetition::Count(_)),
            has_each: matches!(repetition, Repetition::ForEach(_)),
            ..Allowed::default()
        }
    }

    fn depends_on(&mut self, references: &[Reference]) {
        for Reference { target, span, .. } in references {
            let checked = self.target(target, Allowed::default());
            self.errors.keep(checked.map_err(|error| error.at(*span)));
        }
    }

    fn named(&mut self, named: &Named, span: Span, allowed: Allowed<'_>) {
        let checked = named.split(span).and_then(|split| {
            let checked =
                self.target(&split.target, allowed).and_then(|()| self.steps(&split, allowed));
            checked.map_err(|error| error.or_at(split.span))
        });
        self.errors.keep(checked);
    }

    fn target(&self, target: &Target, allowed: Allowed<'_>) -> Result<(), Diagnostic> {
        let module = self.module;
        let only_in =
            |block: &str| Diagnostic::error(format!("`{target}` is available only in {block}"));
        Err(match target {
            Target::PathModule
            | Target::PathRoot
            | Target::PathCwd
            | Target::Workspace
            | Target::Applying => {
                return Ok(());
            }
            Target::SelfObject if !allowed.has_self => only_in("a provisioner or a postcondition"),
            Target::CountIndex if !allowed.has_count => {
                only_in("the arguments of a block that has `count`")
            }
            Target::EachKey | Target::EachValue if !allowed.has_each => {
                only_in("the arguments of a block that has `for_each`")
            }
            Target::SelfObject | Target::CountIndex | Target::EachKey => return Ok(()),
            _ if allowed.at_destroy => {
                Diagnostic::error(format!("A destroy-time provisioner cannot refer to `{target}`"))
                    .help(
                        "keep the value in an argument of the resource, and read it through `self`",
                    )
            }
            Target::Variable(name) if !module.variables.contains_key(name) => {
                self.undeclared("variable", target, name, module.variables.keys())
            }
            Target::Local(name) if !module.locals.contains_key(name) => {
                self.undeclared("local value", target, name, module.locals.keys())
            }
            Target::Resource(id) if !module.resources.contains_key(id) => {
                self.undeclared_resource(id)
            }
            Target::Resource(id)
                if let Some(check) = &module.resources[id].check
                    && allowed.check != Some(check) =>
            {
                only_in(&format!("the assertions of `check.{check}`"))
            }
            Target::Module(name) | Target::ModuleOutput { call: name, .. }
                if !module.calls.contains_key(name) =>
            {
                self.undeclared("module", &Target::Module(name.clone()), name, module.calls.keys())
            }
            Target::ModuleOutput { call, key, output } if !allowed.is_tried => {
                return self.module_output(call, key, output);
            }
            _ => return Ok(()),
        })
    }

    fn undeclared<'k>(
        &self,
        noun: &str,
        target: &Target,
        name: &str,
        known: impl Iterator<Item = &'k Text>,
    ) -> Diagnostic {
        self.suggest(
            Diagnostic::error(format!("The {noun} `{target}` is not declared")),
            name,
            known,
        )
    }

    fn suggest(
        &self,
        error: Diagnostic,
        name: &str,
        known: impl Iterator<Item = impl AsRef<str>>,
    ) -> Diagnostic {
        if self.errors.len() < MOST_HINTS { error.suggest(name, known) } else { error }
    }

    fn undeclared_resource(&self, id: &ResourceId) -> Diagnostic {
        let resources = &self.module.resources;
        let error = Diagnostic::error(format!("The {} `{id}` is not declared", id.mode.noun()));
        let mode = if id.mode == Mode::Data { Mode::Managed } else { Mode::Data };
        let twin = ResourceId { mode, ..id.clone() };
        let meant = match id.type_name.as_str() {
            _ if resources.contains_key(&twin) => twin.to_string(),
            "locals" => format!("local.{}", id.name),
            "vars" | "variable" | "variables" => format!("var.{}", id.name),
            "modules" => format!("module.{}", id.name),
            _ => {
                return self.suggest(
                    error,
                    &id.to_string(),
                    resources.keys().map(ToString::to_string),
                );
            }
        };
        error.help(format!("did you mean `{meant}`?"))
    }

    fn module_output(
        &self,
        call: &Text,
        key: &InstanceKey,
        output: &Text,
    ) -> Result<(), Diagnostic> {
        let module = Target::Module(call.clone());
        match (&self.module.calls[call].repetition, key) {
            (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(_)) => {
                Err(takes_no_key(&module))
            }
            (Repetition::Single | Repetition::Enabled(_), InstanceKey::Key(output)) => {
                self.output(call, output)
            }
            (repetition @ Repetition::Count(_), InstanceKey::None) => {
                Err(needs_key(&module, repetition, output))
            }
            // The name is that of an instance.
            (Repetition::ForEach(_), InstanceKey::None) => Ok(()),
            _ => self.output(call, output),
        }
    }

    fn output(&self, call: &str, output: &str) -> Result<(), Diagnostic> {
        match (self.child)(call) {
            Some(child) if !child.outputs.contains_key(output) => {
                let error = Diagnostic::error(format!(
                    "`module.{call}` has no output `{}`",
                    output.escape_debug()
                ));
                Err(self.suggest(error, output, child.outputs.keys()))
            }
            _ => Ok(()),
        }
    }

    /// Checks what follows a declared target against whether that has instances.
    fn steps(&self, split: &Split<'_>, allowed: Allowed<'_>) -> Result<(), Diagnostic> {
        let target = &split.target;
        let has_literal_key =
            split.rest.first().is_some_and(|step| step.as_literal_key().is_some());
        match (target, split.attribute_use()) {
            (Target::Resource(id), attribute) => {
                match (&self.module.resources[id].repetition, attribute) {
                    (Repetition::Single | Repetition::Enabled(_), _) if has_literal_key => {
                        Err(takes_no_key(target))
                    }
                    (Repetition::Single | Repetition::Enabled(_), _) => Ok(()),
                    (repetition, Some(it)) if !it.after_index => {
                        Err(needs_key(target, repetition, &it.name))
                    }
                    _ => Ok(()),
                }
            }
            (Target::Module(call), Some(attribute)) if !allowed.is_tried => {
                // Without instances, an index picks an output.
                let is_splat = matches!(split.rest[0].kind, AccessKind::Splat(_));
                match (&self.module.calls[call].repetition, is_splat) {
                    (Repetition::Single | Repetition::Enabled(_), false)
                    | (Repetition::ForEach(_), true) => Ok(()),
                    _ => {
                        self.output(call, &attribute.name).map_err(|error| error.at(attribute.span))
                    }
                }
            }
            _ => Ok(()),
        }
    }
}

fn takes_no_key(target: &Target) -> Diagnostic {
    Diagnostic::error(format!(
        "`{target}` has neither `count` nor `for_each`, so it cannot have an index"
    ))
}
