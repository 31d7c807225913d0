//! Hashing formulas, and those of the locals, variables and outputs that they take unknowns from.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Mutex;

use esker_lang::{Body, Expr, Formula, ModuleId, Provisioner, Runtime, Target, Term};
use esker_plan::Fingerprint;
use esker_value::{Mode, Value};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::sign_in;
use crate::graph::{Kind, Node, ProviderId};
use crate::walk::{EvalScope, ModuleInstanceId, Replay, Visitor, Walk};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Everything,
    /// Leaves out secrets, and whatever has the name of a sign-in argument.
    ButSignIn,
}

pub(super) struct Tracer<'a> {
    walk: &'a Walk,
    runtime: Runtime,
    coverage: Coverage,
    fingerprint: Fingerprint,
    /// Names the object that the next formula belongs to, if there turns out to be one.
    heading: Option<String>,
    /// Each node is hashed once in each module instance, in the order in which it was first met.
    met: HashSet<(NodeIndex, ModuleInstanceId)>,
    pending: VecDeque<(NodeIndex, ModuleInstanceId)>,
    /// The provider configurations of the ephemeral resources that were met.
    provider_ids: Vec<ProviderId>,
}

impl<'a> Tracer<'a> {
    pub fn new(replay: &'a Replay, coverage: Coverage) -> Self {
        let walk = replay.walk();
        let Runtime { phase, plan_time, .. } = walk.runtime();
        let mut runtime = walk.prepared.engine.runtime(*phase, *plan_time);
        runtime.files_read = Some(Mutex::default());
        let (fingerprint, heading, met, pending, provider_ids) = Default::default();
        Self { walk, runtime, coverage, fingerprint, heading, met, pending, provider_ids }
    }

    pub fn heading(&mut self, heading: impl Display) {
        self.heading = Some(heading.to_string());
    }

    pub fn word(&mut self, word: impl Display) {
        self.fingerprint.word(word);
    }

    pub fn value(&mut self, value: &Value) {
        match self.coverage {
            Coverage::Everything => self.fingerprint.value(value),
            Coverage::ButSignIn => self.fingerprint.value(&sign_in::omit(value)),
        }
    }

    pub fn note_secret(&mut self) {
        self.fingerprint.note_secret();
    }

    /// `repeater` is the node whose `for_each` gives `each.value` in this scope.
    pub fn body(
        &mut self,
        scope: &EvalScope<'_>,
        repeater: Option<NodeIndex>,
        body: &Body,
        wants: &dyn Fn(&str) -> bool,
    ) {
        let terms = self.formula(scope).of_body(body, wants);
        self.write(scope, repeater, terms);
    }

    pub fn expr_if_open(
        &mut self,
        scope: &EvalScope<'_>,
        repeater: Option<NodeIndex>,
        expr: &Expr,
    ) {
        let terms = self.formula(scope).of_expr(expr);
        if !matches!(terms[..], [Term::Value(_)]) {
            self.write(scope, repeater, terms);
        }
    }

    pub fn provisioner(
        &mut self,
        object: impl Display,
        scope: &EvalScope<'_>,
        repeater: Option<NodeIndex>,
        Provisioner { kind, at_destroy, continues_on_failure, body, .. }: &Provisioner,
    ) {
        self.word(format_args!("{object} {at_destroy} {continues_on_failure}"));
        self.word(kind.name());
        self.body(scope, repeater, body, &|_| true);
    }

    /// Queues a node, to hash its expressions as they are in one module instance.
    pub fn follow(&mut self, node: NodeIndex, module_instance: ModuleInstanceId) {
        if self.met.insert((node, module_instance)) {
            self.pending.push_back((node, module_instance));
        }
    }

    /// Hashes all that has been met, and gives the provider configurations that this takes.
    pub fn drain(&mut self) -> Vec<ProviderId> {
        while let Some((node, module_instance)) = self.pending.pop_front() {
            self.visit(node, module_instance);
        }
        std::mem::take(&mut self.provider_ids)
    }

    pub fn finish(mut self) -> (Fingerprint, Vec<ProviderId>) {
        let provider_ids = self.drain();
        (self.fingerprint, provider_ids)
    }

