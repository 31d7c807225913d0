//! Taking an object that exists already into the state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::{Config, Target};
use esker_plan::Variable;
use esker_provider::protocol::{CancellationToken, ImportRequest, Instance, ReadRequest};
use esker_state::{Edit, ObjectKey, State, Status};
use esker_value::function::Phase;
use esker_value::{Address, Diagnostic, Diagnostics, Mode, Text, Value};

use crate::Engine;
use crate::plan::imply_moves;
use crate::providers::declaration;
use crate::resource::storable;
use crate::stored::AsStored;
use crate::walk::{self, Block, Manner, Setting, Visited, Walk};

impl Engine {
    /// Reads the object with `id`, and gives the edit that stores it at `address`, unless there is
    /// an error. It changes nothing itself.
    pub async fn import(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        mut state: State,
        (address, id): (&Address, &str),
    ) -> (Option<Edit>, Diagnostics) {
        let is_taken = |state: &State| state.objects.contains_key(&address.clone().into());
        let was_taken = is_taken(&state);
        imply_moves(&config, &mut state);
        let (setting, mut problems) = Setting::new(self, config, &state).await;
        problems.extend(setting.config.unconfigured_aliases());
        if was_taken || is_taken(&state) {
            let error = Diagnostic::error(format!("The state has an object at {address} already"));
            problems.push(error.help("importing over it would lose track of that one"));
        }
        let block =
            if problems.has_errors() { None } else { problems.keep(find_block(&setting, address)) };
        let Some(block) = block else { return (None, problems) };

        let wanted = Some(setting.graph.needed_for([block.node]));
        let walk =
            Walk::new(setting, (Phase::Plan, SystemTime::now()), Manner::Tolerant, variables);
        let stored = Arc::new(AsStored { walk, state, wanted });
        walk::run(&stored, 0).await;
        problems.extend(stored.walk.take_problems());
        let edit = if problems.has_errors() {
            None
        } else {
            problems.keep(adopt(&stored, &block, address, id).await)
        };
        problems.extend(stored.walk.take_problems());
        (edit, problems)
    }
}

fn find_block(setting: &Setting, address: &Address) -> Result<Block, Diagnostic> {
    if address.resource.mode == Mode::Data {
        return Err(Diagnostic::error(format!(
            "{address} is a data source, which is read and never imported"
        )));
    }
    let Setting { config, graph, .. } = setting;
    let target = Target::Resource(address.resource.clone());
    let node =
        declaration(config, address).and_then(|(module, _)| graph.target(config, module, &target));
    node.and_then(|node| setting.block(node)).ok_or_else(|| {
        let known = graph.nodes.node_indices().filter_map(|node| setting.block_address(node));
        undeclared(address)
            .suggest(&address.block().to_string(), known.map(|block| block.to_string()))
    })
}

fn undeclared(address: &Address) -> Diagnostic {
    Diagnostic::error(format!("The configuration has no {address}"))
        .detail("The next plan would destroy an object that is imported there.")
        .help("declare it first")
}

async fn adopt(
    AsStored { walk, state, .. }: &AsStored,
    block: &Block,
    address: &Address,
    id: &str,
) -> Visited<Edit> {
    let Block { resource, ty, .. } = block;
    let members = walk.expand(block)?.members;
    let member = members.iter().find(|member| walk.address(block, member) == *address);
    let is_certain =
        members.iter().all(|it| !it.is_stand_in && walk.is_definite(block.module, it.copy));
    if member.is_none() && is_certain {
        return Err(undeclared(address).at(resource.span).into());
    }
    // What the configuration takes for secret is secret in the object too, from the start.
    let config = member.and_then(|it| {
        walk.place_of(block.module, it).decode(&resource.body, &ty.schema, resource.span).ok()
    });
    let config = config.unwrap_or(Value::NULL);
    let located = |problems| ty.locate(problems, Some(resource), address, &[&config]);

    let (connection, cancel) = (ty.connection()?, CancellationToken::new());
    let found = connection.import(ImportRequest::new(&ty.name, id, &cancel)).await;
    walk.check(located(found.diagnostics))?;
    let read = connection.read(ReadRequest::new(&ty.name, &found.object, &cancel)).await;
    walk.check(located(read.diagnostics))?;
    let Instance { value, private } = read.object;
    if value.is_null() {
        return Err(Diagnostic::error(format!("There is no `{}` with the id {id:?}", ty.name))
            .about(address)
            .into());
    }
    ty.check_object(&value)?;
    let value = ty.schema.block.mark_secrets(storable(&value).with_marks_of(&config));
    walk.report(twins(state, block, &value).collect::<Diagnostics>());
    let object = ty.store(&Instance { value, private }, Status::Ready, None)?;
    Ok(Edit::Put(address.clone().into(), Arc::new(object)))
}

/// Warnings for stored objects that seem to be the imported one.
fn twins<'a>(
    state: &'a State,
    block: &'a Block,
    imported: &'a Value,
) -> impl Iterator<Item = Diagnostic> + 'a {
    let id = imported.get("id").filter(|id| !id.is_null());
    let is_alike = |key: &ObjectKey| {
        key.address.resource.mode == Mode::Managed
            && key.address.resource.type_name == block.ty.name
    };
    let alike = state
        .objects
        .iter()
        .filter(move |(key, object)| is_alike(key) && object.provider == block.ty.address);
    alike
        .filter(move |(_, object)| {
            id.is_some() && object.value().is_ok_and(|value| value.get("id") == id)
        })
        .map(|(key, _)| {
            Diagnostic::warning(format!("{key} has the same id"))
                .detail("If both are one object, destroying either destroys both.")
        })
}
