//! Evaluating expressions against the configuration and the stored state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{Config, Expr};
use esker_plan::Variable;
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Text, Value};

use crate::Engine;
use crate::refactor::Moves;
use crate::stored::AsStored;
use crate::walk::{self, Manner, Setting, Walk};

pub struct Console(pub(crate) Arc<AsStored>);

impl Engine {
    /// A variable that is not given, and an object that is not in state, are unknown.
    pub async fn console(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        mut state: State,
    ) -> (Console, Diagnostics) {
        let mut problems = Diagnostics::new();
        Moves::new(&config, &mut problems).apply(&config, &mut state, &mut problems);
        // Objects whose blocks are gone need no provider here.
        let bare = State { version: state.version.clone(), ..State::default() };
        let (setting, more) = Setting::new(self, config, &bare).await;
        problems.extend(more);
        let walk =
            Walk::new(setting, (Phase::Console, SystemTime::now()), Manner::Tolerant, variables);
        let stored = Arc::new(AsStored { walk, state, wanted: None });
        walk::run(&stored, 0).await;
        problems.extend(stored.walk.take_problems());
        (Console(stored), problems)
    }
}

impl Console {
    /// Evaluates in the root module.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let walk = &self.0.walk;
        walk.setting.config.check_references(expr).or_ok(())?;
        walk.place(0, 0).evaluate(expr)
    }
}
