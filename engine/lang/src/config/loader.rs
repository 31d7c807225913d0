//! Loading each folder once, from the disk or from a saved plan.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use esker_value::limits::{MODULE_CALLS, MODULE_DEPTH};
use esker_value::{Diagnostic, Diagnostics, Environment, ModulePath, Source, Text};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::statics::{Level, Statics, Surroundings};
use super::{
    Additions, Config, IgnoredFile, Module, ModuleCall, calls, check, files, module, tree,
};
use crate::Body;
use crate::eval::evaluate_constant;

pub struct Loaded {
    /// `None` only if a file could not be read or parsed, or a module is missing.
    pub config: Option<Config>,
    pub diagnostics: Diagnostics,
}

/// All that it takes to load a configuration again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedSources {
    /// Each folder as a `source` argument leads to it, and the name and the text of its files. The
    /// names show where the folder really is.
    folders: BTreeMap<String, Vec<(String, String)>>,
    /// The value of each `source` that is computed, by the module's path.
    computed: BTreeMap<String, Text>,
}

impl SavedSources {
    /// The name and the text of each.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.folders.values().flatten().map(|(name, text)| (name.as_str(), text.as_str()))
    }
}

/// Loads the root module with its `additions`, and all that it calls.
pub fn load(
    environment: &Environment,
    surroundings: &dyn Surroundings,
    additions: Additions,
) -> Loaded {
    Loader { additions, ..Loader::new(Origin::Disk(&environment.working_folder(), surroundings)) }
        .load(".")
}

/// Loads the module that a test's run names, as the root. Paths still start at the root
/// module's folder.
pub fn load_helper(
    environment: &Environment,
    call: &ModuleCall,
    surroundings: &dyn Surroundings,
) -> Loaded {
    let root = environment.working_folder();
    let loader = Loader::new(Origin::Disk(&root, surroundings));
    let find = || -> Result<String, Diagnostics> {
        let origin = call.origin(|_, expr| Ok(evaluate_constant(expr)?))?;
        let (source, version) = origin.ok_or_else(Diagnostics::new)?;
        let dir = match calls::is_local(&source) {
            true => Ok(joined(".", &source)),
            false => surroundings.package(&ModulePath::root(), &source, version.as_deref()),
        };
        let located = dir.and_then(|dir| loader.locate(&dir, &source, call));
        Ok(located.map_err(|error| error.or_at(call.source.span))?)
    };
    match find() {
        Ok(dir) => loader.load(&dir),
        Err(diagnostics) => Loaded { config: None, diagnostics },
    }
}

/// As much of the root module as can be read. It follows no calls, and so needs no variables.
pub fn load_root(environment: &Environment) -> Module {
    let errors = &mut Diagnostics::new();
    let sources = files::read_folder(&environment.working_folder(), ".", errors).sources;
    module::assemble(parsed(&sources, errors), errors)
}

/// Like [`load_root`], but sure only of the `backend`, `cloud` and `encryption` blocks. It parses no
/// file that cannot have one, since every command that uses state asks.
pub fn load_state_settings(environment: &Environment) -> Module {
    let errors = &mut Diagnostics::new();
    let mut sources = files::read_folder(&environment.working_folder(), ".", errors).sources;
    let may_declare = |text: &str| {
        text.contains("terraform")
            && ["backend", "cloud", "encryption"].iter().any(|it| text.contains(it))
    };
    sources.retain(|source| may_declare(source.text()));
    module::assemble(parsed(&sources, errors), errors)
}

/// Loads what [`Config::saved_sources`] gave, without touching the disk.
pub fn load_saved(sources: &SavedSources) -> Loaded {
    Loader::new(Origin::Saved(sources)).load(".")
}

