//! A plan, as a test sees it.

use std::fmt;

use esker_plan::{Action, Plan};
use esker_report::Style;
use esker_value::Address;

/// The result of [`Sandbox::plan`](super::Sandbox::plan). It displays as the text that `esker plan` prints.
pub struct Planned(pub(super) Plan);

impl Planned {
    /// Whether an apply would change anything.
    pub fn has_changes(&self) -> bool {
        self.0.has_changes()
    }

    /// What an apply would do to a resource instance, such as `cloud_server.web[0]`. Gives `None` if
    /// the plan has no instance at that address.
    pub fn action(&self, address: &str) -> Option<Action> {
        let address: Address = address.parse().ok()?;
        let mut current = self.0.changes.iter().filter(|it| it.key.deposed.is_none());
        let change = current.find(|it| it.key.address == address);
        change.map(|it| it.action).or(self.0.unchanged.contains(&address).then_some(Action::NoOp))
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        esker_report::write_plan(&mut text, &self.0, Style::default()).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

/// The same text, which hides sensitive values.
impl fmt::Debug for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
