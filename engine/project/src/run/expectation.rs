//! Holding an apply to what was reviewed: by `-expect`, and in the rounds after the first.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_forge::{Host, Repository, Reviewed};
use esker_lang::Config;
use esker_plan::{Action, Change, Digest, Plan, Share};
use esker_state::Sanction;
use esker_value::{Address, Diagnostic};

use super::promise::{Promise, first_lines};
use crate::project::Project;
use crate::result::Result;

/// What the comment of a review of all root modules has for a workspace. No workspace has this name.
pub(crate) const ALL_ROOTS: &str = "*";

/// `part` is the plan, or one request's share of it.
pub(crate) fn digest(
    project: &Project,
    config: Arc<Config>,
    plan: &Plan,
    part: &Plan,
) -> Result<Digest> {
    let instructions = project.block_on(project.engine().instructions(config, plan, part))??;
    Digest::new(part, instructions).map_err(|error| {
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

/// What one root module of several may do, now that the roots before it have been applied.
pub struct Agreement {
    pub(crate) promise: Promise,
    /// Set if it goes back to a review. Otherwise the user has approved it, and may approve more.
    pub(crate) sanction: Option<Sanction>,
}

impl Expectation {
    pub(super) fn resolve(&self, project: &Project, workspace: &str) -> Result<Expected> {
        if matches!(self, Self::Digest(digest) if digest.len() != Digest::LENGTH) {
            return Err(Diagnostic::error("This is the digest of several root modules")
                .help("add `-all`")
                .into());
        }
        self.reviews(project, workspace).map(Expected)
    }

    /// One review, or one for each request that a push has landed, the latest first.
    pub(crate) fn reviews(&self, project: &Project, workspace: &str) -> Result<Vec<Reviewed>> {
        if let Self::Digest(digest) = self {
            let digest = digest.to_ascii_lowercase();
            return Ok(vec![Reviewed { request: None, digest, digest_parts: None, share: None }]);
        }
        let host = Host::detect(project.environment())?;
        let repository = Repository::discover(project.environment());
        let folder = repository.as_ref().map_or(".", Repository::folder);
        Ok(project.block_on(host.reviewed(folder, workspace))??)
    }
}

pub(super) struct Expected(Vec<Reviewed>);

impl Expected {
    /// The plan must be one of those reviewed, or else be made up of several of them and nothing more.
    pub fn check(&self, project: &Project, config: &Arc<Config>, plan: &Plan) -> Result<Sanction> {
        let actual = digest(project, config.clone(), plan, plan)?;
        if let Some(same) = self.0.iter().find(|it| it.digest == actual.whole) {
            return Ok(Sanction {
                requests: Vec::from_iter(same.request),
                digest: Some(actual.whole),
                ..Sanction::default()
            });
        }
        let (mut shares, mut requests) = (Vec::new(), Vec::new());
        for reviewed in self.0.iter().rev().filter(|_| self.0.len() > 1) {
            let Some(share) = reviewed.share.as_deref().map(Share::parse) else { continue };
            if digest(project, config.clone(), plan, &share.part_of(plan))?.whole == reviewed.digest
            {
                shares.push(share);
                requests.extend(reviewed.request);
            }
        }
        match !shares.is_empty() && Share::of(plan).is_within(&shares) {
            true => Ok(Sanction { requests, digest: Some(actual.whole), ..Sanction::default() }),
            false => Err(refusal(&actual, &self.0).into()),
        }
    }
}

fn refusal(actual: &Digest, all: &[Reviewed]) -> Diagnostic {
    let expected = Vec::from_iter(all.iter().map(|it| it.digest.as_str())).join(" or ");
    let digest_parts =
        all.first().filter(|_| all.len() == 1).and_then(|it| it.digest_parts.as_ref());
    let differences = digest_parts.iter().flat_map(|parts| actual.differences(parts));
    let differences = match Vec::from_iter(differences).join("\n  ") {
        _ if all.len() > 1 => {
            "The plan does not match the reviewed plans combined either. This can happen when \
             two pull requests change the same resource."
                .to_owned()
        }
        list if list.is_empty() => {
            "Besides the changes, a digest covers provisioners, provider configurations, and the \
             expressions for values that are known only after apply."
                .to_owned()
        }
        list => format!("It differs from the reviewed plan in:\n  {list}"),
    };
    Diagnostic::error("This is not the plan that was reviewed. Nothing was changed")
        .detail(format!(
            "Its digest is {}, and {expected} was expected.\n{differences}",
            actual.whole
        ))
        .help("run `esker review` again, check the review, and pass its digest to `-expect`")
}

/// For a plan that is applied with no later round, as a saved or an expected one is.
pub(crate) fn refuse_lost_triggers(plan: &Plan) -> Result<(), Diagnostic> {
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
        let names = Vec::from_iter(unnamed.map(|it| it.key.to_string()));
        if names.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error("The deferred changes would destroy objects that the first plan did not list")
            .detail(format!(
                "{}\nThe earlier rounds of this apply are recorded in the state. Nothing in this round was applied.",
                first_lines(names)
            ))
            .help("run `esker plan`, check the plan, and apply again"))
    }
}

fn ends_an_object(change: &Change) -> bool {
    matches!(change.action, Action::Delete | Action::Replace) && !change.forgets()
}
