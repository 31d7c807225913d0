//! `backend` and `cloud` blocks, which say where Terraform keeps a configuration's state.

use esker_value::{Diagnostic, Span, Text};

use super::arguments::{Arguments, labels};

pub struct Backend {
    /// The label of a `backend` block, or `cloud`.
    pub kind: Text,
    /// The two settings of the backend `local`.
    pub path: Option<Text>,
    pub workspace_dir: Option<Text>,
    pub span: Span,
}

impl Backend {
    /// The error for a kind of backend that Esker lacks, which is each but `local`.
    pub fn refusal(kind: &str) -> Option<Diagnostic> {
        let what = match kind {
            "local" => return None,
            "cloud" => "`cloud` blocks".to_owned(),
            _ => format!("the backend `{}`", kind.escape_debug()),
        };
        let help = "to move over, run `terraform state pull > FILE` in each workspace, remove the \
                    block, and run `esker state push FILE` in each";
        Some(crate::not_supported(&what, help).detail(
            "Esker keeps state in `esker.db`. Without the state that is in the backend, a plan \
             would offer to create every object a second time.",
        ))
    }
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
        let mut backend = Backend { kind, path: None, workspace_dir: None, span: block.span };
        if let Some(refusal) = Backend::refusal(&backend.kind) {
            settings.report(refusal, backend.span);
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
