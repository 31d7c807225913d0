//! Running the `list` blocks of a configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use esker_lang::{Config, ProviderName};
use esker_plan::Variable;
use esker_provider::protocol::{CancellationToken, ListRequest, Listed, SchemaRequest};
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Address, Diagnostic, Diagnostics, Mode, ResourceId, Text, Type, Value};
use petgraph::graph::NodeIndex;
use tokio::sync::Semaphore;

use crate::engine::Engine;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::resource::{Block, load};
use crate::schedule;
use crate::walk::{self, ErrorPolicy, Instance, Visitor, Walk, block_for, list_settings};

const PARALLELISM: usize = 10;

pub struct QueryOptions {
    /// The `list` blocks to run, besides those that they refer to.
    pub lists: BTreeSet<ResourceId>,
    /// The types whose objects are to be read, whatever `include_resource` says.
    pub types_to_read: BTreeSet<Text>,
}

/// What one instance of a `list` block has found.
pub struct Listing {
    pub address: Address,
    pub provider: ProviderName,
    /// Its `config` block, with marks.
    pub config: Value,
    /// The value of `include_resource`.
    pub includes_objects: bool,
    /// The attributes of an identity that an import needs.
    pub required: Vec<Text>,
    /// The objects have the marks of their schema.
    pub found: Vec<Listed>,
}

impl Engine {
    /// Changes nothing. A resource has the value that `state` gives it. The listings are sorted by address.
    pub async fn query(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        mut state: State,
        options: QueryOptions,
    ) -> (Vec<Listing>, Diagnostics) {
        let (prepared, mut problems) = PreparedConfig::for_reading(self, config, &mut state).await;
        problems.extend(prepared.config.unconfigured_aliases());
        if problems.has_errors() {
            return (Vec::new(), problems);
        }
        let graph = &prepared.graph;
        let is_asked_for = |node: &NodeIndex| {
            graph.resource(*node).is_some_and(|it| options.lists.contains(&it.id))
        };
        let wanted = graph.needed_for(graph.nodes.node_indices().filter(is_asked_for));
        let walk = Walk::new(
            prepared,
            self.runtime(Phase::Plan, SystemTime::now()),
            ErrorPolicy::Strict,
            variables,
        );
        let (permits, listings) = (Semaphore::new(PARALLELISM), Mutex::default());
        let query = Arc::new(Query { walk, state, wanted, options, permits, listings });
        walk::run(&query, PARALLELISM).await;
        query.walk.close_ephemerals().await;
        problems.extend(query.walk.take_problems());
        let mut listings: Vec<Listing> =
            std::mem::take(&mut *query.listings.lock().unwrap_or_else(PoisonError::into_inner));
        listings.sort_by(|a, b| a.address.cmp(&b.address));
        (listings, problems)
    }
}

struct Query {
    walk: Walk,
    state: State,
    /// For each node, whether a list needs it.
    wanted: Vec<bool>,
    options: QueryOptions,
    permits: Semaphore,
    listings: Mutex<Vec<Listing>>,
}

impl Visitor for Query {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        self.wanted[node.index()]
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let expansion = Arc::new(self.walk.expand(&block)?);
        let shared = (self.clone(), block.clone(), expansion.clone());
        let values = schedule::for_each(expansion.instances.len(), PARALLELISM, move |at| {
            let (query, block, expansion) = shared.clone();
            async move {
                let _permit = query.permits.acquire().await;
                query.value_of(&block, &expansion.instances[at]).await
            }
        });
        let values: Vec<Value> = values.await?.into_iter().collect::<Result<_>>()?;
        self.walk.publish_block(&block, &expansion, &values);
        Ok(())
    }
}

