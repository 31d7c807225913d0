//! Evaluating expressions against the configuration and the stored state. No provider is asked.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{Config, Expr};
use esker_plan::Variable;
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Text, Value};

use crate::Engine;
use crate::plan::{imply_moves, load};
use crate::walk::{self, Block, Manner, Setting, Visited, Visitor, Walk};

pub struct Console {
    walk: Walk,
    state: State,
}

impl Engine {
    /// A variable that is not given, and an object that is not in state, are unknown.
    pub async fn console(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        mut state: State,
    ) -> (Arc<Console>, Diagnostics) {
        imply_moves(&config, &mut state);
        let (setting, mut problems) = Setting::new(self, config, &State::default()).await;
        let walk =
            Walk::new(setting, (Phase::Console, SystemTime::now()), Manner::Tolerant, variables);
        let console = Arc::new(Console { walk, state });
        walk::run(&console, 0).await;
        problems.extend(console.walk.take_problems());
        (console, problems)
    }
}

impl Console {
    /// Evaluates in the root module.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        self.walk.setting.config.check_references(0, expr).or_ok(())?;
        self.walk.place(0, 0).evaluate(expr)
    }
}

impl Visitor for Console {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let expansion = self.walk.expand(block.module, &block.resource.repetition)?;
        let mut objects = Vec::new();
        for member in &expansion.members {
            objects.push(match self.state.objects.get(&self.walk.address(&block, member).into()) {
                Some(object) => load(&block.ty, object).await?.value,
                None => Value::unknown(block.ty.schema.ty()),
            });
        }
        self.walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
