//! Following the references in an expression until each way ends.

use std::cell::RefCell;
use std::slice::from_ref;

use esker_lang::{Feeds, Target, Use};
use esker_plan::{Change, End, Hop, Location, Source};
use esker_value::{Address, InstanceKey, Mode, ModuleInstance, Path, ResourceId, Span, Step, Text};
use foldhash::{HashMap, HashSet};

use super::Explainer;
use super::sites::{Owner, Side, Site};
use crate::providers::{declaration, module_at};

/// The most expressions that one search looks at.
const MOST_SITES: usize = 10_000;
/// The most ends that it keeps, and the most hops on the way to one.
const MOST_SOURCES: usize = 12;
const MOST_HOPS: usize = 12;

/// What many instances would otherwise each find again.
#[derive(Default)]
pub(super) struct Memory {
    sources: RefCell<HashMap<(Site, Path), Vec<Source>>>,
    differences: RefCell<HashMap<(ModuleInstance, Target, Path), bool>>,
    edited_parts: RefCell<HashMap<(Text, Path), Path>>,
    changes: RefCell<HashMap<(Address, Path), Option<usize>>>,
}

/// A part of a site's value that is still to be looked into, and the way there.
struct Lead {
    site: Site,
    path: Path,
    name: String,
    way: Source,
}

/// Where one reference leads.
enum Next {
    Site(Site, Path, String),
    End(Hop, End),
}

