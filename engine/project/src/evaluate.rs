//! Looking at a configuration without planning it: `validate`, `graph` and `console`.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{Console, Missing, resolve_variables};
use esker_lang::{Additions, Config, InputFlag};
use esker_value::Diagnostics;
use esker_value::function::Signature;

use crate::load::Loader;
use crate::project::Project;
use crate::result::Result;

/// Loads the configuration and shows its warnings. Variables serve only to find modules.
pub fn config(project: &Project, flags: &[InputFlag]) -> Result<Arc<Config>> {
    let (config, problems) = Loader::new(project, flags).config_and_inputs()?;
    project.prompter().check(problems).map(|()| config)
}

/// All that is wrong with the configuration, as far as that can be told with no state.
/// With a `test_folder`, the test files are read too, and with `reads_queries` the query files.
pub fn validate(
    project: &Project,
    flags: &[InputFlag],
    test_folder: Option<&str>,
    reads_queries: bool,
) -> Result<Diagnostics> {
    let queries = if reads_queries {
        esker_lang::read_queries(project.environment())
    } else {
        Ok(Vec::new())
    };
    let additions = queries.map(|sources| Additions { sources, declares_import_targets: false });
    match additions
        .and_then(|additions| Loader::new(project, flags).config_and_inputs_with(additions))
    {
        Ok((config, mut problems)) => {
            problems.extend(project.block_on(project.engine().validate(config))?);
            if let Some(folder) = test_folder {
                esker_lang::read_tests(project.environment(), folder, &mut problems);
            }
            Ok(problems)
        }
        Err(problems) => Ok(problems),
    }
}

pub fn console(project: &Project, flags: &[InputFlag]) -> Result<Console> {
    let (state, loader) = (project.read_state()?.read()?, Loader::new(project, flags));
    let (config, mut problems) = loader.config()?;
    let root = &config.modules[0].module;
    let (inputs, input_problems) = loader.all_inputs(root);
    problems.extend(input_problems);
    let (variables, variable_problems) = resolve_variables(root, &inputs, Missing::Unknown);
    problems.extend(variable_problems);
    project.prompter().check(problems)?;
    // What does not evaluate is unknown, so the console can help to find out why.
    let (console, problems) =
        project.block_on(project.engine().console(config, variables, state))?;
    project.prompter().report(problems);
    Ok(console)
}

/// The signature of each function that a configuration can call without a provider.
pub fn functions(project: &Project) -> BTreeMap<&'static str, Signature> {
    let functions = project.engine().functions();
    let declared =
        functions.names().filter_map(|name| Some((name, functions.get(name)?.signature()?)));
    declared.chain(esker_lang::special_forms()).collect()
}
