//! The arguments that were found for a block that is yet to be written.

use std::sync::{Mutex, PoisonError};

use esker_value::{Path, Value};

use crate::resource::Block;

pub(crate) struct Draft {
    pub block: Block,
    /// The object as it was read, with its marks.
    pub object: Value,
    /// The arguments as one object, with no marks.
    pub config: Value,
    /// What no argument can keep from changing, and so belongs in `ignore_changes`.
    pub ignored: Vec<Path>,
    /// The arguments that the provider needs, and whose values it did not read.
    pub placeholders: Vec<Path>,
    /// False if the search failed, so that the plan will show a change or an error.
    pub is_clean: bool,
}

/// Where a plan leaves a draft for each unwritten block.
#[derive(Default)]
pub struct Drafts(Mutex<Vec<Draft>>);

impl Drafts {
    pub(crate) fn add(&self, draft: Draft) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(draft);
    }

    /// Sorted by address.
    pub(crate) fn take(&self) -> Vec<Draft> {
        let mut drafts =
            std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        drafts.sort_by(|a, b| a.block.resource.id.cmp(&b.block.resource.id));
        drafts
    }
}
