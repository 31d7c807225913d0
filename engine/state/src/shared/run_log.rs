//! The local journal of a run on a shared file. It has a line for each commit, and is deleted once the
//! run's last upload has succeeded.

use std::fs::{self, File};
use std::io::Write;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::archive::{absent_as_none, write_private};
use super::document::Document;
use super::remote::RemoteFile;
use crate::error::{Result, StateError, cause_of};
use crate::model::{Edit, Intent, Operation, State};
use crate::tfstate;

const FILE_NAME: &str = "journal";

pub(super) struct RunLog {
    file: File,
    remote: RemoteFile,
}

#[derive(Serialize, Deserialize)]
enum Line {
    Start(Start),
    Edits(Vec<Edit>),
    /// So many lines of edits are in the store.
    Uploaded(usize),
}

#[derive(Serialize, Deserialize)]
struct Start {
    run: String,
    /// That of a new state, too.
    lineage: String,
    /// The stored file that the run builds on: its lineage, which may be empty, and its serial.
    base: (String, u64),
    intents: Vec<Intent>,
}

impl RunLog {
    /// Takes the place of any earlier journal. So `state` must hold all that [`Self::recover`] gave.
    pub fn start(remote: &RemoteFile, run: &str, stored: &State, state: &State) -> Result<Self> {
        let start = Start {
            run: run.into(),
            lineage: state.version.lineage.clone(),
            base: (stored.version.lineage.clone(), stored.version.serial),
            intents: state.intents.clone(),
        };
        let lines = [Line::Start(start), Line::Edits(stored.edits_to(state))];
        let lines = lines.iter().map(|line| encode(remote, line)).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            file: write_private(&remote.local_path(FILE_NAME), &lines.concat())?,
            remote: remote.clone(),
        })
    }

    /// Returns once the edits are on disk.
    pub fn append(&mut self, edits: &[Edit]) -> Result {
        self.file.write_all(&encode(&self.remote, &Line::Edits(edits.to_vec()))?)?;
        Ok(self.file.sync_data()?)
    }

    /// `appended` counts the calls of [`Self::append`] whose edits the store has now.
    pub fn note_upload(&mut self, appended: usize) -> Result {
        Ok(self.file.write_all(&encode(&self.remote, &Line::Uploaded(appended + 1))?)?)
    }

    pub fn remove(remote: &RemoteFile) -> Result {
        Ok(absent_as_none(fs::remove_file(remote.local_path(FILE_NAME))).map(drop)?)
    }

    /// The stored state with what a run in this folder has not uploaded, if there is a journal.
    pub fn recover(remote: &RemoteFile, stored: &Document) -> Result<Option<State>> {
        let mut lines = read(remote)?.into_iter();
        let Some(Line::Start(start)) = lines.next() else { return Ok(None) };
        let (mut commits, mut uploaded) = (Vec::new(), 0);
        for line in lines {
            match line {
                Line::Edits(edits) => commits.push(edits),
                Line::Uploaded(count) => uploaded = count,
                Line::Start(_) => {}
            }
        }
        let mut state = State { intents: start.intents, ..stored.state.clone() };
        state.version.revision = commits.len() as u64;
        let version = &stored.state.version;
        let is_own = stored.run_id() == Some(&start.run)
            || start.base == (version.lineage.clone(), version.serial);
        let mut unsent = HashMap::default();
        for (at, edits) in commits.into_iter().enumerate() {
            for edit in edits {
                if let Edit::Begin(Intent { key, operation: Operation::Create }) = &edit {
                    unsent.insert(key.clone(), false);
                } else if let Edit::Put(key, _) = &edit {
                    unsent.entry(key.clone()).and_modify(|it| *it = at >= uploaded);
                }
                state.apply_once(edit);
            }
        }
        if is_own {
            state.version.lineage = start.lineage;
            return Ok(Some(state));
        }
        // Another run has written since, and its word counts. It cannot know of these objects.
        let is_known = |key: &_| {
            let both = state.objects.get(key).zip(stored.state.objects.get(key));
            both.is_some_and(|(own, other)| tfstate::is_same_object(own, other))
        };
        let created = unsent
            .into_iter()
            .filter(|(key, is_unsent)| *is_unsent && state.objects.contains_key(key));
        let open = state.intents.iter().filter(|it| it.operation == Operation::Create);
        let mut keys =
            Vec::from_iter(created.map(|(key, _)| key).chain(open.map(|it| it.key.clone())));
        keys.retain(|key| !is_known(key));
        keys.sort();
        let mut merged = stored.state.clone();
        keys.into_iter().for_each(|key| {
            merged.apply_once(Edit::Begin(Intent { key, operation: Operation::Create }))
        });
        Ok(Some(merged))
    }
}

fn encode(remote: &RemoteFile, line: &Line) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(line).map_err(StateError::damaged)?;
    if let Some(cipher) = remote.cipher() {
        bytes = cipher.seal(bytes, None)?;
    }
    bytes.truncate(bytes.trim_ascii_end().len());
    bytes.push(b'\n');
    Ok(bytes)
}

/// A last line with no end was cut short by a crash, and so was never reported as stored.
fn read(remote: &RemoteFile) -> Result<Vec<Line>> {
    let path = remote.local_path(FILE_NAME);
    let bytes = absent_as_none(fs::read(&path))?.unwrap_or_default();
    let refusal = |cause: String| {
        StateError::Storage(format!(
            "{} contains the results of a run that did not finish, and {cause}. Move the file \
             away to continue without those results",
            path.display()
        ))
    };
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let decode = |line: &[u8]| {
        let opened = remote.cipher().map(|it| it.open(line.to_vec())).transpose();
        let opened = opened.map_err(|error| refusal(format!("it {}", cause_of(&error))))?;
        let json = opened.as_ref().map_or(line, |it| &it.contents);
        serde_json::from_slice(json).map_err(|_| refusal("it is damaged or encrypted".into()))
    };
    lines.map(decode).collect()
}
