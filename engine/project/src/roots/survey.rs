//! Finding the root modules below a folder, and which of them reads which.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_forge::Repository;
use esker_lang::{InputFlag, ModuleFolders, RemoteRead};
use esker_value::{Diagnostic, Diagnostics, Environment, Span, Value, without_dots};

use super::directory::Directory;
use super::footprint::Footprint;
use super::links::Links;
use super::place::Fit;
use super::root::{Findings, Root};
use super::scan::Scan;
use super::settings::{FILE, RootBlock, Settings};
use super::threads;
use crate::data_folder;
use crate::paths::{real, repository_top, way};
use crate::project::Project;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::session::{Invocation, Session};

/// A root is named by its position in [`Self::all`].
pub struct Roots<'a> {
    pub(super) session: &'a Session,
    invocation: Invocation,
    pub(super) top: Environment,
    roots: Vec<Root>,
    pub(super) links: Links,
    /// For each root, the others that it may read.
    doubts: Vec<BTreeSet<usize>>,
    pub(super) directory: Arc<Directory>,
    pub(super) footprints: Vec<Footprint>,
    /// Each folder with configuration files.
    pub(super) modules: BTreeSet<PathBuf>,
    pub(super) settings_file: PathBuf,
    pub warnings: Diagnostics,
}

/// A root that may yet turn out to be a module which another calls by a computed `source`.
struct Candidate {
    root: Root,
    is_certain: bool,
    depends_on: Vec<(String, Span)>,
}

impl<'a> Roots<'a> {
    /// It reads only files, and needs no `init`. A cycle is an error.
    pub fn find(session: &'a Session, top: &Environment, invocation: Invocation) -> Result<Self> {
        let top = top.in_folder(Path::new("."))?;
        let (settings, folders) = (Settings::find(&top)?, ModuleFolders::default());
        let Scan { modules, roots: found, mut warnings } =
            Scan::of(top.folder(), &ignored(&top)?, &folders);
        if settings.folder == top.folder() {
            warnings.extend(settings.idle_exclusions(modules.iter().map(PathBuf::as_path)));
        }
        let found = found.into_iter().map(|it| (it.path, it.is_certain));
        let candidates = candidates(&top, &settings, found, &folders)?;
        let findings = threads::map(&candidates, |Candidate { root, .. }| {
            root.survey(session, root.own_flags(top.folder(), &invocation.variables), &folders)
        });
        let findings: Vec<Findings> = findings.into_iter().collect::<Result<_>>()?;
        let called = candidates.iter().zip(&findings).flat_map(|(candidate, it)| {
            it.modules.iter().filter(|module| *module != candidate.root.folder()).cloned()
        });
        let called = BTreeSet::from_iter(called);
        let all = candidates.into_iter().zip(findings);
        let (candidates, findings): (Vec<_>, Vec<_>) =
            all.filter(|(it, _)| it.is_certain || !called.contains(it.root.folder())).unzip();
        let (roots, written): (Vec<_>, Vec<_>) =
            candidates.into_iter().map(|it| (it.root, it.depends_on)).unzip();
        let (places, (reads, footprints)): (Vec<_>, (Vec<_>, _)) =
            findings.into_iter().map(|it| (it.place, (it.reads, it.footprint))).unzip();
        let mut this = Self {
            links: Links::new(roots.iter().map(|it| it.name.clone()).collect()),
            doubts: vec![BTreeSet::new(); roots.len()],
            directory: Arc::new(Directory(
                roots.iter().map(|it| it.folder().into()).zip(places).collect(),
            )),
            settings_file: settings.folder.join(FILE),
            session,
            invocation,
            top,
            roots,
            footprints,
            modules,
            warnings,
        };
        this.link_as_written(&settings, &written)?;
        this.link_readers(&reads)?;
        Ok(this)
    }

    /// The roots of the whole git repository that the folder is in, or else of the folder.
    pub fn of_repository(
        session: &'a Session,
        start: &Environment,
        mut invocation: Invocation,
    ) -> Result<Self> {
        let start = start.in_folder(Path::new("."))?;
        for flag in &mut invocation.variables {
            if let InputFlag::File(path) = flag {
                *path = start.resolve(&path);
            }
        }
        Self::find(session, &start.in_folder(repository_top(start.folder()))?, invocation)
    }

    /// Sorted by name.
    pub fn all(&self) -> &[Root] {
        &self.roots
    }