impl Query {
    async fn value_of(&self, block: &Block, instance: &Instance) -> Result<Value> {
        let (walk, address) = (&self.walk, self.walk.address(block, instance));
        let unknown = || Value::unknown(block.ty.schema.ty());
        match (block.ty.mode, walk.modules().is_real(block.module, instance)) {
            (Mode::List, true) => {
                self.list(&*block_for(walk, block, instance, &address)?, instance, address).await
            }
            (Mode::List, false) => Err(not_known(block, "instances").into()),
            (Mode::Data, true) => {
                let block = &*block_for(walk, block, instance, &address)?;
                let configured = walk.configure(block, instance, &address).await?;
                match configured.config.has_unknown() || block.ty.settings().has_unknown() {
                    true => Ok(configured.unread()),
                    false => Ok(walk
                        .read_data(block, &configured, &CancellationToken::new())
                        .await?
                        .unwrap_or_else(unknown)),
                }
            }
            _ => match self.state.objects.get(&address.into()) {
                Some(object) => Ok(load(&block.ty, object).await?.value),
                None => Ok(unknown()),
            },
        }
    }

    async fn list(&self, block: &Block, instance: &Instance, address: Address) -> Result<Value> {
        let (walk, ty, cancel) = (&self.walk, &block.ty, CancellationToken::new());
        let (includes_objects, limit) =
            list_settings(block, &walk.instance_scope(block.module, instance))?;
        let configured = walk.configure(block, instance, &address).await?;
        let (Some(includes_objects), Some(limit), false) =
            (includes_objects, limit, configured.config.has_unknown())
        else {
            return Err(not_known(block, "arguments").into());
        };
        if ty.settings().has_unknown() {
            return Err(not_known(block, "provider settings").into());
        }

        // A type with no identity is listed with the attributes by which a state knows it.
        let identity = ty.provider.identity_constraint(&ty.name).await?.and_then(Type::as_object);
        let reads = includes_objects
            || (identity.is_some() && self.options.types_to_read.contains(&ty.name));
        // One object past the limit shows that the list is not whole.
        let request = ListRequest::new(
            &ty.name,
            &configured.bare_config,
            reads,
            limit.saturating_add(1),
            &cancel,
        );
        let (mut found, problems) = ty.connection()?.list(request).await;
        walk.problems().check(configured.locate(problems, &Value::NULL))?;
        if found.len() > limit {
            found.truncate(limit);
            let warning = Diagnostic::warning(format!(
                "{address} stopped at its limit of {limit}, and there are more objects"
            ));
            walk.report(warning.help("raise `limit` in the `list` block").at(block.resource.span));
        }
        if let Some(schema) =
            ty.provider.schema(SchemaRequest::new(Mode::Managed, &ty.name)).await?
        {
            found.iter_mut().for_each(|it| {
                it.object = it.object.take().map(|object| schema.block.mark_secrets(object))
            });
        }

        let required = identity.into_iter().flat_map(|object| {
            object
                .iter()
                .enumerate()
                .filter(move |(at, _)| !object.is_optional(*at))
                .map(|(_, (name, _))| name.clone())
        });
        let config = ty.schema.block.mark_secrets(configured.config.clone());
        let (provider, required) = (block.resource.provider.clone(), required.collect());
        let listing = Listing {
            address: address.clone(),
            provider,
            config,
            includes_objects,
            required,
            found,
        };
        let value = listing.value();
        self.listings.lock().unwrap_or_else(PoisonError::into_inner).push(listing);
        Ok(value)
    }
}

impl Listing {
    /// What a reference to the block gives.
    fn value(&self) -> Value {
        let result = |it: &Listed| {
            let object =
                it.object.clone().filter(|_| self.includes_objects).map(|object| ("state", object));
            Value::object(
                [
                    ("display_name", it.display_name.as_str().into()),
                    ("identity", it.identity.clone()),
                ]
                .into_iter()
                .chain(object),
            )
        };
        Value::object([
            ("config", self.config.clone()),
            ("data", Value::tuple(self.found.iter().map(result))),
        ])
    }
}

fn not_known(block: &Block, what: &str) -> Diagnostic {
    Diagnostic::error(format!("The {what} of {} are not known", block.resource.id))
        .help(
            "they depend on a resource that is not in the state yet, so apply that resource first",
        )
        .at(block.resource.span)
}
