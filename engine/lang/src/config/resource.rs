//! `resource` and `data` blocks, and their provisioners.

use esker_value::{Diagnostic, Diagnostics, Mode, ResourceId};

use super::arguments::{Arguments, labels, provider_name};
use super::{ProviderName, Provisioner, Resource, lifecycle};
use crate::{Block, not_supported};

const RUN_LOCALLY: &str = "use a `local-exec` provisioner, which can run `ssh` or `scp`";

pub(super) fn decode(
    mode: Mode,
    block: Block,
    errors: &mut Diagnostics,
) -> Result<Resource, Diagnostic> {
    let [type_name, name] = labels(&block, ["TYPE", "NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let named =
        arguments.take("provider").and_then(|expr| arguments.errors.keep(provider_name(&expr)));
    let provider = named.unwrap_or_else(|| {
        let prefix = type_name.split_once('_').map_or(&*type_name, |(prefix, _)| prefix);
        ProviderName { local_name: prefix.into(), alias: None }
    });
    let (lifecycle, enabled) = arguments
        .single("lifecycle")
        .map(|it| lifecycle::of_resource(mode, it))
        .unwrap_or_default();
    let provisioners = match mode {
        Mode::Managed => provisioners(&mut arguments),
        Mode::Data | Mode::Ephemeral => Vec::new(),
    };
    Ok(Resource {
        id: ResourceId { mode, type_name, name },
        provider,
        repetition: arguments.repetition(enabled),
        lifecycle,
        check: None,
        depends_on: arguments.depends_on(),
        body: arguments.rest(),
        provisioners,
        span: arguments.span,
    })
}

pub(super) fn provisioners(arguments: &mut Arguments<'_>) -> Vec<Provisioner> {
    arguments.refuse_blocks("connection", RUN_LOCALLY);
    let blocks = arguments.blocks("provisioner");
    let decode = |block| {
        let decoded = provisioner(block, arguments.errors);
        arguments.errors.keep(decoded)
    };
    blocks.into_iter().filter_map(decode).collect()
}

fn provisioner(block: Block, errors: &mut Diagnostics) -> Result<Provisioner, Diagnostic> {
    let [kind] = labels(&block, ["local-exec"])?;
    if kind != "local-exec" {
        let error = not_supported(&format!("the `{kind}` provisioner"), RUN_LOCALLY);
        return Err(error.suggest(&kind, ["local-exec"]).at(block.span));
    }
    let mut arguments = Arguments::new(block, errors);
    arguments.refuse_blocks("connection", "remove it, as `local-exec` needs none");
    Ok(Provisioner {
        at_destroy: arguments.choice("when", "create", "destroy"),
        continues_on_failure: arguments.choice("on_failure", "fail", "continue"),
        body: arguments.rest(),
        span: arguments.span,
    })
}
