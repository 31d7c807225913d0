//! The `.hcl` files that lie beside Terraform files, and so are no configuration.
//!
//! One stray `.tf` file makes Esker ignore every `.hcl` file of its folder. So these files are
//! searched for what would be dangerous to lose: a backend, and the blocks of existing objects.

use std::collections::BTreeMap;
use std::path::Path;

use esker_value::{
    Address, Diagnostic, Diagnostics, Environment, InstanceKey, Mode, ModuleInstance, Region,
    ResourceId, Source, Span, is_identifier,
};

use super::{Config, ModuleNode, files, refactoring};
use crate::{Block, parse_body};

#[derive(Clone)]
pub struct IgnoredFile {
    pub name: String,
    /// False if it cannot be read or parsed, so that only the headers of its blocks are known.
    pub is_readable: bool,
    backend: Option<Span>,
    /// What its `resource`, `module`, `moved` and `removed` blocks name, relative to its module.
    subjects: Vec<(Region, Span)>,
}

impl IgnoredFile {
    pub(super) fn read(root: &Path, name: String) -> Self {
        // Another tool's file may hold secrets, so no error quotes it.
        let text = files::read_regular(&root.join(&name)).ok();
        let parse = |text: &str| parse_body(Source::confidential(&name, text)).ok();
        let whole = text.as_deref().and_then(parse);
        let is_readable = whole.is_some();
        let body = whole.or_else(|| parse(&block_headers(text.as_deref()?)));
        let blocks = || body.iter().flat_map(|body| &body.blocks);
        let settings = blocks().filter(|block| block.type_name == "terraform");
        let backend = settings
            .flat_map(|block| &block.body.blocks)
            .find(|block| block.type_name == "backend" || block.type_name == "cloud");
        Self {
            name,
            is_readable,
            backend: backend.map(|block| block.span),
            subjects: blocks().filter_map(|block| Some((subject(block)?, block.span))).collect(),
        }
    }

    /// The error for a file of the root module that says where the state is kept.
    pub(super) fn refuse_backend(&self) -> Option<Diagnostic> {
        Some(self.refusal("a backend", self.backend?))
    }

    fn refusal(&self, what: &str, span: Span) -> Diagnostic {
        let (name, stem) = (&self.name, self.name.strip_suffix(".hcl").unwrap_or(&self.name));
        Diagnostic::error(format!("`{name}` is ignored, but it declares {what}"))
            .detail(
                "In a folder that has `.tf`, `.tofu` or JSON configuration files, `.hcl` files \
                 are not configuration. Continuing without this file could destroy objects, or \
                 create them a second time.",
            )
            .help(format!(
                "rename it to `{stem}.tf` to use it, or to `{name}.off` to leave it out; if the \
                 module is meant to be in `.hcl` files, rename its other files to `.hcl`"
            ))
            .at(span)
    }

    /// Its subjects as addresses from the root, with no keys.
    fn subjects_in(&self, node: &ModuleNode) -> impl Iterator<Item = (Region, Span)> {
        // Sentinel has `module` blocks too. A call that the module makes anyway is not lost.
        let is_declared_anyway = |region: &Region| match (&region.resource, &region.module[..]) {
            (None, [call]) => {
                node.children.contains_key(&call.name) && !files::is_override(&self.name)
            }
            // A template may write another module's block of the same name.
            (Some((id, _)), []) => !self.is_readable && node.module.resources.contains_key(id),
            _ => false,
        };
        let module = ModuleInstance::from(&node.path);
        let subjects = self.subjects.iter().filter(move |(region, _)| !is_declared_anyway(region));
        subjects.map(move |(region, span)| (region.within(&module).without_keys(), *span))
    }
}

/// Each line that opens a `resource` or `module` block as an empty block, and the others blank. A
/// syntax error in a file must not hide what it declares.
fn block_headers(text: &str) -> String {
    let header = |line: &str| {
        let words = Vec::from_iter(line.split_once('{')?.0.split_whitespace());
        let (keyword, labels) = words.split_first()?;
        let labels = Vec::from_iter(labels.iter().map(|label| label.trim_matches('"')));
        (["resource", "module"].contains(keyword) && labels.iter().all(|it| is_identifier(it)))
            .then(|| format!("{keyword} {} {{}}", labels.join(" ")))
    };
    text.lines().map(|line| header(line).unwrap_or_default() + "\n").collect()
}

fn subject(block: &Block) -> Option<Region> {
    match (block.type_name.as_str(), &block.labels[..]) {
        ("resource", [type_name, name]) => {
            let (type_name, name) = (type_name.text.clone(), name.text.clone());
            let id = ResourceId { mode: Mode::Managed, type_name, name };
            Some(Region { module: ModuleInstance::root(), resource: Some((id, InstanceKey::None)) })
        }
        ("module", [name]) => {
            let module = ModuleInstance::root().child(name.text.clone(), InstanceKey::None);
            Some(Region { module, resource: None })
        }
        ("moved" | "removed", []) => {
            refactoring::region(&block.body.attribute("from")?.value, "from").ok()
        }
        _ => None,
    }
}

/// The errors for ignored files of the root module that declare a backend.
pub fn refuse_ignored_backends(environment: &Environment) -> Result<(), Diagnostics> {
    let root = &environment.working_folder();
    let names = files::read_folder(root, ".", &mut Diagnostics::new()).ignored.into_iter();
    let errors = names.filter_map(|name| IgnoredFile::read(root, name).refuse_backend());
    errors.collect::<Diagnostics>().or_ok(())
}

impl Config {
    /// An error for each ignored file that has the block of one of these stored objects.
    pub fn refuse_ignored_blocks<'a>(
        &self,
        stored: impl Iterator<Item = &'a Address>,
    ) -> Diagnostics {
        let mut declared = BTreeMap::new();
        for node in &self.modules {
            for file in self.ignored_files.get(&node.dir).into_iter().flatten() {
                declared.extend(file.subjects_in(node).map(|(region, at)| (region, (file, at))));
            }
        }
        if declared.is_empty() {
            return Diagnostics::new();
        }
        let mut errors = BTreeMap::new();
        for address in stored.filter(|address| address.resource.mode == Mode::Managed) {
            let mut regions = Region::from(address.clone()).without_keys().and_outwards();
            if let Some((file, span)) = regions.find_map(|region| declared.get(&region)) {
                let what = || format!("{address}, which is in the state");
                errors.entry(&file.name).or_insert_with(|| file.refusal(&what(), *span));
            }
        }
        errors.into_values().collect()
    }
}
