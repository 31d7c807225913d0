//! The verdicts of policies, for a review and for a terminal.

use esker_plan::{Plan, Ruling, RulingLevel, Rulings};
use esker_value::{Code, Diagnostic, Diagnostics, Search, SecretFinder};

use super::headings::in_plan;
use super::sentence::Sentence;
use crate::copies::secrets_of;
use crate::counted;

/// A policy sees sensitive values in the clear, and may quote them.
pub(super) fn without_secrets(mut rulings: Rulings, secrets: &SecretFinder) -> Rulings {
    rulings.verdicts.iter_mut().for_each(|it| it.message = secrets.hide(&it.message));
    rulings
}

/// An error for each rule that denies, and a warning for each that warns. `judged` may be a failure to judge.
pub fn rulings_as_problems(judged: Result<Rulings, Diagnostic>, plan: &Plan) -> Diagnostics {
    let secrets = secrets_of([plan], &[]).finder(Search::Anywhere);
    let rulings = match judged {
        Ok(rulings) => without_secrets(rulings, &secrets),
        Err(mut error) => {
            error.detail = error.detail.as_ref().map(|it| secrets.hide(it));
            return error.into();
        }
    };
    let problem = |same: &[Ruling]| {
        let (rule, messages) =
            (&same[0].rule, Vec::from_iter(same.iter().map(|it| it.message.as_str())));
        let problem = match same[0].level {
            RulingLevel::Deny => Diagnostic::error(format!("The policy `{rule}` denies this plan"))
                .code(Code::Denied),
            RulingLevel::Warn => {
                Diagnostic::warning(format!("The policy `{rule}` warns about this plan"))
            }
            RulingLevel::Exception => return None,
        };
        Some(problem.detail(messages.join("\n")))
    };
    rulings.verdicts.chunk_by(|a, b| a.rule == b.rule).filter_map(problem).collect()
}

pub(super) fn heading(rulings: &Rulings) -> String {
    let names = [
        (RulingLevel::Deny, "denial"),
        (RulingLevel::Warn, "warning"),
        (RulingLevel::Exception, "exception"),
    ];

    let counts =
        names.into_iter().map(|(level, noun)| (rulings.count(level), noun)).filter(|it| it.0 > 0);
    match Vec::from_iter(counts.map(|(count, noun)| counted(count, noun))).join(", ") {
        none if none.is_empty() => format!("Policies: {} passed", counted(rulings.rules, "rule")),
        counts => format!("Policies: {counts}"),
    }
}

pub(super) fn sentence(Ruling { level, rule, message, plan }: &Ruling) -> Sentence {
    let start = in_plan(plan.as_deref());
    match level {
        RulingLevel::Deny => start.say("Denied by ").code(rule).say(": ").code(message),
        RulingLevel::Warn => start.say("Warning from ").code(rule).say(": ").code(message),
        RulingLevel::Exception => start.say("An exception switches off ").code(rule),
    }
}
