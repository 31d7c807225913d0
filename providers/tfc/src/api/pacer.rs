//! Keeps requests below the service's limit on their rate.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The shares of the limit that are spent steadily and at once. Together they stay below it.
const STEADY_SHARE: f64 = 0.66;
const BURST_SHARE: f64 = 0.33;

/// A token bucket. It lets everything pass until the service has named its limit.
#[derive(Default)]
pub struct Pacer(Mutex<Bucket>);

#[derive(Default)]
struct Bucket {
    /// Requests a second.
    limit: Option<f64>,
    /// When it will be full again, if nothing more is taken.
    full_at: Option<Instant>,
}

impl Pacer {
    pub fn set_limit(&self, limit: f64) {
        if limit >= 1.0 {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).limit = Some(limit);
        }
    }

    /// Takes a turn, and says how long to wait for it.
    pub fn reserve(&self, now: Instant) -> Duration {
        let mut bucket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(limit) = bucket.limit else { return Duration::ZERO };
        let interval = Duration::from_secs_f64(1.0 / (limit * STEADY_SHARE));
        let depth = Duration::from_secs_f64(BURST_SHARE / STEADY_SHARE).max(interval);
        let full_at = bucket.full_at.map_or(now, |at| at.max(now)) + interval;
        bucket.full_at = Some(full_at);
        full_at.duration_since(now).saturating_sub(depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_second_holds_more_requests_than_the_limit() {
        let (pacer, now) = (Pacer::default(), Instant::now());
        assert_eq!(pacer.reserve(now), Duration::ZERO);
        pacer.set_limit(30.0);
        let waits: Vec<Duration> = (0..100).map(|_| pacer.reserve(now)).collect();
        assert_eq!(waits.iter().filter(|wait| wait.is_zero()).count(), 9);
        assert!(waits.windows(31).all(|run| run[30] - run[0] > Duration::from_secs(1)));
        assert_eq!(pacer.reserve(now + Duration::from_secs(6)), Duration::ZERO);
    }
}
