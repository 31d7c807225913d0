//! Loading, refreshing, validating, planning and importing one object. Nothing here evaluates an
//! expression: the caller brings the evaluated configuration.

mod agreement;
mod block;
mod configured;
pub(crate) mod ignoring;
mod marks;
mod reading;
mod stored;

pub use agreement::keeps_known_values;
pub(crate) use agreement::{contradiction, refuse_infinite, storable};
pub(crate) use block::Block;
pub(crate) use configured::ConfiguredInstance;
pub(crate) use marks::{have_same_marks, unmarked};
pub(crate) use reading::{import, read};
pub(crate) use stored::{change_type, load, load_with_warnings};
