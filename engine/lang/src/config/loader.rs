//! Loading each folder once, from the disk or from a saved plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use esker_value::limits::MODULE_DEPTH;
use esker_value::{Diagnostic, Diagnostics, Source, Text};
use foldhash::{HashMap, HashSet};

use super::{Config, Module, ModuleCall, calls, check, files, module, tree};

pub struct Loaded {
    /// `None` only if a file could not be read or parsed, or a module is missing.
    pub config: Option<Config>,
    pub diagnostics: Diagnostics,
}

/// Each folder as a `source` argument leads to it, and the name and the text of its files. The
/// names show where the folder really is.
pub type SavedSources = Vec<(String, Vec<(String, String)>)>;

/// Loads the module in `root`, and all that it calls.
pub fn load(root: &Path) -> Loaded {
    Loader::new(Origin::Disk(root)).load()
}

/// Loads what [`Config::saved_sources`] gave, without touching the disk.
pub fn load_saved(sources: &SavedSources) -> Loaded {
    let folders = sources.iter().map(|(dir, files)| (dir.as_str(), files.as_slice()));
    Loader::new(Origin::Saved(folders.collect())).load()
}

impl Config {
    pub fn saved_sources(&self) -> SavedSources {
        let mut folders = BTreeMap::new();
        for node in &self.modules {
            let dir = match &node.caller {
                Some((parent, call)) => joined(&self.modules[*parent].dir, &call.source),
                None => node.dir.clone(),
            };
            let copy = |file: &&Source| (file.name().to_owned(), file.text().to_owned());
            folders.entry(dir).or_insert_with(|| node.module.files.iter().map(copy).collect());
        }
        folders.into_iter().collect()
    }
}

/// A module, and the folders that its calls lead to.
pub(super) struct Folder {
    pub dir: String,
    pub module: Arc<Module>,
    pub children: BTreeMap<Text, Rc<Folder>>,
}

enum Origin<'a> {
    Disk(&'a Path),
    Saved(HashMap<&'a str, &'a [(String, String)]>),
}

struct Loader<'a> {
    origin: Origin<'a>,
    /// By where they really are. `None` for one that is broken or calls one that is.
    folders: HashMap<String, Option<Rc<Folder>>>,
    /// The folders that lead to the one being loaded.
    callers: Vec<String>,
    skipped_files: Vec<String>,
    diagnostics: Diagnostics,
}

/// `dir`, followed by a relative path, with no `.` and no needless `..`.
fn joined(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// The way from one canonical path to another.
fn relative(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let ups = from.iter().skip(shared).map(|_| "..".as_ref());
    joined(".", &ups.chain(to.iter().skip(shared)).collect::<PathBuf>().to_string_lossy())
}

impl Origin<'_> {
    /// Where a folder really is, once symbolic links are followed.
    fn locate(&self, dir: &str) -> std::io::Result<String> {
        match self {
            Self::Disk(root) => {
                Ok(relative(&root.canonicalize()?, &root.join(dir).join(".").canonicalize()?))
            }
            Self::Saved(folders) => {
                let files =
                    folders.get(dir).ok_or_else(|| std::io::Error::other("the plan lacks it"))?;
                Ok(files.first().map_or(dir.into(), |(name, _)| joined(name, "..")))
            }
        }
    }

    fn read(&self, dir: &str, located: &str, errors: &mut Diagnostics) -> Vec<&'static Source> {
        match self {
            Self::Disk(root) => files::read_folder(root, located, errors),
            Self::Saved(folders) => {
                let files = folders.get(dir).copied().unwrap_or_default();
                files.iter().map(|(name, text)| Source::new(name, text)).collect()
            }
        }
    }
}

impl<'a> Loader<'a> {
    fn new(origin: Origin<'a>) -> Self {
        let (folders, callers, skipped_files, diagnostics) = Default::default();
        Self { origin, folders, callers, skipped_files, diagnostics }
    }

    fn load(mut self) -> Loaded {
        let root = self.folder(".", ".");
        let config =
            root.and_then(|root| tree::build(&root, self.skipped_files, &mut self.diagnostics));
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

    fn folder(&mut self, dir: &str, located: &str) -> Option<Rc<Folder>> {
        let (mut module, is_whole) = self.read_module(dir, located);
        self.callers.push(located.to_owned());
        let mut children = BTreeMap::new();
        for (name, call) in &mut module.calls {
            if let Some(child) = self.child(located, call) {
                if let Some(call) = Arc::get_mut(call) {
                    calls::match_arguments(call, &child.module, &mut self.diagnostics);
                }
                children.insert(name.clone(), child);
            }
        }
        self.callers.pop();
        // With a file missing, references to what it declares would all look wrong.
        if is_whole {
            let child = |name: &str| children.get(name).map(|child| &*child.module);
            self.diagnostics.extend(check::check_module(&module, &child));
        }
        let is_whole = is_whole && children.len() == module.calls.len();
        is_whole.then(|| {
            Rc::new(Folder { dir: located.to_owned(), module: Arc::new(module), children })
        })
    }

    /// The module, and whether every file of it could be read and parsed.
    fn read_module(&mut self, dir: &str, located: &str) -> (Module, bool) {
        let mut errors = Diagnostics::new();
        let sources = self.origin.read(dir, located, &mut errors);
        let is_tf = |source: &Source| !source.name().ends_with(".hcl");
        let has_tf = sources.iter().any(|source| is_tf(source));
        let mut files = Vec::new();
        for (source, parsed) in sources.iter().zip(files::parse_all(&sources)) {
            match errors.keep(parsed) {
                Some(body) if has_tf && !is_tf(source) && files::looks_foreign(&body) => {
                    self.skipped_files.push(source.name().to_owned());
                }
                Some(body) => files.push((*source, body)),
                None => {}
            }
        }
        let is_whole = errors.is_empty();
        self.diagnostics.extend(errors);
        (module::assemble(files, &mut self.diagnostics), is_whole)
    }

    fn child(&mut self, parent_dir: &str, call: &ModuleCall) -> Option<Rc<Folder>> {
        if !calls::is_local(&call.source) {
            return None;
        }
        let dir = joined(parent_dir, &call.source);
        let located = self.locate(&dir).map_err(|error| error.at(call.span));
        let located = self.diagnostics.keep(located)?;
        if let Some(known) = self.folders.get(&located) {
            return known.clone();
        }
        let folder = self.folder(&dir, &located);
        if folder.as_ref().is_some_and(|folder| folder.module.files.is_empty()) {
            let warning = Diagnostic::warning(format!("`{dir}` holds no configuration files"));
            self.diagnostics.push(warning.at(call.span));
        }
        self.folders.insert(located, folder.clone());
        folder
    }

    /// Where the folder of a called module is, if it may be called from here.
    fn locate(&self, dir: &str) -> Result<String, Diagnostic> {
        let located = self.origin.locate(dir).map_err(|error| {
            Diagnostic::error(format!("Cannot open the module folder `{dir}`: {error}"))
                .help("`source` is relative to the folder of the calling module")
        })?;
        if let Some(start) = self.callers.iter().position(|caller| *caller == located) {
            let circle = self.callers[start..].join("` calls `");
            return Err(Diagnostic::error("Modules call each other in a cycle")
                .detail(format!("`{circle}` calls `{located}`.")));
        }
        if self.callers.len() > MODULE_DEPTH { Err(tree::too_deep()) } else { Ok(located) }
    }
}
