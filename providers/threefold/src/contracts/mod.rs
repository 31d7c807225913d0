//! The life cycle of every resource that is a set of deployments. After any failure, each live
//! contract is in the state.

mod import;
mod kind;
mod ledger;
mod listing;
mod refresh;
mod rollout;
mod tenants;
mod undo;
mod wait;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use esker_provider::{
    Diagnostic, Object, Op, Plan, Resource, Result, SchemaBuilder, Value, async_trait,
};
pub(crate) use import::{Found, Recovered};
pub(crate) use kind::Kind;
use ledger::Stage;
pub(crate) use ledger::{Condition, Ledger};
use serde_json::Value as Json;
pub(crate) use tenants::Tenant;

use crate::grid::Grid;
use crate::wire::{Deployment, Workload};

/// What each node holds for a resource.
pub(crate) type Held = BTreeMap<u32, Deployment>;

/// What a resource wants on the grid.
#[derive(Default)]
pub(crate) struct Design {
    pub metadata: String,
    pub workloads: BTreeMap<u32, Vec<Workload>>,
    /// A name to reserve with a contract of its own.
    pub reserved_name: Option<String>,
    pub solution_provider: Option<u64>,
    /// Attributes that the design itself decides.
    pub outputs: serde_json::Map<String, Json>,
}

impl Design {
    pub fn workload_names(self) -> Vec<String> {
        self.workloads.into_values().flatten().map(|it| it.name).collect()
    }
}

/// What a design starts from. It asks only the nodes that the design names, so a dead node can be
/// left behind.
pub(crate) struct Survey<'a> {
    pub grid: &'a Grid,
    pub ledger: &'a Ledger,
    held: Held,
    /// The contract of each network that the design has looked up, by its node.
    networks: BTreeMap<u32, u64>,
}

impl Survey<'_> {
    /// A workload that the resource has on a node now.
    pub async fn workload(&mut self, node: u32, name: &str) -> Result<Option<Workload>> {
        if let Some(contract) =
            self.ledger.contracts.get(&node).filter(|_| !self.held.contains_key(&node))
        {
            let held = self.grid.node(node).deployment(*contract).await?;
            self.held.insert(node, held.unwrap_or_default());
        }
        Ok(self.held.get(&node).and_then(|it| it.workload(name)).cloned())
    }

    /// The network that the resource's machines or its gateway are to be in.
    pub async fn network(&mut self, node: u32, name: &str) -> Result<Workload> {
        let (contract, workload) = self.grid.node(node).network(name).await?.ok_or_else(|| {
            Diagnostic::error(format!("Node {node} has no network `{name}`"))
                .on("network_name")
                .help("add the node to the network's `nodes`, and reference the network resource so that it is created first")
        })?;
        self.networks.insert(node, contract);
        Ok(workload)
    }
}

#[async_trait]
pub(crate) trait Solution: Send + 'static {
    const KIND: Kind;

    /// For a type that spans nodes: the attributes by which a query knows it in a state. Unlike its
    /// set of contracts, they stay the same when one contract is cancelled.
    const KNOWN_BY: &'static [&'static str] = &[];

    /// For a type that spans nodes: whether the first deployment refers to the second, which makes
    /// them parts of one resource.
    const REFERS_TO: Option<fn(&Deployment, &Deployment) -> bool> = None;

    fn schema() -> SchemaBuilder;

    /// It changes nothing on the grid, so all that it finds wrong costs no contract.
    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        prior: Option<&Object>,
    ) -> Result<Design>;

    /// The attributes that the nodes' workloads decide. No element of a list may move, since the
    /// engine knows a secret by its place.
    fn observe(object: &Object, held: &Held) -> Result<Json>;

    /// Decides between an update and a replacement, and which outputs stay.
    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()>;

    /// Sees each plan to create a resource, or the new half of a replacement.
    fn plan_create(_grid: &Grid, _planned: &Object) {}

    /// The workloads that run in a network.
    fn tenants(_object: &Object) -> Result<Vec<Tenant>> {
        Ok(Vec::new())
    }

    /// Works the attributes out from the deployments, for an import.
    async fn recover(grid: &Grid, found: &Found) -> Result<Recovered>;
}

pub(crate) struct Contracted<S>(PhantomData<S>);

#[async_trait]
impl<S: Solution> Resource for Contracted<S> {
    type Client = Grid;

    fn schema() -> SchemaBuilder {
        S::schema()
    }

    async fn create(grid: &Grid, op: &mut Op<'_>) -> Result<Object> {
        rollout::run::<S>(grid, op, None).await
    }

    async fn read(grid: &Grid, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        refresh::run::<S>(grid, op, prior).await
    }

    async fn update(grid: &Grid, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        rollout::run::<S>(grid, op, Some(prior)).await
    }

    async fn delete(grid: &Grid, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        undo::delete(grid, op, prior).await
    }

    async fn import(grid: &Grid, op: &mut Op<'_>, id: &str) -> Result<Object> {
        import::run::<S>(grid, op, id).await
    }

    async fn list(grid: &Grid, op: &mut Op<'_>) -> Result<Vec<esker_provider::Found>> {
        listing::run::<S>(grid, op).await
    }

    async fn plan(grid: Option<&Grid>, plan: &mut Plan<'_>) -> Result<()> {
        let Some(prior) = plan.prior().cloned() else {
            if let Some(grid) = grid {
                S::plan_create(grid, plan.planned());
            }
            return Ok(());
        };
        let mut ledger = Ledger::of(&prior, plan.private())?;
        if ledger.stage == Stage::Creating {
            return plan.require_replace(
                "node_deployment_id",
                "The creation of this resource never finished.",
            );
        }
        if let Some(grid) = grid {
            for tenant in tenants::foreseen(grid, S::tenants(&prior)?, &ledger) {
                ledger.mark_failed(tenant.node, &tenant.name);
                plan.warn(tenant.warning("is about to lose"));
            }
        }
        if !ledger.is_settled() || *plan.planned() != prior {
            S::plan(plan, &prior, &ledger)?;
        } else if !ledger.is_unread {
            return Ok(());
        }
        // Something must differ for the engine to call `update`, which makes good what is amiss.
        if *plan.planned() == prior {
            plan.set("node_deployment_id", Value::UNKNOWN)?;
        }
        Ok(())
    }
}
