//! All the root modules below a folder: finding them, and working on them in their order.

mod affected;
mod directory;
mod footprint;
mod links;
mod paths;
mod place;
mod root;
mod scan;
mod settings;
mod survey;
mod threads;

pub use affected::affected;
pub use root::Root;
pub use survey::{Roots, environment_of};
