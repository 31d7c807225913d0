//! State that is shared with Terraform: its own file, in any store, under its own lock.
//!
//! The stored file is the truth. A run journals its results in a local folder, and uploads the whole
//! file every few seconds. Whoever reads next in that folder gets what a killed run did not upload.

mod archive;
mod backend;
mod document;
mod lock;
mod lock_claim;
mod remote;
mod run_log;
mod snapshot;
mod timeline;
mod uploads;
mod writer;

pub use backend::SharedBackend;
