//! What an offline plan takes for granted. The plan of the base revision hands it to the plan of
//! the branch.

use std::sync::Arc;

use esker_state::Object;
use esker_value::{Address, BlockAddress, Symbol, Value};
use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub(crate) struct Assumptions {
    pub objects: HashMap<Address, AssumedObject>,
    /// The blocks whose instances are not known.
    pub unknown_blocks: HashSet<BlockAddress>,
}

/// One object, as applying the base would leave it.
pub(crate) struct AssumedObject {
    pub config: Value,
    pub object: Value,
    /// Whether its provider was able to plan it.
    pub was_planned: bool,
    /// With samples in place of the placeholders.
    pub stored: Arc<Object>,
    /// Names the unknown `count` or `for_each` on and around its block, if there is one.
    pub unknown_repetition: Option<Symbol>,
}
