//! The messages of the plugin protocol, with only the fields that Esker uses. Versions 5 and 6
//! differ in the names of some calls, and in the last fields of an attribute.

/// Declares protobuf messages, with a line for each field: `name: Type [prost's kind] = "tag"`.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $ty:ty [$($kind:tt)*] = $tag:tt,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name {
            $($(#[$field_doc])* #[prost($($kind)*, tag = $tag)] pub $field: $ty,)*
        }
    )*};
}

mod calls;
mod common;
pub mod schema;

pub use calls::*;
pub use common::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five = 5,
    Six = 6,
}

impl Protocol {
    pub fn from_number(number: u8) -> Option<Self> {
        [Self::Five, Self::Six].into_iter().find(|it| *it as u8 == number)
    }
}

/// The name of a call in protocols 5 and 6.
#[derive(Clone, Copy)]
pub struct Method(&'static str, &'static str);

impl Method {
    pub const GET_SCHEMA: Self = Self("GetSchema", "GetProviderSchema");
    pub const VALIDATE_SETTINGS: Self = Self("PrepareProviderConfig", "ValidateProviderConfig");
    pub const CONFIGURE: Self = Self("Configure", "ConfigureProvider");
    pub const VALIDATE: Self = Self("ValidateResourceTypeConfig", "ValidateResourceConfig");
    pub const VALIDATE_DATA: Self = Self("ValidateDataSourceConfig", "ValidateDataResourceConfig");
    pub const VALIDATE_EPHEMERAL: Self = Self::in_both("ValidateEphemeralResourceConfig");
    pub const UPGRADE: Self = Self::in_both("UpgradeResourceState");
    pub const GET_IDENTITY_SCHEMAS: Self = Self::in_both("GetResourceIdentitySchemas");
    pub const UPGRADE_IDENTITY: Self = Self::in_both("UpgradeResourceIdentity");
    pub const MOVE: Self = Self::in_both("MoveResourceState");
    pub const READ: Self = Self::in_both("ReadResource");
    pub const PLAN: Self = Self::in_both("PlanResourceChange");
    pub const APPLY: Self = Self::in_both("ApplyResourceChange");
    pub const IMPORT: Self = Self::in_both("ImportResourceState");
    pub const READ_DATA: Self = Self::in_both("ReadDataSource");
    pub const VALIDATE_LIST: Self = Self::in_both("ValidateListResourceConfig");
    pub const LIST: Self = Self::in_both("ListResource");
    pub const OPEN: Self = Self::in_both("OpenEphemeralResource");
    pub const RENEW: Self = Self::in_both("RenewEphemeralResource");
    pub const CLOSE: Self = Self::in_both("CloseEphemeralResource");
    pub const CALL_FUNCTION: Self = Self::in_both("CallFunction");
    pub const STOP: Self = Self("Stop", "StopProvider");

    const fn in_both(name: &'static str) -> Self {
        Self(name, name)
    }

    pub fn path(self, protocol: Protocol) -> String {
        let name = if protocol == Protocol::Five { self.0 } else { self.1 };
        format!("/tfplugin{}.Provider/{name}", protocol as u8)
    }
}
