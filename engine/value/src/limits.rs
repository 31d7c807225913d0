//! Bounds on input, so that absurd input is refused before it exhausts the stack or memory.
//! `docs/reference/limits.md` lists them for users.

use std::cell::Cell;

use serde::{Deserialize, Deserializer};

/// Levels of collections within one value.
pub const VALUE_DEPTH: usize = 128;
/// The size of one value as `Value::weight` counts it, which is roughly its bytes in memory if
/// nothing in it were shared.
pub const VALUE_WEIGHT: usize = 512 << 20;
/// Bytes in one string.
pub const STRING_BYTES: usize = 64 << 20;
/// Elements in one collection that a function or a `for` expression builds.
pub const COLLECTION_LENGTH: usize = 4_000_000;
/// Bytes in one file that is read as configuration or by a function.
pub const FILE_BYTES: u64 = 64 << 20;
/// Numbers lie between ten to the minus and ten to the plus of this power.
pub const DECIMAL_EXPONENT: i64 = 10_000;
/// Instances of resources and modules in one plan.
pub const INSTANCES: usize = 1_000_000;
/// Levels of blocks, brackets, conditionals, unary operators and template directives.
pub const SYNTAX_DEPTH: usize = 1000;
/// Levels of objects and arrays in a configuration file in JSON.
pub const JSON_SYNTAX_DEPTH: usize = 500;
/// Binary operators in a chain, together with those of the longest chain inside an operand.
pub const OPERATORS: usize = 5000;
/// Levels of module calls.
pub const MODULE_DEPTH: usize = 100;
/// Module calls in one configuration, counting a call once for each path that leads to it.
pub const MODULE_CALLS: usize = 50_000;
/// References in a chain of variables and local values that a module's `source` depends on.
pub const STATIC_DEPTH: usize = 1000;
/// Levels of objects and collections in one type of a schema file.
pub const SCHEMA_DEPTH: usize = 48;
/// Roughly the bytes that a schema file's types take once every reference is expanded.
pub const SCHEMA_WEIGHT: usize = 256 << 20;

/// Levels of values and schemas in a binary file, whose format sets no limit. Esker writes fewer.
const STORED_DEPTH: usize = 8 * VALUE_DEPTH;

/// Reads one level of a recursive type.
pub(crate) fn deeper<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    thread_local! {
        static DEPTH: Cell<usize> = const { Cell::new(0) };
    }
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = if depth < STORED_DEPTH {
        T::deserialize(input)
    } else {
        Err(serde::de::Error::custom("it is nested too deeply"))
    };
    DEPTH.set(depth);
    result
}
