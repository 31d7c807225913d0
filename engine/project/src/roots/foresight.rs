//! Giving a root module's `terraform_remote_state` the outputs that the other root's plan has.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use esker_core::{Foreseen, Foresight};
use esker_lang::{REMOTE_STATE, RemoteRead};
use esker_value::{Address, Diagnostic, Environment, Symbol, Value};

use super::board::{Board, Stage};
use super::directory::Directory;
use super::forecast::{Forecast, Published, with_outputs};
use super::place::Fit;
use crate::state::RemoteStates;

/// What one root's plans have read from the others.
pub(super) struct Reader {
    pub root: usize,
    pub environment: Environment,
    pub board: Arc<Board>,
    pub directory: Arc<Directory>,
    pub states: RemoteStates,
    /// Set if it has turned out to read a root that is not done, so that it must start again later.
    pub is_early: AtomicBool,
    /// The root behind each data source that was given planned outputs.
    pub foreseen: Mutex<BTreeMap<Address, usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Planned,
    AtBase,
    AsReviewed,
}

pub(super) struct Outlook {
    pub reader: Arc<Reader>,
    pub view: View,
    pub is_offline: bool,
}

impl Foresight for Outlook {
    fn knows(&self, type_name: &str) -> bool {
        type_name == REMOTE_STATE
    }

    fn foresee(
        &self,
        address: &Address,
        arguments: &Value,
    ) -> Result<Option<Foreseen>, Diagnostic> {
        let reader = &*self.reader;
        let lineage = LazyCell::new(|| self.lineage(&arguments.unmarked_deep()));
        let mut candidates = reader.directory.candidates(
            reader.root,
            &reader.environment,
            &RemoteRead::of(arguments),
        );
        // With no state, nothing could confirm a guess.
        if self.is_offline && candidates.iter().all(|(_, fit)| *fit == Fit::Possible) {
            return self.doubt(&candidates, address, arguments);
        }
        candidates.retain(|(_, fit)| !self.is_offline || *fit > Fit::Possible);
        for (root, fit) in candidates {
            let Some(published) = self.published(root, fit, address)? else { continue };
            let Some(forecast) = self.choose(&published) else { continue };
            // Settings that look alike may lead to another server. If the state cannot be read, the
            // ordinary read says why.
            if self.is_offline || lineage.as_ref().is_some_and(|it| forecast.is_of(it)) {
                if self.view == View::Planned {
                    reader
                        .foreseen
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .insert(address.clone(), root);
                }
                return Ok(Some(forecast.read_by(arguments)));
            }
        }
        Ok(None)
    }
}

impl Outlook {
    /// Where it is not known which root is read, any output may change if one of theirs does.
    fn doubt(
        &self,
        candidates: &[(usize, Fit)],
        address: &Address,
        arguments: &Value,
    ) -> Result<Option<Foreseen>, Diagnostic> {
        for (root, fit) in candidates.iter().filter(|_| self.view == View::Planned) {
            if self.published(*root, *fit, address)?.is_some_and(|it| it.differs_from_base()) {
                let outputs =
                    Value::UNKNOWN.with_symbol(Symbol::of((address, "from another root")));
                return Ok(Some(Foreseen {
                    before: arguments.clone(),
                    after: with_outputs(arguments, &outputs),
                }));
            }
        }
        Ok(None)
    }

    /// `None` if that root takes no part.
    fn published(
        &self,
        root: usize,
        fit: Fit,
        address: &Address,
    ) -> Result<Option<Arc<Published>>, Diagnostic> {
        let Reader { board, root: own, is_early, .. } = &*self.reader;
        // The branch may have turned a link around, so the base adds none.
        if self.view == View::AtBase && !board.upstream(*own).contains(&root) {
            return Ok(None);
        }
        match board.link(*own, root, &format!("`{address}`")).map(|()| board.stage(root)) {
            Err(cycle) if fit == Fit::Exact => Err(cycle),
            Err(_) | Ok(Stage::LeftOut) => Ok(None),
            Ok(Stage::Done(published)) => Ok(Some(published)),
            Ok(_) => {
                is_early.store(true, Ordering::Relaxed);
                Err(Diagnostic::error(
                    "This data source reads a root module that has not finished yet",
                ))
            }
        }
    }

    fn choose<'a>(&self, published: &'a Published) -> Option<&'a Forecast> {
        match self.view {
            View::Planned => published.planned.as_ref(),
            View::AtBase => published.at_base.as_ref(),
            View::AsReviewed => published.as_reviewed.as_ref().or(published.planned.as_ref()),
        }
    }

    fn lineage(&self, arguments: &Value) -> Option<String> {
        let arguments = Some(arguments).filter(|it| !it.has_unknown())?;
        let workspace =
            arguments.get("workspace")?.as_str().unwrap_or(esker_state::DEFAULT_WORKSPACE);
        let (kind, config) = (arguments.get("backend")?.as_str()?, arguments.get("config")?);
        self.reader.states.lineage(&self.reader.environment, kind, config, workspace).ok()
    }
}
