//! Simulators of the services that Esker talks to, for its tests and examples. Each stands behind
//! a real socket on loopback, and can be made to fail.

#![allow(clippy::disallowed_methods, reason = "tests set simulators up through the environment")]

pub mod forge;
pub mod hcp_state;
pub mod maas;
mod message;
#[cfg(unix)]
pub mod plugin;
mod recording;
pub mod registry;
mod server;
pub mod spot;
pub mod tfc;

pub use message::{Request, Response};
pub use server::{Fault, Server, Service};
