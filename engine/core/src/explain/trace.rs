//! Following the references in an expression back to the variables and changes that they come from.

use std::cell::RefCell;
use std::slice::from_ref;

use esker_lang::{Feeds, Target, Use};
use esker_plan::{Change, End, Hop, Location, Reason, Source};
use esker_value::{Address, InstanceKey, Mode, ModuleInstance, Path, ResourceId, Span, Step, Text};
use foldhash::{HashMap, HashSet};

use super::sites::{Owner, RevisionView, Site};
use crate::evaluated::Evaluated;

/// The most expressions that one search looks at.
const MOST_SITES: usize = 10_000;
/// The most sources that it keeps, and the most hops on the way to one.
const MOST_SOURCES: usize = 12;
const MOST_HOPS: usize = 12;

/// What many instances would otherwise each find again.
#[derive(Default)]
struct Cache {
    sources: RefCell<HashMap<(Site, Path), Vec<Source>>>,
    differences: RefCell<HashMap<(ModuleInstance, Target, Path), bool>>,
    edited_parts: RefCell<HashMap<(Text, Path), Path>>,
    changes: RefCell<HashMap<(Address, Path), Option<usize>>>,
}

/// A part of a site's value that is still to be traced, and the references that led to it.
struct Lead {
    site: Site,
    path: Path,
    name: String,
    trail: Source,
}

/// Where one reference leads.
enum Next {
    Site(Site, Path, String),
    End(Hop, End),
}

pub(super) struct Tracer<'a> {
    own: RevisionView<'a>,
    base: Option<RevisionView<'a>>,
    cache: Cache,
}

impl<'a> Tracer<'a> {
    pub fn new(own: &'a Evaluated, base: Option<&'a Evaluated>) -> Self {
        Self {
            own: RevisionView::new(own),
            base: base.map(RevisionView::new),
            cache: Cache::default(),
        }
    }

    /// Whether the configuration sets a part of a site.
    pub fn is_written(&self, site: &Site, path: &Path) -> bool {
        self.own.feeds(site, path).is_some()
    }

    /// Where the first of some parts of a site is written, and the sources of them all. `origin` is
    /// the address that the site's object has in the base, if it moves.
    pub fn trace(
        &self,
        site: &Site,
        parts: &[Path],
        origin: Option<&Address>,
    ) -> (Option<Location>, Vec<Source>) {
        let (mut location, mut sources) = (None, Vec::new());
        let in_base = origin.map_or_else(|| site.clone(), |it| Site::Arguments(it.clone()));
        for path in parts {
            let start = Source { via: Vec::new(), end: End::Origin, is_certain: true };
            let (at, ends, leads) = self.look_into(site, &in_base, path, start);
            location = location.or(at);
            sources.extend(ends);
            sources.extend(leads.into_iter().flat_map(|lead| self.follow(lead)));
        }
        if self.base.is_none() {
            Source::keep_changes(&mut sources);
        } else {
            sources.sort_by_key(|source| self.rank(source));
        }
        let mut seen = HashSet::default();
        sources.retain(|source| seen.insert(source.via.last().cloned()));
        sources.truncate(MOST_SOURCES);
        (location, sources)
    }

    /// With a base, a way that ends at no other change ends at an edit, which comes first. Without
    /// one, only another change is sure to be a cause.
    fn rank(&self, source: &Source) -> bool {
        source.end.is_change() == self.base.is_some()
    }

    fn follow(&self, first: Lead) -> Vec<Source> {
        let (key, is_certain) = ((first.site.clone(), first.path.clone()), first.trail.is_certain);
        let mut known = self.cache.sources.borrow_mut();
        let sources = known.entry(key).or_insert_with(|| {
            let start = Lead { trail: Source { is_certain: true, ..first.trail }, ..first };
            let (mut sources, mut pending, mut seen) =
                (Vec::new(), vec![start], HashSet::default());
            while let Some(Lead { site, path, name, mut trail }) = pending.pop() {
                if !seen.insert((site.clone(), path.clone())) {
                    continue;
                }
                if trail.via.len() == MOST_HOPS {
                    trail.via.remove(MOST_HOPS / 2);
                }
                trail.via.push(Hop { name, location: None });
                if seen.len() > MOST_SITES {
                    sources.push(Source { end: End::Untold, ..trail });
                    break;
                }
                let (_, ends, leads) = self.look_into(&site, &site, &path, trail);
                sources.extend(ends);
                pending.extend(leads.into_iter().rev());
            }
            sources.sort_by_key(|source| self.rank(source));
            sources.truncate(MOST_SOURCES);
            sources
        });
        sources
            .iter()
            .map(|it| Source { is_certain: it.is_certain && is_certain, ..it.clone() })
            .collect()
    }

