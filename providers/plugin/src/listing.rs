//! Asking a provider for the objects of a type.

use esker_provider::protocol::{ListRequest, Listed};
use esker_value::{Diagnostics, Mode};

use crate::Result;
use crate::catalog::Catalog;
use crate::identity::IdentitySchema;
use crate::msgpack::{decode, encode};
use crate::objects::without_write_only;
use crate::process::Process;
use crate::wire::{self, Method, problems};

/// Gives the objects, and the provider's warnings.
pub async fn list(
    process: &Process,
    catalog: &Catalog,
    request: ListRequest<'_>,
) -> Result<(Vec<Listed>, Diagnostics)> {
    let ListRequest { type_name, config, includes_objects, limit, .. } = request;
    let config = encode(config, catalog.schema(Mode::List, type_name)?.ty());
    let request = wire::List {
        type_name: type_name.into(),
        config,
        includes_objects,
        limit: limit.try_into()?,
    };
    let (mut events, mut reported) = (Vec::new(), Diagnostics::new());
    let receive = |mut event: wire::ListEvent| {
        let more = problems(std::mem::take(&mut event.diagnostics));
        let has_failed = more.has_errors();
        reported.extend(more);
        events.extend(event.identity.is_some().then_some(event));
        !has_failed && events.len() < limit
    };
    process.call_streaming(Method::LIST, request, receive).await?;
    reported.clone().or_ok(())?;

    let (schema, identities) =
        (catalog.schema(Mode::Managed, type_name)?, IdentitySchema::of(catalog, type_name)?);
    let mut listed = Vec::new();
    for wire::ListEvent { identity, display_name, state, .. } in events {
        let Some((identity_version, identity)) = identities.decode_value(identity)? else {
            continue;
        };
        let object = state
            .filter(|_| includes_objects)
            .map(|it| decode(Some(it), schema.ty()))
            .transpose()?;
        let object =
            object.filter(|it| !it.is_null()).map(|it| without_write_only(&schema.block, &it));
        listed.push(Listed { display_name, identity, identity_version, import_id: None, object });
    }
    Ok((listed, reported))
}
