//! What a data source will give once other root modules have been applied.

use esker_value::{Address, Diagnostic, Value};

pub trait Foresight: Send + Sync {
    fn knows(&self, type_name: &str) -> bool;

    /// `None` if the data source is to be read as usual. `config` has its marks. It may block.
    fn foresee(&self, address: &Address, config: &Value) -> Result<Option<Foreseen>, Diagnostic>;
}

/// A data source's object as it is now, and as it will be. Both have their marks.
pub struct Foreseen {
    pub before: Value,
    pub after: Value,
}
