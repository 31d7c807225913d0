//! Creating and updating: new contracts first, then new versions of old ones, and last the
//! cancelling of those on nodes that were dropped.

use std::collections::BTreeMap;

use esker_provider::{Diagnostic, Object, Op, Result};

use super::ledger::{Ledger, Stage};
use super::refresh::require_own;
use super::wait::{Awaited, Finished, failures};
use super::{Design, Held, Solution, Survey, tenants, undo};
use crate::capacity::Demand;
use crate::chain::records::Call;
use crate::grid::Grid;
use crate::socket::adding;
use crate::values::filled;
use crate::wire::{Deployment, Workload};

pub(super) struct Rollout<'a, 'o> {
    pub grid: &'a Grid,
    pub op: &'a mut Op<'o>,
    pub ledger: Ledger,
    /// What is saved if it ends here: the prior object, until every node has taken the planned one.
    pub object: Object,
    pub is_taken_everywhere: bool,
    /// Whether a deployment that was there before may have changed.
    pub has_touched: bool,
    /// The contracts that a failure cancels.
    pub made: Vec<u64>,
}

pub(super) async fn run<S: Solution>(
    grid: &Grid,
    op: &mut Op<'_>,
    prior: Option<&Object>,
) -> Result<Object> {
    let mut ledger = prior.map_or(Ok(Ledger::default()), |it| Ledger::of(it, op.private()))?;
    if let Some(id) = op.cancellable(ledger.audit(&grid.chain)).await??.cancelled.first() {
        return Err(Diagnostic::error(format!(
            "Contract {id} has been cancelled since it was last read"
        ))
        .help("plan again with refresh enabled"));
    }
    let before = ledger.clone();
    if let Some(prior) = prior {
        op.cancellable(tenants::confirm(grid, S::tenants(prior)?, &mut ledger)).await??;
    }
    op.cancellable(grid.relay.register(&grid.chain)).await??;
    let mut survey = Survey { grid, ledger: &ledger, held: Held::new(), networks: BTreeMap::new() };
    let design = op.cancellable(S::design(&mut survey, op.inputs(), prior)).await??;
    let networks = survey.networks;

    let object = prior.cloned().map_or_else(|| foreseen::<S>(op.planned(), &design), Ok)?;
    ledger.stage = if prior.is_some() { Stage::Updating } else { Stage::Creating };
    let (is_taken_everywhere, has_touched, made) = (false, false, Vec::new());
    let mut rollout = Rollout { grid, op, ledger, object, is_taken_everywhere, has_touched, made };
    let held = match rollout.carry_out(&design, &networks).await {
        Ok(held) => held,
        Err(cause) => return Err(undo::abandon::<S>(rollout, before, cause).await),
    };
    let Rollout { op, mut ledger, .. } = rollout;
    let (mut object, observed) = (op.planned(), S::observe(&op.planned(), &held)?);
    let actual = op.planned().fill_from(&observed)?;
    for name in observed.as_object().into_iter().flat_map(|it| it.keys()) {
        let value = filled(&object[name], &actual[name]);
        object = object.with(name, value)?;
    }
    ledger.finish(&held);
    ledger.store(op, object.fill_from(&design.outputs)?)
}

/// A new object with what its design tells, for those that refer to it should it stay half made.
fn foreseen<S: Solution>(planned: Object, design: &Design) -> Result<Object> {
    let unsent = design.workloads.iter().map(|(node, workloads)| {
        (*node, Deployment { workloads: workloads.clone(), ..Deployment::default() })
    });
    let observed = S::observe(&planned, &unsent.collect())?;
    planned.fill_from(&observed)?.fill_from(&design.outputs)
}

impl Rollout<'_, '_> {
    /// It is on disk on return.
    pub async fn save(&mut self) -> Result<()> {
        let object = self.ledger.store(self.op, self.object.clone())?;
        self.op.save(object).await
    }