    fn formula<'f>(&'f self, scope: &'f EvalScope<'_>) -> Formula<'f> {
        let omits = match self.coverage {
            Coverage::Everything => |_: &str| false,
            Coverage::ButSignIn => sign_in::is_argument,
        };
        Formula::new(&self.runtime, scope, omits)
    }

    fn expr(&mut self, scope: &EvalScope<'_>, repeater: Option<NodeIndex>, expr: &Expr) {
        let terms = self.formula(scope).of_expr(expr);
        self.write(scope, repeater, terms);
    }

    fn write(&mut self, scope: &EvalScope<'_>, repeater: Option<NodeIndex>, terms: Vec<Term>) {
        if let Some(heading) = self.heading.take_if(|_| !terms.is_empty()) {
            self.word(format_args!("of {heading}"));
        }
        let (prepared, (module, module_instance)) =
            (&self.walk.prepared, (scope.module(), scope.module_instance()));
        for term in terms {
            match term {
                Term::Word(word) => self.word(format_args!("word {word}")),
                Term::Value(value) => self.value(&value),
                Term::Open(Target::EachValue) => {
                    repeater.into_iter().for_each(|node| self.follow(node, module_instance));
                }
                // The plan has the change that decides an object's unknown values.
                Term::Open(Target::Resource(id)) if id.mode != Mode::Ephemeral => {}
                Term::Open(target) => {
                    match prepared.graph.target(&prepared.config, module, &target) {
                        Some(node) if prepared.graph.nodes[node].module != module => {
                            self.follow_outputs(node, module_instance);
                        }
                        found => {
                            found.into_iter().for_each(|node| self.follow(node, module_instance))
                        }
                    }
                }
            }
        }
    }

    /// `node` is an output of a called module, or else stands for all its outputs. Those that are
    /// final are left out, as the formula that reads one has its value.
    fn follow_outputs(&mut self, node: NodeIndex, caller_instance: ModuleInstanceId) {
        let (walk, Node { module, kind }) = (self.walk, &self.walk.prepared.graph.nodes[node]);
        let nodes = &walk.prepared.graph.modules[*module];
        // Counted down from the top, so as not to clash with the instances of the called module.
        if !self.met.insert((node, usize::MAX - caller_instance)) {
            return;
        }
        let names = walk.prepared.config.modules[*module].module.outputs.keys();
        let outputs = match kind {
            Kind::Output(_) => vec![node],
            _ => names.map(|name| nodes.outputs[name]).collect(),
        };
        for module_instance in
            walk.modules().expansion(*module).into_iter().flat_map(|it| it.group(caller_instance))
        {
            let is_final = |it: &NodeIndex| {
                walk.values(*it).is_some_and(|it| Formula::is_final(&it[module_instance]))
            };
            outputs
                .iter()
                .filter(|it| !is_final(it))
                .for_each(|output| self.follow(*output, module_instance));
        }
    }

    fn visit(&mut self, node: NodeIndex, module_instance: ModuleInstanceId) {
        let (walk, prepared) = (self.walk, &self.walk.prepared);
        let Node { module, kind } = &prepared.graph.nodes[node];
        let caller = prepared.config.modules[*module].caller.as_ref();
        let declared_in = match (kind, caller) {
            (Kind::Expand, Some((parent, _))) => *parent,
            _ => *module,
        };
        let scope = walk.scope(declared_in, module_instance);
        let name = prepared.graph.name(&prepared.config, node);
        self.heading(format_args!(
            "{name} in {}",
            walk.modules().label(declared_in, module_instance)
        ));
        let expr = match kind {
            Kind::Local(local) => Some(&local.value),
            Kind::Output(output) => Some(&output.value),
            Kind::Resource(resource) => resource.repetition.expr(),
            Kind::Expand => caller.and_then(|(_, call)| call.repetition.expr()),
            Kind::Variable(variable) => return self.argument(*module, module_instance, variable),
            Kind::Ephemeral(resource) => {
                let ty = prepared.providers.of_block(&prepared.config, *module, resource);
                self.provider_ids.extend(ty.map(|ty| ty.provider_id));
                self.body(&scope, None, &resource.body, &|_| true);
                resource.repetition.expr()
            }
            _ => None,
        };
        expr.into_iter().for_each(|expr| self.expr(&scope, None, expr));
    }

    /// A root variable that is not final is ephemeral, and may have any value in the apply.
    fn argument(
        &mut self,
        module: ModuleId,
        module_instance: ModuleInstanceId,
        variable: &esker_lang::Variable,
    ) {
        let (walk, prepared) = (self.walk, &self.walk.prepared);
        if let Some((parent, call, instance)) = walk.modules().caller(module, module_instance)
            && let Some(expr) = call.arguments.get(&variable.name)
        {
            let scope = walk.instance_scope(parent, instance);
            self.expr(&scope, Some(prepared.graph.modules[module].expand), expr);
        }
        let ty = variable.ty.map(|ty| ty.to_string()).unwrap_or_default();
        self.word(format_args!("variable {ty} {}", variable.nullable));
        self.value(&variable.defaults.to_value());
        self.value(&variable.default.clone().unwrap_or(Value::NULL).with_marks(variable.marks()));
    }
}
