//! Checking a configuration with no state, no variable values and no provider connection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{AttributeUse, Config, NO_SUCH_ATTRIBUTE, Repetition};
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Code, Diagnostic, Diagnostics, Type, Value};
use petgraph::graph::NodeIndex;

use crate::engine::Engine;
use crate::graph::{Kind, Node, Read};
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::providers::Providers;
use crate::refactor::{Moves, undeclared_imports};
use crate::resource::{Block, ignoring};
use crate::walk::{self, ErrorPolicy, Instance, Visitor, Walk, list_settings};

impl Engine {
    /// Finds all that is wrong whatever the variables are, even in a block with no instances.
    pub async fn validate(&self, config: Arc<Config>) -> Diagnostics {
        validate(self, config).await
    }

    /// Warns of the types that a configuration uses, and the built-in providers lack.
    pub async fn check_providers(&self, config: &Config) -> Diagnostics {
        let (engine, mut problems) = (self.without_plugins(), Diagnostics::new());
        Providers::new(&engine, config, &State::default(), &mut problems).await;
        problems.into_warnings()
    }
}

async fn validate(engine: &Engine, config: Arc<Config>) -> Diagnostics {
    let (prepared, mut problems) = PreparedConfig::new(engine, config, &State::default()).await;
    Moves::new(&prepared.config, &mut problems);
    // OpenTofu lets it pass, for a plan that is to write the missing block.
    problems.extend(undeclared_imports(&prepared.config).into_warnings());
    problems.extend(check(&prepared).await);
    // A repeated block is a tuple or an object, which no unknown's type can say. Taking it for
    // a list or a map finds wrong attributes in loops, but other errors that it gives may be false.
    let in_loops = Validator::run(&prepared, true).await;
    let in_loops = in_loops.into_iter().filter(|it| it.code == Some(Code::NoSuchAttribute));
    add_unreported(&mut problems, in_loops);
    problems
}

/// The checks that come before every plan.
pub(crate) async fn check(prepared: &Arc<PreparedConfig>) -> Diagnostics {
    let reads = prepared.graph.reads.iter();
    let mut problems: Diagnostics =
        reads.clone().filter_map(|it| wrong_attribute(prepared, it.source, &it.used)).collect();
    problems.extend(reads.filter_map(|it| deprecation(prepared, it)));
    add_unreported(&mut problems, Validator::run(prepared, false).await);
    problems
}

/// Adds problems, but no wrong attribute that has been reported in other words.
fn add_unreported(problems: &mut Diagnostics, more: impl IntoIterator<Item = Diagnostic>) {
    let position = |problem: &Diagnostic| {
        let span = problem.span.filter(|_| problem.code == Some(Code::NoSuchAttribute))?;
        Some((span.source().name(), span.range().end))
    };
    let reported: foldhash::HashSet<_> = problems.iter().filter_map(position).collect();
    problems.extend(
        more.into_iter()
            .filter(|problem| !position(problem).is_some_and(|it| reported.contains(&it))),
    );
}

/// This sees into `try`, and into an arm that is not taken.
fn wrong_attribute(
    prepared: &PreparedConfig,
    node: NodeIndex,
    used: &AttributeUse,
) -> Option<Diagnostic> {
    let Block { resource, ty, .. } =
        prepared.block(node).filter(|it| it.resource.listing.is_none())?;
    let is_of_an_instance = used.after_index == resource.repetition.has_keys();
    (is_of_an_instance && ty.schema.block.get(&used.name).is_none()).then(|| {
        Diagnostic::error(format!("{NO_SUCH_ATTRIBUTE}: `{}` has no `{}`", ty.name, used.name))
            .code(Code::NoSuchAttribute)
            .at(used.span)
            .suggest(&used.name, ty.schema.block.names().iter())
    })
}

