//! The column `dependencies` of an object, and the table that holds each large set once.
//!
//! The column is a JSON list of blocks, or else the id of a set as a JSON string. An id is a hash
//! of the set's parts, so a reader notices a row that is altered or missing without any tally.

use esker_value::BlockAddress;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::database::{Transaction, cells};
use crate::dependencies::SetId;
use crate::error::Result;
use crate::{Dependencies, StateError};

/// The column `parts`.
#[derive(Serialize, Deserialize)]
struct StoredParts {
    blocks: Vec<String>,
    included: Vec<String>,
}

/// Writes the sets of one workspace within one transaction.
pub(super) struct SetWriter<'a> {
    db: &'a dyn Transaction,
    workspace: &'a str,
    /// What earlier transactions have stored.
    stored: &'a HashSet<SetId>,
    added: HashSet<SetId>,
}

impl<'a> SetWriter<'a> {
    pub fn new(db: &'a dyn Transaction, workspace: &'a str, stored: &'a HashSet<SetId>) -> Self {
        Self { db, workspace, stored, added: HashSet::default() }
    }

    /// Stores what is missing of a set, and gives the text for an object's column.
    pub fn column(&mut self, set: &Dependencies) -> Result<String> {
        let id = match set.id() {
            Some(id) if self.db.has_dependency_sets()? => id,
            _ => return json(&names(set.blocks())),
        };
        let is_stored = |part: &Dependencies| {
            part.id().is_none_or(|id| self.stored.contains(&id) || self.added.contains(&id))
        };
        for part in set.parts(is_stored) {
            let included = names(part.included().iter().filter_map(Dependencies::id));
            let parts = json(&StoredParts { blocks: names(part.own_blocks()), included })?;
            let put = "INSERT INTO #dependency_sets VALUES (?1, ?2, ?3)
                ON CONFLICT DO UPDATE SET parts = ?3 WHERE parts != ?3";
            if let Some(id) = part.id() {
                self.db.execute(put, cells![self.workspace, &*id.to_string(), &*parts])?;
                self.added.insert(id);
            }
        }
        json(&id.to_string())
    }

    pub fn into_added(self) -> HashSet<SetId> {
        self.added
    }
}

/// Reads sets as objects need them, and each only once.
#[derive(Default)]
pub(super) struct SetReader {
    lists: HashMap<String, Dependencies>,
    /// By workspace, and then by id.
    sets: HashMap<String, HashMap<String, Dependencies>>,
}

impl SetReader {
    pub fn read(
        &mut self,
        db: &dyn Transaction,
        workspace: &str,
        column: &str,
    ) -> Result<Dependencies> {
        if let Some(id) = id_in(column) {
            return load(db, workspace, id, self.sets.entry(workspace.to_owned()).or_default());
        }
        if let Some(known) = self.lists.get(column) {
            return Ok(known.clone());
        }
        let names: Vec<String> = serde_json::from_str(column).map_err(StateError::damaged)?;
        let set = Dependencies::from_iter(blocks(&names)?);
        Ok(self.lists.entry(column.to_owned()).or_insert(set).clone())
    }
}

fn load(
    db: &dyn Transaction,
    workspace: &str,
    id: &str,
    known: &mut HashMap<String, Dependencies>,
) -> Result<Dependencies> {
    let damaged = || StateError::damaged("a set of dependencies is altered or missing");
    // A set comes up twice: to fetch its row, and again when all that it includes is known.
    let (mut pending, mut fetched) = (vec![(id.to_owned(), None)], HashSet::default());
    while let Some((id, row)) = pending.pop() {
        match row {
            None if known.contains_key(&id) || !fetched.insert(id.clone()) => {}
            None => {
                let row = fetch(db, workspace, &id)?.ok_or_else(damaged)?;
                let inner = row.included.clone();
                pending.push((id, Some(row)));
                pending.extend(inner.into_iter().map(|id| (id, None)));
            }
            Some(StoredParts { blocks: names, included }) => {
                let included: Option<Vec<_>> =
                    included.iter().map(|id| known.get(id).cloned()).collect();
                let set = Dependencies::union(blocks(&names)?, included.ok_or_else(damaged)?);
                if set.id().is_none_or(|actual| actual.to_string() != id) {
                    return Err(damaged());
                }
                known.insert(id, set);
            }
        }
    }
    known.get(id).cloned().ok_or_else(damaged)
}

fn fetch(db: &dyn Transaction, workspace: &str, id: &str) -> Result<Option<StoredParts>> {
    let query = "SELECT parts FROM #dependency_sets WHERE workspace = ?1 AND id = ?2";
    db.row(query, cells![workspace, id], |row| {
        serde_json::from_str(row.text(0)?).map_err(StateError::damaged)
    })
}

/// Deletes the sets of a workspace that no version of an object needs.
pub(super) fn drop_unused(db: &dyn Transaction, workspace: &str) -> Result {
    if !db.has_dependency_sets()? {
        return Ok(());
    }
    let mut used = HashMap::default();
    let columns = "SELECT DISTINCT dependencies FROM #objects WHERE workspace = ?1";
    db.query(columns, cells![workspace], &mut |row| {
        id_in(row.text(0)?).map_or(Ok(()), |id| load(db, workspace, id, &mut used).map(drop))
    })?;
    let all = "SELECT id FROM #dependency_sets WHERE workspace = ?1";
    let all = db.rows(all, cells![workspace], |row| Ok(row.text(0)?.to_owned()))?;
    all.iter().filter(|id| !used.contains_key(*id)).try_for_each(|id| {
        let delete = "DELETE FROM #dependency_sets WHERE workspace = ?1 AND id = ?2";
        db.execute(delete, cells![workspace, id.as_str()])
    })
}

fn id_in(column: &str) -> Option<&str> {
    column.strip_prefix('"')?.strip_suffix('"')
}

fn names(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

fn blocks(names: &[String]) -> Result<Vec<BlockAddress>> {
    names.iter().map(|name| name.parse().map_err(StateError::damaged)).collect()
}

fn json(data: &impl Serialize) -> Result<String> {
    serde_json::to_string(data).map_err(StateError::damaged)
}
