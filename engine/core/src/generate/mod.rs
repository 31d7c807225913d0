//! Writing the blocks that `import` blocks lack.

mod referents;
mod variables;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_lang::Config;
use esker_plan::{Goal, Variable};
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Path, ResourceId, Text};

use crate::drafting::{Draft, Drafts, route_of};
use crate::engine::Engine;
use crate::plan::{PlanOptions, Refresh};
use crate::problems::Result;
use referents::Referents;
use variables::SecretVariables;
use writer::Writer;

pub struct Generated {
    /// The text of each `resource` block.
    pub resources: BTreeMap<ResourceId, String>,
    /// The text of the `variable` blocks that stand in for secrets.
    pub declarations: Vec<String>,
    /// The values of those variables.
    pub variables: BTreeMap<Text, Variable>,
    pub warnings: Diagnostics,
}

impl Engine {
    /// Writes each unwritten block of `config`. It changes nothing.
    ///
    /// The objects are imported within a plan, which gives the ids and the providers' settings their values, and
    /// tells which other objects may be referred to. That plan is dropped, so it refreshes nothing.
    pub async fn generate(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
        options: &PlanOptions,
    ) -> Result<Generated> {
        let collected = Arc::new(Drafts::default());
        let options = PlanOptions {
            refresh: Refresh::Off,
            selection: options.selection.clone(),
            drafts: Some(collected.clone()),
            ..PlanOptions::new(Goal::Converge, options.parallelism)
        };
        let (evaluated, problems) = self.plan(config, variables, state, options).await;
        let (walk, drafts) = (evaluated.as_ref().ok_or(problems)?.walk(), collected.take());
        refuse_undrafted(&walk.prepared.config, &drafts)?;

        let mut writer = Writer::new(Referents::new(walk), SecretVariables::new(walk, &drafts));
        let resources = drafts
            .iter()
            .map(|it| (it.block.resource.id.clone(), writer.resource(it).to_string()))
            .collect();
        let (declarations, variables) = writer.into_variables().finish();
        let mut warnings = Diagnostics::from_iter(drafts.iter().filter_map(shortcoming));
        warnings.extend(secrets_warning(&variables));
        Ok(Generated { resources, declarations, variables, warnings })
    }
}

fn refuse_undrafted(config: &Config, drafts: &[Draft]) -> Result {
    let unwritten = config.modules[0].module.resources.values().filter(|it| it.is_unwritten);
    let missing = unwritten.filter(|it| {
        drafts.binary_search_by_key(&&it.id, |draft| &draft.block.resource.id).is_err()
    });
    let errors = missing.map(|it| {
        Diagnostic::error(format!("Cannot generate configuration for {}, because this plan does not import it", it.id))
            .detail("The plan leaves the resource out, or its import id or provider configuration is \
                 not known until apply.")
            .help("include the resource in `-target`, or apply its dependencies before you add the `import` block")
            .at(it.span)
    });
    Diagnostics::from_iter(errors).or_ok(())
}

fn shortcoming(Draft { block, ignored, placeholders, is_clean, .. }: &Draft) -> Option<Diagnostic> {
    let id = &block.resource.id;
    let listed = |paths: &[Path]| {
        Vec::from_iter(BTreeSet::from_iter(paths.iter().map(|it| format!("`{}`", route_of(it)))))
            .join(", ")
    };
    let mut notes = Vec::new();
    if !placeholders.is_empty() {
        notes.push(format!(
            "The provider requires {} but cannot read it from the object, so the block has a placeholder.",
            listed(placeholders)
        ));
    }
    if !ignored.is_empty() {
        notes.push(format!(
            "The block has `ignore_changes` for {}, which the provider does not read back. Until \
             you remove that, neither a configured value nor a default is applied.",
            listed(ignored)
        ));
    }
    if !is_clean {
        notes.push("Esker could not find arguments that give a plan with no changes.".into());
    }
    (!notes.is_empty()).then(|| {
        Diagnostic::warning(format!("Review the generated block of {id}")).detail(notes.join("\n"))
    })
}

fn secrets_warning(variables: &BTreeMap<Text, Variable>) -> Option<Diagnostic> {
    let first = variables.keys().next()?;
    let names = Vec::from_iter(variables.keys().map(|name| format!("var.{name}")));
    let warning = Diagnostic::warning("The generated blocks take their secrets from variables")
        .detail(format!(
            "Sensitive values are not written to the file, so later plans need a value for {}.",
            names.join(", ")
        ));
    Some(warning.help(format!(
        "set each variable in the environment, as in TF_VAR_{first}, or in a variable file"
    )))
}
