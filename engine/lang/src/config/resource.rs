//! `resource`, `data`, `ephemeral` and `list` blocks.

use esker_value::{Diagnostic, Diagnostics, Mode, Path, ResourceId, Span};

use super::arguments::{Arguments, labels, provider_instance};
use super::{Ignored, Import, Listing, ProviderName, Repetition, Resource, lifecycle, provisioner};
use crate::{Block, Body};

pub(super) fn decode(
    mode: Mode,
    block: Block,
    errors: &mut Diagnostics,
) -> Result<Resource, Diagnostic> {
    let [type_name, name] = labels(&block, ["TYPE", "NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let named =
        arguments.take("provider").and_then(|expr| arguments.errors.keep(provider_instance(&expr)));
    let (named, provider_key) = named.unzip();
    let provider = named.unwrap_or_else(|| implied_provider(&type_name));
    let (lifecycle, enabled) = arguments
        .single("lifecycle")
        .map(|it| lifecycle::of_resource(mode, it))
        .unwrap_or_default();
    let provisioners = match mode {
        Mode::Managed => provisioner::decode_all(&mut arguments),
        Mode::Data | Mode::Ephemeral | Mode::List => Vec::new(),
    };
    Ok(Resource {
        id: ResourceId { mode, type_name, name },
        provider,
        provider_key: provider_key.flatten(),
        repetition: arguments.repetition(enabled),
        lifecycle,
        check: None,
        listing: None,
        is_unwritten: false,
        depends_on: arguments.depends_on(),
        body: arguments.rest(),
        provisioners,
        span: arguments.span,
    })
}

/// A `list` block.
pub(super) fn decode_list(block: Block, errors: &mut Diagnostics) -> Result<Resource, Diagnostic> {
    let [type_name, name] = labels(&block, ["TYPE", "NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let named = Some(arguments.required("provider")).filter(|expr| expr.span != arguments.span);
    let (named, provider_key) =
        named.and_then(|expr| arguments.errors.keep(provider_instance(&expr))).unzip();
    let listing = Listing {
        include_resource: arguments.take("include_resource"),
        limit: arguments.take("limit"),
    };
    let list = Resource {
        provider_key: provider_key.flatten(),
        repetition: arguments.repetition(None),
        body: arguments.single_block("config").map(|it| it.body).unwrap_or_default(),
        listing: Some(Box::new(listing)),
        ..empty(ResourceId { mode: Mode::List, type_name, name }, named, arguments.span)
    };
    arguments.finish();
    Ok(list)
}

/// Stands for the block that an `import` block's target lacks.
pub(super) fn unwritten(import: &Import) -> Resource {
    Resource {
        is_unwritten: true,
        ..empty(import.resource.clone(), import.provider.clone(), import.span)
    }
}

impl Resource {
    /// An unwritten block, as it is with these paths in `ignore_changes`.
    pub fn ignoring(&self, paths: &[Path]) -> Self {
        let mut resource = empty(self.id.clone(), Some(self.provider.clone()), self.span);
        if !paths.is_empty() {
            resource.lifecycle.ignore_changes =
                Ignored::Paths(paths.iter().map(|it| (it.clone(), self.span)).collect());
        }
        resource
    }
}

fn empty(id: ResourceId, provider: Option<ProviderName>, span: Span) -> Resource {
    Resource {
        provider: provider.unwrap_or_else(|| implied_provider(&id.type_name)),
        id,
        provider_key: None,
        repetition: Repetition::Single,
        depends_on: Vec::new(),
        body: Body::default(),
        provisioners: Vec::new(),
        lifecycle: Default::default(),
        check: None,
        listing: None,
        is_unwritten: false,
        span,
    }
}

/// The provider of a block that names none.
pub fn implied_provider(type_name: &str) -> ProviderName {
    let prefix = type_name.split_once('_').map_or(type_name, |(prefix, _)| prefix);
    ProviderName { local_name: prefix.into(), alias: None }
}
