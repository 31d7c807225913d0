//! Keeping a credential until it is about to expire.

use std::sync::atomic::{AtomicBool, Ordering};

use esker_store::Result;
use jiff::Timestamp;
use tokio::sync::Mutex;

/// Seconds before its end at which a credential is renewed.
const MARGIN: i64 = 300;
/// With fewer seconds left, it may expire on its way to the service.
const LEAST_LEFT: i64 = 15;

pub struct Expiring<T> {
    pub value: T,
    /// In Unix seconds.
    pub expires: Option<i64>,
}

impl<T> Expiring<T> {
    pub fn never(value: T) -> Self {
        Self { value, expires: None }
    }

    pub fn after(seconds: i64, value: T) -> Self {
        Self { value, expires: Some(Timestamp::now().as_second().saturating_add(seconds)) }
    }
}

struct Entry<T> {
    value: T,
    renew_at: i64,
    expires: i64,
}

pub struct Cached<T> {
    entry: Mutex<Option<Entry<T>>>,
    is_refused: AtomicBool,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self { entry: Mutex::new(None), is_refused: AtomicBool::new(false) }
    }
}

impl<T: Clone> Cached<T> {
    /// `fetch` runs only if it is needed. If an early renewal fails, the old credential stays in use.
    pub async fn get(&self, fetch: impl Future<Output = Result<Expiring<T>>>) -> Result<T> {
        let mut entry = self.entry.lock().await;
        if self.is_refused.swap(false, Ordering::Relaxed) {
            *entry = None;
        }
        let now = || Timestamp::now().as_second();
        if let Some(entry) = entry.as_ref().filter(|it| now() < it.renew_at) {
            return Ok(entry.value.clone());
        }
        match fetch.await {
            Ok(Expiring { value, expires }) => {
                let expires = expires.unwrap_or(i64::MAX);
                let margin = (expires.saturating_sub(now()) / 2).clamp(LEAST_LEFT, MARGIN);
                let renew_at = expires.saturating_sub(margin);
                *entry = Some(Entry { value: value.clone(), renew_at, expires });
                Ok(value)
            }
            Err(error) => {
                let usable = entry.as_ref().filter(|it| now() + LEAST_LEFT < it.expires);
                usable.map(|it| it.value.clone()).ok_or(error)
            }
        }
    }

    /// For a credential that the service has refused.
    pub fn forget(&self) {
        self.is_refused.store(true, Ordering::Relaxed);
    }
}
