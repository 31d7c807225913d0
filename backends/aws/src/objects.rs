//! S3 as a source of modules.

use std::sync::Arc;

use esker_store::{Objects, Result, Settings, block_on};

use crate::bucket::Bucket;
use crate::client::Client;

pub fn open_objects(mut settings: Settings) -> Result<Box<dyn Objects>> {
    let client = Arc::new(Client::new(&mut settings)?);
    let bucket = Bucket::new(&mut settings, client)?;
    settings.finish().map(|()| Box::new(Modules(bucket)) as _)
}

struct Modules(Bucket);

impl Objects for Modules {
    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        match version {
            Some(version) => block_on(self.0.get_version(key, version)),
            None => Ok(block_on(self.0.get(key))?.map(|file| file.bytes)),
        }
    }

    fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        block_on(self.0.keys(prefix))
    }
}
