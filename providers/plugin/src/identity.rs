//! An object's identity, between the state's JSON and the protocol.

use esker_value::json::{self, Typed};
use esker_value::{Diagnostic, Identity, Type, Value};

use crate::Result;
use crate::catalog::Catalog;
use crate::msgpack::{decode, encode};
use crate::process::Process;
use crate::wire::{self, IdentityData, Method, problems};

/// The identity of one resource type.
pub struct IdentitySchema<'a> {
    type_name: &'a str,
    /// Its version and its type, or `None` if the resource type has no identity.
    current: Option<(u64, Type)>,
}

impl<'a> IdentitySchema<'a> {
    pub fn of(catalog: &Catalog, type_name: &'a str) -> Result<Self> {
        let current =
            catalog.identity(type_name)?.map(|(version, ty)| (version, ty.without_optional()));
        Ok(Self { type_name, current })
    }

    /// What to send for the identity of an `import` block.
    pub fn encode_value(&self, value: &Value) -> Option<IdentityData> {
        self.current.map(|(_, ty)| IdentityData { data: encode(value, ty) })
    }

    /// The version and the value of one that the provider gave. One that is not known yet is left out.
    pub fn decode_value(&self, given: Option<IdentityData>) -> Result<Option<(u64, Value)>> {
        let Some((given, (version, ty))) = given.zip(self.current) else { return Ok(None) };
        let value = decode(given.data, ty)?;
        Ok((!value.is_null() && !value.has_unknown()).then_some((version, value)))
    }

    /// What to send for a stored identity. The provider first upgrades one of an earlier version.
    pub async fn encode(
        &self,
        stored: Option<&Identity>,
        process: &Process,
    ) -> Result<Option<IdentityData>> {
        let Some((stored, (version, ty))) = stored.zip(self.current) else { return Ok(None) };
        if stored.version > version {
            return Err(Diagnostic::error(format!(
                "A newer version of the provider stored this `{}`",
                self.type_name
            ))
            .detail(format!(
                "The stored identity has version {}, but this provider supports only versions up to {version}.",
                stored.version
            ))
            .help("upgrade the provider with `esker init -upgrade`")
            .into());
        }
        if stored.version == version {
            return Ok(Some(IdentityData { data: encode(&json::decode(&stored.json, ty)?, ty) }));
        }
        let request = wire::Upgrade {
            type_name: self.type_name.into(),
            version: stored.version.try_into()?,
            state: Some(wire::RawState { json: stored.json.clone().into() }),
        };
        let wire::UpgradedIdentity { identity, diagnostics } =
            process.call(Method::UPGRADE_IDENTITY, request).await?;
        problems(diagnostics).or_ok(identity)
    }

    /// What to store for one that the provider gave.
    pub fn decode(
        &self,
        given: Option<IdentityData>,
        earlier: Option<&Identity>,
    ) -> Result<Option<Identity>> {
        let Some(((version, value), (_, ty))) = self.decode_value(given)?.zip(self.current) else {
            return Ok(None);
        };
        // Terraform escapes other characters, and other text would count as a change to the state.
        let is_same = |it: &&Identity| {
            it.version == version && json::decode(&it.json, ty).is_ok_and(|old: Value| old == value)
        };
        Ok(Some(match earlier.filter(is_same) {
            Some(same) => same.clone(),
            None => Identity { version, json: serde_json::to_string(&Typed(&value, ty))? },
        }))
    }
}
