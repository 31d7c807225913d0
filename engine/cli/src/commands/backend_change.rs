//! The part of `esker init` that takes up a backend, and moves the state to it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_lang::{Backend, BackendSettings, Module, parse_body, unreadable};
use esker_state::{Postgres, Reader, Store};
use esker_value::{Diagnostic, Diagnostics, Source, is_identifier, read_text};

use super::inspection::write_backup;
use super::{adoption, rescue};
use crate::args::{BackendFlags, Init};
use crate::backend::{self, Record};
use crate::loading::Loading;
use crate::project::{Project, has_file};
use crate::{Outcome, peer};

/// Then adopts what Terraform has there. It adds a line to `report` for each thing done.
pub(super) fn run(
    project: &Project<'_>,
    root: &Arc<Module>,
    loading: &Loading<'_>,
    init: &Init,
    report: &mut Vec<String>,
) -> Diagnostics {
    let settings = esker_lang::backend_settings(root, loading);
    match settings.and_then(|settings| take_up(project, root, settings, init)) {
        Ok(lines) => report.extend(lines),
        Err(problems) => return problems,
    }
    adoption::adopt_all(project, root, &init.locking, report)
}

/// `configured` are the settings of the block.
fn take_up(
    project: &Project<'_>,
    root: &Module,
    configured: BackendSettings,
    init: &Init,
) -> Outcome<Vec<String>> {
    let flags = &init.choice;
    if flags.reconfigure && flags.migrate_state {
        return Err(Diagnostic::error(
            "`-reconfigure` and `-migrate-state` cannot be used together",
        )
        .into());
    }
    let old = if flags.reconfigure { None } else { Record::read()? };
    let new = match &root.backend {
        Some(block) if block.kind == Backend::PG => {
            Some(Record { overriding: overriding(flags, old.as_ref(), &configured)?, configured })
        }
        _ if flags.backend_config.is_empty() => None,
        Some(block) => {
            let error = Diagnostic::error("`-backend-config` is only for the backend `pg`");
            return Err(error.detail("Local state is always in esker.db.").at(block.span).into());
        }
        None => {
            let warning =
                Diagnostic::warning("`-backend-config` has no effect without a `backend` block");
            project.terminal.warn(warning.help("add `terraform { backend \"pg\" {} }`"));
            None
        }
    };
    let [from, to] = [&old, &new].map(|record| record.as_ref().map(Record::server).transpose());
    let (from, to) = (from?, to?);
    let is_leaving = place(from.as_ref()) != place(to.as_ref()) && (from.is_some() || has_file());
    let migrates = is_leaving && (flags.migrate_state || flags.force_copy);
    if is_leaving && !migrates && !flags.reconfigure {
        return Err(Diagnostic::error("The backend has changed")
            .detail(format!(
                "The state is in {}, and the configuration now names {}.",
                place(from.as_ref()),
                place(to.as_ref())
            ))
            .help("add `-migrate-state` to take the state along, or `-reconfigure` to leave it")
            .into());
    }
    to.iter().try_for_each(Postgres::prepare)?;
    let switch = || Record::save(new.as_ref()).inspect(|()| project.forget_store());
    let mut lines = match migrates {
        true => migrate(project, [from.as_ref(), to.as_ref()], init, switch)?,
        false => switch().map(|()| Vec::new())?,
    };
    lines.extend(to.map(|server| format!("- state is in {}", server.location())));
    Ok(lines)
}

fn place(server: Option<&Postgres>) -> &str {
    server.map_or(Store::FILE_NAME, Postgres::location)
}

/// With no flag, those of the last `init` stay, be it Esker's or Terraform's. One goes if the block
/// has since been given another value for it.
fn overriding(
    flags: &BackendFlags,
    old: Option<&Record>,
    configured: &BackendSettings,
) -> Outcome<BackendSettings> {
    let given: Vec<_> = flags.backend_config.iter().filter(|it| !it.is_empty()).collect();
    if flags.backend_config.is_empty() && !flags.reconfigure {
        let Some(old) = old else { return Ok(terraforms_overrides(configured)?) };
        let mut kept = old.overriding.clone();
        kept.retain(|name, _| old.configured.get(name) == configured.get(name));
        return Ok(kept);
    }
    let mut settings = BackendSettings::new();
    for flag in given {
        match flag.split_once('=') {
            Some((name, text)) if is_identifier(name) => {
                settings
                    .extend(Backend::pg_setting(name, &text.into())?.map(|it| (name.into(), it)));
            }
            _ if !Path::new(flag).exists() && flag.contains(['=', '@']) => {
                return Err(
                    Diagnostic::error("`-backend-config` takes NAME=VALUE, or a file").into()
                );
            }
            _ => settings.extend(settings_in(flag)?),
        }
    }
    Ok(settings)
}

