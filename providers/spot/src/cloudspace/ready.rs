//! Waiting for a cloudspace's API server.

use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Op, Result};

use super::KIND;
use crate::api::{Api, Manifest};
use crate::attributes::{text, text_or_null};
use crate::lifecycle::POLL_INTERVAL;

/// A new cloudspace may pass through the phase `Error` for this long.
const GRACE: Duration = Duration::from_secs(120);
const MOST_ERRORS: u32 = 3;
/// How long a data source waits: 5 minutes.
pub(super) const DATA_LIMIT: Limit = Limit::Polls(60);

pub(super) enum Limit {
    Time(Duration),
    Polls(u32),
}

/// No phase says that it is ready, since it may have no pools yet.
pub(super) fn endpoint(cloudspace: &Manifest) -> Option<&str> {
    text_or_null(&cloudspace.status["APIServerEndpoint"])
}

/// Whatever the outcome, `cloudspace` is left as the last poll found it.
pub(super) async fn wait(
    api: &Api,
    op: &Op<'_>,
    cloudspace: &mut Manifest,
    limit: Limit,
) -> Result<()> {
    let (time, mut polls) = match limit {
        Limit::Time(time) => (time, 0..u32::MAX),
        Limit::Polls(polls) => (Duration::MAX, 0..polls),
    };
    let (mut poll, mut phases) =
        (Poll::every(op.environment(), POLL_INTERVAL, time)?, Phases::default());
    while endpoint(cloudspace).is_none() {
        if phases.are_hopeless(text(&cloudspace.status["phase"]), poll.elapsed()) {
            return Err(not_ready(cloudspace, "will not become ready"));
        }
        let pause = polls.next().and_then(|_| poll.pause());
        op.sleep(pause.ok_or_else(|| not_ready(cloudspace, "did not become ready in time"))?)
            .await?;
        *cloudspace = op.cancellable(api.get(KIND, &cloudspace.metadata.name)).await??;
    }
    Ok(())
}

fn not_ready(Manifest { metadata, status, .. }: &Manifest, verdict: &str) -> Diagnostic {
    let phase = text_or_null(&status["phase"]).unwrap_or("not set");
    let reason = text_or_null(&status["reason"]).map(|it| format!(": {it}")).unwrap_or_default();
    Diagnostic::error(format!("The cloudspace {:?} {verdict}", metadata.name))
        .detail(format!("Its phase is {phase}{reason}"))
}

#[derive(Default)]
struct Phases {
    errors_in_a_row: u32,
}

impl Phases {
    fn are_hopeless(&mut self, phase: &str, elapsed: Duration) -> bool {
        let counts = phase == "Error" && elapsed >= GRACE;
        self.errors_in_a_row = if counts { self.errors_in_a_row + 1 } else { 0 };
        phase == "Deleting" || self.errors_in_a_row >= MOST_ERRORS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_late_errors_in_a_row_end_the_wait() {
        let mut phases = Phases::default();
        assert!((0..5).all(|_| !phases.are_hopeless("Error", GRACE / 2)));
        let late = ["Error", "Error", "Provisioning", "Error", "Error", "Error"];
        let verdicts = late.map(|phase| phases.are_hopeless(phase, GRACE));
        assert_eq!(verdicts, [false, false, false, false, false, true]);
    }
}
