//! What a reader of the plan should know besides its changes.

use esker_lang::Config;
use esker_plan::{Action, Change};
use esker_state::{Intent, Operation, State};
use esker_value::{Diagnostic, Diagnostics};

pub(super) fn interrupted(Intent { key, operation }: &Intent) -> Diagnostic {
    let help = match operation {
        Operation::Create => {
            "if its id was saved, this plan replaces it; if not, look whether it exists before you apply"
        }
        Operation::Update | Operation::Delete => "the refresh reads what became of it",
    };
    Diagnostic::warning(format!("The {} of {key} was interrupted", operation.verb())).help(help)
}

pub(super) fn about_deletes(config: &Config, prior: &State, changes: &[Change]) -> Diagnostics {
    let mut deletes = changes.iter().filter(|change| change.action == Action::Delete).peekable();
    let skipped = deletes.peek().and_then(|_| skipped_files(config));
    let meant_for_last = deletes.filter(|change| {
        change.key.deposed.is_some()
            || prior.objects.get(&change.key).is_some_and(|it| it.create_before_destroy)
    });
    let early = meant_for_last.map(|change| {
        Diagnostic::warning("Esker does not support `create_before_destroy` yet")
            .detail("The state asks to destroy this object last, but it goes before what uses it is updated.")
            .about(&change.key)
    });
    skipped.into_iter().chain(early).collect()
}

fn skipped_files(config: &Config) -> Option<Diagnostic> {
    (!config.skipped_files.is_empty()).then(|| {
        Diagnostic::warning("This plan destroys objects, and some `.hcl` files were skipped")
            .detail(format!(
                "These were taken for another tool's: {}.",
                config.skipped_files.join(", ")
            ))
            .help("if one of them should declare the objects, check the spelling of its blocks")
    })
}
