//! What the `configuration` of a plan's JSON tells about causes. It has the references of each
//! argument and output, but no locals, no files or lines, and no old values.

use std::collections::{BTreeMap, BTreeSet};

use esker_value::{Address, BlockAddress, InstanceKey, ModuleInstance, Path, Step, Text};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::{Action, Change, End, Explain, Hop, Location, Reason, Source, Thread, Topic};

/// The most references that one search follows.
const MOST_STEPS: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Configuration {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    resources: Vec<Block>,
    module_calls: BTreeMap<Text, Block>,
    outputs: BTreeMap<Text, Json>,
    variables: BTreeMap<Text, Json>,
}

/// A resource or a module call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    address: String,
    expressions: Json,
    count_expression: Json,
    for_each_expression: Json,
    module: Module,
}

impl Configuration {
    pub fn is_sensitive(&self, variable: &Text) -> bool {
        self.root_module.variables.get(variable).is_some_and(|it| it["sensitive"] == true)
    }
}

/// An object that an expression reads, and the attribute if it names one.
pub(super) type Read = (Address, Option<Text>);
/// The hops from an expression, how they end, and what they end at.
type Way = (Vec<Hop>, End, Option<Read>);

pub struct References {
    root: Module,
    /// The plan's changes, by their addresses without the last key.
    changes: BTreeMap<Address, Vec<Change>>,
    referrers: BTreeMap<BlockAddress, BTreeSet<BlockAddress>>,
}

/// The longest form of each reference in an expression or in nested blocks.
fn references_in(expression: &Json) -> Vec<&str> {
    match expression {
        Json::Object(fields)
            if let Some(Json::Array(all)) =
                fields.get("references").filter(|it| it[0].is_string()) =>
        {
            let mut all: Vec<&str> = all.iter().filter_map(Json::as_str).collect();
            all.dedup_by(|next, kept| {
                kept.strip_prefix(*next).is_some_and(|rest| rest.starts_with(['.', '[']))
            });
            all
        }
        Json::Object(fields) if !fields.contains_key("constant_value") => {
            fields.values().flat_map(references_in).collect()
        }
        Json::Array(items) => items.iter().flat_map(references_in).collect(),
        _ => Vec::new(),
    }
}

/// The longest start of a reference that parses, and the name that follows it.
fn split<T: std::str::FromStr>(reference: &str) -> Option<(T, Option<Text>)> {
    let ends = reference.match_indices(['.', '[']).map(|(at, _)| at).chain([reference.len()]);
    ends.take(8).collect::<Vec<_>>().into_iter().rev().find_map(|end| {
        let next =
            reference[end..].strip_prefix('.').and_then(|rest| rest.split(['.', '[']).next());
        Some((reference[..end].parse().ok()?, next.map(Text::from)))
    })
}

impl References {
    pub(super) fn new(mut configuration: Configuration) -> Self {
        let mut modules = vec![&mut configuration.root_module];
        while let Some(module) = modules.pop() {
            module.resources.sort_by(|a, b| a.address.cmp(&b.address));
            modules.extend(module.module_calls.values_mut().map(|call| &mut call.module));
        }
        Self {
            root: configuration.root_module,
            changes: BTreeMap::new(),
            referrers: BTreeMap::new(),
        }
    }

    pub(super) fn learn(&mut self, changes: &[Change]) {
        let (mut referrers, mut modules) =
            (BTreeMap::<_, BTreeSet<_>>::new(), vec![(ModuleInstance::root(), &self.root)]);
        while let Some((instance, module)) = modules.pop() {
            for block in &module.resources {
                let Ok(own) = block.address.parse::<Address>() else { continue };
                for (_, _, read) in self.ends(&instance, &block.expressions) {
                    let own = Address { module: instance.clone(), ..own.clone() }.block();
                    read.into_iter().for_each(|(it, _)| {
                        _ = referrers.entry(it.block()).or_default().insert(own.clone())
                    });
                }
            }
            let calls = module.module_calls.iter();
            modules.extend(
                calls.map(|(name, it)| {
                    (instance.child(name.clone(), InstanceKey::None), &it.module)
                }),
            );
        }
        self.referrers = referrers;
        for change in changes.iter().filter(|change| change.key.deposed.is_none()) {
            self.changes
                .entry(change.key.address.with_key(InstanceKey::None))
                .or_default()
                .push(change.clone());
        }
    }

    pub fn has_blocks(&self) -> bool {
        !self.root.resources.is_empty() || !self.root.module_calls.is_empty()
    }

    pub(super) fn is_written(&self, address: &Address, argument: &str) -> bool {
        self.block(address).is_some_and(|block| !block.expressions[argument].is_null())
    }

    /// What each argument of an object's block reads, also through modules.
    pub(super) fn reads(&self, address: &Address) -> Vec<(Text, Vec<Read>)> {
        let arguments = self.block(address).and_then(|block| block.expressions.as_object());
        let arguments = arguments.into_iter().flatten();
        arguments
            .map(|(name, it)| (name.as_str().into(), self.reads_in(&address.module, it)))
            .collect()
    }

    pub(super) fn reads_of_output(&self, name: &Text) -> Vec<Read> {
        let expression = self.root.outputs.get(name).map_or(&Json::Null, |it| &it["expression"]);
        self.reads_in(&ModuleInstance::root(), expression)
    }