    /// Where a part of a site is written, the sources that are found there, and the leads to
    /// follow.
    fn look_into(
        &self,
        site: &Site,
        in_base: &Site,
        path: &Path,
        mut trail: Source,
    ) -> (Option<Location>, Vec<Source>, Vec<Lead>) {
        let feeds = self.own.feeds(site, path);
        let location =
            feeds.as_ref().map(|it| it.span).or_else(|| self.own.header(site)).map(Location::from);
        trail.via.last_mut().into_iter().for_each(|hop| hop.location = location.clone());
        let Some(Feeds { span, mut uses, is_verbatim, outline }) = feeds else {
            return (location, vec![trail], Vec::new());
        };
        let mut is_edited = false;
        if let Some(base) = &self.base {
            uses.retain(|used| self.differs(site, in_base, used, span));
            // A part may come from elsewhere in an expression that has stayed the same.
            is_edited = base.feeds(in_base, path).is_none_or(|old| old.outline != outline)
                && base.outline(in_base, path) != self.own.outline(site, path);
        }
        let onward: Vec<Next> = uses.iter().flat_map(|used| self.next(site, used)).collect();
        trail.is_certain &= self.base.is_some() || is_verbatim || onward.is_empty();
        let (mut ends, mut leads) = (Vec::new(), Vec::new());
        for next in onward {
            match next {
                Next::Site(site, path, name) => {
                    leads.push(Lead { site, path, name, trail: trail.clone() })
                }
                Next::End(hop, end) => {
                    ends.push(Source { via: [&trail.via[..], &[hop]].concat(), end, ..trail })
                }
            }
        }
        if is_edited || (ends.is_empty() && leads.is_empty()) {
            ends.insert(0, trail);
        }
        (location, ends, leads)
    }

    fn differs(&self, site: &Site, in_base: &Site, used: &Use, span: Span) -> bool {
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
        *self.cache.differences.borrow_mut().entry(key).or_insert_with(compare)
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
                    Owner::Call(module_address) => module_address.last().map(|step| &step.key),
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
        let value = |side: &RevisionView<'_>| {
            side.evaluated.plan.variables.get(name).map(|it| it.value.clone())
        };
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
        self.cache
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
        let walk = self.own.evaluated.walk();
        let keyless = module.child(call.clone(), InstanceKey::None);
        let Some(child) = walk.prepared.config.module_at(&keyless) else { return Vec::new() };
        let has_keys =
            self.own.repetition(&Owner::Call(keyless.clone())).is_some_and(|it| it.has_keys());
        let (module_addresses, steps) = match steps.split_first() {
            _ if !has_keys => (vec![keyless], steps),
            Some((first, rest)) => (vec![module.child(call.clone(), step_key(first))], rest),
            None => {
                let all =
                    walk.modules().addresses(child).iter().filter(|it| it.starts_with(module));
                (all.take(MOST_SOURCES).cloned().collect(), then.as_slice())
            }
        };
        let declared = walk.prepared.config.modules[child].module.outputs.keys();
        let (names, path): (Vec<&Text>, Path) = match steps.split_first() {
            Some((Step::Attr(name) | Step::Key(name), rest)) => {
                (vec![name], rest.iter().cloned().collect())
            }
            _ => (declared.collect(), Path::root()),
        };
        let pairs = module_addresses
            .iter()
            .flat_map(|module_address| names.iter().map(move |name| (module_address, *name)));
        let outputs = pairs.map(|(module_address, name)| {
            Next::Site(
                Site::Output(module_address.clone(), name.clone()),
                path.clone(),
                format!("{module_address}.{name}"),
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
        let location =
            self.own.evaluated.config().declaration(&address).map(|(_, it)| it.span.into());
        if change.is_some_and(|it| it.reason == Some(Reason::Foreseen)) {
            let part: Path = path.iter().skip(1).cloned().collect();
            let name = match part.first() {
                Some(Step::Attr(output) | Step::Key(output)) => format!("{name}.{output}"),
                _ => name,
            };
            return Next::End(Hop { name, location }, End::Foreseen(shown.clone(), part));
        }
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
            .cache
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