    /// The roots that one reads, or that `.esker.hcl` puts before it.
    pub fn depends_on(&self, root: usize) -> impl Iterator<Item = usize> + '_ {
        self.links.upstream(root)
    }

    /// The other roots that it may read, where a setting is not known before a plan.
    pub fn may_depend_on(&self, root: usize) -> impl Iterator<Item = usize> + '_ {
        self.doubts[root]
            .iter()
            .copied()
            .filter(move |it| self.depends_on(root).all(|sure| sure != *it))
    }

    /// The roots that one root's `terraform_remote_state` may read, given the data source's
    /// attributes. There is at most one, unless too little is known of the roots' backends.
    pub fn read_by(&self, reader: usize, data_source: &Value) -> Vec<usize> {
        let environment = &self.roots[reader].environment;
        let found = self.directory.candidates(reader, environment, &RemoteRead::of(data_source));
        found.into_iter().map(|(at, _)| at).collect()
    }

    /// Drop the project once the work is done, since it holds provider processes.
    pub fn open(&self, root: usize, prompter: Arc<dyn Prompter>) -> Result<Project> {
        let invocation = Invocation { variables: self.flags_of(root), ..self.invocation.clone() };
        self.session.open(self.roots[root].environment.clone(), prompter, invocation)
    }

    /// The command's `-var` and `-var-file`, as one root takes them.
    pub fn flags_of(&self, root: usize) -> Vec<InputFlag> {
        self.roots[root].own_flags(self.top.folder(), &self.invocation.variables)
    }

    /// For a command that works on all roots.
    pub fn refuse_misuse(&self) -> Result {
        if self.roots.is_empty() {
            let error = Diagnostic::error("There is no root module in this folder or below it");
            return Err(error
                .help(format!(
                    "if Esker missed a root module, declare it with a `root` block in `{FILE}`"
                ))
                .into());
        }
        let data = data_folder::terraforms(&self.top);
        if data.is_absolute() || data.iter().any(|it| it == "..") {
            let error =
                Diagnostic::error("TF_DATA_DIR would give all root modules the same data folder");
            return Err(error
                .help("unset it, or set it to a relative path inside each root module, such as `.data`")
                .into());
        }
        let errors = self.invocation.variables.iter().filter_map(|flag| match flag {
            InputFlag::Var(text) => {
                let name = text.split_once('=')?.0;
                let summary =
                    format!("`-var` sets `{}`, which no root module declares", name.escape_debug());
                (!self.roots.iter().any(|it| it.declares(name))).then(|| Diagnostic::error(summary))
            }
            InputFlag::File(path) => (!self.top.resolve(path).is_file()).then(|| {
                Diagnostic::error(format!(
                    "`{}` is not a regular file in this folder",
                    path.display()
                ))
                .detail("With `-all`, every root module reads the same `-var-file`.")
                .help(format!("list each root module's own files in `var_files` in `{FILE}`"))
            }),
        });
        Diagnostics::from_iter(errors).or_ok(())
    }

    fn link_as_written(&mut self, settings: &Settings, written: &[Vec<(String, Span)>]) -> Result {
        for (reader, (name, span)) in
            written.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)))
        {
            let block = settings.roots.iter().find(|it| it.name.as_ref() == Some(name));
            let folder =
                block.map_or_else(|| real(&settings.folder.join(name)), |it| it.folder.clone());
            let is_named =
                |it: &Root| it.folder() == folder && (block.is_none() || it.name == *name);
            let named =
                Vec::from_iter((0..self.roots.len()).filter(|at| is_named(&self.roots[*at])));
            // A root outside this folder takes no part in the command.
            if named.is_empty() && (folder.starts_with(self.top.folder()) || !folder.is_dir()) {
                let error = Diagnostic::error(format!(
                    "`depends_on` refers to `{name}`, which is not a root module"
                ));
                let error = error
                    .help("run `esker roots` to list the root modules")
                    .suggest(name, self.roots.iter().map(|it| &it.name));
                return Err(error.at(*span).into());
            }
            for read in named {
                self.links.add(reader, read, &span.to_string())?;
            }
        }
        Ok(())
    }

    /// The sure links come first, and a guess gives way where it would close a cycle.
    fn link_readers(&mut self, reads: &[Vec<RemoteRead>]) -> Result {
        let mut found = Vec::new();
        for (reader, (root, reads)) in self.roots.iter().zip(reads).enumerate() {
            for read in reads {
                let place = way(self.top.folder(), &without_dots(&root.folder().join(&read.place)));
                let best = if read.is_certain { Fit::Exact } else { Fit::Likely };
                let candidates = self.directory.candidates(reader, &root.environment, read);
                found.extend(
                    candidates
                        .into_iter()
                        .map(|(at, fit)| (fit.min(best), reader, at, place.clone())),
                );
            }
        }
        found.sort_by_key(|it| std::cmp::Reverse(it.0));
        for (fit, reader, read, place) in found {
            match (fit > Fit::Possible).then(|| self.links.add(reader, read, &place)) {
                Some(Ok(())) => {}
                Some(Err(cycle)) if fit == Fit::Exact => return Err(cycle.into()),
                _ => drop(self.doubts[reader].insert(read)),
            }
        }
        Ok(())
    }
}

