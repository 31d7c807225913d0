//! What the root module's `backend` or `cloud` block asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Expr, Module, Surroundings, evaluate_constant, evaluate_statically};
use esker_state::{PG_SETTING_NAMES, PgSettings, pg_setting};
use esker_value::{Diagnostic, Diagnostics, Environment, Span, Text, Value};

use crate::result::Result;

pub(crate) const PG: &str = "pg";
pub(crate) const LOCAL: &str = "local";
pub(crate) const LOCAL_SETTING_NAMES: [&str; 2] = ["path", "workspace_dir"];

pub(crate) struct DeclaredBackend {
    pub kind: Kind,
    pub span: Span,
}

pub(crate) enum Kind {
    /// It only says where Terraform's state is.
    Local {
        path: Option<Text>,
        workspace_dir: Option<Text>,
    },
    Pg(BTreeMap<&'static str, Expr>),
    /// With the label of the `backend` block, or `cloud`.
    Unsupported(Text),
}

impl DeclaredBackend {
    /// Adds to `problems` all that is wrong with the block.
    pub fn checked(root: &Module, problems: &mut Diagnostics) -> Option<Self> {
        let block = root.backend.as_ref()?;
        let kind = match block.kind.as_str() {
            PG => Kind::Pg(block.settings(PG_SETTING_NAMES, problems)),
            LOCAL => {
                let [path, workspace_dir] = block.constant_settings(LOCAL_SETTING_NAMES, problems);
                Kind::Local { path, workspace_dir }
            }
            _ => Kind::Unsupported(block.kind.clone()),
        };
        let declared = Self { kind, span: block.span };
        problems.extend(declared.refusal());
        Some(declared)
    }

    pub fn of(root: &Module) -> Option<Self> {
        Self::checked(root, &mut Diagnostics::new())
    }

    /// For commands that need no configuration, and so must work where that is broken.
    pub fn in_folder(environment: &Environment) -> Option<Self> {
        Self::of(&esker_lang::load_root(environment))
    }

    pub fn is_pg(&self) -> bool {
        matches!(self.kind, Kind::Pg(_))
    }

    pub fn refusal(&self) -> Option<Diagnostic> {
        let Kind::Unsupported(kind) = &self.kind else { return None };
        Some(unsupported(kind).at(self.span))
    }

    /// Whether these may be its settings, as far as that can be told with no variables.
    pub fn may_have(&self, settings: &PgSettings) -> bool {
        let Kind::Pg(written) = &self.kind else { return false };
        PG_SETTING_NAMES.into_iter().all(|name| {
            let value = written.get(name).map_or(Ok(Value::NULL), evaluate_constant);
            let text = value.and_then(|value| pg_setting(name, &value));
            text.ok().is_none_or(|text| text.as_ref() == settings.get(name))
        })
    }
}

/// Evaluates the settings of the root module's backend `pg`. Any other backend has none.
pub(crate) fn pg_settings(
    root: &Arc<Module>,
    surroundings: &dyn Surroundings,
) -> Result<PgSettings> {
    let mut settings = PgSettings::new();
    if let Some(Kind::Pg(written)) = DeclaredBackend::of(root).map(|it| it.kind) {
        let values = evaluate_statically(root, surroundings, written.values())?;
        for ((name, expr), value) in written.into_iter().zip(values) {
            let text = pg_setting(name, &value).map_err(|error| error.at(expr.span()))?;
            settings.extend(text.map(|text| (name.into(), text)));
        }
    }
    Ok(settings)
}

/// The error for a kind of backend that Esker lacks.
pub(crate) fn unsupported(kind: &str) -> Diagnostic {
    let what = match kind {
        "cloud" => "`cloud` blocks".to_owned(),
        _ => format!("the backend `{}`", kind.escape_debug()),
    };
    Diagnostic::error(format!("Esker does not support {what} yet"))
        .detail(
            "Esker keeps state in `esker.db` or with the backend `pg`. Without the state that is in \
             this one, a plan would offer to create every object a second time.",
        )
        .help(
            "to move over, run `terraform state pull > FILE` in each workspace, remove the \
             block, and run `esker state push FILE` in each",
        )
}
