//! Test a provider's resources in process, with Esker's real planner and applier.
//!
//! ```no_run
//! use esker::testing::{Action, Sandbox};
//!
//! # fn my_provider() -> esker::provider::Provider { unreachable!() }
//! # fn main() -> esker::provider::Result<()> {
//! let sandbox = Sandbox::new(my_provider())?;
//! sandbox.configure(r#"resource "cloud_server" "web" { zone = "north" }"#)?;
//! sandbox.apply()?;
//! assert_eq!(sandbox.attributes("cloud_server.web")?["cores"], 2);
//!
//! sandbox.configure(r#"resource "cloud_server" "web" { zone = "south" }"#)?;
//! assert_eq!(sandbox.plan()?.action("cloud_server.web"), Some(Action::Replace));
//! sandbox.destroy()?;
//! # Ok(())
//! # }
//! ```

mod planned;
mod sandbox;
mod unattended;

pub use esker_plan::Action;
pub use planned::Planned;
pub use sandbox::Sandbox;
