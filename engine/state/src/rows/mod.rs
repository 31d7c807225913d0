//! State as rows. Every statement here runs on each kind of database.

mod check;
mod codec;
mod copy;
mod dependency_sets;
mod erase;
mod history;
mod read;
pub(crate) mod tally;
mod write;

pub(crate) use copy::copy;
pub use erase::Pruned;
pub(crate) use erase::{prune, rekey};
pub(crate) use read::Reader;
pub(crate) use write::{Author, RowWriter};

/// A table whose rows are versions, each with a payload.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    Objects,
    Outputs,
    ForeignFields,
}

impl Table {
    const ALL: [Self; 3] = [Self::Objects, Self::Outputs, Self::ForeignFields];

    fn name(self) -> &'static str {
        match self {
            Self::Objects => "objects",
            Self::Outputs => "outputs",
            Self::ForeignFields => "foreign_fields",
        }
    }

    /// The columns that [`codec::Codec::decode`] reads.
    fn payload_columns(self) -> &'static str {
        match self {
            Self::Objects => "workspace, address, deposed, codec, payload, checksum",
            _ => "workspace, name, '', codec, payload, checksum",
        }
    }
}

/// The condition for the rows of one object: `?1` is the workspace, `?2` the address and `?3` the
/// deposed key. PostgreSQL's index has only the start of an address, which the query must name.
const AT_KEY: &str = "workspace = ?1 AND substr(address, 1, 400) = substr(?2, 1, 400) AND address = ?2 AND deposed = ?3";

/// How many [`Table::payload_columns`] there are.
const PAYLOAD_COLUMNS: usize = 6;
