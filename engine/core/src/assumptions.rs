//! What an offline plan takes for granted. The plan of the base revision hands it to the plan of
//! the branch.

use std::sync::Arc;

use esker_plan::Doubt;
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
    /// Set if its provider could not plan it.
    pub failure: Option<Doubt>,
    /// With samples in place of the placeholders.
    pub stored: Arc<Object>,
    /// Names the unknown `count` or `for_each` on and around its block, if there is one.
    pub unknown_repetition: Option<Symbol>,
}