    async fn carry_out(&mut self, design: &Design, networks: &BTreeMap<u32, u64>) -> Result<Held> {
        let (mut held, mut fresh) = (Held::new(), Vec::new());
        let twin_id = self.grid.chain.twin().await?;
        for (node, workloads) in &design.workloads {
            if let Some(current) = self.current(*node).await? {
                let is_wanted = |name: &str| workloads.iter().any(|it| it.name == name);
                require_own(&self.ledger, *node, &current, is_wanted)?;
                self.require_room(*node, &current.workloads, workloads).await?;
                held.insert(*node, current);
            } else {
                self.require_room(*node, &[], workloads).await?;
                let (metadata, workloads) = (design.metadata.clone(), workloads.clone());
                fresh.push((
                    *node,
                    Deployment { twin_id, metadata, workloads, ..Deployment::default() },
                ));
            }
        }
        let (old_nodes, mut started) = (Vec::from_iter(held.keys().copied()), Vec::new());
        if let Some(name) =
            design.reserved_name.clone().filter(|_| self.ledger.name_contract.is_none())
        {
            self.create(Call::CreateName(name)).await?;
        }
        for (node, deployment) in fresh {
            started.push((node, self.deploy(node, deployment, design.solution_provider).await?));
            self.ledger.networks.extend(networks.get_key_value(&node));
        }
        for (node, awaited) in started {
            held.insert(node, self.conclude(node, &awaited).await?);
        }
        for (at, node) in old_nodes.iter().enumerate() {
            let rest = self.without_failed(*node, &held[node]).await?;
            if rest.workloads.iter().all(|it| it.network().is_empty()) {
                self.ledger.networks.extend(networks.get_key_value(node));
            }
            held.insert(*node, rest);
            let Some(next) = held[node].revised(&design.metadata, &design.workloads[node]) else {
                continue;
            };
            let awaited = self.revise(*node, &held[node], &next).await?;
            if at + 1 == old_nodes.len() {
                self.adopt_plan(design)?;
            }
            held.insert(*node, self.conclude(*node, &awaited).await?);
        }
        // The other nodes rely on the new contracts now, so no failure takes those back.
        self.adopt_plan(design)?;
        self.has_touched = true;
        self.made.clear();
        let mut dropped = self.ledger.contracts.clone();
        dropped.retain(|node, _| !design.workloads.contains_key(node));
        undo::cancel(self.grid, self.op, &mut self.ledger, dropped.into_values().collect()).await?;
        Ok(held)
    }

    fn adopt_plan(&mut self, design: &Design) -> Result<()> {
        self.object = self.op.planned().fill_from(&design.outputs)?;
        self.is_taken_everywhere = true;
        Ok(())
    }

    /// Checks that a node has room for what is new or changed, before any contract is touched.
    async fn require_room(&mut self, node: u32, old: &[Workload], new: &[Workload]) -> Result<()> {
        let is_in = |list: &[Workload], workload: &Workload| {
            let same = list.iter().find(|it| it.name == workload.name);
            same.is_some_and(|it| it.fingerprint() == workload.fingerprint() && !it.has_failed())
        };
        let needed = Demand::of(new.iter().filter(|it| !is_in(old, it)));
        let freed = Demand::of(old.iter().filter(|it| !it.has_failed() && !is_in(new, it)));
        self.op.cancellable(needed.require(self.grid.node(node), &freed)).await?
    }

    /// Takes out the workloads that the plan found failed, so that the next version adds them anew. A
    /// network stays, as machines of other deployments are in it.
    async fn without_failed(&mut self, node: u32, held: &Deployment) -> Result<Deployment> {
        let failed =
            held.with_dependents(|it| !it.is_network() && self.ledger.has_failed(node, &it.name));
        if failed.is_empty() {
            return Ok(held.clone());
        }
        let rest = self.take_out(node, held, |it| failed.contains(&it.name)).await?;
        self.ledger.compare(node, &rest);
        Ok(rest)
    }

    /// What a node holds, once it has done what an earlier run asked of it. If the contract's hash
    /// changed before that, the node would put every workload in error.
    async fn current(&mut self, node: u32) -> Result<Option<Deployment>> {
        let Some(contract) = self.ledger.contracts.get(&node).copied() else { return Ok(None) };
        let held = self.op.cancellable(self.grid.node(node).deployment(contract)).await??;
        let Some(held) = held else { return Ok(None) };
        let noted = self.ledger.awaited.clone();
        let noted = noted.filter(|it| (it.contract, it.version) == (contract, held.version));
        let Some(awaited) = noted.or_else(|| Awaited::unfinished(&held)) else {
            return Ok(Some(held));
        };
        let finished = self.wait(node, &awaited).await;
        // A node that never gets to it must not hold up every later update.
        if !self.op.is_cancelled() {
            (self.ledger.awaited, self.has_touched) = (None, true);
        }
        self.without_failed_additions(node, &awaited, &finished?).await.map(Some)
    }

    /// The claim is saved before the chain hears of it, so a later run can find the contract.
    async fn create(&mut self, call: Call) -> Result<u64> {
        let chain = &self.grid.chain;
        self.op.cancellable(chain.require_funds()).await??;
        if let Some(claim) = call.claim() {
            self.op.cancellable(chain.require_unclaimed(&claim)).await??;
        }
        self.ledger.pending = call.claim();
        self.save().await?;
        let created = self.op.cancellable(chain.submit(&call)).await?;
        if !created.as_ref().is_err_and(|failure| failure.may_have_acted) {
            self.ledger.settle(created.as_ref().ok().copied());
        }
        let id = created?;
        self.made.push(id);
        self.save().await?;
        Ok(id)
    }

