//! The `import` blocks for what a query has found.

use std::collections::{BTreeMap, HashSet};

use esker_core::{Listed, Listing};
use esker_emit::{Block, Expression, Identifiers};
use esker_lang::Module;
use esker_value::{InstanceKey, Mode, ResourceId, Text, Value};

use super::inventory::set_attributes;

/// The blocks that were generated for one object.
pub struct Adoption {
    pub resource: ResourceId,
    pub import_block: String,
    pub resource_block: String,
}

pub(super) struct ImportBlocks<'a> {
    root: &'a Module,
    names: BTreeMap<Text, Identifiers>,
    /// Two lists may find one object, which must not be imported twice.
    seen: HashSet<(Text, Value)>,
    /// Otherwise blocks are numbered, as Terraform does it.
    uses_display_names: bool,
}

impl<'a> ImportBlocks<'a> {
    pub fn new(root: &'a Module, uses_display_names: bool) -> Self {
        Self { root, names: BTreeMap::new(), seen: HashSet::new(), uses_display_names }
    }

    /// For the object at a position of a listing. `instance` counts the instances of the `list` block.
    /// Its `resource_block` is still empty.
    pub fn add(
        &mut self,
        listing: &Listing,
        instance: usize,
        position: usize,
        found: &Listed,
    ) -> Option<Adoption> {
        let ResourceId { type_name, name, .. } = &listing.address.resource;
        self.seen.insert((type_name.clone(), found.identity.clone())).then_some(())?;
        let name = match listing.address.key {
            _ if self.uses_display_names && found.display_name.contains(char::is_alphanumeric) => {
                words_of(&found.display_name)
            }
            InstanceKey::None => format!("{name}_{position}"),
            _ => format!("{name}_{instance}_{position}"),
        };
        let taken =
            self.root.resources.keys().chain(self.root.imports.iter().map(|it| &it.resource));
        let taken = taken
            .filter(|it| it.mode == Mode::Managed && it.type_name == *type_name)
            .map(|it| it.name.as_str());
        let name = self
            .names
            .entry(type_name.clone())
            .or_insert_with(|| Identifiers::besides(taken))
            .take(&name);

        let given = set_attributes(&found.identity);
        let id = match &found.import_id {
            Some(id) => ("id".into(), Expression::Text(id.to_string())),
            None => (
                "identity".into(),
                Expression::Object(
                    given.map(|(name, it)| (name.to_string(), Expression::literal(it))).collect(),
                ),
            ),
        };
        let arguments = vec![
            ("to".into(), Expression::reference([type_name.as_str(), &name])),
            ("provider".into(), Expression::reference(listing.provider.to_string().split('.'))),
            id,
        ];
        Some(Adoption {
            resource: ResourceId {
                mode: Mode::Managed,
                type_name: type_name.clone(),
                name: name.as_str().into(),
            },
            import_block: Block::new("import", [], arguments).to_string(),
            resource_block: String::new(),
        })
    }
}

/// `Web (vpc-1)` gives `web_vpc_1`.
fn words_of(text: &str) -> String {
    Vec::from_iter(
        text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()),
    )
    .join("_")
}
