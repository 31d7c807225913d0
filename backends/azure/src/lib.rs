//! The backend `azurerm`. Internal.

mod account;
mod cloud;
mod container;
mod identity;
mod store;

pub use store::open;
