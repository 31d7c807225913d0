//! Asking the provider what a configuration would do to an object.

use std::sync::Arc;

use esker_provider::protocol;
use esker_value::{Address, Diagnostics, Path, Value};

use crate::problems::Problems;
use crate::resource::{Block, ConfiguredInstance};

pub(super) enum Verdict {
    Clean,
    Changes {
        planned: Value,
        replacing: Vec<Path>,
    },
    /// `badness` is higher for a failed validation than for a failed plan, and grows with each error.
    /// `complaint` may hold secrets, and is never shown.
    Refused {
        badness: (bool, usize),
        complaint: String,
    },
}

impl Verdict {
    fn refused(is_invalid: bool, mut problems: Diagnostics) -> Self {
        problems.retain(|it| it.is_error());
        let texts = problems.iter().map(|it| {
            let path = it.path.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("{} {} {path} ", it.summary, it.detail.as_deref().unwrap_or_default())
        });
        Self::Refused { badness: (is_invalid, problems.len()), complaint: texts.collect() }
    }

    pub fn is_clean(&self) -> bool {
        matches!(self, Self::Clean)
    }

    pub fn badness(&self) -> (bool, usize) {
        if let Self::Refused { badness, .. } = self { *badness } else { (false, 0) }
    }
}

/// Validates and plans, and changes nothing. The provider's warnings are dropped, since the real plan repeats
/// those that still apply.
pub(super) struct Trial<'a> {
    pub block: &'a Block,
    pub address: &'a Address,
    /// With no marks.
    pub current: &'a protocol::Instance,
}

impl Trial<'_> {
    pub async fn update(&self, config: Value, ignored: &[Path]) -> Verdict {
        let block = Block {
            resource: Arc::new(self.block.resource.ignoring(ignored)),
            ..self.block.clone()
        };
        let warnings = Problems::default();
        let configured =
            match ConfiguredInstance::new(&block, self.address, config, &warnings).await {
                Ok(configured) => configured.updating(&self.current.value),
                Err(problems) => return Verdict::refused(true, problems),
            };
        match configured.propose(Some(self.current), false).await {
            Ok(it) if it.planned.value == self.current.value && !it.replaces() => Verdict::Clean,
            Ok(it) => {
                let replacing =
                    it.effects.into_iter().filter(|it| it.replaces).map(|it| it.path).collect();
                Verdict::Changes { planned: it.planned.value, replacing }
            }
            Err(problems) => Verdict::refused(false, problems),
        }
    }

    /// The object that the configuration would create.
    pub async fn create(&self, config: Value) -> Option<Value> {
        let warnings = Problems::default();
        let configured =
            ConfiguredInstance::new(self.block, self.address, config, &warnings).await.ok()?;
        Some(configured.propose(None, false).await.ok()?.planned.value)
    }
}
