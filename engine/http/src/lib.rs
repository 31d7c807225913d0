//! The one HTTP layer: time-outs, retries, paging, polling, proxies and certificate authorities.
//! The types that `esker_provider::http` re-exports are public API.
//!
//! A request that may have taken effect is sent again only if it says that this is safe. An error
//! names the call and gives the service's own message, with credentials taken out.

#![warn(missing_docs)]

mod client;
mod download;
mod environment;
mod error;
mod poll;
mod proxy;
mod request;
mod response;
mod service;
mod tls;
mod upgrade;

pub use client::Http;
pub use error::Error;
pub use poll::Poll;
pub use request::{Endpoint, Request};
pub use reqwest::{Method, Upgraded};
pub use response::Response;
pub use service::{Retry, Service};
pub use tls::Tls;
pub use url::Url;
