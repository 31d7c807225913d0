//! `moved`, `removed` and `import` blocks, as far as they can be followed with no provider.

mod imports;
mod moves;
mod regions;
mod removals;

pub(crate) use imports::{
    check_imports, duplicate_imports, imported_twice, undeclared_import, undeclared_imports,
};
pub(crate) use moves::{Moves, Origins};
pub(crate) use removals::Removals;
