//! Taking an object that exists already into the state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_lang::Config;
use esker_plan::Variable;
use esker_provider::protocol::{CancellationToken, ImportRequest, Instance, ReadRequest};
use esker_state::{Edit, Object, ObjectKey, State, Status};
use esker_value::function::Phase;
use esker_value::{Address, Diagnostic, Diagnostics, Mode, ResourceId, Text, Value};
use foldhash::{HashMap, HashSet};

use crate::Engine;
use crate::refactor::Moves;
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
        let mut problems = Diagnostics::new();
        Moves::new(&config, &mut problems).apply(&config, &mut state, &mut problems);
        let (setting, more) = Setting::new(self, config, &state).await;
        problems.extend(more);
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
        stored.walk.close_ephemerals().await;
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
    let graph = &setting.graph;
    setting.node_of(address).and_then(|node| setting.block(node)).ok_or_else(|| {
        let known = graph.nodes.node_indices().filter_map(|node| setting.block_address(node));
        undeclared(address)
            .suggest(&address.block().to_string(), known.map(|block| block.to_string()))
    })
}

pub(crate) fn undeclared(address: &Address) -> Diagnostic {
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
    let instance = fetch(walk, block, (address, &id.into()), &config).await?;
    let mut object = ty.store(&instance, Status::Ready, None)?;
    object.payload = object.payload.with_skip_destroy(resource.lifecycle.skips_destroy());
    let object = Arc::new(object);
    let mut objects = state.objects.clone();
    objects.insert(address.clone().into(), object.clone());
    walk.report(twins(&objects, &[address]));
    Ok(Edit::Put(address.clone().into(), object))
}

/// Reads the object with an id, and gives it with the marks of its schema and of `config`.
pub(crate) async fn fetch(
    walk: &Walk,
    Block { resource, ty, .. }: &Block,
    (address, id): (&Address, &Value),
    config: &Value,
) -> Visited<Instance> {
    let located = |problems| ty.locate(problems, Some(resource), address, &[config, id]);
    let (connection, cancel) = (ty.connection()?, CancellationToken::new());
    let request = ImportRequest::new(&ty.name, id.as_str().unwrap_or_default(), &cancel);
    let found = connection.import(request).await;
    walk.check(located(found.diagnostics))?;
    let read = connection.read(ReadRequest::new(&ty.name, &found.object, &cancel)).await;
    walk.check(located(read.diagnostics))?;
    let Instance { value, private } = read.object;
    if value.is_null() {
        let error = Diagnostic::error(format!("There is no `{}` with the id {id}", ty.name));
        return Err(error.about(address).into());
    }
    ty.check_object(&value)?;
    let value = ty.schema.block.mark_secrets(storable(&value).with_marks_of(config));
    Ok(Instance { value, private })
}

/// Warnings for objects that seem to be one of the imported ones.
pub(crate) fn twins(
    objects: &BTreeMap<ObjectKey, Arc<Object>>,
    imported: &[&Address],
) -> Diagnostics {
    let imported: HashSet<&Address> = imported.iter().copied().collect();
    let types: HashSet<&Text> = imported.iter().map(|it| &it.resource.type_name).collect();
    let (mut first_with, mut warnings) = (HashMap::default(), Diagnostics::new());
    // The stored ones come first, so that each pair has an imported one as its second.
    let (new, old): (Vec<_>, Vec<_>) =
        objects.iter().partition(|it| imported.contains(&it.0.address));
    for (key, object) in old.into_iter().chain(new) {
        let ResourceId { mode, type_name, .. } = &key.address.resource;
        let is_alike = *mode == Mode::Managed && types.contains(type_name);
        let id = is_alike.then(|| object.value().ok()?.get("id").cloned()).flatten();
        let Some(id) = id.filter(|id| !id.is_null()) else { continue };
        let first = *first_with.entry((type_name, &object.provider, id)).or_insert(key);
        if first != key && imported.contains(&key.address) {
            warnings.push(
                Diagnostic::warning(format!("{first} has the same id"))
                    .detail("If both are one object, destroying either destroys both.")
                    .about(key),
            );
        }
    }
    warnings
}
