//! Asking a provider for an object as it is now.

use esker_provider::protocol::{self, CancellationToken, ImportRequest, ReadRequest};
use esker_value::{Address, Diagnostic, Diagnostics, Value};

use super::agreement::storable;
use super::block::Block;
use super::marks::unmarked;
use crate::problems::{Problems, Result};
use crate::providers::ResourceType;

/// Reads a stored object again, and gives it with its marks. Its value is null if it is gone.
/// `located` points the provider's problems at the object.
pub(crate) async fn read(
    ty: &ResourceType,
    stored: &protocol::Instance,
    cancel: &CancellationToken,
    warnings: &Problems,
    located: impl Fn(Diagnostics) -> Diagnostics,
) -> Result<protocol::Instance> {
    let answer = ty.connection()?.read(ReadRequest::new(&ty.name, &unmarked(stored), cancel)).await;
    warnings.check(located(answer.diagnostics))?;
    let value = &answer.object.value;
    if *value == stored.value {
        return Ok(protocol::Instance { value: stored.value.clone(), ..answer.object });
    }
    if !value.is_null() {
        ty.check_object(value).map_err(|error| located(error.into()))?;
    }
    let value = ty.schema.block.mark_secrets(storable(value).with_marks_of(&stored.value));
    Ok(protocol::Instance { value, ..answer.object })
}

/// Reads the object with an id or an identity, and gives it with the marks of its schema and of `config`.
pub(crate) async fn import(
    Block { resource, ty, .. }: &Block,
    address: &Address,
    id: &Value,
    config: &Value,
    warnings: &Problems,
) -> Result<protocol::Instance> {
    let located = |problems| ty.locate(problems, Some(resource), address, &[config, id]);
    let (connection, cancel) = (ty.connection()?, CancellationToken::new());
    let (noun, identity) = match id.as_str() {
        Some(_) => ("id", None),
        None => ("identity", Some(ty.identity(id).await.map_err(located)?)),
    };
    let request =
        ImportRequest::new(&ty.name, id.as_str().unwrap_or_default(), identity.as_ref(), &cancel);
    let found = connection.import(request).await;
    warnings.check(located(found.diagnostics))?;
    let read = connection.read(ReadRequest::new(&ty.name, &found.object, &cancel)).await;
    warnings.check(located(read.diagnostics))?;
    let value = &read.object.value;
    if value.is_null() {
        let error = Diagnostic::error(format!("There is no `{}` with the {noun} {id}", ty.name));
        return Err(error.about(address).into());
    }
    ty.check_object(value)?;
    let value = ty.schema.block.mark_secrets(storable(value).with_marks_of(config));
    Ok(protocol::Instance { value, ..read.object })
}