/// Within a folder that git ignores, it ignores everything.
fn ignored(top: &Environment) -> Result<BTreeSet<PathBuf>> {
    let ignored = Repository::discover(top).map(|it| it.ignored()).transpose()?;
    Ok(ignored.into_iter().flatten().collect())
}

/// `found` are the folders that look like roots, each with whether that is certain.
fn candidates(
    top: &Environment,
    settings: &Settings,
    found: impl Iterator<Item = (PathBuf, bool)>,
    folders: &ModuleFolders,
) -> Result<Vec<Candidate>> {
    let has_block = |folder: &Path| settings.roots.iter().any(|it| it.folder == folder);
    let found =
        found.filter(|(folder, _)| !has_block(folder) && settings.exclusions_of(folder).is_empty());
    let mut all = Vec::from_iter(found.map(|(folder, is_certain)| Candidate {
        root: Root::new(top.folder(), top.started_in(&folder), folders),
        is_certain,
        depends_on: Vec::new(),
    }));
    let mut problems = Diagnostics::new();
    for block in settings.roots.iter().filter(|it| {
        it.folder.starts_with(top.folder()) || !it.folder.starts_with(&settings.folder)
    }) {
        let root = Root::new(top.folder(), block.environment(top), folders);
        let is_taken = all.iter().any(|it| it.root.name == root.name);
        let refusal = match () {
            () if !block.folder.starts_with(&settings.folder) => {
                Some(format!("is not in the folder of `{FILE}`"))
            }
            () if folders.get(&root.environment.working_folder()).module.files.is_empty() => {
                Some(format!("has no configuration files in `{}`", root.path))
            }
            () if !settings.exclusions_of(&block.folder).is_empty() => {
                Some("is also left out by `exclude`".into())
            }
            () => is_taken.then(|| "has the name of another root".into()),
        };
        problems.extend(
            refusal.map(|it| {
                Diagnostic::error(format!("The root `{}` {it}", root.name)).at(block.span)
            }),
        );
        all.push(Candidate { root, is_certain: true, depends_on: block.depends_on.clone() });
    }
    all.sort_by(|a, b| a.root.name.cmp(&b.root.name));
    problems.or_ok(all)
}

/// The environment of the root that `-root` names: by its name in `.esker.hcl`, or by its path.
pub fn environment_of(top: &Environment, name: &str) -> Result<Environment> {
    let top = top.in_folder(Path::new("."))?;
    let (settings, folder) = (Settings::find(&top)?, real(&top.folder().join(name)));
    let by_name = settings.roots.iter().find(|it| it.name.as_deref() == Some(name));
    let in_folder: Vec<&RootBlock> =
        settings.roots.iter().filter(|it| it.folder == folder).collect();
    if let Some(block) = by_name.or_else(|| in_folder.iter().copied().find(|it| it.name.is_none()))
    {
        return Ok(block.environment(&top));
    }
    let names = Vec::from_iter(in_folder.iter().filter_map(|it| it.name.as_deref()));
    let error = Diagnostic::error(format!("There is no root module `{}`", name.escape_debug()));
    match names[..] {
        [] if folder.is_dir() => Ok(top.started_in(&folder)),
        [] => Err(error
            .help("run `esker roots` to list the root modules")
            .suggest(name, settings.roots.iter().filter_map(|it| it.name.as_ref()))
            .into()),
        _ => Err(error
            .help(format!("the root modules in that folder are `{}`", names.join("`, `")))
            .into()),
    }
}
