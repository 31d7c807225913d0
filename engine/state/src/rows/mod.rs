//! State as rows. Every statement here runs on each kind of database.

mod check;
mod codec;
mod copy;
mod erase;
mod history;
mod read;
mod write;

pub use erase::Pruned;
pub use history::{Action, Change, ObjectVersion, Subject};
pub use read::Reader;
pub(crate) use write::Writer;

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

/// How many [`Table::payload_columns`] there are.
const PAYLOAD_COLUMNS: usize = 6;