    /// Sends a first version, under a new contract unless there is one that its node knows nothing of.
    async fn deploy(
        &mut self,
        node: u32,
        mut first: Deployment,
        provider: Option<u64>,
    ) -> Result<Awaited> {
        if let Some(contract) = self.ledger.contracts.get(&node) {
            first.contract_id = *contract;
            return self.revise(node, &Deployment::default(), &first).await;
        }
        self.warn_of_lookalikes(node, &first).await?;
        self.ledger.expect(node, &first.workloads);
        let (hash, data, public_ips) = (first.hash()?, first.metadata.clone(), first.public_ips());
        first.contract_id =
            self.create(Call::CreateNode { node, hash, data, public_ips, provider }).await?;
        self.ledger.public_ips.insert(node, public_ips);
        self.op.cancellable(self.grid.node(node).hand_over(&first)).await??;
        Ok(Awaited::new(&Deployment::default(), &first))
    }

    /// A state that was lost, or put back to an earlier one, may have left such a contract.
    async fn warn_of_lookalikes(&mut self, node: u32, first: &Deployment) -> Result<()> {
        let found = self.grid.proxy.contracts(first.twin_id, Some(node), &first.metadata);
        let found = self.op.cancellable(found).await?.unwrap_or_else(|error| {
            let summary = format!("Cannot check for untracked contracts on node {node}");
            self.op.warn(Diagnostic::warning(summary).detail(error.to_string()));
            Vec::new()
        });
        for id in found {
            if self.op.cancellable(self.grid.chain.contract(id)).await??.is_some() {
                self.op.warn(
                    Diagnostic::warning(format!("Contract {id} on node {node} already has this name and project"))
                        .help("the contract is being billed; if it is not in any state, import it, or cancel it in ThreeFold's dashboard"),
                );
            }
        }
        Ok(())
    }

    /// Changes a contract's hash, and then hands its node that version.
    async fn revise(&mut self, node: u32, old: &Deployment, new: &Deployment) -> Result<Awaited> {
        let (chain, contract, hash) = (&self.grid.chain, new.contract_id, new.hash()?);
        let terms = self.op.cancellable(chain.contract(contract)).await??;
        let back = terms.and_then(|it| {
            Some(Call::Update { contract, hash: it.hash()?.clone(), data: it.data })
        });
        let forth = Call::Update { contract, hash, data: new.metadata.clone() };
        self.op.cancellable(chain.submit(&forth)).await??;

        let awaited = Awaited::new(old, new);
        self.ledger.expect(node, &new.workloads);
        self.ledger.awaited = Some(awaited.clone());
        self.save().await?;
        let had_touched = std::mem::replace(&mut self.has_touched, true);
        let Err(failure) = self.op.cancellable(self.grid.node(node).hand_over(new)).await? else {
            return Ok(awaited);
        };
        // If the node may have it, the hash must stay.
        let Some(back) = back.filter(|_| !failure.may_have_acted) else {
            return Err(failure.error);
        };
        (self.has_touched, self.ledger.awaited) = (had_touched, None);
        Err(match self.op.cancellable(chain.submit(&back)).await? {
            Ok(_) => failure.error,
            Err(also) => adding(
                failure.error,
                format!(
                    "The contract could not be rolled back, and keeps the new hash: {}",
                    also.error
                ),
            ),
        })
    }

    async fn wait(&mut self, node: u32, awaited: &Awaited) -> Result<Finished> {
        let finished = self.op.cancellable(awaited.wait(self.grid.node(node))).await??;
        self.ledger.awaited.take_if(|it| it.contract == awaited.contract);
        Ok(finished)
    }

    async fn conclude(&mut self, node: u32, awaited: &Awaited) -> Result<Deployment> {
        let finished = self.wait(node, awaited).await?;
        if finished.failed.is_empty() {
            return Ok(finished.held);
        }
        let error = failures(node, &finished.failed);
        if self.made.contains(&awaited.contract) {
            return Err(error);
        }
        Err(match self.without_failed_additions(node, awaited, &finished).await {
            Ok(_) => error,
            Err(also) => {
                adding(error, format!("Removing the failed workloads also failed: {also}"))
            }
        })
    }

    /// A node never tries a failed workload again, so its name must be freed for the next apply.
    async fn without_failed_additions(
        &mut self,
        node: u32,
        awaited: &Awaited,
        Finished { held, failed }: &Finished,
    ) -> Result<Deployment> {
        let goes = |name: &str| {
            failed.iter().any(|it| it.name == name && awaited.added.contains(&it.name))
        };
        self.take_out(node, held, |it| goes(&it.name) || goes(it.text("zmachine"))).await
    }

    async fn take_out(
        &mut self,
        node: u32,
        held: &Deployment,
        goes: impl Fn(&Workload) -> bool,
    ) -> Result<Deployment> {
        let mut rest = held.workloads.clone();
        rest.retain(|it| !goes(it));
        let Some(next) = held.revised(&held.metadata, &rest) else { return Ok(held.clone()) };
        let awaited = self.revise(node, held, &next).await?;
        Ok(self.wait(node, &awaited).await?.held)
    }
}
