//! `backend` and `cloud` blocks, which say where a configuration's state is kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Diagnostic, Diagnostics, ModulePath, Span, Text, Type, Value, convert};

use super::arguments::{Arguments, labels};
use super::statics::{Level, Statics};
use super::{Module, Surroundings};
use crate::Expr;
use crate::eval::evaluate_constant;

/// The settings of the backend `pg` that are not null.
pub type BackendSettings = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Backend {
    /// The label of a `backend` block, or `cloud`.
    pub kind: Text,
    /// The two settings of the backend `local`.
    pub path: Option<Text>,
    pub workspace_dir: Option<Text>,
    /// Those of the backend `pg`.
    settings: BTreeMap<&'static str, Expr>,
    pub span: Span,
}

impl Backend {
    pub const PG: &str = "pg";
    pub const PG_SETTINGS: [&str; 7] = [
        "conn_str",
        "index_name",
        "schema_name",
        "skip_index_creation",
        "skip_schema_creation",
        "skip_table_creation",
        "table_name",
    ];

    /// Checks a setting of the backend `pg`, wherever it is given. No error quotes the value.
    pub fn pg_setting(name: &str, value: &Value) -> Result<Option<String>, Diagnostic> {
        if !Self::PG_SETTINGS.contains(&name) {
            let error = Diagnostic::error(format!("The backend `pg` has no setting `{name}`"));
            return Err(error.suggest(name, Self::PG_SETTINGS));
        }
        let ty = if name.starts_with("skip_") { Type::BOOL } else { Type::STRING };
        let text = convert(value, ty).and_then(|value| convert(&value, Type::STRING));
        let cause = match text {
            _ if value.marks().is_ephemeral() => {
                "it is ephemeral, and `init` must record it".into()
            }
            _ if value.has_unknown() => "it is not known before a plan".into(),
            Ok(text) => return Ok(text.as_str().map(str::to_owned)),
            Err(_) => format!("it must be {}", ty.describe()),
        };
        Err(Diagnostic::error(format!("Invalid value for the backend's `{name}`: {cause}")))
    }

    /// Whether these may be its settings, as far as that can be told with no variables.
    pub fn may_have(&self, settings: &BackendSettings) -> bool {
        Self::PG_SETTINGS.into_iter().all(|name| {
            let value = self.settings.get(name).map_or(Ok(Value::NULL), evaluate_constant);
            let text = value.and_then(|value| Self::pg_setting(name, &value));
            text.ok().is_none_or(|text| text.as_ref() == settings.get(name))
        })
    }

    /// The error for a kind of backend that Esker lacks.
    pub fn refusal(kind: &str) -> Option<Diagnostic> {
        let what = match kind {
            "local" | Self::PG => return None,
            "cloud" => "`cloud` blocks".to_owned(),
            _ => format!("the backend `{}`", kind.escape_debug()),
        };
        let help = "to move over, run `terraform state pull > FILE` in each workspace, remove the \
                    block, and run `esker state push FILE` in each";
        Some(crate::not_supported(&what, help).detail(
            "Esker keeps state in `esker.db` or with the backend `pg`. Without the state that is in \
             this one, a plan would offer to create every object a second time.",
        ))
    }
}

/// Evaluates the settings of the root module's backend `pg`.
pub fn backend_settings(
    root: &Arc<Module>,
    surroundings: &dyn Surroundings,
) -> Result<BackendSettings, Diagnostics> {
    let (module, known) = (root.clone(), Default::default());
    let mut levels =
        [Level { dir: ".".into(), path: ModulePath::root(), module, call: None, known }];
    let (mut statics, mut settings) =
        (Statics::new(surroundings, &mut levels), BackendSettings::new());
    for (name, expr) in root.backend.iter().flat_map(|backend| &backend.settings) {
        let text = Backend::pg_setting(name, &statics.expr(0, expr)?);
        settings
            .extend(text.map_err(|error| error.at(expr.span))?.map(|it| (name.to_string(), it)));
    }
    Ok(settings)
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
        let (path, workspace_dir, span) = (None, None, block.span);
        let mut backend = Backend { kind, path, workspace_dir, settings: BTreeMap::new(), span };
        if let Some(refusal) = Backend::refusal(&backend.kind) {
            settings.report(refusal, backend.span);
        } else if backend.kind == Backend::PG {
            let mut arguments = Arguments::new(block, settings.errors);
            let given = Backend::PG_SETTINGS.map(|name| Some((name, arguments.take(name)?)));
            backend.settings = given.into_iter().flatten().collect();
            arguments.finish();
        } else {
            let mut arguments = Arguments::new(block, settings.errors);
            backend.path = arguments.text("path").map(|(text, _)| text);
            backend.workspace_dir = arguments.text("workspace_dir").map(|(text, _)| text);
            arguments.finish();
        }
        match declared {
            None => *declared = Some(backend),
            Some(first) => settings.report(
                Diagnostic::error("A module takes only one `backend` or `cloud` block")
                    .also(first.span, "the first is here"),
                backend.span,
            ),
        }
    }
}
