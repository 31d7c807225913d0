//! Holding an apply to what was reviewed: by `-expect`, and in the rounds after the first.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_forge::{Host, Repository, Reviewed};
use esker_lang::Config;
use esker_plan::{Action, Change, Digest, Plan};
use esker_value::{Address, Diagnostic};

use crate::project::Project;
use crate::result::Result;

const MOST_NAMED: usize = 10;

pub(crate) fn digest(project: &Project, config: Arc<Config>, plan: &Plan) -> Result<Digest> {
    let instructions = project.block_on(project.engine().instructions(config, plan))??;
    Digest::new(plan, instructions).map_err(|error| {
        Diagnostic::error(format!("Cannot compute the plan's digest: {error}")).into()
    })
}

/// The reviewed plan that `-expect` names.
#[derive(Clone)]
pub enum Expectation {
    Digest(String),
    /// The one in Esker's comment on the request that was merged.
    Comment,
}

impl Expectation {
    pub(super) fn resolve(&self, project: &Project, workspace: &str) -> Result<Reviewed> {
        if let Self::Digest(digest) = self {
            return Ok(Reviewed { digest: digest.to_ascii_lowercase(), digest_parts: None });
        }
        let host = Host::detect(project.environment())?;
        let repository = Repository::discover(project.environment());
        let folder = repository.as_ref().map_or(".", Repository::folder);
        Ok(project.block_on(host.reviewed(folder, workspace))??)
    }
}

pub(super) fn check(
    project: &Project,
    config: &Arc<Config>,
    plan: &Plan,
    reviewed: Option<&Reviewed>,
) -> Result {
    let Some(Reviewed { digest: expected, digest_parts }) = reviewed else { return Ok(()) };
    let actual = digest(project, config.clone(), plan)?;
    if actual.whole == *expected {
        return Ok(());
    }
    let differences = digest_parts.iter().flat_map(|parts| actual.differences(parts));
    let differences = match Vec::from_iter(differences).join("\n  ") {
        list if list.is_empty() => {
            "Besides the changes, a digest covers provisioners, providers' settings, and how the \
             values that are known only after apply are computed."
                .to_owned()
        }
        list => format!("It differs from the reviewed plan in:\n  {list}"),
    };
    Err(Diagnostic::error("This is not the plan that was reviewed. Nothing was changed")
        .detail(format!(
            "Its digest is {}, and {expected} was expected.\n{differences}",
            actual.whole
        ))
        .help("run `esker review` again, read it, and give its digest")
        .into())
}

/// For a plan that is applied with no later round, as a saved or an expected one is.
pub(super) fn refuse_lost_triggers(plan: &Plan) -> Result<(), Diagnostic> {
    if plan.pending_triggers.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error("This plan cannot be applied on its own. Nothing was changed")
        .detail(format!(
            "{}.\nA separate plan would not see that change, so `replace_triggered_by` would replace nothing.",
            plan.pending_triggers.join(".\n")
        ))
        .help("run `esker apply` with no saved plan and no `-expect`"))
}

/// The objects that a plan says it will or may destroy.
pub(super) struct NamedDestroys(BTreeSet<Address>);

impl NamedDestroys {
    pub fn of(plan: &Plan) -> Self {
        let planned = plan.changes.iter().filter(|it| ends_an_object(it)).map(|it| &it.key);
        Self(planned.chain(plan.objects_at_risk()).map(|key| key.address.clone()).collect())
    }

    /// Refuses a later round that would destroy any other object.
    pub fn check(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let destroys = plan.changes.iter().filter(|it| ends_an_object(it));
        let unnamed = destroys.filter(|it| !self.0.contains(&it.key.address));
        let mut names = Vec::from_iter(unnamed.map(|it| it.key.to_string()));
        if names.len() > MOST_NAMED {
            let rest = names.drain(MOST_NAMED..).count();
            names.push(format!("and {rest} more"));
        }
        if names.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error("This round would destroy objects that the first plan did not name")
            .detail(format!(
                "{}\nThe earlier rounds are recorded, and nothing of this one was applied.",
                names.join("\n")
            ))
            .help("run `esker plan`, read it, and apply again"))
    }
}

fn ends_an_object(change: &Change) -> bool {
    matches!(change.action, Action::Delete | Action::Replace) && !change.forgets()
}
