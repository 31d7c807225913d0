//! The file that keeps a provider's schemas between commands.
//!
//! A schema can depend on the environment: an argument that may come from a variable is required
//! only while that is not set. So the file lists the environments in which the provider gave
//! exactly these schemas, and in any other the provider is asked again.

use std::io::{self, Write};
use std::path::PathBuf;

use aws_lc_rs::digest::{Context, SHA256};
use esker_value::Environment;
use prost::Message;

use crate::wire::Protocol;
use crate::wire::schema::Schemas;

/// Raise it when `Schemas` gains a field.
const FORMAT: u8 = 3;
const MOST_ENVIRONMENTS: usize = 64;

#[derive(Message)]
struct Entry {
    #[prost(uint32, tag = "1")]
    protocol: u32,
    /// Their digests, the latest first.
    #[prost(bytes = "vec", repeated, tag = "2")]
    environments: Vec<Vec<u8>>,
    #[prost(message, required, tag = "3")]
    schemas: Schemas,
}

pub struct SchemaCache {
    path: PathBuf,
    environment: Vec<u8>,
}

/// The same for all environments in which a provider gives the same schemas for certain.
pub fn digest_of(environment: &Environment) -> Vec<u8> {
    let mut digest = Context::new(&SHA256);
    for text in environment.variables_for_tools().flat_map(<[_; 2]>::from) {
        digest.update(text.as_encoded_bytes());
        digest.update(&[0]);
    }
    digest.finish().as_ref().into()
}

impl SchemaCache {
    pub fn new(path: PathBuf, environment: &Environment) -> Self {
        Self { path, environment: digest_of(environment) }
    }

    pub fn read(&self) -> Option<(Protocol, Schemas)> {
        let entry = self.entry().filter(|it| it.environments.contains(&self.environment))?;
        Some((Protocol::from_number(entry.protocol.try_into().ok()?)?, entry.schemas))
    }

    pub fn write(&self, protocol: Protocol, schemas: &Schemas) -> io::Result<()> {
        let earlier = self
            .entry()
            .filter(|it| it.schemas == *schemas)
            .into_iter()
            .flat_map(|it| it.environments);
        let environments =
            [self.environment.clone()].into_iter().chain(earlier).take(MOST_ENVIRONMENTS).collect();
        let mut bytes = vec![FORMAT];
        Entry { protocol: protocol as u32, environments, schemas: schemas.clone() }
            .encode(&mut bytes)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&bytes)?;
        Ok(draft.persist(&self.path).map(drop)?)
    }

    /// `None` if the file is missing or damaged.
    fn entry(&self) -> Option<Entry> {
        let bytes = std::fs::read(&self.path).ok()?;
        let (rest, sum) = bytes.split_last_chunk()?;
        let encoded =
            rest.strip_prefix(&[FORMAT]).filter(|_| crc32fast::hash(rest).to_le_bytes() == *sum)?;
        Entry::decode(encoded).ok()
    }
}