impl Explainer<'_> {
    /// Where the first of some parts of a site is written, and the sources of them all. `origin` is
    /// the address that the site's object has in the base, if it moves.
    pub(super) fn trace(
        &self,
        site: &Site,
        parts: &[Path],
        origin: Option<&Address>,
    ) -> (Option<Location>, Vec<Source>) {
        let (mut location, mut sources) = (None, Vec::new());
        let in_base = origin.map_or_else(|| site.clone(), |it| Site::Arguments(it.clone()));
        for path in parts {
            let start = Source { via: Vec::new(), end: End::Origin, is_certain: true };
            let (at, ends, leads) = self.look_into([site, &in_base], path, start);
            location = location.or(at);
            sources.extend(ends);
            sources.extend(leads.into_iter().flat_map(|lead| self.follow(lead)));
        }
        if self.base.is_none() {
            Source::keep_changes(&mut sources);
        }
        let mut seen = HashSet::default();
        sources.retain(|source| seen.insert(source.via.last().cloned()));
        sources.truncate(MOST_SOURCES);
        (location, sources)
    }

    fn follow(&self, first: Lead) -> Vec<Source> {
        let (key, is_certain) = ((first.site.clone(), first.path.clone()), first.way.is_certain);
        let mut known = self.memory.sources.borrow_mut();
        let sources = known.entry(key).or_insert_with(|| {
            let start = Lead { way: Source { is_certain: true, ..first.way }, ..first };
            let (mut sources, mut pending, mut seen) =
                (Vec::new(), vec![start], HashSet::default());
            while let Some(Lead { site, path, name, mut way }) = pending.pop() {
                if !seen.insert((site.clone(), path.clone())) {
                    continue;
                }
                if way.via.len() == MOST_HOPS {
                    way.via.remove(MOST_HOPS / 2);
                }
                way.via.push(Hop { name, location: None });
                if seen.len() > MOST_SITES {
                    sources.push(Source { end: End::Untold, ..way });
                    break;
                }
                let (_, ends, leads) = self.look_into([&site; 2], &path, way);
                sources.extend(ends);
                pending.extend(leads.into_iter().rev());
            }
            sources.sort_by_key(|source| !matches!(source.end, End::Change(..)));
            sources.truncate(MOST_SOURCES);
            sources
        });
        sources
            .iter()
            .map(|it| Source { is_certain: it.is_certain && is_certain, ..it.clone() })
            .collect()
    }

    /// Where a part of a site is written, the ways that end there or at once, and those that go on.
    fn look_into(
        &self,
        [site, in_base]: [&Site; 2],
        path: &Path,
        mut way: Source,
    ) -> (Option<Location>, Vec<Source>, Vec<Lead>) {
        let feeds = self.own.feeds(site, path);
        let location =
            feeds.as_ref().map(|it| it.span).or_else(|| self.own.header(site)).map(Location::from);
        way.via.last_mut().into_iter().for_each(|hop| hop.location = location.clone());
        let Some(Feeds { span, mut uses, is_verbatim, outline }) = feeds else {
            return (location, vec![way], Vec::new());
        };
        let mut is_edited = false;
        if let Some(base) = &self.base {
            uses.retain(|used| self.differs([site, in_base], used, span));
            // A part may come from elsewhere in an expression that has stayed the same.
            is_edited = base.feeds(in_base, path).is_none_or(|old| old.outline != outline)
                && base.outline(in_base, path) != self.own.outline(site, path);
        }
        let onward: Vec<Next> = uses.iter().flat_map(|used| self.next(site, used)).collect();
        way.is_certain &= self.base.is_some() || is_verbatim || onward.is_empty();
        let (mut ends, mut leads) = (Vec::new(), Vec::new());
        for next in onward {
            match next {
                Next::Site(site, path, name) => {
                    leads.push(Lead { site, path, name, way: way.clone() })
                }
                Next::End(hop, end) => {
                    ends.push(Source { via: [&way.via[..], &[hop]].concat(), end, ..way })
                }
            }
        }
        if is_edited || (ends.is_empty() && leads.is_empty()) {
            ends.insert(0, way);
        }
        (location, ends, leads)
    }

    fn differs(&self, [site, in_base]: [&Site; 2], used: &Use, span: Span) -> bool {
        let module = site.scope().0;
        if let Target::Resource(id) = &used.target
            && id.mode == Mode::Managed
        {
            return self.change_behind(&module, id, used).0.is_some();
        }
        let compare = || {
            self.own.read(site, used, span)
                != self.base.as_ref().and_then(|it| it.read(in_base, used, span))
        };
        if matches!(used.target, Target::EachValue | Target::EachKey | Target::CountIndex) {
            return compare();
        }
        let key = (module, used.target.clone(), used.path.clone());
        *self.memory.differences.borrow_mut().entry(key).or_insert_with(compare)
    }

    fn next(&self, site: &Site, used: &Use) -> Vec<Next> {
        let ((module, owner), path) = (site.scope(), used.path.clone());
        let name = within(&module, &used.target);
        vec![match &used.target {
            Target::Variable(variable) if module.is_empty() => Next::End(
                Hop {
                    name,
                    location: self.own.origin(variable, &self.edited_part(variable, path)),
                },
                End::Origin,
            ),
            Target::Variable(variable) => {
                Next::Site(Site::Variable(module, variable.clone()), path, name)
            }
            Target::Local(local) => Next::Site(Site::Local(module, local.clone()), path, name),
            Target::EachValue if let Some(owner) = owner => {
                let key = match &owner {
                    Owner::Resource(address) => Some(&address.key),
                    Owner::Call(instance) => instance.last().map(|step| &step.key),
                };
                let Some(InstanceKey::Key(key)) = key else { return Vec::new() };
                let path =
                    [Step::Key(key.clone())].into_iter().chain(path.iter().cloned()).collect();
                Next::Site(Site::Repetition(owner), path, "each.value".into())
            }
            Target::Resource(id) => self.object_behind(&module, id, used),
            Target::ModuleOutput { call, key, output } => {
                let steps = key_step(key).into_iter().chain([Step::Attr(output.clone())]);
                return self.outputs_behind(
                    &module,
                    call,
                    &steps.chain(path.iter().cloned()).collect::<Vec<_>>(),
                    &used.then,
                );
            }
            Target::Module(call) => return self.outputs_behind(&module, call, &path, &used.then),
            _ => return Vec::new(),
        }]
    }

    /// The innermost part of a root variable, at or below `path`, that holds all of its edits.
    fn edited_part(&self, name: &Text, path: Path) -> Path {
        let value =
            |side: &Side<'_>| side.evaluated.plan.variables.get(name).map(|it| it.value.clone());
        let Some((old, new)) = self.base.as_ref().and_then(value).zip(value(&self.own)) else {
            return path;
        };
        let narrow = |(_, path): &(Text, Path)| {
            let mut path = path.clone();
            while let Some((old, new)) = old.at(&path).zip(new.at(&path)) {
                let steps = (0..new.items().len()).map(|at| new.step_to(at));
                let mut edited =
                    steps.filter(|step| old.at(from_ref(step)) != new.at(from_ref(step)));
                let (Some(only), None) = (edited.next(), edited.next()) else { break };
                path = path.join(only);
            }
            path
        };
        self.memory
            .edited_parts
            .borrow_mut()
            .entry((name.clone(), path))
            .or_insert_with_key(narrow)
            .clone()
    }

    /// The outputs that some steps into the value of a module call read.
    fn outputs_behind(
        &self,
        module: &ModuleInstance,
        call: &Text,
        steps: &[Step],
        then: &Option<Step>,
    ) -> Vec<Next> {
        let walk = &self.own.evaluated.walk;
        let keyless = module.child(call.clone(), InstanceKey::None);
        let Some(child) = module_at(&walk.setting.config, &keyless) else { return Vec::new() };
        let has_keys =
            self.own.repetition(&Owner::Call(keyless.clone())).is_some_and(|it| it.has_keys());
        let (instances, steps) = match steps.split_first() {
            _ if !has_keys => (vec![keyless], steps),
            Some((first, rest)) => (vec![module.child(call.clone(), step_key(first))], rest),
            None => {
                let all = walk.copies(child).iter().filter(|it| it.starts_with(module));
                (all.take(MOST_SOURCES).cloned().collect(), then.as_slice())
            }
        };
        let declared = walk.setting.config.modules[child].module.outputs.keys();
        let (names, path): (Vec<&Text>, Path) = match steps.split_first() {
            Some((Step::Attr(name) | Step::Key(name), rest)) => {
                (vec![name], rest.iter().cloned().collect())
            }
            _ => (declared.collect(), Path::root()),
        };
        let pairs =
            instances.iter().flat_map(|instance| names.iter().map(move |name| (instance, *name)));
        let outputs = pairs.map(|(instance, name)| {
            Next::Site(
                Site::Output(instance.clone(), name.clone()),
                path.clone(),
                format!("{instance}.{name}"),
            )
        });
        outputs.collect()
    }

    fn object_behind(&self, module: &ModuleInstance, id: &ResourceId, used: &Use) -> Next {
        let (change, address, path) = self.change_behind(module, id, used);
        let attribute = match path.first() {
            Some(Step::Attr(name) | Step::Key(name)) => Some(name.clone()),
            _ => None,
        };
        let shown = change.map_or(&address, |change| &change.key.address);
        let name = attribute.iter().fold(shown.to_string(), |name, it| format!("{name}.{it}"));
        let location = declaration(&self.own.evaluated.walk.setting.config, &address)
            .map(|(_, it)| it.span.into());
        Next::End(
            Hop { name, location },
            change.map_or(End::Origin, |it| End::Change(it.key.clone(), attribute)),
        )
    }

    /// The first change that alters what a reference to a resource reads, the instance or else the
    /// block that it names, and the path in each object.
    fn change_behind(
        &self,
        module: &ModuleInstance,
        id: &ResourceId,
        used: &Use,
    ) -> (Option<&Change>, Address, Path) {
        let mut address =
            Address { module: module.clone(), resource: id.clone(), key: InstanceKey::None };
        let has_keys =
            self.own.repetition(&Owner::Resource(address.clone())).is_some_and(|it| it.has_keys());
        let path: Path = match used.path.split_first() {
            _ if !has_keys => used.path.clone(),
            Some((first, rest)) => {
                address.key = step_key(first);
                rest.iter().cloned().collect()
            }
            None => used.then.iter().cloned().collect(),
        };
        let changes = &self.own.evaluated.plan.changes;
        let find = || {
            let is_named = |at: &usize| {
                let own = &changes[*at].key.address;
                *own == address
                    || (address.key == InstanceKey::None
                        && own.with_key(InstanceKey::None) == address)
            };
            let start = changes.partition_point(|change| change.key.address < address);
            (start..changes.len())
                .take_while(is_named)
                .find(|at| changes[*at].key.deposed.is_none() && changes[*at].alters(&path))
        };
        let found = *self
            .memory
            .changes
            .borrow_mut()
            .entry((address.clone(), path.clone()))
            .or_insert_with(find);
        (found.map(|at| &changes[at]), address, path)
    }
}

fn within(module: &ModuleInstance, target: &Target) -> String {
    if module.is_empty() { target.to_string() } else { format!("{module}.{target}") }
}

fn key_step(key: &InstanceKey) -> Option<Step> {
    match key {
        InstanceKey::None => None,
        InstanceKey::Index(index) => Some(Step::Index(*index as usize)),
        InstanceKey::Key(key) => Some(Step::Key(key.clone())),
    }
}

fn step_key(step: &Step) -> InstanceKey {
    match step {
        Step::Index(index) => InstanceKey::Index(*index as u64),
        Step::Attr(key) | Step::Key(key) => InstanceKey::Key(key.clone()),
    }
}
