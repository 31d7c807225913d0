//! `esker state restore`.

use esker_state::{Edit, Object, Objects, State};
use esker_value::Diagnostic;

use super::reading;
use super::veil::Veil;
use crate::Outcome;
use crate::args::Restore;
use crate::commands::{adoption, prepare};
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Restore) -> Outcome {
    let store = project.store()?;
    if flags.dry_run {
        return preview(project, flags).map(drop);
    }
    project.writing(&store, "state restore", &flags.locking, |lock| {
        adoption::refuse_other_states(&store, &store.read()?)?;
        let Some((current, target)) = preview(project, flags)? else { return Ok(()) };
        if !flags.auto_approve {
            let question = "Do you want to restore this state? No object is touched.";
            if prepare::approval(project.terminal, question, flags.input)? != Some(true) {
                let error = Diagnostic::error("Restore cancelled. Nothing was changed");
                return Err(error.help("answer `yes`, or add `-auto-approve`").into());
            }
        }
        store.replace(lock, &current, &target)?;
        project.terminal.print(&format!(
            "\nRestored serial {}. To undo that, run `esker state restore {}`.\n",
            target.version.serial, current.version.serial
        ))
    })
}

/// Says what would change, and gives the current state and the one to restore, if they differ.
fn preview(project: &Project<'_>, flags: &Restore) -> Outcome<Option<(State, State)>> {
    let (store, mut reader) = reading::history(project)?;
    let current = reader.state()?;
    reader.rewind(reading::serial_of(&store, &reader, flags.moment)?)?;
    // What an interrupted operation may have left is no less likely to exist afterwards.
    let mut target = State { intents: current.intents.clone(), ..reader.state()? };
    let veil = Veil::new(project, &reader, &target.objects, false)?;
    drop(reader);
    // What has been marked sensitive since must not show once it is current again.
    let is_restored = |key: &_, object: &mut _| current.objects.get(key) != Some(object);
    let mut restored = Objects::from_iter(target.objects.extract_if(.., is_restored));
    veil.known_secrets(&mut restored)?;
    target.objects.extend(restored);
    let is_restored = |name: &_, output: &mut _| current.outputs.get(name) != Some(output);
    let restored = veil.outputs(target.outputs.extract_if(.., is_restored).collect())?;
    target.outputs.extend(restored);

    let (edits, serial) = (current.edits_to(&target), target.version.serial);
    let heading = |state: &State| (state.version.lineage.clone(), state.foreign_fields.clone());
    if edits.is_empty() && heading(&current) == heading(&target) {
        project.terminal.print(&format!("The state is already as it was at serial {serial}.\n"))?;
        return Ok(None);
    }
    let [mut forgotten, mut returning, mut reverted]: [Vec<String>; 3] = Default::default();
    for edit in edits {
        match edit {
            Edit::Remove(key) => forgotten.push(key.to_string()),
            Edit::Put(key, old) => match current.objects.get(&key) {
                None => returning.push(key.to_string()),
                Some(new) if id(new) == id(&old) => reverted.push(key.to_string()),
                Some(_) => {
                    forgotten.push(format!("{key} (it has another id now)"));
                    returning.push(key.to_string());
                }
            },
            Edit::Output(name, _) => reverted.push(format!("output.{}", name.escape_debug())),
            Edit::Begin(_) | Edit::End(_) => {}
        }
    }
    let mut text =
        format!("Restoring serial {serial} would forget {} object(s).\n", forgotten.len());
    for (heading, lines) in [
        ("Forgotten, though they may still exist", forgotten),
        ("Back in the state", returning),
        ("Given their earlier values", reverted),
    ] {
        text.extend(
            (!lines.is_empty()).then(|| format!("\n{heading}:\n  {}\n", lines.join("\n  "))),
        );
    }
    project.terminal.print(&text).map(|()| Some((current, target)))
}

fn id(object: &Object) -> Option<String> {
    Some(object.value().ok()?.get("id")?.as_str()?.to_owned())
}
