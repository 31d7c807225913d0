//! `esker query`.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_core::{Generated, Listed, Listing, PlanOptions, QueryOptions};
use esker_lang::{Additions, Config, Module};
use esker_plan::Goal;
use esker_state::State;
use esker_value::{Diagnostic, ResourceId};

use super::config_file::ConfigFile;
use super::import_blocks::{Adoption, ImportBlocks};
use super::inventory::{Inventory, Owner};
use super::lists::{Lists, has_lists, nothing_to_query};
use crate::inspect_all::stored_objects;
use crate::load::{Loader, Prepared, Variables};
use crate::project::Project;
use crate::prompter::Prompter;
use crate::result::Result;
use crate::roots::Roots;
use crate::run::read_without_lock;

const PARALLELISM: usize = 10;

pub struct QueryRequest<'a> {
    /// With none, it runs the `list` blocks of the query files.
    pub types: &'a [String],
    pub variables: Variables,
    /// Where to write the blocks for the objects that no state has.
    pub file: Option<&'a ConfigFile>,
}

/// What one instance of a `list` block has found.
pub struct Findings {
    /// The root module that ran it, if that is not the one in the folder.
    pub root: Option<String>,
    /// Its objects have moved to `matches`.
    pub listing: Listing,
    pub matches: Vec<Match>,
}

pub struct Match {
    pub found: Listed,
    /// Empty if it is not managed.
    pub owners: Vec<Owner>,
    pub adoption: Option<Adoption>,
}

/// Is given the findings before any block is generated, since that takes longer and may fail.
pub type Answer<'a> = &'a dyn Fn(&[Findings]) -> Result;

/// Compares with the root module's own state.
pub fn query(
    project: &Project,
    request: &QueryRequest<'_>,
    answer: Answer<'_>,
) -> Result<Vec<Findings>> {
    let state = read_without_lock(project)?;
    run(project, request, &mut Inventory::new(vec![(None, state.objects.clone())]), state, answer)
}

/// Compares with the states of all `roots`. It runs in `here` if that is a root module or has query files, and
/// otherwise in each root that has something to list.
pub fn query_all(
    roots: &Roots<'_>,
    here: &Project,
    prompter: &Arc<dyn Prompter>,
    request: &QueryRequest<'_>,
    answer: Answer<'_>,
) -> Result<Vec<Findings>> {
    let names = roots.all().iter().map(|it| Some(it.name.clone()));
    let mut states = Vec::from_iter(names.zip(stored_objects(roots, prompter)?));
    let environment = here.environment();
    if !esker_lang::load_root(environment).files.is_empty() || has_lists(environment, &[])? {
        let state = read_without_lock(here)?;
        // The folder may be no root, or have another workspace selected than its root has.
        if states.iter().all(|(_, objects)| *objects != state.objects) {
            states.push((None, state.objects.clone()));
        }
        return run(here, request, &mut Inventory::new(states), state, answer);
    }
    if request.file.is_some() {
        let error = Diagnostic::error(
            "`-generate-config-out` needs a root module to generate configuration for",
        );
        return Err(error
            .help("run the command in that root module's folder, or select the root module with `-root`")
            .into());
    }
    let (mut inventory, mut all, mut has_run) = (Inventory::new(states), Vec::new(), false);
    for (at, root) in roots
        .all()
        .iter()
        .enumerate()
        .filter(|(_, it)| it.folder().starts_with(environment.folder()))
    {
        let project = roots.open(at, prompter.clone())?;
        if has_lists(project.environment(), request.types)? {
            let variables = Variables { flags: roots.flags_of(at), ..request.variables.clone() };
            let found = run(
                &project,
                &QueryRequest { variables, ..*request },
                &mut inventory,
                read_without_lock(&project)?,
                &|_| Ok(()),
            )?;
            all.extend(
                found.into_iter().map(|it| Findings { root: Some(root.name.clone()), ..it }),
            );
            has_run = true;
        }
    }
    match has_run {
        true => answer(&all).map(|()| all),
        false if request.types.is_empty() => Err(nothing_to_query().into()),
        false => Err(Diagnostic::error(
            "No root module in this folder uses the provider of these resource types",
        )
        .into()),
    }
}

