//! The result of work that can find several problems at once.

use esker_value::Diagnostics;

pub type Result<T = (), E = Diagnostics> = std::result::Result<T, E>;
