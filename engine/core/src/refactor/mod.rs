//! `moved`, `removed` and `import` blocks, as far as they can be followed with no provider.

mod imports;
mod moves;
mod regions;
mod removals;

pub(crate) use imports::{check_imports, duplicate_imports, undeclared_import};
pub(crate) use moves::{Moves, Origins};
pub(crate) use removals::Removals;