impl Config {
    pub fn saved_sources(&self) -> SavedSources {
        let mut saved = SavedSources::default();
        for node in &self.modules {
            let dir = match &node.caller {
                Some(_) if !calls::is_local(&node.source) => package_key(&node.path),
                Some((parent, _)) => joined(&self.modules[*parent].dir, &node.source),
                None => node.dir.clone(),
            };
            let copy = |file: &&Source| (file.name().to_owned(), file.text().to_owned());
            saved
                .folders
                .entry(dir)
                .or_insert_with(|| node.module.files.iter().map(copy).collect());
            if node.caller.as_ref().is_some_and(|(_, call)| call.is_computed()) {
                saved.computed.insert(node.path.to_string(), node.source.clone());
            }
        }
        saved
    }
}

/// A module, and the folders that its calls lead to.
pub(super) struct Folder {
    pub dir: String,
    pub module: Arc<Module>,
    /// By the name of the call, and with the value of its `source`.
    pub children: BTreeMap<Text, (Text, Rc<Folder>)>,
}

enum Origin<'a> {
    Disk(&'a Path, &'a dyn Surroundings),
    Saved(&'a SavedSources),
}

struct Loader<'a> {
    origin: Origin<'a>,
    additions: Additions,
    /// By where they really are, each with whether all its files could be read and parsed.
    modules: HashMap<String, (Arc<Module>, bool)>,
    /// Those with no computed call at any depth. `None` for one that is broken or calls one that is.
    folders: HashMap<String, Option<Rc<Folder>>>,
    /// The folders whose references have been checked, each followed by those that it calls.
    checked: HashSet<Vec<String>>,
    levels: Vec<Level>,
    /// The calls that have been followed, and how many of them were computed.
    calls: usize,
    computed_calls: usize,
    ignored_files: BTreeMap<String, Vec<IgnoredFile>>,
    diagnostics: Diagnostics,
}

/// The files that can be parsed.
fn parsed(sources: &[&'static Source], errors: &mut Diagnostics) -> Vec<(&'static Source, Body)> {
    let bodies = sources.iter().zip(files::parse_all(sources));
    bodies.filter_map(|(source, body)| Some((*source, errors.keep(body)?))).collect()
}

/// `dir`, followed by a relative path, with no `.` and no needless `..`.
pub fn joined(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        path if dir.starts_with('/') => format!("/{path}"),
        path if path.is_empty() => ".".into(),
        path => path,
    }
}

/// What an installed module is saved under. No relative path looks like it.
fn package_key(path: &ModulePath) -> String {
    format!("//{path}")
}

/// Follows the symbolic links in `dir` as Terraform does for `path.module`: the result is absolute
/// only if `dir` or a link's target is. The caller has checked that the links form no loop.
fn follow_links(root: &Path, dir: &str, surroundings: &dyn Surroundings) -> String {
    let mut done = String::from(if dir.starts_with('/') { "/" } else { "." });
    for part in dir.split('/') {
        let next = joined(&done, part);
        let target = root.join(&next).read_link().ok();
        done = match target.filter(|_| !surroundings.stands_for_copy(Path::new(&next))) {
            Some(target) => {
                follow_links(root, &Path::new(&done).join(target).to_string_lossy(), surroundings)
            }
            None => next,
        };
    }
    done
}

impl Origin<'_> {
    /// The `path.module` of a folder. That of an installed module keeps its symbolic links.
    fn locate(&self, dir: &str, is_local: bool) -> std::io::Result<String> {
        match self {
            Self::Disk(root, surroundings) => {
                root.join(dir).join(".").canonicalize()?;
                Ok(if is_local { follow_links(root, dir, *surroundings) } else { joined(dir, ".") })
            }
            Self::Saved(SavedSources { folders, .. }) => {
                let files = folders
                    .get(dir)
                    .ok_or_else(|| std::io::Error::other("it is not in the saved plan"))?;
                Ok(files.first().map_or(dir.into(), |(name, _)| joined(name, "..")))
            }
        }
    }

    /// The configuration files of a folder, and its ignored files.
    fn read(
        &self,
        dir: &str,
        located: &str,
        errors: &mut Diagnostics,
    ) -> (Vec<&'static Source>, Vec<IgnoredFile>) {
        match self {
            Self::Disk(root, _) => {
                let files::Listing { sources, ignored } = files::read_folder(root, located, errors);
                (sources, ignored.into_iter().map(|name| IgnoredFile::read(root, name)).collect())
            }
            Self::Saved(SavedSources { folders, .. }) => {
                let files = folders.get(dir).into_iter().flatten();
                (files.map(|(name, text)| Source::new(name, text)).collect(), Vec::new())
            }
        }
    }
}

