//! `esker why`.

use esker_forge::Repository;
use esker_plan::{Deferral, Plan, Subject};
use esker_report::review::write_why;
use esker_value::{Address, Diagnostic, InstanceKey, Patterns};

use super::inquiry::{self, Given};
use crate::Outcome;
use crate::args::Why;
use crate::diagnostics::tame;
use crate::project::Project;

pub(in crate::commands) fn run(project: &Project<'_>, flags: &Why) -> Outcome {
    flags.inquiry.refuse_conflicts(flags.plan.is_some())?;
    let found = match flags.plan.as_deref().map(|path| inquiry::read(project, path)).transpose()? {
        Some(Given::Plan(found)) => *found,
        Some(Given::Review(_)) => {
            return Err(Diagnostic::error("`why` needs a plan, and this is a saved review").into());
        }
        None => inquiry::plan(
            project,
            &flags.inquiry,
            Repository::discover(crate::environment()).as_ref(),
            &mut Vec::new(),
        )?,
    };
    let (terminal, plan, patterns) =
        (project.terminal, found.plan(), Patterns::from_iter([flags.address.clone()]));
    found.problems.clone().or_ok(())?;
    let is_named = |address: &Address| !patterns.matching(address).is_empty();
    let changes = plan.changes.iter().enumerate();
    let chosen =
        changes.filter(|(_, it)| it.previous_address.iter().chain([&it.key.address]).any(is_named));
    let chosen: Vec<usize> = chosen.map(|(at, _)| at).collect();
    terminal.write(|out| {
        found.with_evidence(|evidence| write_why(out, evidence, &chosen, terminal.style(false)))
    })?;
    let deferred: Vec<_> =
        plan.deferred.iter().filter(|it| is_deferral_named(it, &patterns)).collect();
    for Deferral { label, obstacle, .. } in &deferred {
        terminal.print(&format!(
            "{} is deferred\n  {}\n",
            tame(label),
            tame(&obstacle.to_string())
        ))?;
    }
    let name = patterns.texts().collect::<String>();
    match () {
        () if !chosen.is_empty() || !deferred.is_empty() => Ok(()),
        () if plan.unchanged.iter().any(is_named) => {
            terminal.print(&format!("{} does not change\n", tame(&name)))
        }
        () => Err(Diagnostic::error(format!("The plan has no `{name}`"))
            .suggest(&name, addresses(plan))
            .into()),
    }
}

fn is_deferral_named(
    Deferral { module, subject, label, .. }: &Deferral,
    patterns: &Patterns,
) -> bool {
    match subject {
        Subject::Resource(id) => patterns.may_match_block(&Address {
            module: module.clone(),
            resource: id.clone(),
            key: InstanceKey::None,
        }),
        _ => patterns.texts().any(|text| {
            text.strip_prefix(label.trim_end_matches("[*]"))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        }),
    }
}

fn addresses(plan: &Plan) -> impl Iterator<Item = String> {
    plan.changes
        .iter()
        .map(|change| &change.key.address)
        .chain(&plan.unchanged)
        .map(ToString::to_string)
}
