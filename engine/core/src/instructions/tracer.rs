//! Hashing formulas, and those of the locals, variables and outputs that keep them open.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Mutex;

use esker_lang::{Body, Expr, Formula, ModuleId, Provisioner, Runtime, Target, Term};
use esker_plan::Fingerprint;
use esker_value::{Mode, Value};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::sign_in;
use crate::graph::{Kind, Node};
use crate::replay::Replay;
use crate::walk::{Place, Walk};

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
    met: HashSet<(NodeIndex, usize)>,
    pending: VecDeque<(NodeIndex, usize)>,
    /// The provider configurations of the ephemeral resources that were met.
    slots: Vec<usize>,
}

impl<'a> Tracer<'a> {
    pub fn new(replay: &'a Replay, coverage: Coverage) -> Self {
        let walk = &*replay.walk;
        let Runtime { functions, environment, phase, plan_time, .. } = &walk.runtime;
        let mut runtime = Runtime::new(functions.clone(), environment.clone(), *phase, *plan_time);
        runtime.files_read = Some(Mutex::default());
        let (fingerprint, heading, met, pending, slots) = Default::default();
        Self { walk, runtime, coverage, fingerprint, heading, met, pending, slots }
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

    /// `repeater` is the node whose `for_each` gives `each.value` at this place.
    pub fn body(
        &mut self,
        place: &Place<'_>,
        repeater: Option<NodeIndex>,
        body: &Body,
        wants: &dyn Fn(&str) -> bool,
    ) {
        let terms = self.formula(place).of_body(body, wants);
        self.write(place, repeater, terms);
    }

    pub fn expr_if_open(&mut self, place: &Place<'_>, repeater: Option<NodeIndex>, expr: &Expr) {
        let terms = self.formula(place).of_expr(expr);
        if !matches!(terms[..], [Term::Value(_)]) {
            self.write(place, repeater, terms);
        }
    }

    pub fn provisioner(
        &mut self,
        object: impl Display,
        place: &Place<'_>,
        repeater: Option<NodeIndex>,
        Provisioner { at_destroy, continues_on_failure, body, .. }: &Provisioner,
    ) {
        self.word(format_args!("{object} {at_destroy} {continues_on_failure}"));
        self.body(place, repeater, body, &|_| true);
    }

    /// `copy` is the module instance that the node's expressions stand in.
    pub fn follow(&mut self, node: NodeIndex, copy: usize) {
        if self.met.insert((node, copy)) {
            self.pending.push_back((node, copy));
        }
    }

    /// Hashes all that has been met, and gives the provider configurations that this takes.
    pub fn drain(&mut self) -> Vec<usize> {
        while let Some((node, copy)) = self.pending.pop_front() {
            self.visit(node, copy);
        }
        std::mem::take(&mut self.slots)
    }

    pub fn finish(mut self) -> (Fingerprint, Vec<usize>) {
        let slots = self.drain();
        (self.fingerprint, slots)
    }

    fn formula<'f>(&'f self, place: &'f Place<'_>) -> Formula<'f> {
        let omits = match self.coverage {
            Coverage::Everything => |_: &str| false,
            Coverage::ButSignIn => sign_in::is_argument,
        };
        Formula::new(&self.runtime, place, omits)
    }

    fn expr(&mut self, place: &Place<'_>, repeater: Option<NodeIndex>, expr: &Expr) {
        let terms = self.formula(place).of_expr(expr);
        self.write(place, repeater, terms);
    }

    fn write(&mut self, place: &Place<'_>, repeater: Option<NodeIndex>, terms: Vec<Term>) {
        if let Some(heading) = self.heading.take_if(|_| !terms.is_empty()) {
            self.word(format_args!("of {heading}"));
        }
        let (setting, (module, copy)) = (&self.walk.setting, (place.module(), place.copy()));
        for term in terms {
            match term {
                Term::Word(word) => self.word(format_args!("word {word}")),
                Term::Value(value) => self.value(&value),
                Term::Open(Target::EachValue) => {
                    repeater.into_iter().for_each(|node| self.follow(node, copy));
                }
                // The plan has the change that decides an object's unknown values.
                Term::Open(Target::Resource(id)) if id.mode != Mode::Ephemeral => {}
                Term::Open(target) => {
                    match setting.graph.target(&setting.config, module, &target) {
                        Some(node) if setting.graph.nodes[node].module != module => {
                            self.follow_outputs(node, copy);
                        }
                        found => found.into_iter().for_each(|node| self.follow(node, copy)),
                    }
                }
            }
        }
    }

    /// `node` is an output of a called module, or else stands for all its outputs. Those that are
    /// final are left out, as the formula that reads one has its value.
    fn follow_outputs(&mut self, node: NodeIndex, caller_copy: usize) {
        let (walk, Node { module, kind }) = (self.walk, &self.walk.setting.graph.nodes[node]);
        let nodes = &walk.setting.graph.modules[*module];
        // An output's own entries count instances of the called module, so they lie apart.
        if !self.met.insert((node, usize::MAX - caller_copy)) {
            return;
        }
        let names = walk.setting.config.modules[*module].module.outputs.keys();
        let outputs = match kind {
            Kind::Output(_) => vec![node],
            _ => names.map(|name| nodes.outputs[name]).collect(),
        };
        for copy in walk.expansion_of(*module).into_iter().flat_map(|it| it.group(caller_copy)) {
            let is_final =
                |it: &NodeIndex| walk.values(*it).is_some_and(|it| Formula::is_final(&it[copy]));
            outputs.iter().filter(|it| !is_final(it)).for_each(|output| self.follow(*output, copy));
        }
    }

    fn visit(&mut self, node: NodeIndex, copy: usize) {
        let (walk, setting) = (self.walk, &self.walk.setting);
        let Node { module, kind } = &setting.graph.nodes[node];
        let caller = setting.config.modules[*module].caller.as_ref();
        let scope = match (kind, caller) {
            (Kind::Expand, Some((parent, _))) => *parent,
            _ => *module,
        };
        let place = walk.place(scope, copy);
        let name = setting.graph.name(&setting.config, node);
        self.heading(format_args!("{name} in {}", walk.module_label(scope, copy)));
        let expr = match kind {
            Kind::Local(local) => Some(&local.value),
            Kind::Output(output) => Some(&output.value),
            Kind::Resource(resource) => resource.repetition.expr(),
            Kind::Expand => caller.and_then(|(_, call)| call.repetition.expr()),
            Kind::Variable(variable) => return self.argument(*module, copy, variable),
            Kind::Ephemeral(resource) => {
                let ty = setting.providers.of_block(&setting.config, *module, resource);
                self.slots.extend(ty.map(|ty| ty.slot));
                self.body(&place, None, &resource.body, &|_| true);
                resource.repetition.expr()
            }
            _ => None,
        };
        expr.into_iter().for_each(|expr| self.expr(&place, None, expr));
    }

    /// A root variable that is not final is ephemeral, and may have any value in the apply.
    fn argument(&mut self, module: ModuleId, copy: usize, variable: &esker_lang::Variable) {
        let (walk, setting) = (self.walk, &self.walk.setting);
        let caller = setting.config.modules[module].caller.as_ref();
        if let Some(((parent, call), expansion)) = caller.zip(walk.expansion_of(module))
            && let Some(expr) = call.arguments.get(&variable.name)
        {
            let place = walk.place_of(*parent, &expansion.members[copy]);
            self.expr(&place, Some(setting.graph.modules[module].expand), expr);
        }
        let ty = variable.ty.map(|ty| ty.to_string()).unwrap_or_default();
        self.word(format_args!("variable {ty} {}", variable.nullable));
        self.value(&variable.defaults.to_value());
        self.value(&variable.default.clone().unwrap_or(Value::NULL).with_marks(variable.marks()));
    }
}
