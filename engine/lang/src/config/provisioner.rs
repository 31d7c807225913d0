//! `provisioner` blocks, and the `connection` blocks that go with them.

use esker_value::{Diagnostic, Diagnostics, Span};

use super::arguments::{Arguments, labels};
use crate::{Block, Body};

const CONNECTION: &str = "connection";

/// One that runs at destroy refers only to `self`, `count.index`, `each.key`, `path` and `terraform`.
#[derive(Clone)]
pub struct Provisioner {
    pub kind: ProvisionerKind,
    pub at_destroy: bool,
    pub continues_on_failure: bool,
    /// Without `when` and `on_failure`. If the provisioner connects to a machine, this has one
    /// `connection` block, with the arguments of its own and of its resource's.
    pub body: Body,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProvisionerKind {
    LocalExec,
    RemoteExec,
    File,
}

impl ProvisionerKind {
    const ALL: [Self; 3] = [Self::LocalExec, Self::RemoteExec, Self::File];

    pub fn name(self) -> &'static str {
        match self {
            Self::LocalExec => "local-exec",
            Self::RemoteExec => "remote-exec",
            Self::File => "file",
        }
    }
}

impl Provisioner {
    /// Its body without the connection.
    pub fn own_arguments(&self) -> Body {
        let mut body = self.body.clone();
        body.blocks.retain(|block| block.type_name != CONNECTION);
        body
    }
}

/// Those of a `resource` or `removed` block.
pub(super) fn decode_all(arguments: &mut Arguments<'_>) -> Vec<Provisioner> {
    let shared = arguments.single_block(CONNECTION);
    let blocks = arguments.blocks("provisioner");
    let decode = |block| {
        let decoded = decode(block, shared.as_ref(), arguments.errors);
        arguments.errors.keep(decoded)
    };
    blocks.into_iter().filter_map(decode).collect()
}

fn decode(
    block: Block,
    shared: Option<&Block>,
    errors: &mut Diagnostics,
) -> Result<Provisioner, Diagnostic> {
    let [name] = labels(&block, ["TYPE"])?;
    let kind =
        ProvisionerKind::ALL.into_iter().find(|kind| name == kind.name()).ok_or_else(|| {
            Diagnostic::error(format!("There is no provisioner `{name}`"))
                .help("the provisioners are `local-exec`, `remote-exec` and `file`")
                .suggest(&name, ProvisionerKind::ALL.map(ProvisionerKind::name))
                .at(block.span)
        })?;
    let mut arguments = Arguments::new(block, errors);
    let connection = merged(shared, arguments.single_block(CONNECTION));
    let at_destroy = arguments.choice("when", "create", "destroy");
    let continues_on_failure = arguments.choice("on_failure", "fail", "continue");
    let mut body = arguments.rest();
    body.blocks.extend(connection.filter(|_| kind != ProvisionerKind::LocalExec));
    Ok(Provisioner { kind, at_destroy, continues_on_failure, body, span: arguments.span })
}

/// The provisioner's own arguments take the place of its resource's.
fn merged(shared: Option<&Block>, own: Option<Block>) -> Option<Block> {
    let (Some(shared), Some(own)) = (shared, &own) else { return own.or(shared.cloned()) };
    let mut block = own.clone();
    let inherited =
        shared.body.attributes.iter().filter(|it| own.body.attribute(&it.name).is_none());
    block.body.attributes.extend(inherited.cloned());
    Some(block)
}
