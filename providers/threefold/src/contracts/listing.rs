//! Sorting the twin's contracts into resources, for a query. It changes nothing on the grid.

use std::collections::{BTreeMap, BTreeSet};

use esker_provider::{Diagnostic, Found as Listed, Op, Result, Value};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value as Json;

use super::import::gather;
use super::{Found, Held, Kind, Solution};
use crate::chain::records::{Claim, Contract};
use crate::grid::Grid;
use crate::relay::Gap;
use crate::wire::{Deployment, Label};

/// How many contracts are read at a time.
const AT_ONCE: usize = 16;

/// A live contract of the twin's that is, or may be, of the type that is listed.
struct Candidate {
    node: u32,
    contract: Contract,
}

/// By the contracts' ids.
type Candidates = BTreeMap<u64, Candidate>;

/// A resource that an import would take.
struct Importable {
    found: Found,
    /// Its values of [`Solution::KNOWN_BY`].
    names: Vec<(&'static str, String)>,
    display_name: String,
}

pub(super) async fn run<S: Solution>(grid: &Grid, op: &mut Op<'_>) -> Result<Vec<Listed>> {
    let candidates = op.cancellable(candidates(grid, S::KIND)).await??;
    let (mut deployments, unread) = deployments(grid, op, &candidates, S::KIND).await?;
    let mut resources = Vec::new();
    while !deployments.is_empty() {
        let first = deployments.remove(0);
        let Some(Candidate { contract, .. }) = candidates.get(&first.1.contract_id) else {
            continue;
        };
        let mut held = Held::from([first]);
        if let Some(refers_to) = S::REFERS_TO {
            gather(&mut held, &mut deployments, refers_to);
        }
        let (label, solution_provider) = (Label::parse(&contract.data), contract.solution_provider);
        let found = Found { label, solution_provider, held };
        // An import of a part would leave the rest to be billed with no resource to cancel it.
        let recovered = if S::REFERS_TO.is_some() && unread.contains(contract.data.as_str()) {
            Err(Diagnostic::error("A contract with the same name and project could not be read"))
        } else {
            op.cancellable(S::recover(grid, &found)).await?
        };
        match recovered {
            Ok(it) => resources.push(Importable::new(found, &it.attributes, S::KNOWN_BY)),
            Err(cause) => op.warn(left_out(&import_id(&found.held), &cause)),
        }
    }
    Ok(resources.iter().map(|it| it.listed(&resources)).collect())
}

/// The proxy lags, so the chain has the last word on each contract.
async fn candidates(grid: &Grid, kind: Kind) -> Result<Candidates> {
    let twin = grid.chain.twin().await?;
    let read = |id| async move {
        let own = grid.chain.contract(id).await?.filter(|it| it.twin == twin);
        let fitting =
            own.filter(|it| Kind::of_label(&Label::parse(&it.data)).is_none_or(|it| it == kind));
        Result::<_>::Ok(fitting.and_then(|contract| match contract.claim {
            Some(Claim::Node { node, .. }) => Some((id, Candidate { node, contract })),
            _ => None,
        }))
    };
    let ids = stream::iter(grid.proxy.node_contracts(twin).await?);
    let all: Vec<_> = ids.map(read).buffer_unordered(AT_ONCE).try_collect().await?;
    Ok(all.into_iter().flatten().collect())
}

/// The deployments of one kind with their nodes, oldest first, and the labels of the contracts that
/// could not be read. A node that is down must not hide what the other nodes hold.
async fn deployments<'a>(
    grid: &Grid,
    op: &mut Op<'_>,
    candidates: &'a Candidates,
    kind: Kind,
) -> Result<(Vec<(u32, Deployment)>, BTreeSet<&'a str>)> {
    if !candidates.is_empty()
        && op.cancellable(grid.relay.gap(&grid.chain)).await?? == Some(Gap::Key)
    {
        return Err(Gap::Key.error());
    }
    let questions =
        Vec::from_iter(candidates.iter().map(|(id, it)| grid.node(it.node).deployment(*id)));
    let answers: Vec<_> =
        op.cancellable(stream::iter(questions).buffered(AT_ONCE).collect()).await?;
    let (mut deployments, mut unread) = (Vec::new(), BTreeSet::new());
    for ((id, Candidate { node, contract }), answer) in candidates.iter().zip(answers) {
        match answer {
            Ok(Some(held)) => {
                let labelled = Kind::of_label(&Label::parse(&contract.data));
                if labelled.or_else(|| Kind::of_workloads(&held)) == Some(kind) {
                    deployments.push((*node, held));
                }
            }
            Ok(None) => {
                let cause =
                    Diagnostic::error(format!("Node {node} has no deployment for this contract"));
                op.warn(left_out(&id.to_string(), &cause));
            }
            Err(cause) => {
                unread.insert(contract.data.as_str());
                op.warn(left_out(&id.to_string(), &cause));
            }
        }
    }
    Ok((deployments, unread))
}

impl Importable {
    fn new(found: Found, attributes: &Json, known_by: &[&'static str]) -> Self {
        let text = |value: &Json| value.as_str().filter(|it| !it.is_empty()).map(String::from);
        let names = known_by.iter().filter_map(|name| Some((*name, text(&attributes[name])?)));
        let display_name = text(&attributes["name"])
            .or_else(|| text(&attributes["master"]["name"]))
            .unwrap_or_else(|| format!("contract {}", import_id(&found.held)));
        Self { found, names: names.collect(), display_name }
    }

    /// Only its contracts tell it from a namesake among `all`.
    fn listed(&self, all: &[Self]) -> Listed {
        let held = &self.found.held;
        let listed = Listed::new(import_id(held)).named(&self.display_name);
        if !self.names.is_empty() && all.iter().filter(|it| it.names == self.names).count() == 1 {
            return self.names.iter().fold(listed, |it, (name, to)| it.known_by(name, to.as_str()));
        }
        let contracts = held.iter().map(|(node, it)| (node.to_string(), it.contract_id.into()));
        listed.known_by("node_deployment_id", Value::object(contracts))
    }
}

/// With all the ids, an import needs no search.
fn import_id(held: &Held) -> String {
    Vec::from_iter(held.values().map(|it| it.contract_id.to_string())).join(",")
}

fn left_out(ids: &str, cause: &Diagnostic) -> Diagnostic {
    let noun = if ids.contains(',') { "contracts" } else { "contract" };
    Diagnostic::warning(format!("The results omit {noun} {ids}")).detail(cause.summary.to_string())
}