    fn reads_in(&self, module: &ModuleInstance, expression: &Json) -> Vec<Read> {
        self.ends(module, expression).into_iter().filter_map(|(_, _, read)| read).collect()
    }

    fn module(&self, instance: &ModuleInstance) -> Option<&Module> {
        instance
            .iter()
            .try_fold(&self.root, |module, step| Some(&module.module_calls.get(&step.name)?.module))
    }

    fn call(&self, instance: &ModuleInstance) -> Option<&Block> {
        self.module(&instance.prefix(instance.len().checked_sub(1)?))?
            .module_calls
            .get(&instance.last()?.name)
    }

    fn block(&self, address: &Address) -> Option<&Block> {
        let (resources, name) =
            (&self.module(&address.module)?.resources, address.resource.to_string());
        resources.binary_search_by(|block| block.address.cmp(&name)).ok().map(|at| &resources[at])
    }

    fn ends(&self, module: &ModuleInstance, expression: &Json) -> Vec<Way> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![(module.clone(), expression, Vec::new())];
        while let Some((module, expression, way)) = pending.pop() {
            let references = references_in(expression);
            if references.is_empty() && !way.is_empty() {
                found.push((way.clone(), End::Origin, None));
            }
            for reference in references {
                let name = if module.is_empty() {
                    reference.into()
                } else {
                    format!("{module}.{reference}")
                };
                if seen.len() > MOST_STEPS || !seen.insert(name.clone()) {
                    continue;
                }
                let way = [&way[..], &[Hop { name, location: None }]].concat();
                let mut words = reference.split(['.', '[']);
                match (words.next(), words.next()) {
                    (Some("count" | "path" | "terraform" | "tofu" | "self"), _)
                    | (Some("each"), Some("key")) => {}
                    (Some("var"), Some(name)) if let Some(call) = self.call(&module) => {
                        pending.push((
                            module.prefix(module.len() - 1),
                            &call.expressions[name],
                            way,
                        ));
                    }
                    (Some("var"), _) => found.push((way, End::Origin, None)),
                    (Some("module"), _)
                        if let Some((child, output)) = self.output(&module, reference) =>
                    {
                        pending.push((child, output, way))
                    }
                    (Some("local" | "each" | "module"), _) => found.push((way, End::Untold, None)),
                    _ => {
                        let read = split::<Address>(reference)
                            .map(|(it, name)| (Address { module: module.clone(), ..it }, name));
                        found.push((way, End::Origin, read));
                    }
                }
            }
        }
        found
    }

    fn output(&self, module: &ModuleInstance, reference: &str) -> Option<(ModuleInstance, &Json)> {
        let (call, name) = split::<ModuleInstance>(reference)?;
        let child: ModuleInstance = module.iter().chain(call.iter()).cloned().collect();
        let expression = &self.module(&child)?.outputs.get(&name?)?["expression"];
        Some((child, expression))
    }

    fn thread(&self, topic: Topic, module: &ModuleInstance, expression: &Json) -> Thread {
        let sources = self.ends(module, expression).into_iter().map(|(via, end, read)| {
            let change = read.and_then(|(address, attribute)| {
                let path: Path = attribute.iter().cloned().map(Step::Attr).collect();
                let mut changes = self.changes.get(&address.with_key(InstanceKey::None))?.iter();
                let is_read = |it: &&Change| {
                    address.key == InstanceKey::None || it.key.address.key == address.key
                };
                changes
                    .find(|it| is_read(it) && it.alters(&path))
                    .map(|it| End::Change(it.key.clone(), attribute))
            });
            // The JSON does not say whether there is more to an expression than its references.
            Source { via, end: change.unwrap_or(end), is_certain: false }
        });
        let mut sources = sources.collect();
        Source::keep_changes(&mut sources);
        Thread { topic, location: None, sources }
    }
}

impl Explain for References {
    fn threads(&self, change: &Change) -> Vec<Thread> {
        let address = &change.key.address;
        let Some(block) = self.block(address) else { return Vec::new() };
        let argument = |name: &str, expression| {
            vec![self.thread(Topic::Argument(name.into()), &address.module, expression)]
        };
        match (change.action, change.reason) {
            (_, Some(Reason::CountIndex)) => argument("count", &block.count_expression),
            (_, Some(Reason::EachKey)) => argument("for_each", &block.for_each_expression),
            (Action::Delete, _) => Vec::new(),
            (Action::Read, _) => {
                let mut wait = self.thread(Topic::Wait, &address.module, &block.expressions);
                wait.sources.retain(|source| matches!(source.end, End::Change(..)));
                Vec::from_iter((!wait.sources.is_empty()).then_some(wait))
            }
            _ => {
                let threads = change.telling_paths().filter_map(|path| {
                    let (Step::Attr(name) | Step::Key(name)) = path.first()? else { return None };
                    Some(self.thread(
                        Topic::Attribute(path.clone()),
                        &address.module,
                        &block.expressions[name.as_str()],
                    ))
                });
                threads.collect()
            }
        }
    }

    fn referrers(&self, block: &BlockAddress) -> Vec<BlockAddress> {
        self.referrers.get(block).into_iter().flatten().cloned().collect()
    }

    fn location(&self, _: &BlockAddress) -> Option<Location> {
        None
    }
}
