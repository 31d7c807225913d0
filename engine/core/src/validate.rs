//! Checking a configuration with no state, no variable values and no provider connection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{AttributeUse, Config, NO_SUCH_ATTRIBUTE, Repetition};
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostic, Diagnostics, Type, Value};
use petgraph::graph::NodeIndex;

use crate::Engine;
use crate::apply::provisioner;
use crate::refactor::Moves;
use crate::resource::{Configured, ignoring};
use crate::walk::{self, Block, Manner, Member, Setting, Visited, Visitor, Walk};

impl Engine {
    /// Finds all that is wrong whatever the variables are, even in a block with no instances.
    pub async fn validate(&self, config: Arc<Config>) -> Diagnostics {
        let (setting, mut problems) = Setting::new(self, config, &State::default()).await;
        Moves::new(&setting.config, &mut problems);
        problems.extend(check(&setting).await);
        // A repeated block is a tuple or an object, which no unknown's type can say. Taking it for
        // a list or a map finds wrong attributes in loops, but other errors that it gives may be false.
        let in_loops = Validator::run(&setting, true).await;
        let in_loops = in_loops.into_iter().filter(|it| it.summary.starts_with(NO_SUCH_ATTRIBUTE));
        add_unreported(&mut problems, in_loops);
        problems
    }
}

/// The checks that come before every plan.
pub(crate) async fn check(setting: &Arc<Setting>) -> Diagnostics {
    let uses = setting.graph.attribute_uses.iter();
    let mut problems: Diagnostics =
        uses.filter_map(|(node, used)| wrong_attribute(setting, *node, used)).collect();
    add_unreported(&mut problems, Validator::run(setting, false).await);
    problems
}

/// Adds problems, but no wrong attribute that has been reported in other words.
fn add_unreported(problems: &mut Diagnostics, more: impl IntoIterator<Item = Diagnostic>) {
    let place = |problem: &Diagnostic| {
        let span = problem.span.filter(|_| problem.summary.starts_with(NO_SUCH_ATTRIBUTE))?;
        Some((span.source().name(), span.range().end))
    };
    let reported: foldhash::HashSet<_> = problems.iter().filter_map(place).collect();
    problems.extend(
        more.into_iter().filter(|problem| !place(problem).is_some_and(|it| reported.contains(&it))),
    );
}

/// This sees into `try`, and into an arm that is not taken.
fn wrong_attribute(setting: &Setting, node: NodeIndex, used: &AttributeUse) -> Option<Diagnostic> {
    let Block { resource, ty, .. } = setting.block(node)?;
    let is_of_an_instance = used.after_index == resource.repetition.has_keys();
    (is_of_an_instance && ty.schema.block.get(&used.name).is_none()).then(|| {
        Diagnostic::error(format!("{NO_SUCH_ATTRIBUTE}: `{}` has no `{}`", ty.name, used.name))
            .at(used.span)
            .suggest(&used.name, ty.schema.block.names().iter())
    })
}

struct Validator {
    walk: Walk,
    /// Whether repeated blocks are typed as collections.
    types_collections: bool,
}

impl Validator {
    async fn run(setting: &Arc<Setting>, types_collections: bool) -> Diagnostics {
        let clock = (Phase::Validate, SystemTime::now());
        let mut walk = Walk::new(setting.clone(), clock, Manner::Tolerant, BTreeMap::new());
        walk.runtime.tries_unknown_loops = types_collections;
        let validator = Arc::new(Self { walk, types_collections });
        walk::run(&validator, 0).await;
        let walk = &validator.walk;
        for (module, node) in setting.config.modules.iter().enumerate() {
            let (member, object) = (Member::stand_in(0), Value::UNKNOWN);
            let place = walk.place_of(module, &member).with_self(None, &object);
            for declared in node.module.removals.iter().flat_map(|it| &it.provisioners) {
                walk.keep(provisioner::evaluate(&place, declared));
            }
        }
        walk.take_problems()
    }
}

impl Visitor for Validator {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let (walk, resource, object_type) = (&self.walk, &block.resource, block.ty.schema.ty());
        walk.publish_everywhere(
            &block,
            Value::unknown(match resource.repetition {
                Repetition::Single | Repetition::Enabled(_) => object_type,
                _ if !self.types_collections => Type::DYNAMIC,
                Repetition::Count(_) => Type::list(object_type),
                Repetition::ForEach(_) => Type::map(object_type),
            }),
        );
        let ignored = &resource.lifecycle.ignore_changes;
        walk.report(ignoring::check(ignored, &block.ty.name, &block.ty.schema.block));
        for mut member in walk.expand(&block)?.members {
            if let (Repetition::ForEach(expr), true) =
                (&resource.repetition, self.types_collections)
            {
                let collection = walk.place(block.module, member.copy).evaluate(expr).ok();
                let element = collection.and_then(|collection| collection.ty().element());
                member = Member { value: element.map_or(Value::UNKNOWN, Value::unknown), ..member };
            }
            let address = walk.address(&block, &member);
            walk.keep(Configured::new(walk, &block, &member, &address).await);
            let object = Value::unknown(object_type);
            walk.keep(walk.require_preconditions(&block, &member, &address));
            walk.keep(walk.require_postconditions(&block, &member, &address, &object));
            let place = walk.place_of(block.module, &member).with_self(Some(resource), &object);
            for declared in &resource.provisioners {
                walk.keep(provisioner::evaluate(&place, declared));
            }
        }
        Ok(())
    }
}
