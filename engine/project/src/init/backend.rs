//! Taking up the backend that the configuration names.

use esker_lang::Module;
use esker_value::Diagnostic;

use super::migration::Migration;
use crate::data_folder;

use crate::project::Project;
use crate::result::Result;
use crate::state::declared::BackendSettings;
use crate::state::record::Record;
use crate::state::root_backend::RootBackend;
use crate::state::{LOCAL, LockOptions, PG, overrides, terraform};

pub struct BackendOptions {
    /// Each `-backend-config`: a setting, or a file of them.
    pub settings: Vec<String>,
    /// Uses a changed backend as it is, and leaves the state where it was.
    pub reconfigures: bool,
    /// Copies the state to a changed backend.
    pub migrates: bool,
    /// Copies it even over a state that is already there.
    pub forces_copy: bool,
    pub locking: LockOptions,
}

/// `configured` are the settings of the block. It adds a line to `lines` for each thing done.
pub(super) fn take_up(
    project: &Project,
    root: &Module,
    configured: BackendSettings,
    options: &BackendOptions,
    lines: &mut Vec<String>,
) -> Result<RootBackend> {
    if options.reconfigures && options.migrates {
        let error =
            Diagnostic::error("`-reconfigure` and `-migrate-state` cannot be used together");
        return Err(error.into());
    }
    let (environment, state, migrates) =
        (project.environment(), project.state(), options.migrates || options.forces_copy);
    let old = if options.reconfigures { None } else { Record::read(environment)? };
    let mut new = declared_record(project, root, configured, old.as_ref(), options)?;
    let at_block = |problems: esker_value::Diagnostics| {
        problems.map(|it| root.backend.iter().fold(it, |it, block| it.or_at(block.span)))
    };
    let implied = if new.is_none() { state.implied_local()? } else { None };
    let mut target = state.open(new.as_ref().or(implied.as_ref())).map_err(at_block)?;
    let kind = root.backend.as_ref().map_or(LOCAL, |block| &block.kind);
    let mut source =
        if options.reconfigures { None } else { left_behind(project, old.as_ref(), kind)? };

    // Esker's own state stays in use until it is moved.
    let own = own_state(project, kind, new.as_ref())?
        .filter(|_| old.as_ref().is_none_or(|it| it.shared.is_none()) || kind == PG);
    if let Some(own) = own {
        if migrates && source.as_ref().is_none_or(|it| it.place() == own.place()) {
            source = Some(own);
        } else {
            if own.place() != target.place() {
                lines.push(format!("- `esker init -migrate-state` would move the state to {}, and share it with Terraform", target.place()));
            }
            new = new.filter(|_| kind == PG).map(|record| Record { shared: None, ..record });
            target = own;
        }
    }

    let source = source.filter(|source| source.place() != target.place());
    if let Some(source) = source.as_ref().filter(|_| !migrates) {
        return Err(Diagnostic::error("The backend has changed")
            .detail(format!(
                "The state is in {}, but the configuration now uses {}.",
                source.place(),
                target.place()
            ))
            .help(
                "add `-migrate-state` to copy the state to the new backend, or `-reconfigure` to \
                 switch without copying it",
            )
            .into());
    }
    if let Ok(store) = target.store(&project.workspace()?) {
        target.prepare(&store)?;
    }
    let switch = || Record::save(environment, new.as_ref());
    match source {
        Some(source) => {
            Migration::new(project, source, &target, options.forces_copy, options.locking)
                .run(switch, lines)?
        }
        None => {
            target.refuse_other_encryption(state.keys())?;
            // Settings that cannot reach the state are not recorded.
            target.store(&project.workspace()?).ok().map(|it| it.version()).transpose()?;
            switch()?;
        }
    }
    if !matches!(target, RootBackend::Own(_, None)) || root.backend.is_some() {
        lines.push(format!("- state is in {}", target.place()));
    }
    Ok(target)
}

fn declared_record(
    project: &Project,
    root: &Module,
    configured: BackendSettings,
    old: Option<&Record>,
    options: &BackendOptions,
) -> Result<Option<Record>> {
    let environment = project.environment();
    let mut given = overrides::of_profile(environment)?;
    let Some(block) = &root.backend else {
        if !given.is_empty() {
            let error =
                Diagnostic::error("`backend_config` in `.esker.hcl` needs a `backend` block");
            return Err(error.help("add one, such as `terraform { backend \"s3\" {} }`").into());
        }
        if !options.settings.is_empty() {
            let warning =
                Diagnostic::warning("`-backend-config` has no effect without a `backend` block");
            project
                .prompter()
                .warn(warning.help("add one, such as `terraform { backend \"s3\" {} }`"));
        }
        return Ok(None);
    };
    let overriding = match old {
        _ if options.reconfigures || !options.settings.is_empty() || !given.is_empty() => {
            // The root's own settings win over those that the flags give all roots.
            let mut all = overrides::from_flags(environment, &options.settings)?;
            all.append(&mut given);
            all
        }
        Some(old) if block.kind == old.kind() => overrides::still_valid(old, &configured),
        Some(_) => BackendSettings::new(),
        None if data_folder::is_one_of_several(environment) => BackendSettings::new(),
        None => terraform::recorded_overrides(environment, &block.kind, &configured)?,
    };
    Ok(Some(Record { shared: Some(block.kind.to_string()), configured, overriding }))
}

/// The backend that has had the state until now, if there is any state to lose track of.
fn left_behind(project: &Project, old: Option<&Record>, kind: &str) -> Result<Option<RootBackend>> {
    let state = project.state();
    if old.is_some() || state.has_file() {
        let backend = state.open(old)?;
        // A colleague may have moved the state out of Esker's own tables.
        let is_gone =
            matches!(&backend, RootBackend::Own(_, Some(server)) if !server.has_own_tables()?);
        return Ok((!is_gone).then_some(backend));
    }
    match terraform::recorded_backend(project.environment())? {
        Some(record) if record.kind() == kind && (kind != LOCAL || state.declared().is_some()) => {
            Ok(None)
        }
        Some(record) => state.open(Some(&record)).map(Some),
        None if kind == LOCAL && state.declared().is_none() => Ok(None),
        None => {
            let Some(local) = state.implied_local()?.map(|it| state.open(Some(&it))).transpose()?
            else {
                return Ok(None);
            };
            // Terraform empties the file when it moves a state away, and leaves a backup.
            let has_state =
                local.stores()?.iter().any(|store| store.read().is_ok_and(|it| !it.is_empty()));
            Ok(has_state.then_some(local))
        }
    }
}

/// The state that an earlier release kept for this kind of backend, if there is one.
fn own_state(
    project: &Project,
    kind: &str,
    record: Option<&Record>,
) -> Result<Option<RootBackend>> {
    match record {
        Some(record) if kind == PG => {
            let own = project.state().open(Some(&Record { shared: None, ..record.clone() }))?;
            let exists =
                matches!(&own, RootBackend::Own(_, Some(server)) if server.has_own_tables()?);
            Ok(exists.then_some(own))
        }
        _ if kind == LOCAL && project.state().has_file() => project.state().open(None).map(Some),
        _ => Ok(None),
    }
}
