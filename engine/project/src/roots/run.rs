//! Working on root modules side by side, as far as their order allows.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use esker_plan::Goal;
use esker_value::Diagnostic;

use super::affected::affected;
use super::board::{Board, Stage, Task};
use super::links::Links;
use super::survey::Roots;
use super::threads;
use super::turn::Turn;
use crate::result::Result;

/// Most of a root's time is spent waiting for services.
const FEWEST_AT_ONCE: usize = 4;
/// Each may start providers of several hundred megabytes.
const MOST_AT_ONCE: usize = 16;

/// One command's passes over some of the roots.
pub struct Run<'a> {
    pub roots: &'a Roots<'a>,
    chosen: Vec<bool>,
    /// With those that have shown in the passes so far.
    links: Links,
    at_once: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Any,
    UpstreamFirst,
    DownstreamFirst,
}

pub enum Ending<T, F> {
    Done(T),
    Failed(F),
    /// The root at this position, which has to come before it, has failed.
    Skipped(usize),
}

impl Order {
    pub fn for_goal(goal: Goal) -> Self {
        if goal == Goal::Destroy { Self::DownstreamFirst } else { Self::UpstreamFirst }
    }
}

impl<'a> Run<'a> {
    /// With a `base`, only the roots that are affected take part.
    pub fn new(roots: &'a Roots<'a>, base: Option<&str>, at_once: Option<usize>) -> Result<Self> {
        let chosen = match base {
            Some(base) => affected(roots, base)?.iter().map(Option::is_some).collect(),
            None => vec![true; roots.all().len()],
        };
        let at_once =
            at_once.unwrap_or_else(|| threads::cores().clamp(FEWEST_AT_ONCE, MOST_AT_ONCE));
        Ok(Self { roots, chosen, links: roots.links.clone(), at_once })
    }

    /// The positions of the roots that take part.
    pub fn chosen(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.chosen.len()).filter(|at| self.chosen[*at])
    }

    pub fn retain(&mut self, keeps: impl Fn(usize) -> bool) {
        self.chosen.iter_mut().enumerate().for_each(|(at, it)| *it &= keeps(at));
    }

    /// Each of two such roots would plan to destroy the other's objects.
    pub fn refuse_shared_state(&self) -> Result<(), Diagnostic> {
        let Some(pair) = self.roots.directory.sharers(|at| self.chosen[at]) else { return Ok(()) };
        let [a, b] = pair.map(|at| &self.roots.all()[at].name);
        Err(Diagnostic::error(format!("The root modules `{a}` and `{b}` have the same state"))
            .detail("Each would plan to destroy the other's resources.")
            .help(
                "in `.esker.hcl`, give each root module its own `workspace` or `backend_config`, \
                 or `exclude` one of them",
            ))
    }

    /// Does `work` for each root. `ended` is told of one root at a time, before any that follows it
    /// starts. Work that turns out to be early is dropped, and done again later.
    pub fn each<T, F>(
        &mut self,
        order: Order,
        work: impl Fn(&Turn<'_>) -> Result<T, F> + Sync,
        ended: impl FnMut(usize, Ending<T, F>) + Send,
    ) {
        let folders = self.roots.all().iter().map(|it| it.folder().into()).collect();
        let (board, ended) =
            (Arc::new(Board::new(self.links_for(order), &self.chosen, folders)), Mutex::new(ended));
        let end = |root, ending| ended.lock().unwrap_or_else(PoisonError::into_inner)(root, ending);
        let take_turn = |root| {
            let turn = Turn::new(self.roots, board.clone(), root);
            match work(&turn) {
                _ if turn.is_early() => Stage::Waiting,
                Ok(result) => {
                    end(root, Ending::Done(result));
                    Stage::Done(Arc::new(turn.published.take()))
                }
                Err(failure) => {
                    end(root, Ending::Failed(failure));
                    Stage::Failed(root)
                }
            }
        };
        threads::on_each(self.at_once.min(self.chosen().count()), &|| {
            while let Some(task) = board.next() {
                match task {
                    Task::Skip(root, failed) => {
                        end(root, Ending::Skipped(failed));
                        board.set(root, Stage::Failed(failed));
                    }
                    // The other threads must not wait for ever.
                    Task::Run(root) => match catch_unwind(AssertUnwindSafe(|| take_turn(root))) {
                        Ok(stage) => board.set(root, stage),
                        Err(panic) => {
                            board.set(root, Stage::Failed(root));
                            resume_unwind(panic);
                        }
                    },
                }
            }
        });
        if order == Order::UpstreamFirst {
            self.links = board.links();
        }
    }

    fn links_for(&self, order: Order) -> Links {
        match order {
            Order::Any => Links::new(self.roots.all().iter().map(|it| it.name.clone()).collect()),
            Order::UpstreamFirst => self.links.clone(),
            // A destroy cannot wait for a plan to show who reads whom, so it heeds each doubt that it can.
            Order::DownstreamFirst => {
                let mut links = self.links.clone();
                for reader in 0..self.chosen.len() {
                    self.roots
                        .may_depend_on(reader)
                        .for_each(|read| drop(links.add(reader, read, "")));
                }
                links.reversed()
            }
        }
    }
}
