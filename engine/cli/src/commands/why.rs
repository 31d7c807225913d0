//! `esker why`.

use esker_plan::{Deferral, Plan, Subject};
use esker_project::review::explained_plan;
use esker_project::{Project, Result};
use esker_report::review::write_why;
use esker_value::{Address, Diagnostic, InstanceKey, Patterns};

use super::review;
use crate::args::Why;
use crate::diagnostics::tame;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Why) -> Result {
    flags.choice.refuse_conflicts(flags.plan.is_some())?;
    let source = review::source(project, terminal, flags.plan.as_deref(), &flags.choice)?;
    let found = explained_plan(project, &source)?;
    let (plan, patterns) = (found.plan(), Patterns::from_iter([flags.address.clone()]));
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
        () => Err(Diagnostic::error(format!("`{name}` is not in the plan"))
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
