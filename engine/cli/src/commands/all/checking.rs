//! `init -all` and `validate -all`, which need no order.

use std::collections::BTreeMap;
use std::process::ExitCode;

use esker_project::Result;
use esker_project::roots::{Ending, Order};
use esker_value::Diagnostics;

use super::passes::Passes;
use crate::args::{Init, Validate, conflict};
use crate::commands::context::Context;
use crate::commands::validate::Verdict;
use crate::commands::{init, validate};

pub(super) fn init(context: &Context<'_>, flags: &Init) -> Result<ExitCode> {
    if flags.from_module.is_some() {
        return Err(conflict("-all", "-from-module").into());
    }
    let (roots, top) = (context.roots()?, &context.environment);
    let terminal = context.terminal.as_stream_if(flags.json);
    let mut passes = Passes::new(&roots, &terminal, flags.roots.all, flags.roots.base.as_deref())?;
    passes.each(Order::Any, "Initializing", |turn, project, terminal| {
        let mut request = init::request(flags);
        request.variables = turn.variables().flags;
        // Paths start where the command was run.
        request.installing.plugin_folders.iter_mut().for_each(|it| *it = top.resolve(&it));
        let settings = request.backend.iter_mut().flat_map(|it| &mut it.settings);
        for file in settings.filter(|it| !it.contains('=') && !it.is_empty()) {
            *file = top.resolve(&file).to_string_lossy().into();
        }
        let has_succeeded = init::initialize(project, terminal, &request, flags.json)?;
        has_succeeded.then(|| "Initialized".into()).ok_or_else(Diagnostics::new)
    });
    passes.print_table().map(|()| passes.status(0))
}

pub(super) fn validate(context: &Context<'_>, flags: &Validate) -> Result<ExitCode> {
    let roots = context.roots()?;
    let mut passes =
        Passes::new(&roots, context.terminal, flags.roots.all, flags.roots.base.as_deref())?;
    if !flags.json {
        passes.each(Order::Any, "Validating", |turn, project, terminal| {
            let problems = validate::problems(project, flags, &turn.variables().flags)?;
            let result = if problems.is_empty() { "Valid" } else { "Valid, with warnings" };
            terminal.check(problems).map(|()| result.into())
        });
        return passes.print_table().map(|()| passes.status(0));
    }
    let mut verdicts = BTreeMap::new();
    passes.is_concise = true;
    passes.each_with(
        Order::Any,
        "Validating",
        |turn, terminal| {
            validate::problems(&turn.open(terminal.clone())?, flags, &turn.variables().flags)
        },
        |at, ending, _| {
            if let Ending::Done(problems) | Ending::Failed(problems) = ending {
                verdicts.entry(at).or_insert(Verdict::new(problems)).root =
                    Some(roots.all()[at].name.clone());
            }
        },
    );
    context.terminal.print_json(&Vec::from_iter(verdicts.values()))?;
    Ok(ExitCode::from(u8::from(verdicts.values().any(|it| !it.valid))))
}