impl<'a> Loader<'a> {
    fn new(origin: Origin<'a>) -> Self {
        let (modules, folders, checked, levels, ignored_files, diagnostics) = Default::default();
        let (calls, computed_calls) = (0, 0);
        Self {
            origin,
            additions: Additions::default(),
            modules,
            folders,
            checked,
            levels,
            calls,
            computed_calls,
            ignored_files,
            diagnostics,
        }
    }

    fn load(mut self, dir: &str) -> Loaded {
        let root = self.folder(dir, dir, ModulePath::root(), None);
        let config =
            root.and_then(|root| tree::build(&root, self.ignored_files, &mut self.diagnostics));
        // A module that is called twice has each of its faults found twice.
        let mut seen = HashSet::default();
        self.diagnostics.retain(|it| {
            seen.insert((
                it.summary.clone(),
                it.span.map(|span| (span.source().name(), span.range())),
            ))
        });
        Loaded { config, diagnostics: self.diagnostics }
    }

    fn folder(
        &mut self,
        dir: &str,
        located: &str,
        path: ModulePath,
        call: Option<Arc<ModuleCall>>,
    ) -> Option<Rc<Folder>> {
        let (module, is_whole) = self.module(dir, located);
        let (dir, known) = (located.to_owned(), HashMap::default());
        self.levels.push(Level {
            dir: dir.clone(),
            path,
            module: Arc::clone(&module),
            call,
            known,
        });
        // With a file missing, references to what it declares would all look wrong.
        let calls = module.calls.iter().filter(|(_, call)| is_whole || !call.is_computed());
        let children =
            calls.filter_map(|(name, call)| Some((name.clone(), self.child(located, call)?)));
        let folder = Folder { dir, children: children.collect(), module };
        self.levels.pop();
        self.check(&folder, is_whole);
        (is_whole && folder.children.len() == folder.module.calls.len()).then(|| Rc::new(folder))
    }

    fn check(&mut self, Folder { dir, module, children }: &Folder, is_whole: bool) {
        let dirs = children.values().map(|(_, child)| &child.dir);
        if !self.checked.insert(std::iter::once(dir).chain(dirs).cloned().collect()) {
            return;
        }
        let mut misuses = Diagnostics::new();
        for (name, (_, child)) in children {
            calls::match_arguments(&module.calls[name], &child.module, &mut misuses);
        }
        if is_whole {
            let child = |name: &str| children.get(name).map(|(_, child)| &*child.module);
            misuses.extend(check::check_module(module, &child));
        }
        self.diagnostics.extend(match self.origin {
            Origin::Disk(_, surroundings) if surroundings.only_installs() => {
                misuses.into_warnings()
            }
            _ => misuses,
        });
    }

    /// The module, and whether every file of it could be read and parsed.
    fn module(&mut self, dir: &str, located: &str) -> (Arc<Module>, bool) {
        if let Some(known) = self.modules.get(located) {
            return known.clone();
        }
        let mut errors = Diagnostics::new();
        let (mut sources, ignored) = self.origin.read(dir, located, &mut errors);
        if located == "." {
            sources.extend(&self.additions.sources);
            errors.extend(ignored.iter().filter_map(IgnoredFile::refuse_backend));
        }
        self.ignored_files.insert(located.to_owned(), ignored);
        let files = parsed(&sources, &mut errors);
        let is_whole = errors.is_empty();
        self.diagnostics.extend(errors);
        let mut module = module::assemble(files, &mut self.diagnostics);
        if located == "." && self.additions.declares_import_targets {
            module.declare_import_targets();
        }
        let module = Arc::new(module);
        self.modules.insert(located.to_owned(), (Arc::clone(&module), is_whole));
        (module, is_whole)
    }

