//! Planning a new object offline, and telling a real mistake from a failure for want of the real world.

use esker_plan::{Action, Doubt};
use esker_value::{Code, Diagnostic, Diagnostics, Symbol, Value};

use super::blend::Sides;
use super::samples::{Samples, sample};
use crate::plan::{Decision, plan_new};
use crate::problems::Result;
use crate::resource::ConfiguredInstance;

/// Of a provider's error, as the reason for a doubt.
const LONGEST_REASON: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Fresh<'a> {
    pub configured: &'a ConfiguredInstance<'a>,
    pub precedent: Precedent<'a>,
}

/// How the provider did with the base's version of an object.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precedent<'a> {
    /// This is that version. It is taken as applied, so it has no mistakes.
    IsBase,
    None,
    Planned,
    Failed(&'a Doubt),
}

pub(super) fn doubt_from(problems: &Diagnostics) -> Doubt {
    let summary = problems
        .iter()
        .find(|it| it.is_error())
        .and_then(|it| it.summary.lines().next())
        .unwrap_or_default();
    Doubt::Provider(summary[..summary.floor_char_boundary(LONGEST_REASON)].into())
}

impl Fresh<'_> {
    /// Its computed values are named after `symbol`. If the provider fails through no fault of the
    /// branch, the schema alone says what is computed, and the decision has a doubt.
    pub async fn plan(self, action: Action, symbol: Symbol) -> Result<Decision> {
        let decision = match plan_new(self.configured, action, None).await {
            Err(problems) if self.excuses(&problems).await => Decision {
                action,
                doubt: Some(doubt_from(&problems)),
                ..Decision::no_op(self.configured.unread())
            },
            planned => planned?,
        };
        let sides = Sides { config: Some(&self.configured.config), ..Sides::default() };
        Ok(Decision {
            after: sides.restore(&decision.after, symbol, &Samples::of(&[])),
            ..decision
        })
    }

    /// An action that is only the worst that may happen.
    pub async fn doubted(self, action: Action, doubt: Doubt) -> Result<Decision> {
        let decision = self.plan(action, Symbol::of((self.configured.address, "doubted"))).await?;
        Ok(Decision { doubt: Some(doubt), ..decision })
    }

    async fn excuses(self, problems: &Diagnostics) -> bool {
        let (config, doubt) = (&self.configured.config, doubt_from(problems));
        let arguments = config.as_fields().unwrap_or_default().iter();
        let open = Vec::from_iter(
            arguments
                .filter(|(_, it)| it.any_unknown(Value::is_placeholder))
                .map(|(name, _)| name.as_str()),
        );
        let is_excused = |error: &Diagnostic| match error.code {
            Some(Code::NeedsService) => true,
            Some(Code::Unconfigured) if self.precedent != Precedent::Planned => true,
            _ => error
                .summary
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| open.contains(&word)),
        };
        if self.precedent == Precedent::IsBase
            || self.precedent == Precedent::Failed(&doubt)
            || problems.iter().filter(|it| it.is_error()).all(is_excused)
        {
            return true;
        }
        // The older SDK takes an unknown for an empty value. A real mistake does not depend on that.
        !open.is_empty()
            && !plan_new(&self.configured.with_config(sample(config)), Action::Create, None)
                .await
                .is_err_and(|again| doubt_from(&again) == doubt)
    }
}
