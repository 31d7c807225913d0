//! A module's folder, parsed once for all the root modules that call it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use esker_value::{Diagnostics, Source, read_text};
use foldhash::HashMap;

use super::partial::Partial;
use crate::config::{Module, calls, files, module};
use crate::syntax::Kind;
use crate::{Expr, parse_body};

pub struct ModuleFolder {
    pub module: Module,
    /// False if a file could not be read or parsed.
    pub is_whole: bool,
}

type Slot = Arc<OnceLock<Arc<ModuleFolder>>>;

/// By their canonical paths.
#[derive(Default)]
pub struct ModuleFolders(Mutex<HashMap<PathBuf, Slot>>);

impl ModuleFolders {
    pub fn get(&self, folder: &Path) -> Arc<ModuleFolder> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(folder.into()).or_default().clone();
        drop(slots);
        slot.get_or_init(|| Arc::new(ModuleFolder::read(folder))).clone()
    }
}

impl ModuleFolder {
    fn read(folder: &Path) -> Self {
        let mut errors = Diagnostics::new();
        let sources = files::read_folder(folder, ".", &mut errors).sources;
        let bodies = sources.iter().zip(files::parse_all(&sources));
        let parsed = bodies.filter_map(|(source, body)| Some((*source, errors.keep(body)?)));
        let module = module::assemble(parsed.collect(), &mut Diagnostics::new());
        Self { module, is_whole: errors.is_empty() }
    }

    /// The relative paths that its `module` blocks have as constants.
    pub fn local_sources(&self) -> impl Iterator<Item = &str> {
        let sources = self.module.calls.values().filter_map(|it| it.source.as_literal_text());
        sources.map(|it| it.as_str()).filter(|it| calls::is_local(it))
    }
}

/// The `source` of the `terraform` block in one of Terragrunt's files.
pub fn terragrunt_source(file: &Path) -> Option<Partial> {
    fn written(expr: &Expr) -> Partial {
        match &expr.kind {
            Kind::Template(parts) => parts.iter().map(written).fold("".into(), Partial::then),
            _ => expr.as_literal_text().map_or(Partial::ANY, |it| it.as_str().into()),
        }
    }
    let text = read_text(file).ok().filter(|it| it.contains("source"))?;
    let body = parse_body(Source::new(file.to_string_lossy(), text)).ok()?;
    let block = body.blocks.iter().find(|it| it.type_name == "terraform")?;
    Some(written(&block.body.attribute("source")?.value))
}
