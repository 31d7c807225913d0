//! All the root modules below a folder.
//!
//! [`Roots`] finds them from their files alone. A [`Run`] gives each its [`Turn`], in which its
//! `terraform_remote_state` blocks get the outputs that the roots before it have planned.
//! [`JointReview`] makes one review of them, and [`Rollout`] holds their applies to it.

mod affected;
mod base;
mod board;
mod directory;
mod footprint;
mod forecast;
mod foresight;
mod links;

mod place;
mod review;
mod rollout;
mod root;
mod run;
mod scan;
mod settings;
mod survey;
mod threads;
mod turn;
mod twins;

pub use affected::affected;
pub use review::{JointReview, RootReview};
pub use rollout::Rollout;
pub use root::Root;
pub use run::{Ending, Order, Run};
pub use survey::{Roots, environment_of};
pub use turn::Turn;
