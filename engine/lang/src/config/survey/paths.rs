//! The files that a module's expressions may read.

use esker_value::Value;
use std::collections::BTreeSet;

use super::frame::{Frame, Instance};
use super::partial::Partial;
use crate::config::{Condition, Repetition, read_regular};
use crate::syntax::{Access, AccessKind, Call, Kind};
use crate::{Body, Expr, Runtime};

pub(super) struct PathFinder<'a> {
    pub runtime: &'a Runtime,
    /// Each is absolute or starts at the root module's folder, and may name a folder.
    pub found: BTreeSet<Partial>,
}

fn expressions(body: &Body) -> Vec<&Expr> {
    let nested = body.blocks.iter().flat_map(|block| expressions(&block.body));
    body.attributes.iter().map(|it| &it.value).chain(nested).collect()
}

/// Those in the brackets after a name or a value.
fn keys(expr: &Expr) -> Vec<&Expr> {
    fn of_steps(steps: &[Access]) -> Vec<&Expr> {
        let keys = steps.iter().flat_map(|step| match &step.kind {
            AccessKind::Attribute(_) => Vec::new(),
            AccessKind::Index(key) => vec![&**key],
            AccessKind::Splat(each) => of_steps(each),
        });
        keys.collect()
    }
    match &expr.kind {
        Kind::Named(named) => of_steps(&named.steps),
        Kind::Access(_, steps) => of_steps(steps),
        _ => Vec::new(),
    }
}

impl PathFinder<'_> {
    pub fn module(&mut self, frame: &Frame<'_>) {
        let module = frame.module;
        let locals = module.locals.values().map(|it| &it.value);
        let outputs = module.outputs.values().map(|it| &it.value);
        let imports = module.imports.iter().flat_map(|it| it.arguments().chain(&it.for_each));
        let conditions = (module.variables.values().flat_map(|it| &it.validations))
            .chain(module.outputs.values().flat_map(|it| &it.preconditions))
            .chain(module.checks.values().flat_map(|it| &it.assertions))
            .flat_map(Condition::expressions);
        let single = locals.chain(outputs).chain(imports).chain(conditions);
        self.functions(frame, &Repetition::Single, single.collect());
        for call in module.calls.values() {
            self.functions(frame, &call.repetition, call.arguments.values().collect());
        }
        for block in module.provider_blocks.values() {
            self.arguments(frame, &expressions(&block.body));
            self.functions(frame, &block.repetition, expressions(&block.body));
        }
        for resource in module.resources.values() {
            let mut all = expressions(&resource.body);
            if resource.id.type_name != super::REMOTE_STATE {
                self.arguments(frame, &all);
            }
            all.extend(resource.provisioners.iter().flat_map(|it| expressions(&it.body)));
            all.extend(resource.lifecycle.conditions().flat_map(Condition::expressions));
            self.functions(frame, &resource.repetition, all);
        }
    }

    /// A provider may read a path that it is given, as for `source_dir = "${path.module}/../src"`.
    pub fn arguments(&mut self, frame: &Frame<'_>, arguments: &[&Expr]) {
        let instance = frame.any_instance();
        for argument in arguments {
            match &argument.kind {
                Kind::Tuple(_) | Kind::Object(_) => self.arguments(frame, &argument.operands()),
                Kind::Call(call)
                    if self.reads_files(&call.name) || call.name.ends_with("encode") => {}
                _ => match instance.value(argument) {
                    value if value.is_unknown() => self.note_if_outside(instance.text(argument)),
                    value => self.note_strings(&value),
                },
            }
        }
    }

    fn note_strings(&mut self, value: &Value) {
        self.note_if_outside(value.as_str().map(Into::into));
        value.items().iter().for_each(|it| self.note_strings(it));
    }

    fn note_if_outside(&mut self, text: Option<Partial>) {
        self.found.extend(text.filter(|it| {
            let (start, folder) = (it.start(), self.runtime.environment.path_cwd());
            let leaves =
                start.starts_with("../") || start.contains("/..") || start.starts_with(&*folder);
            leaves && !start.contains('\n')
        }));
    }

    fn functions<'e>(
        &mut self,
        frame: &Frame<'_>,
        repetition: &'e Repetition,
        mut pending: Vec<&'e Expr>,
    ) {
        let mut calls: Vec<&Call> = Vec::new();
        pending.extend(repetition.expr());
        while let Some(expr) = pending.pop() {
            if let Kind::Call(call) = &expr.kind
                && self.reads_files(&call.name)
            {
                calls.push(call);
            }
            if expr.folded().is_none() {
                pending.extend(expr.operands().into_iter().chain(keys(expr)));
            }
        }
        if calls.is_empty() {
            return;
        }
        // An instance that an edit to a file takes away has read that file too.
        let instances = frame.instances(repetition).filter(|it| !it.is_empty());
        for instance in instances.unwrap_or_else(|| vec![frame.any_instance()]) {
            calls.iter().for_each(|call| self.call(&instance, call));
        }
    }

    fn reads_files(&self, function: &str) -> bool {
        self.runtime.functions.get(function).is_some_and(|it| it.file_use().is_some())
    }

    fn call(&mut self, instance: &Instance<'_>, call: &Call) {
        let argument = |at: usize| {
            call.arguments.get(at).and_then(|it| instance.text(it)).unwrap_or(Partial::ANY)
        };
        let mut path = argument(0);
        if call.name == "fileset" {
            let pattern = argument(1);
            let start = pattern.start().split(['*', '?', '[', '{']).next().unwrap_or_default();
            let end = pattern.end().rsplit(['*', '?', ']', '}', '/']).next().unwrap_or_default();
            path = match pattern.known() {
                Some(whole) if whole == start => path.then("/").then(whole),
                _ => path.then("/").then(start).then(Partial::ANY).then(end),
            };
        }
        if call.name == "templatefile" && path.known().is_some_and(|it| self.reads_others(it)) {
            self.found.insert(Partial::ANY);
        }
        self.found.insert(path);
    }

    fn reads_others(&self, template: &str) -> bool {
        let text = read_regular(&self.runtime.environment.resolve(template)).unwrap_or_default();
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut before_brackets = text.rsplit('(').skip(1).map(str::trim_end);
        before_brackets
            .any(|it| self.reads_files(it.rsplit(|c| !is_in_name(c)).next().unwrap_or(it)))
    }
}
