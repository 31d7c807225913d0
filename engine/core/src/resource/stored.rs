//! From an object in the state to the value that its provider's current schema gives it.

use esker_provider::protocol::{self, Answer, MoveRequest, UpgradeRequest};
use esker_state::Object;
use esker_value::{Diagnostic, Diagnostics, Mode};

use super::marks::mark_repeated_secrets;
use crate::problems::Result;
use crate::providers::ResourceType;

/// Decodes a stored object through its provider's upgraders, and gives it with its marks.
pub(crate) async fn load(ty: &ResourceType, object: &Object) -> Result<protocol::Instance> {
    Ok(load_with_warnings(ty, object).await?.0)
}

/// The same, with what the provider has to say about the upgrade.
pub(crate) async fn load_with_warnings(
    ty: &ResourceType,
    object: &Object,
) -> Result<(protocol::Instance, Diagnostics)> {
    let contents = object.payload.contents()?;
    if ty.mode == Mode::Data {
        // Data sources have no upgraders, as every plan reads them anew.
        let value = contents.value(Some(ty.schema.ty()))?;
        return Ok((ty.schema.block.mark_secrets(value).into(), Diagnostics::new()));
    }
    let (stored, current) = (contents.schema_version, ty.schema.version);
    if stored > current {
        let error = Diagnostic::error(format!(
            "This `{}` was saved by a newer version of the provider",
            ty.name
        ))
        .detail(format!("Its schema version is {stored}, and this provider reads up to {current}."))
        .help(
            "upgrade the provider with `esker init -upgrade`, or upgrade Esker if the provider is built in",
        );
        return Err(with_pin_advice(ty, error.into()));
    }
    let request = UpgradeRequest::new(&ty.name, stored, contents.attributes);
    let upgraded = match ty.connection() {
        Ok(connection)
            if let Some(Answer { object, diagnostics, .. }) = connection.upgrade(request).await =>
        {
            diagnostics.clone().or_ok((object.value, diagnostics))
        }
        _ => ty.provider.upgrade(request).await.map(|value| (value, Diagnostics::new())),
    };
    let (value, warnings) = upgraded.map_err(|errors| with_pin_advice(ty, errors))?;
    ty.check_object(&value)?;
    let mut value = contents.mark(value);
    if stored < current && contents.has_secrets() {
        value = mark_repeated_secrets(value, &object.value()?);
    }
    let (value, private, identity) =
        (ty.schema.block.mark_secrets(value), contents.private, contents.identity);
    Ok((protocol::Instance { value, private, identity }, warnings))
}

/// A binary may be pinned to a version that cannot read what the built-in provider stored.
fn with_pin_advice(ty: &ResourceType, errors: Diagnostics) -> Diagnostics {
    let Some(version) = ty.pinned_out_version else { return errors };
    errors.map(|error| {
        error.help(format!(
            "if the built-in provider saved this object, allow version {version} in \
             `required_providers`, and run `esker init -upgrade`"
        ))
    })
}

/// Has the provider convert an object that a `moved` block takes from `old_type` to `ty`, and gives
/// it with the provider's warnings.
pub(crate) async fn change_type(
    ty: &ResourceType,
    old_type: &str,
    object: &Object,
) -> Result<(Object, Diagnostics)> {
    let contents = object.payload.contents()?;
    let stored = UpgradeRequest::new(old_type, contents.schema_version, contents.attributes);
    let request = MoveRequest::new(
        &ty.name,
        &object.provider.source,
        stored,
        &contents.private,
        contents.identity.as_ref(),
    );
    let Answer { object: moved, diagnostics, .. } =
        ty.provider.move_object(request).await?.ok_or_else(|| {
            Diagnostic::error(format!("A `{old_type}` cannot move to a `{}`", ty.name))
                .detail("The provider cannot convert between these resource types.")
                .help(
                    "remove the resource from the state with a `removed` block, and import it \
                     again with an `import` block",
                )
        })?;
    diagnostics.clone().or_ok(())?;
    ty.check_object(&moved.value)?;
    let value = ty.schema.block.mark_secrets(mark_repeated_secrets(moved.value, &object.value()?));
    Ok((
        ty.store(&protocol::Instance { value, ..moved }, object.status, Some(object))?,
        diagnostics,
    ))
}