    /// The values of `source` and `version` in a call that the last of `levels` makes.
    fn source(
        &mut self,
        call: &ModuleCall,
        path: &ModulePath,
    ) -> Result<Option<(Text, Option<Text>)>, Diagnostics> {
        if !call.is_computed() {
            return call.origin(|_, expr| Ok(evaluate_constant(expr)?));
        }
        self.computed_calls += 1;
        match self.origin {
            Origin::Disk(_, surroundings) => {
                let mut statics = Statics::new(surroundings, &mut self.levels);
                call.origin(|name, expr| statics.argument(name, expr))
            }
            Origin::Saved(saved) => match saved.computed.get(&path.to_string()) {
                Some(source) => Ok(Some((source.clone(), None))),
                None => Err(Diagnostic::error("This module is not in the saved plan")
                    .at(call.span)
                    .into()),
            },
        }
    }

    fn child(&mut self, parent_dir: &str, call: &Arc<ModuleCall>) -> Option<(Text, Rc<Folder>)> {
        self.calls += 1;
        if self.calls > MODULE_CALLS {
            self.diagnostics
                .extend((self.calls == MODULE_CALLS + 1).then(|| tree::too_many().at(call.span)));
            return None;
        }
        let path = self.levels.last()?.path.child(call.name.clone());
        let source = self.source(call, &path);
        let (source, version) = self.diagnostics.keep(source)??;
        // Each call of a package has its own copy, so the caller's folder cannot be shared.
        self.computed_calls += usize::from(!calls::is_local(&source));
        let dir = match self.origin {
            _ if calls::is_local(&source) => Ok(joined(parent_dir, &source)),
            Origin::Disk(_, surroundings) => {
                surroundings.package(&path, &source, version.as_deref())
            }
            Origin::Saved(_) => Ok(package_key(&path)),
        };
        let dir = self.diagnostics.keep(dir.map_err(|error| error.or_at(call.source.span)))?;
        let located = self.locate(&dir, &source, call).map_err(|error| error.at(call.span));
        let located = self.diagnostics.keep(located)?;
        if let Some(known) = self.folders.get(&located) {
            return Some((source, known.clone()?));
        }
        let computed_before = self.computed_calls;
        let folder = self.folder(&dir, &located, path, Some(Arc::clone(call)));
        if folder.as_ref().is_some_and(|folder| folder.module.files.is_empty()) {
            let warning = Diagnostic::warning(format!("`{dir}` has no configuration files"));
            self.diagnostics.push(warning.at(call.span));
        }
        if self.computed_calls == computed_before {
            self.folders.insert(located, folder.clone());
        }
        Some((source, folder?))
    }

    /// Where the folder of a called module is, if it may be called from here.
    fn locate(&self, dir: &str, source: &str, call: &ModuleCall) -> Result<String, Diagnostic> {
        let located = self.origin.locate(dir, calls::is_local(source)).map_err(|error| {
            Diagnostic::error(format!("Cannot open the module folder `{dir}`: {error}"))
                .help("`source` is relative to the folder of the calling module")
        })?;
        if let Some(start) = self.levels.iter().rposition(|level| level.dir == located) {
            let circle = &self.levels[start..];
            let calls = circle[1..].iter().filter_map(|level| level.call.as_deref());
            // A computed call may lead elsewhere the next time round.
            if !calls.chain([call]).any(ModuleCall::is_computed) {
                let circle: Vec<_> = circle.iter().map(|level| level.dir.as_str()).collect();
                return Err(Diagnostic::error("Modules call each other in a cycle")
                    .detail(format!("`{}` calls `{located}`.", circle.join("` calls `"))));
            }
        }
        if self.levels.len() > MODULE_DEPTH { Err(tree::too_deep()) } else { Ok(located) }
    }
}
