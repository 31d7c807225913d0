//! Evaluating expressions against the configuration and the stored state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{Config, Expr};
use esker_plan::Variable;
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Text, Value};

use crate::engine::Engine;
use crate::prepared::PreparedConfig;
use crate::walk::{ErrorPolicy, StateWalk, Visitor, Walk};

pub struct Console(Arc<StateWalk>);

impl Engine {
    /// A variable that is not given, and an object that is not in state, are unknown.
    pub async fn console(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
    ) -> (Console, Diagnostics) {
        Console::new(self, config, variables, state).await
    }
}

impl Console {
    async fn new(
        engine: &Engine,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        mut state: State,
    ) -> (Self, Diagnostics) {
        let (prepared, mut problems) =
            PreparedConfig::for_reading(engine, config, &mut state).await;
        let runtime = engine.runtime(Phase::Console, SystemTime::now());
        let walk = Walk::new(prepared, runtime, ErrorPolicy::KeepGoing, variables);
        let console = Self(StateWalk::run(walk, state, None).await);
        problems.extend(console.walk().take_problems());
        (console, problems)
    }

    pub(crate) fn walk(&self) -> &Walk {
        self.0.walk()
    }

    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Evaluates in the root module.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let walk = self.walk();
        walk.prepared.config.check_references(expr).or_ok(())?;
        walk.scope(0, 0).evaluate(expr)
    }
}
