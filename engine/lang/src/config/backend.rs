//! `backend` and `cloud` blocks, which say where a configuration's state is kept.

use std::sync::Arc;

use esker_value::{Diagnostic, Diagnostics, ModulePath, Span, Text, Value};

use super::arguments::{Arguments, labels};
use super::statics::{Level, Statics};
use super::{Module, Surroundings};
use crate::{Body, Expr};

#[derive(Clone)]
pub struct Backend {
    /// The label of a `backend` block, or `cloud`.
    pub kind: Text,
    pub span: Span,
    /// As written, since only the backend knows which settings it has.
    pub settings: Body,
}

/// Evaluates expressions of the root module that may use its variables and locals, before any plan.
pub fn evaluate_statically<'e>(
    root: &Arc<Module>,
    surroundings: &dyn Surroundings,
    exprs: impl Iterator<Item = &'e Expr>,
) -> Result<Vec<Value>, Diagnostics> {
    let (module, known) = (root.clone(), Default::default());
    let mut levels =
        [Level { dir: ".".into(), path: ModulePath::root(), module, call: None, known }];
    let mut statics = Statics::new(surroundings, &mut levels);
    exprs.map(|expr| statics.expr(0, expr)).collect()
}

/// Takes these blocks out of a `terraform` block. A module has at most one.
pub(super) fn decode(settings: &mut Arguments<'_>, declared: &mut Option<Backend>) {
    let mut blocks = settings.blocks("backend");
    blocks.extend(settings.plain_blocks("cloud"));
    for block in blocks {
        let kind = match block.type_name.as_str() {
            "cloud" => Some([block.type_name.clone()]),
            _ => settings.errors.keep(labels(&block, ["TYPE"])),
        };
        let Some([kind]) = kind else { continue };
        let backend = Backend { kind, span: block.span, settings: block.body };
        match declared {
            None => *declared = Some(backend),
            Some(first) => settings.report(
                Diagnostic::error("A module can have only one `backend` or `cloud` block")
                    .also(first.span, "the first is here"),
                backend.span,
            ),
        }
    }
}