/// An output that is deprecated itself may pass on what is deprecated.
fn deprecation(
    prepared: &PreparedConfig,
    Read { reader, source, used }: &Read,
) -> Option<Diagnostic> {
    let (PreparedConfig { config, graph, .. }, name) = (prepared, &used.name);
    let (subject, advice) = match (&graph.nodes[*source], prepared.block(*source)) {
        (_, Some(Block { ty, .. })) => (
            format!("The attribute `{name}` of `{}`", ty.name),
            ty.schema.block.get(name)?.deprecated.clone()?,
        ),
        (Node { module, kind: Kind::Output(_) | Kind::Finish }, _) => {
            let node = &config.modules[*module];
            (
                format!("The output `{name}` of {}", node.path),
                node.module.outputs.get(name)?.deprecated.as_ref()?.to_string(),
            )
        }
        _ => return None,
    };
    let Node { module, kind } = &graph.nodes[*reader];
    if config.ignores_deprecations(*module)
        || matches!(kind, Kind::Output(it) if it.deprecated.is_some())
    {
        return None;
    }
    let advice = if advice.is_empty() {
        "See the provider's documentation for what to use instead.".into()
    } else {
        advice
    };
    Some(Diagnostic::warning(format!("{subject} is deprecated")).detail(advice).at(used.span))
}

struct Validator {
    walk: Walk,
    /// Whether repeated blocks are typed as collections.
    types_collections: bool,
}

impl Validator {
    async fn run(prepared: &Arc<PreparedConfig>, types_collections: bool) -> Diagnostics {
        let mut runtime = prepared.engine.runtime(Phase::Validate, SystemTime::now());
        runtime.tries_unknown_loops = types_collections;
        let walk = Walk::new(prepared.clone(), runtime, ErrorPolicy::KeepGoing, BTreeMap::new());
        let validator = Arc::new(Self { walk, types_collections });
        walk::run(&validator, 0).await;
        let walk = &validator.walk;
        for (module, node) in prepared.config.modules.iter().enumerate() {
            let (instance, object) = (Instance::placeholder(0), Value::UNKNOWN);
            let scope = walk.instance_scope(module, &instance).with_self(None, &object);
            for declared in node.module.removals.iter().flat_map(|it| &it.provisioners) {
                walk.keep(scope.provisioner_arguments(declared));
            }
        }
        walk.take_problems()
    }
}

impl Visitor for Validator {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let (walk, resource, object_type) = (&self.walk, &block.resource, block.ty.schema.ty());
        walk.publish_everywhere(
            &block,
            Value::unknown(match resource.repetition {
                // The schema of a list is only that of its `config` block.
                _ if resource.listing.is_some() => Type::DYNAMIC,
                Repetition::Single | Repetition::Enabled(_) => object_type,
                _ if !self.types_collections => Type::DYNAMIC,
                Repetition::Count(_) => Type::list(object_type),
                Repetition::ForEach(_) => Type::map(object_type),
            }),
        );
        if resource.is_unwritten {
            return Ok(());
        }
        let ignored = &resource.lifecycle.ignore_changes;
        walk.report(ignoring::check(ignored, &block.ty.name, &block.ty.schema.block));
        for mut instance in walk.expand(&block)?.instances {
            if let (Repetition::ForEach(expr), true) =
                (&resource.repetition, self.types_collections)
            {
                let collection =
                    walk.scope(block.module, instance.module_instance).evaluate(expr).ok();
                let element = collection.and_then(|collection| collection.ty().element());
                instance =
                    Instance { value: element.map_or(Value::UNKNOWN, Value::unknown), ..instance };
            }
            let address = walk.address(&block, &instance);
            walk.keep(walk.configure(&block, &instance, &address).await);
            walk.keep(list_settings(&block, &walk.instance_scope(block.module, &instance)));
            let object = Value::unknown(object_type);
            walk.keep(walk.require_preconditions(&block, &instance, &address));
            walk.keep(walk.require_postconditions(&block, &instance, &address, &object));
            let scope =
                walk.instance_scope(block.module, &instance).with_self(Some(resource), &object);
            for declared in &resource.provisioners {
                walk.keep(scope.provisioner_arguments(declared));
            }
        }
        Ok(())
    }
}
