//! Places in a configuration by their addresses, so that they can be found in either revision.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use esker_lang::{Expr, Feeds, Literal, Repetition, Use};
use esker_plan::{Location, Variable};
use esker_value::{Address, ModuleInstance, Path, Span, Step, Text, Value};
use foldhash::HashMap;

use crate::evaluated::Evaluated;
use crate::walk::{EvalScope, Expansion};

/// A place where expressions are written, in one instance of its module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Arguments(Address),
    Repetition(Owner),
    Local(ModuleInstance, Text),
    Output(ModuleInstance, Text),
    /// The argument that a module's caller gives for it.
    Variable(ModuleInstance, Text),
}

/// One instance of a block that may repeat.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Resource(Address),
    Call(ModuleInstance),
}

fn parent(module_address: &ModuleInstance) -> ModuleInstance {
    module_address.prefix(module_address.len().saturating_sub(1))
}

impl Site {
    /// The module instance whose names it uses, and the block whose `each` it sees.
    pub fn scope(&self) -> (ModuleInstance, Option<Owner>) {
        match self {
            Self::Arguments(it) => (it.module.clone(), Some(Owner::Resource(it.clone()))),
            Self::Repetition(Owner::Resource(it)) => (it.module.clone(), None),
            Self::Repetition(Owner::Call(it)) => (parent(it), None),
            Self::Local(module, _) | Self::Output(module, _) => (module.clone(), None),
            Self::Variable(it, _) => (parent(it), Some(Owner::Call(it.clone()))),
        }
    }
}

type Memo<K, V> = RefCell<HashMap<K, Option<V>>>;

/// Reads the sites of one revision, and remembers what it has found.
pub(super) struct RevisionView<'a> {
    pub evaluated: &'a Evaluated,
    expansions: Vec<OnceCell<Option<Expansion>>>,
    /// Each of many instances may ask about its own part of one large expression.
    values: Memo<(Site, Range<usize>), Value>,
    outlines: Memo<(Site, Path), u64>,
    literals: Memo<Text, Literal>,
}

impl<'a> RevisionView<'a> {
    pub fn new(evaluated: &'a Evaluated) -> Self {
        let nodes = evaluated.walk().prepared.graph.nodes.node_indices();
        let (values, outlines, literals) = Default::default();
        Self {
            evaluated,
            expansions: nodes.map(|_| OnceCell::new()).collect(),
            values,
            outlines,
            literals,
        }
    }

    fn scope(&self, site: &Site) -> Option<EvalScope<'_>> {
        let ((module_address, owner), walk) = (site.scope(), self.evaluated.walk());
        let (module, module_instance) = (
            walk.prepared.config.module_at(&module_address)?,
            walk.modules().find(&module_address)?,
        );
        let (expansion, key) = match &owner {
            None => return Some(walk.scope(module, module_instance)),
            Some(Owner::Call(it)) => {
                (walk.modules().expansion(walk.prepared.config.module_at(it)?)?, &it.last()?.key)
            }
            Some(Owner::Resource(it)) => {
                let node = walk.prepared.node_of(it)?;
                let expand = || walk.expand(&walk.prepared.block(node)?).ok();
                (self.expansions[node.index()].get_or_init(expand).as_ref()?, &it.key)
            }
        };
        Some(walk.instance_scope(
            module,
            &expansion.instances[expansion.position(module_instance, key)?],
        ))
    }

    pub fn repetition(&self, owner: &Owner) -> Option<&'a Repetition> {
        let config = self.evaluated.config();
        Some(match owner {
            Owner::Resource(it) => &config.declaration(it)?.1.repetition,
            Owner::Call(it) => &config.modules[config.module_at(it)?].caller.as_ref()?.1.repetition,
        })
    }

    /// `None` if nothing is written there.
    pub fn feeds(&self, site: &Site, path: &[Step]) -> Option<Feeds> {
        let scope = self.scope(site)?;
        self.feeds_by(site, path, &|expr| {
            let mut values = self.values.borrow_mut();
            values
                .entry((site.clone(), expr.span().range()))
                .or_insert_with(|| scope.evaluate(expr).ok())
                .clone()
        })
    }

    /// The outline of the whole expression or argument in which a part is written.
    pub fn outline(&self, site: &Site, path: &[Step]) -> Option<u64> {
        let start: Path =
            path.iter().take(usize::from(matches!(site, Site::Arguments(_)))).cloned().collect();
        let outline = || Some(self.feeds_by(site, &start, &|_| None)?.outline);
        *self.outlines.borrow_mut().entry((site.clone(), start.clone())).or_insert_with(outline)
    }

    /// Where a part of a root variable's value is set.
    pub fn origin(&self, name: &Text, path: &[Step]) -> Option<Location> {
        let declared =
            self.evaluated.walk().prepared.config.modules[0].module.variables.get(name)?;
        let span = match self.evaluated.plan.variables.get(name) {
            Some(Variable { span: Some(span), .. }) => *span,
            Some(Variable { origin: Some(origin), .. }) => return Some(origin.clone()),
            _ => declared.default_span.unwrap_or(declared.span),
        };
        let (mut location, mut literals) = (Location::from(span), self.literals.borrow_mut());
        if let Some(line) = location.line.as_mut().filter(|_| !path.is_empty()) {
            let literal = literals.entry(name.clone()).or_insert_with(|| Literal::read(span));
            *line += literal.as_ref().map_or(0, |it| it.lines_before(path));
        }
        Some(location)
    }

    fn feeds_by(
        &self,
        site: &Site,
        path: &[Step],
        evaluate: &dyn Fn(&Expr) -> Option<Value>,
    ) -> Option<Feeds> {
        let config = self.evaluated.config();
        let module =
            |module_address| config.module_at(module_address).map(|it| &config.modules[it]);
        let expr = match site {
            Site::Arguments(it) => return config.declaration(it)?.1.body.feeds(path, evaluate),
            Site::Repetition(owner) => self.repetition(owner)?.expr()?,
            Site::Local(module_address, name) => {
                &module(module_address)?.module.locals.get(name)?.value
            }
            Site::Output(module_address, name) => {
                &module(module_address)?.module.outputs.get(name)?.value
            }
            Site::Variable(module_address, name) => {
                module(module_address)?.caller.as_ref()?.1.arguments.get(name)?
            }
        };
        Some(expr.feeds(path, evaluate))
    }

    /// The block to point at for a site where nothing is written.
    pub fn header(&self, site: &Site) -> Option<Span> {
        let config = self.evaluated.config();
        match site {
            Site::Arguments(it) => Some(config.declaration(it)?.1.span),
            Site::Variable(module_address, name) => Some(
                config.modules[config.module_at(module_address)?].module.variables.get(name)?.span,
            ),
            _ => None,
        }
    }

    /// What a use reads, as far as its path leads, and how far that is.
    pub fn read(&self, site: &Site, used: &Use, span: Span) -> Option<(usize, Value)> {
        let whole = self.scope(site)?.lookup(&used.target, span).ok()?;
        (0..=used.path.len())
            .rev()
            .find_map(|depth| Some((depth, whole.at(&used.path[..depth])?.clone())))
    }
}
