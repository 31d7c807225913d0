//! A payload's bytes in its row: plain or encrypted, and with a checksum.

use std::borrow::Cow;
use std::sync::Arc;

use super::Table;
use crate::database::{Cell, Row, Transaction, cells};
use crate::encryption::Cipher;
use crate::error::Result;
use crate::{Key, KeyError, StateError};

const PLAIN: &str = "json";
const ENCRYPTED: &str = "aes-256-gcm";

/// One codec holds for all rows of all workspaces.
#[derive(Clone)]
pub(super) struct Codec(Option<Arc<Cipher>>);

/// The workspace, the address or name, and the deposed key. A payload is bound to them, so that it
/// cannot pass for another row's.
pub(super) type Identity<'a> = [&'a str; 3];

pub(super) struct Encoded<'a> {
    codec: &'static str,
    bytes: Cow<'a, [u8]>,
    checksum: i64,
}

impl Encoded<'_> {
    /// For the columns `codec`, `payload` and `checksum`.
    pub fn cells(&self) -> [Cell<'_>; 3] {
        [self.codec.into(), Cell::Bytes(&self.bytes), self.checksum.into()]
    }
}

impl Codec {
    /// That of the stored rows, or `None` while there are none.
    pub fn stored(db: &dyn Transaction, key: Option<&Key>) -> Result<Option<Self>> {
        let query = "SELECT key_header FROM #file WHERE EXISTS (SELECT 1 FROM #workspaces WHERE serial > 0)";
        db.row(query, &[], |row| match (row.optional(0, Row::bytes)?, key) {
            (None, None) => Ok(Self(None)),
            (None, Some(_)) => Err(StateError::NotEncrypted),
            (Some(_), None) => Err(KeyError::Missing.into()),
            (Some(header), Some(key)) => Ok(Self(Some(key.unlock(header)?))),
        })
    }

    pub fn for_reading(db: &dyn Transaction, key: Option<&Key>) -> Result<Self> {
        Ok(Self::stored(db, key)?.unwrap_or(Self(None)))
    }

    /// The first writer decides whether the state is encrypted.
    pub fn for_writing(db: &dyn Transaction, key: Option<&Key>) -> Result<Self> {
        // This makes the first writers of two workspaces take turns.
        db.execute("UPDATE #file SET key_header = key_header", &[])?;
        Self::stored(db, key)?.map_or_else(|| Self::install(db, key), Ok)
    }

    pub fn install(db: &dyn Transaction, key: Option<&Key>) -> Result<Self> {
        let cipher = key.map(|key| key.cipher(None)).transpose()?;
        let header = cipher.as_ref().map(|cipher| cipher.header()).transpose()?;
        db.execute("UPDATE #file SET key_header = ?1", cells![header.as_deref()])?;
        Ok(Self(cipher))
    }

    pub fn encode<'a>(&self, table: Table, of: Identity<'_>, json: &'a str) -> Result<Encoded<'a>> {
        let context = context(table, of);
        let bytes = match &self.0 {
            Some(cipher) => cipher.seal(context.as_bytes(), json.as_bytes())?.into(),
            None => Cow::from(json.as_bytes()),
        };
        Ok(Encoded { codec: self.name(), checksum: checksum(&context, &bytes), bytes })
    }

    /// The row begins with [`Table::payload_columns`]. One from format 1 has no checksum.
    pub fn decode(&self, table: Table, row: Row<'_>) -> Result<Arc<str>> {
        let (identity, bytes) = (identity(row)?, row.bytes(4)?);
        let context = context(table, identity);
        let damaged = |what: &str| {
            StateError::Damaged(format!(
                "the row of {:?} in `{}` {what}",
                identity[1],
                table.name()
            ))
        };
        if row.text(3)? != self.name() {
            return Err(damaged("has the wrong codec"));
        }
        if row.optional(5, Row::integer)?.is_some_and(|sum| sum != checksum(&context, bytes)) {
            return Err(damaged("fails its checksum"));
        }
        let opened = self.0.as_ref().map(|cipher| cipher.open(context.as_bytes(), bytes));
        let opened = opened.transpose().map_err(|_| damaged("has been altered"))?;
        let text = str::from_utf8(opened.as_deref().unwrap_or(bytes));
        Ok(text.map_err(|_| damaged("is not text"))?.into())
    }

    fn name(&self) -> &'static str {
        if self.0.is_some() { ENCRYPTED } else { PLAIN }
    }
}

pub(super) fn identity(row: Row<'_>) -> Result<Identity<'_>> {
    Ok([row.text(0)?, row.text(1)?, row.text(2)?])
}

fn context(table: Table, [workspace, name, deposed]: Identity<'_>) -> String {
    [table.name(), workspace, name, deposed].join("\0")
}

fn checksum(context: &str, bytes: &[u8]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(context.as_bytes());
    hasher.update(bytes);
    hasher.finalize().into()
}
