//! One root module of a repository.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use esker_lang::{InputFlag, ModuleFolders, Partial, RemoteRead, Survey};
use esker_value::{Environment, Text};

use super::footprint::Footprint;
use super::place::Place;

use crate::load::Loader;

use crate::paths::way;
use crate::prompter::Silence;
use crate::result::Result;
use crate::session::{Invocation, Session};
use crate::state::record::Record;
use crate::state::{LOCAL, declared, overrides, terraform};

pub struct Root {
    /// Its path, unless `.esker.hcl` gives it another name.
    pub name: String,
    /// From the folder in which the roots were looked for, with `/` between the names.
    pub path: String,
    /// `None` if the selection cannot be read, which the command itself reports.
    pub workspace: Option<String>,
    pub(super) environment: Environment,
    variables: BTreeSet<Text>,
}

/// What reading a root's files has shown.
pub(super) struct Findings {
    pub place: Place,
    pub reads: Vec<RemoteRead>,
    pub footprint: Footprint,
    pub modules: BTreeSet<std::path::PathBuf>,
}

impl Root {
    pub(super) fn new(top: &Path, environment: Environment, folders: &ModuleFolders) -> Self {
        let path = way(top, environment.folder());
        let name =
            environment.profile().and_then(|it| it.name.clone()).unwrap_or_else(|| path.clone());
        let variables =
            folders.get(&environment.working_folder()).module.variables.keys().cloned().collect();
        let workspace = crate::state::workspace::selected(&environment, &Silence).ok();
        Self { name, path, workspace, environment, variables }
    }

    pub fn folder(&self) -> &Path {
        self.environment.folder()
    }

    pub(super) fn declares(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    /// The flags without each `-var` that is for other roots. A file is where the command was run.
    pub(super) fn own_flags(&self, top: &Path, flags: &[InputFlag]) -> Vec<InputFlag> {
        let own = flags.iter().filter_map(|flag| match flag {
            InputFlag::File(path) if path.is_relative() => {
                Some(InputFlag::File(Path::new(&way(self.folder(), top)).join(path)))
            }
            InputFlag::Var(text) if text.split_once('=').is_some_and(|it| !self.declares(it.0)) => {
                None
            }
            _ => Some(flag.clone()),
        });
        own.collect()
    }

    pub(super) fn survey(
        &self,
        session: &Session,
        flags: Vec<InputFlag>,
        folders: &ModuleFolders,
    ) -> Result<Findings> {
        let invocation = Invocation { variables: flags.clone(), ..Invocation::default() };
        let project = session.open(self.environment.clone(), Arc::new(Silence), invocation)?;
        let survey = Survey::of(folders, &Loader::new(&project, &flags));
        let footprint = Footprint::new(&survey, &self.environment, &flags);
        let place = self.place(&survey);
        Ok(Findings { place, footprint, reads: survey.remote_states, modules: survey.modules })
    }

    /// The block's settings, with those that `init` has been given or will be.
    fn place(&self, survey: &Survey) -> Place {
        let environment = &self.environment;
        let (kind, mut settings) =
            survey.backend.clone().unwrap_or((LOCAL.into(), Default::default()));
        let is_same_kind = |it: &Record| it.kind() == kind;
        let own = Record::read(environment).ok().flatten().filter(is_same_kind);
        let terraforms = || {
            let mut record = terraform::recorded_backend(environment).ok()?.filter(is_same_kind)?;
            record
                .overriding
                .retain(|name, _| settings.get(name).is_none_or(|it| it.known().is_none()));
            Some(record)
        };
        let recorded = own.or_else(terraforms).into_iter().flat_map(|it| it.overriding);
        for (name, value) in recorded.chain(overrides::of_profile(environment).unwrap_or_default())
        {
            settings.add(&name, &declared::to_value(&value));
        }
        let workspace = self.workspace.as_deref().map_or(Partial::ANY, Into::into);
        Place::new(&kind, &settings, &workspace, environment)
            .with_database_in(self.folder(), &workspace)
    }
}
