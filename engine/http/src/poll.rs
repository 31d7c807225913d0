//! The pauses of a wait for a service to finish something.

use std::time::{Duration, Instant};

use esker_value::{Diagnostic, Environment};

use crate::environment;

/// Paces a loop that asks a service again and again:
///
/// ```text
/// let mut poll = Poll::every(op.environment(), Duration::from_secs(5), limit)?;
/// while !api.is_ready(name).await? {
///     op.sleep(poll.pause().ok_or_else(timed_out)?).await?;
/// }
/// ```
pub struct Poll {
    next: Duration,
    longest: Duration,
    start: Instant,
    limit: Duration,
}

impl Poll {
    /// Pauses for the same time after each attempt, until `limit` has passed.
    pub fn every(
        environment: &Environment,
        pause: Duration,
        limit: Duration,
    ) -> Result<Self, Diagnostic> {
        Self::doubling(environment, pause, pause, limit)
    }

    /// `ESKER_POLL_INTERVAL` takes the place of both `first` and `longest`.
    pub fn doubling(
        environment: &Environment,
        first: Duration,
        longest: Duration,
        limit: Duration,
    ) -> Result<Self, Diagnostic> {
        let chosen = environment::seconds(environment, "ESKER_POLL_INTERVAL")?;
        Ok(Self {
            next: chosen.unwrap_or(first),
            longest: chosen.unwrap_or(longest),
            start: Instant::now(),
            limit,
        })
    }

    /// How long to pause before asking again, or `None` once the limit has passed. The last pause
    /// ends at the limit, so there is always a last look.
    pub fn pause(&mut self) -> Option<Duration> {
        let left = self.limit.checked_sub(self.elapsed())?;
        let pause = self.next.min(left);
        self.next = self.next.saturating_mul(2).min(self.longest);
        Some(pause)
    }

    /// The time since the wait began.
    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest() {
        let mut poll = Poll::doubling(
            &Environment::new("/", []),
            Duration::from_secs(1),
            Duration::from_secs(3),
            Duration::MAX,
        )
        .unwrap();
        assert_eq!([(); 4].map(|()| poll.pause().unwrap().as_secs()), [1, 2, 3, 3]);
    }
}
