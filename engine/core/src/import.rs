//! Taking an object that exists already into the state.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::Config;
use esker_plan::Variable;
use esker_state::{Edit, State, Status};
use esker_value::function::Phase;
use esker_value::{Address, Diagnostic, Diagnostics, Mode, Text, Value};

use crate::engine::Engine;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::refactor::{Moves, duplicate_imports, undeclared_import};
use crate::resource::{self, Block};
use crate::walk::{ErrorPolicy, StateWalk, Visitor, Walk, block_for};

impl Engine {
    /// Reads the object with `id`, and gives the edit that stores it at `address`, unless there is
    /// an error. It changes nothing itself.
    pub async fn import(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
        (address, id): (&Address, &str),
    ) -> (Option<Edit>, Diagnostics) {
        import(self, config, variables, state, address, id).await
    }
}

async fn import(
    engine: &Engine,
    config: Arc<Config>,
    variables: BTreeMap<Text, Variable>,
    mut state: State,
    address: &Address,
    id: &str,
) -> (Option<Edit>, Diagnostics) {
    let is_taken = |state: &State| state.objects.contains_key(&address.clone().into());
    let was_taken = is_taken(&state);
    let mut problems = Diagnostics::new();
    Moves::new(&config, &mut problems).apply(&config, &mut state, &mut problems);
    let (prepared, more) = PreparedConfig::new(engine, config, &state).await;
    problems.extend(more);
    problems.extend(prepared.config.unconfigured_aliases());
    if was_taken || is_taken(&state) {
        let error = Diagnostic::error(format!("{address} is already in the state"));
        problems.push(error.help(
            "to import another object there, first remove the current one with `esker state rm`",
        ));
    }
    let block =
        if problems.has_errors() { None } else { problems.keep(find_block(&prepared, address)) };
    let Some(block) = block else { return (None, problems) };

    let wanted = Some(prepared.graph.needed_for([block.node]));
    let runtime = engine.runtime(Phase::Plan, SystemTime::now());
    let walk = Walk::new(prepared, runtime, ErrorPolicy::KeepGoing, variables);
    let stored = StateWalk::run(walk, state, wanted).await;
    problems.extend(stored.walk().take_problems());
    let edit = if problems.has_errors() {
        None
    } else {
        problems.keep(read_object(&stored, &block, address, id).await)
    };
    stored.walk().close_ephemerals().await;
    problems.extend(stored.walk().take_problems());
    (edit, problems)
}

fn find_block(prepared: &PreparedConfig, address: &Address) -> Result<Block, Diagnostic> {
    if address.resource.mode == Mode::Data {
        return Err(Diagnostic::error(format!(
            "{address} is a data source, and cannot be imported"
        )));
    }
    let graph = &prepared.graph;
    prepared.node_of(address).and_then(|node| prepared.block(node)).ok_or_else(|| {
        let known = graph.nodes.node_indices().filter_map(|node| prepared.block_address(node));
        undeclared_import(address)
            .suggest(&address.block().to_string(), known.map(|block| block.to_string()))
    })
}

async fn read_object(
    stored: &StateWalk,
    block: &Block,
    address: &Address,
    id: &str,
) -> Result<Edit> {
    let (walk, resource) = (stored.walk(), &block.resource);
    let instances = walk.expand(block)?.instances;
    let instance = instances.iter().find(|instance| walk.address(block, instance) == *address);
    let is_certain = instances.iter().all(|it| walk.modules().is_real(block.module, it));
    if instance.is_none() && is_certain {
        return Err(undeclared_import(address).at(resource.span).into());
    }
    let block =
        &*instance.map_or(Ok(Cow::Borrowed(block)), |it| block_for(walk, block, it, address))?;
    let ty = &block.ty;
    // What is secret in the configuration is secret in the object too, from the start.
    let config = instance.and_then(|it| {
        walk.instance_scope(block.module, it).decode(&resource.body, &ty.schema, resource.span).ok()
    });
    let config = config.unwrap_or(Value::NULL);
    let imported = resource::import(block, address, &id.into(), &config, walk.problems()).await?;
    let mut object = ty.store(&imported, Status::Ready, None)?;
    object.payload = object.payload.with_skip_destroy(resource.lifecycle.skips_destroy());
    let object = Arc::new(object);
    let mut objects = stored.state().objects.clone();
    objects.insert(address.clone().into(), object.clone());
    walk.report(duplicate_imports(&objects, &[address]));
    Ok(Edit::Put(address.clone().into(), object))
}
