//! Work that is done once, however many threads ask for it at the same moment.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Slot<V> = Arc<Mutex<Option<V>>>;

/// It has a few entries for each provider and module, so a list will do.
pub(crate) struct Memo<K, V>(Mutex<Vec<(K, Slot<V>)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V: Clone> Memo<K, V> {
    /// Others who ask for the same key wait for `work`. A failure is not kept, so the next one tries again.
    pub fn get<E>(&self, key: K, work: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = self.slot(key);
        match &mut *locked(&slot) {
            Some(known) => Ok(known.clone()),
            unknown => Ok(unknown.insert(work()?).clone()),
        }
    }

    pub fn set(&self, key: K, value: V) {
        *locked(&self.slot(key)) = Some(value);
    }

    fn slot(&self, key: K) -> Slot<V> {
        let mut slots = locked(&self.0);
        let at = slots.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            slots.push((key, Slot::default()));
            slots.len() - 1
        });
        slots[at].1.clone()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
