//! Policies: Rego rules that are run on a plan's JSON, with conftest's conventions. Internal.

mod files;
mod functions;
mod outline;
mod sprintf;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use esker_plan::{Ruling, RulingLevel, Rulings};
use esker_value::{Diagnostic, Diagnostics, Environment};
use outline::{Outline, Rule};
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, Value};

/// The package that conftest asks, unless it is told another.
const USUAL_PACKAGE: &str = "main";
const EVERY_PACKAGE: &str = "*";
const TIME_LIMIT: ExecutionTimerConfig = ExecutionTimerConfig {
    limit: Duration::from_secs(120),
    check_interval: NonZeroU32::new(1024).unwrap(),
};

/// `-policy`, `-policy-data` and `-policy-namespace`.
#[derive(Clone, Default)]
pub struct PolicySources {
    pub rules: Vec<PathBuf>,
    pub data: Vec<PathBuf>,
    pub packages: Vec<String>,
}

pub struct Policies {
    engine: Engine,
    rules: BTreeSet<Rule>,
    /// About rules that are not asked.
    pub warnings: Diagnostics,
}

fn failure(summary: &str, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(summary).detail(format!("{cause:#}").trim())
}

impl Policies {
    /// `None` if no policy is asked for.
    pub fn load(
        environment: &Environment,
        sources: &PolicySources,
    ) -> Result<Option<Self>, Diagnostic> {
        if sources.rules.is_empty() {
            return Ok(None);
        }
        let mut engine = Engine::new();
        // As in OPA, a built-in function that fails is undefined. What a policy prints may be secret.
        engine.set_strict_builtin_errors(false);
        engine.set_gather_prints(true);
        engine.set_execution_timer_config(TIME_LIMIT);
        functions::add(&mut engine)?;
        sources
            .rules
            .iter()
            .try_for_each(|path| files::add_rules(&mut engine, environment, path))?;
        let data = BTreeSet::from_iter(sources.rules.iter().chain(&sources.data));
        data.into_iter().try_for_each(|path| files::add_data(&mut engine, environment, path))?;
        let outline = Outline::of(&engine)?;
        outline.check_calls()?;
        engine
            .eval_query("true".into(), false)
            .map_err(|it| failure("A policy does not compile", it))?;
        let (rules, warnings) = choose(outline.rules, &sources.packages)?;
        Ok(Some(Self { engine, rules, warnings }))
    }

    /// The messages, and the detail of an error, may quote the plan's secrets.
    pub fn judge(&self, plan_json: &str) -> Result<Rulings, Diagnostic> {
        let (mut engine, mut verdicts) = (self.engine.clone(), Vec::new());
        engine
            .set_input_json(plan_json)
            .map_err(|it| failure("The policies cannot read the plan", it))?;
        for rule in &self.rules {
            let name = format!("{}.{}", rule.package, rule.name);
            let mut ask = |path: &str| {
                let answer = engine.eval_query(format!("data.{}.{path}", rule.package), false);
                let answer = answer.map_err(|it| {
                    failure(&format!("The policy `{name}` cannot be evaluated"), it)
                })?;
                Ok::<_, Diagnostic>(
                    answer
                        .result
                        .into_iter()
                        .flat_map(|it| it.expressions)
                        .next()
                        .map_or(Value::Undefined, |it| it.value),
                )
            };
            let ruling = |level, message| Ruling { level, rule: name.clone(), message, plan: None };
            let excepted = Value::from(rule.subject());
            if members(&ask("exception")?)
                .into_iter()
                .flatten()
                .flat_map(members)
                .flatten()
                .any(|it| *it == excepted)
            {
                verdicts.push(ruling(RulingLevel::Exception, String::new()));
                continue;
            }
            let said = messages(&ask(&rule.name)?).ok_or_else(|| {
                Diagnostic::error(format!("The policy `{name}` returns something other than messages"))
                    .help(format!("write `{} contains msg if {{ … }}`, where `msg` is a string, or an object with a string in `msg`", rule.name))
            })?;
            verdicts.extend(said.into_iter().map(|message| ruling(rule.level, message)));
        }
        verdicts.sort();
        Ok(Rulings { rules: self.rules.len(), verdicts })
    }
}

fn members(value: &Value) -> Option<Vec<&Value>> {
    let of_array = || Some(value.as_array().ok()?.iter().collect());
    value.as_set().ok().map(|it| it.iter().collect()).or_else(of_array)
}

/// Conftest passes over what is no message. That would let a plan through which the rule's author meant to stop.
fn messages(answer: &Value) -> Option<Vec<String>> {
    let text = |it: &Value| Some(it.as_string().or(it["msg"].as_string()).ok()?.to_string());
    match answer {
        Value::Undefined | Value::Bool(false) => Some(Vec::new()),
        Value::Object(fields) if fields.is_empty() => Some(Vec::new()),
        _ => members(answer)?.into_iter().map(text).collect(),
    }
}

/// The rules of the packages that are named. Otherwise those of `main`, or all if it has none.
fn choose(
    all: BTreeSet<Rule>,
    named: &[String],
) -> Result<(BTreeSet<Rule>, Diagnostics), Diagnostic> {
    let has = |package: &str| all.iter().any(|it| it.package == package);
    if let Some(lacking) = named.iter().find(|it| *it != EVERY_PACKAGE && !has(it)) {
        return Err(Diagnostic::error(format!("No policy in the package `{lacking}` has a rule"))
            .suggest(lacking, all.iter().map(|it| &it.package)));
    } else if all.is_empty() {
        return Err(Diagnostic::error("The policies have no rule to evaluate").help(
            "name a rule `deny`, `violation` or `warn`, or one of those with `_NAME` after it",
        ));
    }
    let has_usual = has(USUAL_PACKAGE);
    let (chosen, others): (_, BTreeSet<Rule>) = all.into_iter().partition(|rule| match named {
        [] => rule.package == USUAL_PACKAGE || !has_usual,
        _ => named.iter().any(|it| *it == rule.package || it == EVERY_PACKAGE),
    });
    let unasked =
        BTreeSet::from_iter(others.iter().map(|it| &it.package).filter(|_| named.is_empty()));
    let warnings = unasked.into_iter().map(|package| {
        Diagnostic::warning(format!("The rules of the package `{package}` are not evaluated")).help(
            "choose packages with `-policy-namespace=NAME`, or all with `-policy-namespace='*'`",
        )
    });
    Ok((chosen, warnings.collect()))
}
