//! Provider configurations and resource types: which provider serves what, and how to reach it.

mod connection;
mod messages;
mod mock;
mod resolved;
mod resource_type;
mod static_scope;
mod table;

pub(crate) use messages::locate;
pub(crate) use resolved::ResolvedProvider;
pub(crate) use resource_type::ResourceType;
pub(crate) use table::Providers;
