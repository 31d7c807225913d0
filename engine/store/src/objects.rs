//! A bucket that modules are installed from, with the sign-in of the backend of the same name.

use crate::settings::Settings;
use crate::store::Result;

pub trait Objects {
    /// `None` if there is no such object.
    fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>>;
    fn keys(&self, prefix: &str) -> Result<Vec<String>>;
}

/// It takes the backend's settings for the bucket and the sign-in.
pub type OpenObjects = fn(Settings) -> Result<Box<dyn Objects>>;
