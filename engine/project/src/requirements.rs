//! Which providers a root module needs, found with no provider installed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_core::{Engine, Need};
use esker_install::LockFile;
use esker_lang::{Config, Constraints, InputFlag, ModuleId};
use esker_state::State;
use esker_value::ProviderSource;

use crate::load::{Loader, Purpose};
use crate::project::Project;
use crate::providers::pins;
use crate::result::Result;

pub struct Requirements {
    pub(crate) config: Arc<Config>,
    pub(crate) engine: Engine,
    pub(crate) needs: Vec<Need>,
    pub(crate) lock: LockFile,
    pub(crate) state: State,
}

/// What one module needs itself, and the modules that it calls.
pub struct ModuleRequirements {
    pub providers: BTreeMap<ProviderSource, Constraints>,
    pub children: BTreeMap<String, ModuleRequirements>,
}

impl Requirements {
    pub fn find(project: &Project, variables: &[InputFlag]) -> Result<Self> {
        let purpose = Purpose::Installing { installer: None, upgrades: false };
        let (config, problems) =
            Loader::new(project, variables).for_purpose(purpose).config_and_inputs()?;
        project.prompter().check(problems)?;
        // It must work after `init -backend=false` too, and the state only adds providers that are on their way out.
        let state = project.state().unchecked().and_then(|it| Ok(it.read()?)).unwrap_or_default();
        let lock = LockFile::read(project.environment())?;
        let engine = pins::obeyed(project.engine(), &[&config], &lock, false);
        Ok(Self { needs: engine.needs(&[&config], &state), config, engine, lock, state })
    }

    pub fn of_configuration(&self) -> ModuleRequirements {
        self.of_module(0)
    }

    pub fn of_state(&self) -> BTreeSet<&ProviderSource> {
        self.state.objects.values().map(|object| &object.provider.source).collect()
    }

    fn of_module(&self, id: ModuleId) -> ModuleRequirements {
        let (node, mut providers) = (&self.config.modules[id], BTreeMap::<_, Constraints>::new());
        let module = &node.module;
        let required =
            module.required_providers.iter().map(|(name, it)| (name, it.version.as_deref()));
        let configured =
            module.provider_blocks.values().map(|it| (&it.name.local_name, it.version.as_deref()));
        let used = module.resources.values().map(|it| (&it.provider.local_name, None));
        let (locked, stored) =
            (Vec::from_iter(self.lock.versions().map(|it| it.0)), Vec::from_iter(self.of_state()));
        for (name, version) in required.chain(configured).chain(used) {
            let source = self.engine.source_in(module, name).as_among(&[&locked, &stored]);
            providers.entry(source).or_default().add_of_provider(version.unwrap_or_default());
        }
        let children = node
            .children
            .iter()
            .map(|(name, child)| (format!("module.{name}"), self.of_module(*child)));
        ModuleRequirements { providers, children: children.collect() }
    }
}
