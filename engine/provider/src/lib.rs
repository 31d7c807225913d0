//! Write providers for Esker.
//!
//! A [`Resource`] has a schema and four methods. The schema does the planning, so the methods only
//! talk to the service. A [`ProviderBuilder`] puts resources and [`DataSource`]s together.
//!
//! ```
//! use std::collections::HashMap;
//! use std::sync::Mutex;
//!
//! use esker_provider::validator::length;
//! use esker_provider::{
//!     Object, Op, Provider, ProviderBuilder, RequiresReplace, Resource, Result, SchemaBuilder,
//!     UseStateForUnknown, async_trait, string,
//! };
//!
//! /// A real client would talk to a service.
//! #[derive(Default)]
//! struct Board(Mutex<HashMap<String, String>>);
//!
//! struct Note;
//!
//! #[async_trait]
//! impl Resource for Note {
//!     type Client = Board;
//!
//!     fn schema() -> SchemaBuilder {
//!         SchemaBuilder::new("A note on the board.")
//!             .attr("id", string().computed().modifier(UseStateForUnknown))
//!             .attr("title", string().required().modifier(RequiresReplace))
//!             .attr("text", string().default("").validator(length(..=280)))
//!     }
//!
//!     async fn create(board: &Board, op: &mut Op<'_>) -> Result<Object> {
//!         let id = format!("note/{}", op.inputs().get::<String>("title")?);
//!         board.0.lock().unwrap().insert(id.clone(), op.inputs().get("text")?);
//!         op.planned().with("id", id)
//!     }
//!
//!     async fn read(board: &Board, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
//!         let text = board.0.lock().unwrap().get(&prior.get::<String>("id")?).cloned();
//!         text.map(|text| prior.clone().with("text", text)).transpose()
//!     }
//!
//!     async fn update(board: &Board, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
//!         board.0.lock().unwrap().insert(prior.get("id")?, op.inputs().get("text")?);
//!         Ok(op.planned())
//!     }
//!
//!     async fn delete(board: &Board, _: &mut Op<'_>, prior: &Object) -> Result<()> {
//!         board.0.lock().unwrap().remove(&prior.get::<String>("id")?);
//!         Ok(())
//!     }
//! }
//!
//! let provider: Provider = ProviderBuilder::new("acme/board", |_settings| Ok(Board::default()))
//!     .resource::<Note>("board_note")
//!     .build();
//! ```
#![warn(missing_docs)]

mod catalog;
mod connection;
mod declare;
#[doc(hidden)]
pub mod formats;
mod found;
mod function;
mod guard;
pub mod http;
mod layout;
mod object;
mod op;
mod plan;
#[doc(hidden)]
pub mod protocol;
mod provider;
mod resource;
mod storing;
mod validate;

pub use async_trait::async_trait;
pub use declare::attr::{
    Attr, any, boolean, integer, list, map, number, object, object_list, object_map, object_set,
    set, string,
};
pub use declare::modifier::{Modifier, RequiresReplace, RequiresReplaceIf, UseStateForUnknown};
pub use declare::{SchemaBuilder, StoredAttributes, rule, validator};
pub use esker_value::{Diagnostic, Environment, Path, Type, Value};
pub use found::Found;
pub use object::Object;
pub use op::Op;
pub use plan::hook::Plan;
pub use provider::{Provider, ProviderBuilder};
pub use resource::{DataSource, Resource};

/// What an author's code returns. `?` turns any `std::error::Error` into a [`Diagnostic`].
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;
