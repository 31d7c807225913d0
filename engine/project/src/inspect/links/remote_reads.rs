//! Following references back to the outputs of a `terraform_remote_state`, through local values,
//! variables, modules and providers.

use std::collections::{BTreeSet, HashMap, HashSet};

use esker_lang::{
    Body, Condition, Config, Expr, ModuleId, Reference, Resource, Target, Use, evaluate_constant,
};
use esker_value::{BlockAddress, InstanceKey, Mode, Path, ResourceId, Step, Text, Value};

/// A path is cut to this length, which ends the search on a cycle such as `a = local.a.b`.
const LONGEST_PATH: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RemoteRead {
    pub block: BlockAddress,
    /// The index or the key of the instance, or `None` for any.
    pub key: Option<String>,
    pub outputs: Outputs,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Outputs {
    All,
    One(Text),
    /// It reads only an argument of the data source, such as `workspace`.
    None,
}

impl Outputs {
    pub fn include(&self, name: &Text) -> bool {
        matches!(self, Self::One(one) if one == name) || *self == Self::All
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    /// The arguments of a resource.
    Block(ModuleId, ResourceId),
    /// What decides which instances a module has.
    Instances(ModuleId),
    Provider(usize),
    /// These three are a part of a value.
    Local(ModuleId, Text, Path),
    Variable(ModuleId, Text, Path),
    Output(ModuleId, Text, Path),
    Remote(RemoteRead),
}

pub(super) fn is_remote_state(id: &ResourceId) -> bool {
    id.mode == Mode::Data && id.type_name == "terraform_remote_state"
}

pub(super) struct Tracer<'a> {
    config: &'a Config,
    /// The search ends at these blocks, since the state has what depends on them.
    stored: &'a HashSet<BlockAddress>,
    sources: HashMap<Place, Vec<Place>>,
}

impl<'a> Tracer<'a> {
    pub fn new(config: &'a Config, stored: &'a HashSet<BlockAddress>) -> Self {
        Self { config, stored, sources: HashMap::new() }
    }

    pub fn of_block(&mut self, module: ModuleId, id: &ResourceId) -> BTreeSet<RemoteRead> {
        self.search(Place::Block(module, id.clone()))
    }

    pub fn of_root_output(&mut self, name: &Text) -> BTreeSet<RemoteRead> {
        self.search(Place::Output(0, name.clone(), Path::root()))
    }

    fn search(&mut self, start: Place) -> BTreeSet<RemoteRead> {
        let (mut found, mut seen, mut pending) = (BTreeSet::new(), HashSet::new(), vec![start]);
        while let Some(place) = pending.pop() {
            if let Place::Remote(read) = place {
                found.insert(read);
                continue;
            }
            if !self.sources.contains_key(&place) {
                self.sources.insert(place.clone(), self.sources_of(&place).unwrap_or_default());
            }
            let unseen = self.sources[&place].iter().filter(|it| seen.insert((*it).clone()));
            pending.extend(unseen.cloned());
        }
        found
    }

    fn sources_of(&self, place: &Place) -> Option<Vec<Place>> {
        let (modules, mut provider) = (&self.config.modules, None);
        let (scope, uses) = match place {
            Place::Block(module, id) => {
                let resource = modules[*module].module.resources.get(id)?;
                provider = modules[*module].providers.get(&resource.provider).copied();
                (*module, of_resource(resource))
            }
            Place::Instances(module) => {
                let (parent, call) = modules[*module].caller.as_ref()?;
                let exprs = call.repetition.expr().into_iter().chain(call.provider_keys());
                (*parent, [of_all(exprs), of_references(&call.depends_on)].concat())
            }
            Place::Provider(at) => {
                let declared = self.config.providers.get(*at)?;
                let block = declared.block.as_ref()?;
                (declared.module, [of_body(&block.body), of_all(block.repetition.expr())].concat())
            }
            Place::Local(module, name, path) => {
                (*module, of_part(&modules[*module].module.locals.get(name)?.value, path))
            }
            Place::Variable(module, name, path) => {
                let (parent, call) = modules[*module].caller.as_ref()?;
                (*parent, of_part(call.arguments.get(name)?, path))
            }
            Place::Output(module, name, path) => {
                let output = modules[*module].module.outputs.get(name)?;
                let conditions = output.preconditions.iter().flat_map(Condition::expressions);
                let others = [of_all(conditions), of_references(&output.depends_on)].concat();
                (*module, [of_part(&output.value, path), others].concat())
            }
            Place::Remote(_) => return None,
        };
        let used = uses.into_iter().flat_map(|it| self.places_of(scope, it));
        Some(used.chain([Place::Instances(scope)]).chain(provider.map(Place::Provider)).collect())
    }

    fn places_of(&self, module: ModuleId, used: Use) -> Vec<Place> {
        let (node, path) = (&self.config.modules[module], shortened(&used.path));
        match &used.target {
            Target::Local(name) => vec![Place::Local(module, name.clone(), path)],
            Target::Variable(name) => vec![Place::Variable(module, name.clone(), path)],
            Target::Resource(id) => {
                let Some(resource) = node.module.resources.get(id) else { return Vec::new() };
                let block = BlockAddress { module: node.path.clone(), resource: id.clone() };
                let unstored =
                    (!self.stored.contains(&block)).then(|| Place::Block(module, id.clone()));
                let read = is_remote_state(id).then(|| remote_read(block, resource, &used));
                unstored.into_iter().chain(read.map(Place::Remote)).collect()
            }
            Target::Module(call) | Target::ModuleOutput { call, .. } => {
                let Some(child) = node.children.get(call).copied() else { return Vec::new() };
                let has_keys =
                    node.module.calls.get(call).is_some_and(|it| it.repetition.has_keys());
                let one = match (&used.target, &used.then) {
                    (Target::ModuleOutput { key, output, .. }, _) => {
                        (has_keys != (*key == InstanceKey::None)).then_some((output, path))
                    }
                    (_, Some(Step::Attr(output))) if has_keys && path.is_empty() => {
                        Some((output, shortened(&used.beyond)))
                    }
                    _ => None,
                };
                let all = self.config.modules[child].module.outputs.keys();
                let outputs =
                    one.map_or_else(|| all.map(|it| (it, Path::root())).collect(), |it| vec![it]);
                let outputs = outputs
                    .into_iter()
                    .map(|(name, path)| Place::Output(child, name.clone(), path));
                outputs.chain([Place::Instances(child)]).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn remote_read(block: BlockAddress, resource: &Resource, used: &Use) -> RemoteRead {
    let (key, way): (_, Vec<&Step>) = match (resource.repetition.has_keys(), &*used.path) {
        (false, path) => (None, path.iter().collect()),
        (true, [key, path @ ..]) => (Some(key), path.iter().collect()),
        (true, []) => {
            (None, used.then.iter().flat_map(|it| [it].into_iter().chain(&*used.beyond)).collect())
        }
    };
    let text = |step: &Step| match step {
        Step::Attr(name) | Step::Key(name) => name.to_string(),
        Step::Index(index) => index.to_string(),
    };
    let outputs = match &*way {
        [attribute, ..] if text(attribute) != "outputs" => Outputs::None,
        [_, name, ..] => Outputs::One(text(name).into()),
        _ => Outputs::All,
    };
    RemoteRead { block, key: key.map(text), outputs }
}

fn shortened(path: &Path) -> Path {
    path.iter().take(LONGEST_PATH).cloned().collect()
}

fn constant(expr: &Expr) -> Option<Value> {
    evaluate_constant(expr).ok()
}

fn of_part(expr: &Expr, path: &[Step]) -> Vec<Use> {
    expr.feeds(path, &constant).uses
}

fn of_all<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Use> {
    exprs.into_iter().flat_map(|expr| of_part(expr, &[])).collect()
}

fn of_body(body: &Body) -> Vec<Use> {
    let names = body.references_by_argument().into_iter().filter(|(_, found)| !found.is_empty());
    let feeds = names.filter_map(|(name, _)| body.feeds(&[Step::Attr(name)], &constant));
    feeds.flat_map(|it| it.uses).collect()
}

fn of_references(references: &[Reference]) -> Vec<Use> {
    let whole = |it: &Reference| Use {
        target: it.target.clone(),
        path: Path::root(),
        then: None,
        beyond: Path::root(),
    };
    references.iter().map(whole).collect()
}

fn of_resource(resource: &Resource) -> Vec<Use> {
    let lifecycle = &resource.lifecycle;
    let exprs = (resource.repetition.expr().into_iter())
        .chain(&resource.provider_key)
        .chain(&lifecycle.prevent_destroy)
        .chain(lifecycle.conditions().flat_map(Condition::expressions))
        .chain(lifecycle.replace_triggered_by.iter().map(|it| &it.expr));
    let bodies =
        [&resource.body].into_iter().chain(resource.provisioners.iter().map(|it| &it.body));
    bodies
        .flat_map(of_body)
        .chain(of_all(exprs))
        .chain(of_references(&resource.depends_on))
        .collect()
}