/// Terraform's record does not tell a value of `-backend-config` from one that the block once had.
fn terraforms_overrides(configured: &BackendSettings) -> Result<BackendSettings, Diagnostic> {
    let mut recorded = peer::recorded_pg_settings()?;
    recorded.retain(|name, value| configured.get(name) != Some(value));
    match recorded.keys().find(|name| configured.contains_key(*name)) {
        None => Ok(recorded),
        Some(name) => Err(Diagnostic::error(format!(
            "`terraform init` was given another `{name}` than the block has"
        ))
        .help("give the same with `-backend-config`, or add `-reconfigure` to go by the block")),
    }
}

fn settings_in(file: &str) -> Outcome<BackendSettings> {
    let text = read_text(Path::new(file)).map_err(|error| unreadable(file, &error))?;
    let (body, mut settings) =
        (parse_body(Source::confidential(file, text))?, BackendSettings::new());
    if let Some(block) = body.blocks.first() {
        return Err(Diagnostic::error("A file of backend settings holds no blocks")
            .at(block.span)
            .into());
    }
    for attribute in &body.attributes {
        let value = attribute
            .value
            .constant()
            .ok_or_else(|| Diagnostic::error("A setting in this file must be a constant"));
        let text = value.and_then(|value| Backend::pg_setting(&attribute.name, &value));
        let text = text.map_err(|error| error.at(attribute.value.span()))?;
        settings.extend(text.map(|text| (attribute.name.to_string(), text)));
    }
    Ok(settings)
}

/// Both ends stay locked until `switch` has recorded the move.
fn migrate(
    project: &Project<'_>,
    [from, to]: [Option<&Postgres>; 2],
    init: &Init,
    switch: impl FnOnce() -> Result<(), Diagnostic>,
) -> Outcome<Vec<String>> {
    let (source, target) = (backend::store(from)?.as_a_whole(), backend::store(to)?.as_a_whole());
    let (origin, destination) = (place(from), place(to));
    let copy = |lock: &_| {
        // The notes about it would stay behind.
        rescue::refuse_in_any_workspace(&source)?;
        let reader =
            source.reader()?.ok_or_else(|| Diagnostic::error(format!("{origin} is gone")))?;
        let mut lines =
            Vec::from_iter(make_room(&target, &reader, destination, init.choice.force_copy)?);
        target.copy_from(lock, &reader)?;
        lines.push(format!("- copied the state and its history from {origin} to {destination}"));
        if from.is_some() {
            lines.push(
                "- the old copy is still there, and others use it until they run `esker init`"
                    .into(),
            );
            return Ok(switch().map(|()| lines)?);
        }
        let spare = keep_copy(&reader, "moved")?;
        drop(reader);
        switch()?;
        for suffix in ["", "-wal", "-shm"] {
            match std::fs::remove_file(format!("{}{suffix}", Store::FILE_NAME)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        lines.push(format!("- esker.db is now {}, which nothing reads", spare.display()));
        Ok(lines)
    };
    project.writing(&source, "init", &init.locking, |_| {
        project.writing(&target, "init", &init.locking, copy)
    })
}

/// Runs that only the target has are overwritten only by force, and after a backup.
fn make_room(target: &Store, source: &Reader, place: &str, force: bool) -> Outcome<Option<String>> {
    let Some(reader) = target.reader()? else { return Ok(None) };
    let diverged = reader.diverged_from(source)?;
    if diverged.is_empty() {
        return Ok(None);
    }
    if !force {
        return Err(Diagnostic::error(format!("There is another state in {place} already"))
            .detail(format!("A copy would drop runs of these workspaces: {}.", diverged.join(", ")))
            .help("use that state with `-reconfigure`, or overwrite it with `-force-copy`")
            .into());
    }
    Ok(Some(format!(
        "- what was in {place} is saved in {}",
        keep_copy(&reader, "replaced")?.display()
    )))
}

/// Its name is one that git is told to ignore.
fn keep_copy(reader: &Reader, why: &str) -> Outcome<PathBuf> {
    let mut names =
        (1..).map(|number| PathBuf::from(format!("{}-{why}-{number}", Store::FILE_NAME)));
    let path = names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    write_backup(reader, &path).map(|()| path)
}
