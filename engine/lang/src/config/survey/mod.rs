//! What a root module depends on outside its folder, as far as that can be told with nothing
//! installed and nothing planned. A fault in the configuration is no error here.

mod folder;
mod frame;
mod partial;
mod paths;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use esker_value::limits::{MODULE_CALLS, MODULE_DEPTH};
use esker_value::{Mode, Value};
pub use folder::{ModuleFolder, ModuleFolders, terragrunt_source};
use frame::{Frame, Instance};
pub use partial::{Partial, PartialSettings};
use paths::PathFinder;

use super::loader::joined;
use super::{ModuleCall, Resource, Surroundings, calls, files};

pub const REMOTE_STATE: &str = "terraform_remote_state";

#[derive(Default)]
pub struct Survey {
    /// The kind and the settings of its `backend` or `cloud` block.
    pub backend: Option<(String, PartialSettings)>,
    pub remote_states: Vec<RemoteRead>,
    /// The canonical paths of the root module and of all that it calls.
    pub modules: BTreeSet<PathBuf>,
    /// The files and folders that it may read. Each is absolute, or starts at its folder.
    pub paths: BTreeSet<Partial>,
    /// False if it may depend on more, because a file is broken or a `source` is not known.
    pub is_complete: bool,
}

/// One instance of a `terraform_remote_state` block.
pub struct RemoteRead {
    pub backend: Partial,
    pub config: PartialSettings,
    pub workspace: Partial,
    /// False if the block may turn out to have no instance.
    pub is_certain: bool,
    /// As in `main.tf:3`, from the root module's folder.
    pub place: String,
}

struct Surveyor<'a> {
    folders: &'a ModuleFolders,
    surroundings: &'a dyn Surroundings,
    paths: PathFinder<'a>,
    survey: Survey,
    calls: usize,
}

/// Whether a module or a block has any instances.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Existence {
    No,
    Perhaps,
    Yes,
}

impl RemoteRead {
    /// From the arguments of a data source, as a plan has evaluated them or the state has them.
    pub fn of(arguments: &Value) -> Self {
        let text = |name| arguments.get(name).and_then(Partial::of);
        Self {
            backend: text("backend").unwrap_or(Partial::ANY),
            config: arguments.get("config").map(PartialSettings::of).unwrap_or_default(),
            workspace: text("workspace").unwrap_or("default".into()),
            is_certain: true,
            place: String::new(),
        }
    }
}

impl Survey {
    /// Of the root module in the folder of the surroundings' environment.
    pub fn of(folders: &ModuleFolders, surroundings: &dyn Surroundings) -> Self {
        let (runtime, depth) = (surroundings.runtime(), Cell::new(0));
        let path = runtime.environment.working_folder();
        let root = folders.get(&path);
        let frame = Frame::root(&root.module, surroundings, &runtime, &depth);
        let backend = root.module.backend.as_ref().map(|block| {
            let mut settings = PartialSettings::default();
            frame.any_instance().add_settings(&mut settings, "", &block.settings);
            (block.kind.to_string(), settings)
        });
        let (modules, is_complete) = ([path].into(), root.is_whole);
        let survey = Self { backend, modules, is_complete, ..Self::default() };
        let paths = PathFinder { runtime: &runtime, found: BTreeSet::new() };
        let mut surveyor = Surveyor { folders, surroundings, paths, survey, calls: 0 };
        surveyor.module(&frame, Existence::Yes);
        Self { paths: surveyor.paths.found, ..surveyor.survey }
    }
}

impl Surveyor<'_> {
    fn module(&mut self, frame: &Frame<'_>, existence: Existence) {
        self.paths.module(frame);
        let resources = frame.module.resources.values().filter(|_| existence != Existence::No);
        for block in
            resources.filter(|it| it.id.mode == Mode::Data && it.id.type_name == REMOTE_STATE)
        {
            let instances = frame.instances(&block.repetition);
            let is_certain = existence == Existence::Yes && instances.is_some();
            for instance in instances.unwrap_or_else(|| vec![frame.any_instance()]) {
                let place = files::within(&frame.dir, &block.span.to_string());
                self.survey.remote_states.push(remote_read(&instance, block, is_certain, place));
            }
        }
        for call in frame.module.calls.values() {
            self.calls += 1;
            let is_too_large = self.calls > MODULE_CALLS || frame.path.len() > MODULE_DEPTH;
            if is_too_large || self.call(frame, call, existence).is_none() {
                self.survey.is_complete = false;
            }
        }
    }

    /// `None` if it cannot be told what the call leads to.
    fn call(&mut self, frame: &Frame<'_>, call: &ModuleCall, existence: Existence) -> Option<()> {
        let instance = frame.any_instance();
        let (source, version) = call.origin(|_, expr| Ok(instance.value(expr))).ok()??;
        let package = || {
            let path = frame.path.child(call.name.clone());
            self.surroundings.package(&path, &source, version.as_deref()).ok()
        };
        let dir =
            if calls::is_local(&source) { Some(joined(&frame.dir, &source)) } else { package() };
        let Some(dir) = dir else {
            self.paths.arguments(frame, &Vec::from_iter(call.arguments.values()));
            return Some(());
        };
        let path = self.paths.runtime.environment.resolve(&dir).canonicalize().ok()?;
        let folder = self.folders.get(&path);
        self.survey.modules.insert(path);
        let own = match frame.instances(&call.repetition) {
            Some(instances) if instances.is_empty() => Existence::No,
            Some(_) => Existence::Yes,
            None => Existence::Perhaps,
        };
        self.module(&frame.child(call, dir, &folder.module), existence.min(own));
        folder.is_whole.then_some(())
    }
}

fn remote_read(
    instance: &Instance<'_>,
    block: &Resource,
    is_certain: bool,
    place: String,
) -> RemoteRead {
    let argument = |name| block.body.attribute(name).map(|it| &it.value);
    let text = |name| argument(name).and_then(|it| instance.text(it));
    let mut config = PartialSettings::default();
    argument("config").into_iter().for_each(|it| instance.add_setting(&mut config, "", it));
    RemoteRead {
        backend: text("backend").unwrap_or(Partial::ANY),
        workspace: text("workspace").unwrap_or("default".into()),
        config,
        is_certain,
        place,
    }
}
