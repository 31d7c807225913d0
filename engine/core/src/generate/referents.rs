//! The objects that a generated block may refer to, by their ids and ARNs.

use esker_lang::Repetition;
use esker_value::schema::Block as Schema;
use esker_value::{Mode, Path, Text, Value, View};
use foldhash::{HashMap, HashSet};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use crate::graph::ProviderId;
use crate::resource::Block;
use crate::walk::Walk;

/// The attributes that name an object. The first is preferred where both have one value.
const NAMING_ATTRIBUTES: [&str; 2] = ["arn", "id"];

struct Referent {
    /// How the root module reaches the value, or `None` for an object in a module with no output for it.
    path: Option<Path>,
    node: NodeIndex,
    type_name: Text,
    provider: ProviderId,
    /// Whether the service made the value up. A name that a person chose may also be the name of something else.
    is_distinctive: bool,
}

pub(super) struct Referents {
    by_value: HashMap<Text, Vec<Referent>>,
    /// The configuration's graph, with the references that have been written so far.
    graph: DiGraph<(), ()>,
}

/// The referents, as one generated block may use them.
pub(super) struct Referrer<'a> {
    referents: &'a mut Referents,
    block: &'a Block,
    /// The block and all that depends on it. A reference to one of those would be a cycle.
    followers: HashSet<NodeIndex>,
}

impl Referents {
    /// It takes the planned values, so an object that is about to be replaced has no id to refer to.
    pub fn new(walk: &Walk) -> Self {
        let (config, graph) = (&walk.prepared.config, &walk.prepared.graph);
        let mut this =
            Self { by_value: HashMap::default(), graph: graph.nodes.map(|_, _| (), |_, _| ()) };
        let blocks = graph.nodes.node_indices().filter_map(|node| walk.prepared.block(node));
        for block in blocks.filter(|it| it.ty.mode == Mode::Managed) {
            let id = &block.resource.id;
            let start = Path::root().attr(&id.type_name).attr(&id.name);
            for value in walk.values(block.node).into_iter().flatten() {
                instances(value, &block.resource.repetition, &start)
                    .for_each(|(path, object)| this.add(&block, &path, object));
            }
        }
        for (name, child) in &config.modules[0].children {
            let (node, start) =
                (graph.modules[*child].finish, Path::root().attr("module").attr(name));
            let repetition = &config.modules[0].module.calls[name].repetition;
            for value in walk.values(node).into_iter().flatten() {
                instances(value, repetition, &start)
                    .for_each(|(path, outputs)| this.add_outputs(node, &path, outputs));
            }
        }
        this
    }

    fn add(&mut self, block: &Block, path: &Path, object: &Value) {
        let named = |name| {
            let value = object.get(name).filter(|it| !(it.marks() | object.marks()).is_secret())?;
            Some((name, value.as_text().filter(|it| !it.is_empty())?))
        };
        let mut names = Vec::from_iter(NAMING_ATTRIBUTES.into_iter().filter_map(named));
        names.dedup_by_key(|(_, text)| *text);
        for (name, text) in names {
            self.by_value.entry(text.clone()).or_default().push(Referent {
                path: (block.module == 0).then(|| path.attr(name)),
                node: block.node,
                type_name: block.ty.name.clone(),
                provider: block.ty.provider_id,
                is_distinctive: is_distinctive(&block.ty.schema.block, object, text),
            });
        }
    }

    /// Lets a module's outputs stand for the objects in modules.
    fn add_outputs(&mut self, node: NodeIndex, path: &Path, value: &Value) {
        if value.marks().is_secret() || matches!(value.view(), View::Set(_)) {
            return;
        }
        let referents = value.as_text().and_then(|text| self.by_value.get_mut(text));
        for referent in referents.into_iter().flatten().filter(|it| it.path.is_none()) {
            (referent.path, referent.node) = (Some(path.clone()), node);
        }
        for (at, item) in value.items().iter().enumerate() {
            self.add_outputs(node, &path.join(value.step_to(at)), item);
        }
    }

    pub fn for_block<'a>(&'a mut self, block: &'a Block) -> Referrer<'a> {
        let followers = Dfs::new(&self.graph, block.node).iter(&self.graph).collect();
        Referrer { referents: self, block, followers }
    }
}

impl Referrer<'_> {
    /// The reference that gives `text`, which is the value of `argument` or a part of it.
    pub fn refer(&mut self, text: &str, argument: &str) -> Option<Path> {
        let is_named_by_argument = |it: &Referent| {
            let noun = it.type_name.rsplit('_').next().unwrap_or_default();
            argument.split('_').any(|word| word == noun || word.strip_suffix('s') == Some(noun))
        };
        let all = self.referents.by_value.get(text)?.iter();
        let mut fitting =
            Vec::from_iter(all.filter(|it| it.is_distinctive || is_named_by_argument(it)));
        // A bucket's policy has the bucket's id too, and a longer type name.
        let rank = |it: &Referent| {
            (!it.is_distinctive, it.type_name.len(), it.provider != self.block.ty.provider_id)
        };
        fitting.sort_by_key(|it| rank(it));
        let best = *fitting
            .first()
            .filter(|it| fitting.get(1).is_none_or(|other| rank(other) != rank(it)))?;
        let (node, path) =
            (best.node, best.path.clone().filter(|_| !self.followers.contains(&best.node))?);
        self.referents.graph.update_edge(node, self.block.node, ());
        Some(path)
    }
}

/// The instances in the value of a block or a module call, and the way to each.
fn instances<'a>(
    value: &'a Value,
    repetition: &Repetition,
    start: &Path,
) -> impl Iterator<Item = (Path, &'a Value)> {
    let keyed = value.items().iter().enumerate().map(|(at, item)| match value.as_fields() {
        Some(fields) => (start.key(&fields.keys()[at]), item),
        None => (start.index(at), item),
    });
    if repetition.has_keys() { keyed.collect() } else { vec![(start.clone(), value)] }.into_iter()
}

fn is_distinctive(schema: &Schema, object: &Value, text: &Text) -> bool {
    let mut attributes = schema.iter().zip(object.items());
    let is_chosen = attributes.any(|((other, attribute), value)| {
        value.as_text() == Some(text)
            && if NAMING_ATTRIBUTES.contains(&other.as_str()) {
                attribute.required
            } else {
                attribute.is_settable()
            }
    });
    // Some objects have a word such as `none` for an id, and any number may also be a port or a size.
    let is_common = text.len() < 4
        || text.chars().all(char::is_alphabetic)
        || text.chars().all(char::is_numeric);
    !is_chosen && !is_common
}
