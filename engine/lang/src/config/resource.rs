//! `resource` and `data` blocks.

use esker_value::{Diagnostic, Diagnostics, Mode, ResourceId};

use super::arguments::{Arguments, labels, provider_instance};
use super::{ProviderName, Resource, lifecycle, provisioner};
use crate::Block;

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
    let provider = named.unwrap_or_else(|| {
        let prefix = type_name.split_once('_').map_or(&*type_name, |(prefix, _)| prefix);
        ProviderName { local_name: prefix.into(), alias: None }
    });
    let (lifecycle, enabled) = arguments
        .single("lifecycle")
        .map(|it| lifecycle::of_resource(mode, it))
        .unwrap_or_default();
    let provisioners = match mode {
        Mode::Managed => provisioner::decode_all(&mut arguments),
        Mode::Data | Mode::Ephemeral => Vec::new(),
    };
    Ok(Resource {
        id: ResourceId { mode, type_name, name },
        provider,
        provider_key: provider_key.flatten(),
        repetition: arguments.repetition(enabled),
        lifecycle,
        check: None,
        depends_on: arguments.depends_on(),
        body: arguments.rest(),
        provisioners,
        span: arguments.span,
    })
}
