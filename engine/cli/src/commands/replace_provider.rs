//! `esker state replace-provider`.

use std::sync::Arc;

use esker_value::{Diagnostic, ProviderSource};

use super::editing;
use crate::Outcome;
use crate::args::ReplaceProvider;
use crate::diagnostics::tame;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &ReplaceProvider) -> Outcome {
    let (from, to): (ProviderSource, ProviderSource) = (flags.from.parse()?, flags.to.parse()?);
    // With no host, it is the provider under either public registry.
    let has_host = flags.from.split('/').count() == 3;
    let is_old = |it: &ProviderSource| {
        *it != to && if has_host { *it == from } else { it.is_same_provider(&from) }
    };
    editing::edit(project, "state replace-provider", &flags.locking, |state| {
        let (mut listing, mut count) = (String::new(), 0);
        for (key, object) in state.objects.iter_mut().filter(|it| is_old(&it.1.provider.source)) {
            Arc::make_mut(&mut Arc::make_mut(object).provider).source = to.clone();
            listing += &format!("  {}\n", tame(&key.to_string()));
            count += 1;
        }
        if count == 0 {
            return Ok("No matching resources found.\n".into());
        }
        project.terminal.print(&format!("These objects go from {from} to {to}:\n\n{listing}\n"))?;
        let question = "Do you want to make these changes?\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ";
        if !flags.auto_approve
            && project.terminal.ask(question, false)?.as_deref().map(str::trim) != Some("yes")
        {
            let error = Diagnostic::error("Cancelled. Nothing was changed");
            return Err(error.help("to go on without a question, add `-auto-approve`").into());
        }
        Ok(format!("Successfully replaced provider for {count} resources.\n"))
    })
}
