//! Evaluating the provider settings that are needed before there is a graph.

use esker_lang::{Scope, Target};
use esker_value::{Diagnostic, Span, Value};

use crate::engine::Engine;

/// It knows only `path.*`. `dir` is `path.module`.
pub(super) struct StaticScope<'a> {
    pub dir: &'a str,
    pub engine: &'a Engine,
}

impl Scope for StaticScope<'_> {
    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        match target {
            Target::PathModule => Ok(self.dir.into()),
            Target::PathRoot => Ok(".".into()),
            Target::PathCwd => Ok(self.engine.environment().path_cwd().into()),
            _ => Err(Diagnostic::error(format!("`{target}` is not known when schemas are loaded"))
                .help("this argument determines the provider's resource types, so it can use only `path` and functions")
                .at(span)),
        }
    }
}
