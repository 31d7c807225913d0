//! The applier: does what a plan shows, and nothing else, recording each step as it goes.

mod applier;
mod blocks;
mod departure;
mod failure;
mod fields;
mod lifecycle;
mod operation;
mod options;
mod preflight;
mod record;
mod recorder;
mod replan;
mod work;

use std::sync::Arc;

use applier::Applier;
pub(crate) use departure::no_longer_has;
use esker_lang::Config;
use esker_plan::{Action, Plan};
use esker_state::{Journal, Version, Writer};
use esker_value::Diagnostic;
pub use options::{Applied, ApplyOptions};
use recorder::Recorder;

use crate::engine::Engine;
use crate::order::Order;
use crate::prepared::PreparedConfig;
use crate::problems::Result;

impl Engine {
    /// `config` is the one that was planned. A plan made on any other state than the stored one
    /// is refused.
    pub async fn apply(
        &self,
        config: Arc<Config>,
        plan: Arc<Plan>,
        writer: Box<dyn Writer>,
        options: ApplyOptions,
    ) -> Applied {
        match prepare(self, config, plan, writer, &options).await {
            Ok(applier) => Arc::new(applier).run(options).await,
            Err(problems) => Applied { problems, ..Applied::default() },
        }
    }
}

/// Makes every check that must pass before anything is written.
async fn prepare(
    engine: &Engine,
    config: Arc<Config>,
    plan: Arc<Plan>,
    mut writer: Box<dyn Writer>,
    options: &ApplyOptions,
) -> Result<Applier> {
    refuse_stale(&plan.prior.version, writer.base())?;
    let (prepared, problems) = PreparedConfig::new(engine, config, &plan.prior).await;
    problems.or_ok(())?;
    if prepared
        .providers
        .schemas()
        .iter()
        .any(|(name, schema)| plan.schemas.get(name).is_some_and(|it| it != schema))
    {
        return Err(Diagnostic::error("A provider has changed since the plan was made")
            .help("plan again")
            .into());
    }
    let order = Order::new(&prepared, &plan)?;
    if options.is_delayed {
        preflight::check(&prepared, &plan, options.parallelism).await?;
    }
    prepared.providers.start_afresh().await;
    // Only some backends ask for them.
    let writes =
        std::iter::once_with(|| order.writes_in_turn()).flatten().map(|at| &plan.changes[at]);
    writer.expect_creates(
        &mut writes
            .filter(|it| !matches!(it.action, Action::Read | Action::Update))
            .map(|it| it.key.clone()),
    );
    let journal = Journal::new(writer, options.parallelism);
    let recorder = Recorder::new(journal, options.observer.clone(), options.stop.clone());
    Ok(Applier::new(prepared, plan, order, recorder, options))
}

fn refuse_stale(planned: &Version, current: &Version) -> Result<(), Diagnostic> {
    let error = || Diagnostic::error("The saved plan is stale").help("plan again");
    Err(match planned {
        _ if planned == current => return Ok(()),
        Version { workspace, .. } if *workspace != current.workspace => Diagnostic::error(format!(
            "The saved plan is for the workspace `{workspace}`, but `{}` is selected",
            current.workspace
        ))
        .help(format!("run `esker workspace select {workspace}`")),
        Version { lineage, .. } if lineage.is_empty() || *lineage == current.lineage => {
            error().detail("The state has changed since the plan was made.")
        }
        _ => error().detail("The plan was made for another state."),
    })
}
