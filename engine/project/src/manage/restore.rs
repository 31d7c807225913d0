//! `state restore`.

use esker_state::{Edit, Object, Objects, State};
use esker_value::Diagnostic;

use crate::inspect::{Moment, Redactor, serial_of, with_history};
use crate::project::Project;
use crate::prompter::Approval;
use crate::result::Result;
use crate::state::LockOptions;

/// An earlier state, and the current one that it would replace.
pub struct Restoration {
    current: State,
    target: State,
}

/// What a restore does to the records. Each is named in a line for people.
#[derive(Default)]
pub struct Effects {
    pub forgotten: Vec<String>,
    pub returning: Vec<String>,
    pub reverted: Vec<String>,
}

/// `show` gets what would change, before approval is sought. It gives `None` if nothing would.
pub fn run(
    project: &Project,
    moment: Moment,
    approval: Approval,
    locking: LockOptions,
    show: impl FnOnce(&Restoration) -> Result,
) -> Result<Option<Restoration>> {
    let lock = project.lock_state("state restore", locking)?.lock;
    let restoration = Restoration::new(project, moment)?;
    show(&restoration)?;
    if restoration.effects().is_none() {
        return Ok(None);
    }
    let question = "Do you want to restore this state? Your infrastructure will not be changed.";
    if project.prompter().approves(approval, question)? != Some(true) {
        let error = Diagnostic::error("Restore cancelled. Nothing was changed");
        return Err(error.help("answer `yes`, or add `-auto-approve`").into());
    }
    lock.replace(&restoration.current, &restoration.target)?;
    Ok(Some(restoration))
}

impl Restoration {
    /// It changes nothing.
    pub fn new(project: &Project, moment: Moment) -> Result<Self> {
        let now = with_history(project)?;
        let (current, past) =
            (now.state()?, now.history().after(serial_of(now.history(), moment)?)?);
        // What an interrupted operation may have left is no less likely to exist afterwards.
        let mut target = State { intents: current.intents.clone(), ..past.state()? };
        // A restore gives up a move to another state, and never takes an old one up again.
        target.set_handover(None)?;
        let redactor = Redactor::new(project, &*past, &target.objects, false)?;
        drop((past, now));
        // What has been marked sensitive since must not show once it is current again.
        let is_restored = |key: &_, object: &mut _| current.objects.get(key) != Some(object);
        let mut restored = Objects::from_iter(target.objects.extract_if(.., is_restored));
        redactor.known_secrets(&mut restored)?;
        target.objects.extend(restored);
        // Terraform and Esker spell the same output differently.
        for (name, output) in &mut target.outputs {
            let same = current.outputs.get(name).filter(|it| {
                it.value().is_ok_and(|it| output.value().is_ok_and(|other| it == other))
            });
            *output = same.unwrap_or(output).clone();
        }
        let is_restored = |name: &_, output: &mut _| current.outputs.get(name) != Some(output);
        let restored = redactor.outputs(target.outputs.extract_if(.., is_restored).collect())?;
        target.outputs.extend(restored);
        Ok(Self { current, target })
    }

    pub fn serial(&self) -> u64 {
        self.target.version.serial
    }

    pub fn replaced_serial(&self) -> u64 {
        self.current.version.serial
    }

    /// `None` if the state is already as it was.
    pub fn effects(&self) -> Option<Effects> {
        let Self { current, target } = self;
        let edits = current.edits_to(target);
        if edits.is_empty()
            && current.version.lineage == target.version.lineage
            && current.has_same_fields(target)
        {
            return None;
        }
        let Effects { mut forgotten, mut returning, mut reverted } = Effects::default();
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
                Edit::Begin(_) | Edit::End(_) | Edit::Fields(_) => {}
            }
        }
        Some(Effects { forgotten, returning, reverted })
    }
}

fn id(object: &Object) -> Option<String> {
    Some(object.value().ok()?.get("id")?.as_str()?.to_owned())
}
