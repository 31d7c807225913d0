//! What a backend does with Terraform's state file: get it, put it, lock it, and list its versions.
//! Internal.
//!
//! A store knows nothing of what is in the file. Each one in `backends/` speaks the same protocol
//! as Terraform's backend of that name, so that both programs can take turns on one state.

mod archive;
mod blocking;
mod cipher;
mod key_service;
pub mod local;
mod lock_info;
mod objects;
mod settings;
mod store;

pub use archive::{Archive, FileVersion};
pub use blocking::block_on;
pub use cipher::{Cipher, Opened};
pub use key_service::{DataKey, KeyService, OpenKeyService};
pub use lock_info::LockInfo;
pub use objects::{Objects, OpenObjects};
pub use settings::Settings;
pub use store::{
    Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, OpenStore, Result, StoredFile, Upload,
};