fn run(
    project: &Project,
    request: &QueryRequest<'_>,
    inventory: &mut Inventory,
    state: State,
    answer: Answer<'_>,
) -> Result<Vec<Findings>> {
    let lists = Lists::new(project.environment(), request.types)?;
    let loader = Loader::new(project, &request.variables.flags).asking(request.variables.may_ask);
    let additions = Additions { sources: lists.sources.clone(), declares_import_targets: true };
    let prepared = Prepared::adding(project, &state, &loader, additions, false)?;
    let chosen = lists.chosen(&prepared.config.modules[0].module)?;
    require_providers(project, &prepared.config, &chosen)?;
    project.prompter().report(prepared.warnings.clone());

    inventory.load(chosen.iter().map(|it| &it.type_name))?;
    let options = QueryOptions { lists: chosen, types_to_read: inventory.types_to_read() };
    let querying = project.engine().query(
        prepared.config.clone(),
        prepared.variables.clone(),
        state.clone(),
        options,
    );
    let (listings, problems) = project.block_on(querying)?;

    let with_owners = |mut listing: Listing| {
        let found = std::mem::take(&mut listing.found).into_iter();
        let owners = |it: &Listed| {
            inventory.owners(&listing.address.resource.type_name, it, &listing.required)
        };
        let matches =
            found.map(|found| Match { owners: owners(&found), found, adoption: None }).collect();
        Findings { root: None, listing, matches }
    };
    let mut findings = Vec::from_iter(listings.into_iter().map(with_owners));
    // After an error, the lists that did succeed are still shown.
    if !problems.has_errors() || !findings.is_empty() {
        answer(&findings)?;
    }
    project.prompter().check(problems)?;
    if let Some(file) = request.file {
        write_blocks(project, &loader, &lists, prepared, state, file, &mut findings)?;
    }
    Ok(findings)
}

/// Gives each unmanaged object its `import` and `resource` block, and writes those.
fn write_blocks(
    project: &Project,
    loader: &Loader<'_>,
    lists: &Lists,
    prepared: Prepared,
    state: State,
    file: &ConfigFile,
    findings: &mut [Findings],
) -> Result {
    name_unmanaged(&prepared.config.modules[0].module, lists.are_of_types(), findings);
    let mut adoptions = Vec::from_iter(
        findings.iter_mut().flat_map(|it| &mut it.matches).filter_map(|it| it.adoption.as_mut()),
    );
    if adoptions.is_empty() {
        let warning = Diagnostic::warning(format!("`{}` was not written", file.name().display()));
        project.prompter().warn(warning.detail("The query found no unmanaged objects."));
        return Ok(());
    }
    let imports = file.with(adoptions.iter().map(|it| &it.import_block));
    let additions = Additions {
        sources: [&lists.sources[..], &[imports]].concat(),
        declares_import_targets: true,
    };
    let (config, problems) = loader.config_with(additions)?;
    let options = PlanOptions::new(Goal::Converge, PARALLELISM);
    let generating =
        project.engine().generate(problems.or_ok(config)?, prepared.variables, state, &options);
    let Generated { mut resources, declarations, warnings, .. } =
        project.block_on(generating)??;
    adoptions
        .iter_mut()
        .for_each(|it| it.resource_block = resources.remove(&it.resource).unwrap_or_default());

    // What is left belongs to `import` blocks of the configuration, and the new blocks may refer to it.
    let pairs = adoptions.iter().flat_map(|it| [&it.resource_block, &it.import_block]);
    file.write(file.with(declarations.iter().chain(resources.values()).chain(pairs)))?;
    project.prompter().report(warnings);
    Ok(())
}

/// `init` does not read the lists, so it installs no provider that only they use.
fn require_providers(project: &Project, config: &Config, lists: &BTreeSet<ResourceId>) -> Result {
    let (root, binaries) = (&config.modules[0], project.binaries());
    let used =
        lists.iter().filter_map(|id| root.providers.get(&root.module.resources.get(id)?.provider));
    for declared in used.map(|at| &config.providers[*at]) {
        let source = &declared.address.source;
        if !project.engine().has_built_in(declared) && !binaries.is_unmanaged(source) {
            let help =
                "add the provider to `required_providers` if it is missing, and run `esker init`";
            binaries.executable(source).map_err(|error| error.help(help))?;
        }
    }
    Ok(())
}

fn name_unmanaged(root: &Module, uses_display_names: bool, findings: &mut [Findings]) {
    let mut blocks = ImportBlocks::new(root, uses_display_names);
    for instances in
        findings.chunk_by_mut(|a, b| a.listing.address.resource == b.listing.address.resource)
    {
        for (instance, Findings { listing, matches, .. }) in instances.iter_mut().enumerate() {
            for (position, it) in
                matches.iter_mut().enumerate().filter(|(_, it)| it.owners.is_empty())
            {
                it.adoption = blocks.add(listing, instance, position, &it.found);
            }
        }
    }
}
