//! Cloud Storage as a source of modules.

use esker_store::{Objects, Result, Settings, block_on};

use crate::bucket::{Bucket, Key, Listing};

pub fn open_objects(mut settings: Settings) -> Result<Box<dyn Objects>> {
    let bucket = Bucket::new(&mut settings)?;
    settings.finish().map(|()| Box::new(Modules(bucket)) as _)
}

struct Modules(Bucket);

impl Objects for Modules {
    fn get(&self, key: &str, generation: Option<&str>) -> Result<Option<Vec<u8>>> {
        Ok(block_on(self.0.get(key, generation, &Key::Default))?.map(|file| file.bytes))
    }

    fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        block_on(self.0.names(prefix, Listing::Tree))
    }
}
