//! Comparing the conditions that failed with a run's `expect_failures`.

use esker_lang::{Checkable, Condition, Config, Expectation, Module};
use esker_plan::{Checked, Plan, Subject, Verdict};
use esker_value::{Diagnostic, Diagnostics, InstanceKey, Severity};

use crate::walk::FALSE_LABEL;

const UNKNOWN_LABEL: &str = "a condition of this check is unknown";

/// Takes out the failures that are expected, and adds an error for each that did not come. In a
/// test, a failed `check` is an error.
pub fn sift_failures(config: &Config, expected: &[Expectation], all: Diagnostics) -> Diagnostics {
    let root = &config.modules[0].module;
    let missing = expected.iter().filter(|it| !all.iter().any(|problem| meets(root, it, problem)));
    let missing: Vec<_> = missing
        .map(|it| Diagnostic::error("This was expected to fail, and did not").at(it.span))
        .collect();
    let rest =
        all.into_iter().filter(|problem| !expected.iter().any(|it| meets(root, it, problem)));
    let rest = rest.map(|mut problem| {
        if is_failed_check(config, &problem) {
            problem.severity = Severity::Error;
        }
        problem
    });
    rest.chain(missing).collect()
}

/// A failure for each check that a plan cannot decide. A run that only plans has not tested those.
pub fn untested_checks(config: &Config, plan: &Plan) -> Diagnostics {
    let failures =
        plan.checks.iter().filter_map(|Checked { module, subject, instances, .. }| {
            let Subject::Check(name) = subject else { return None };
            let undecided = instances.iter().find(|it| it.verdict == Verdict::Unknown)?;
            let check =
                config.modules[config.module_at(&undecided.module)?].module.checks.get(name)?;
            let warning = Diagnostic::warning(format!(
                "The result of {} is not known until apply",
                subject.within(module)
            ));
            let warning =
                warning.help("use `command = apply`, or list the check in `expect_failures`");
            Some(warning.at(check.assertions.first()?.condition.span()).label(UNKNOWN_LABEL))
        });
    failures.collect()
}

pub fn is_failed_check(config: &Config, problem: &Diagnostic) -> bool {
    let mut checks = config.modules.iter().flat_map(|node| node.module.checks.values());
    checks.any(|check| is_failure_of(&check.assertions, problem))
}

fn is_failure_of<'a>(rules: impl IntoIterator<Item = &'a Condition>, it: &Diagnostic) -> bool {
    matches!(it.label.as_deref(), Some(FALSE_LABEL | UNKNOWN_LABEL))
        && rules.into_iter().any(|rule| it.span == Some(rule.condition.span()))
}

fn meets(root: &Module, expected: &Expectation, problem: &Diagnostic) -> bool {
    match &expected.subject {
        Checkable::Check(name) => {
            let data = root.resources.values().filter(|it| it.check.as_ref() == Some(name));
            data.map(|it| it.id.to_string()).any(|address| problem.address == Some(address))
                || root.checks.get(name).is_some_and(|it| is_failure_of(&it.assertions, problem))
        }
        _ if !problem.is_error() => false,
        Checkable::Variable(name) => {
            root.variables.get(name).is_some_and(|it| is_failure_of(&it.validations, problem))
        }
        Checkable::Output(name) => {
            root.outputs.get(name).is_some_and(|it| is_failure_of(&it.preconditions, problem))
        }
        Checkable::Resource(address) => {
            let block = root.resources.get(&address.resource);
            block.is_some_and(|it| is_failure_of(it.lifecycle.conditions(), problem))
                && (address.key == InstanceKey::None
                    || problem.address == Some(address.to_string()))
        }
    }
}
