//! Bringing objects that exist already under management: `query`, and `-generate-config-out`.

mod config_file;
mod generate;
mod import_blocks;
mod inventory;
mod lists;
mod query;

pub use config_file::ConfigFile;
pub use generate::plan_and_generate;
pub use import_blocks::Adoption;
pub use inventory::Owner;
pub use query::{Answer, Findings, Match, QueryRequest, query, query_all};
