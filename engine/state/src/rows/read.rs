//! Rows to state.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;

use esker_value::{Address, BlockAddress, Text, Type};
use foldhash::HashMap;

use super::codec::Codec;
use super::tally::{self, Part};
use super::{PAYLOAD_COLUMNS, Table};
use crate::database::{Cell, Row, Stored, Transaction, cells};
use crate::{
    Intent, Key, Object, ObjectKey, ObjectVersion, Objects, Operation, Origin, Output, Payload,
    State, StateError, Status, Version,
};

/// One snapshot of the state, whatever a writer does meanwhile.
pub struct Reader {
    pub(super) db: Box<dyn Transaction>,
    pub(super) codec: Codec,
    pub(super) workspace: Text,
    /// The earlier state that is being read, if it is not the current one.
    pub(super) past: Option<Version>,
    /// If so, it uses no index and consults no tally, and so gives whatever rows are left.
    is_salvage: bool,
    pub(super) is_history_sound: OnceCell<Stored>,
}

/// What the instances of a block have in common, and so share in memory.
#[derive(Default)]
pub(super) struct Shared {
    providers: HashMap<String, Arc<esker_value::ProviderAddress>>,
    dependencies: HashMap<String, Arc<[BlockAddress]>>,
    types: HashMap<i64, Type>,
}

/// They follow the payload's columns.
pub(super) const OBJECT_COLUMNS: &str =
    "since, until, provider, status, dependencies, create_before_destroy, prevent_destroy, type";

impl Reader {
    pub(crate) fn new(
        db: Box<dyn Transaction>,
        key: Option<&Key>,
        workspace: &str,
        is_salvage: bool,
    ) -> Stored<Self> {
        if !is_salvage {
            tally::confirm_tables(&*db, &["file", "workspaces"])?;
        }
        let codec = Codec::for_reading(&*db, key)?;
        Ok(Self {
            db,
            codec,
            workspace: workspace.into(),
            past: None,
            is_salvage,
            is_history_sound: OnceCell::new(),
        })
    }

    pub fn state(&self) -> Stored<State> {
        Ok(State {
            version: self.version()?,
            objects: self.objects()?,
            outputs: self.outputs()?,
            intents: self.intents()?.into_iter().map(|(intent, _)| intent).collect(),
            foreign_fields: self.foreign_fields()?,
        })
    }

    /// The [`State::origin`], with no object read.
    pub fn origin(&self) -> Stored<Option<Origin>> {
        Ok(State { foreign_fields: self.foreign_fields()?, ..State::default() }.origin())
    }

    fn foreign_fields(&self) -> Stored<String> {
        let row = self.named_rows(Table::ForeignFields)?.pop();
        Ok(row.map(|(_, json)| json.to_string()).unwrap_or_default())
    }

    pub(crate) fn workspaces(&self) -> Stored<BTreeSet<Text>> {
        let query = "SELECT name FROM #workspaces WHERE lineage != ''";
        Ok(self.db.rows(query, &[], |row| Ok(row.text(0)?.into()))?.into_iter().collect())
    }

    pub fn version(&self) -> Stored<Version> {
        if let Some(past) = &self.past {
            return Ok(past.clone());
        }
        let query = "SELECT lineage, serial, revision FROM #workspaces WHERE name = ?1";
        let mut found = self.own_rows(query, |row| {
            let (workspace, lineage) = (self.workspace.clone(), row.text(0)?.into());
            Ok(Version { workspace, lineage, serial: row.count(1)?, revision: row.count(2)? })
        })?;
        Ok(found.pop().unwrap_or_else(|| Version::unwritten(&self.workspace)))
    }

    /// The addresses that have an object, sorted. It reads no payload.
    pub fn addresses(&self) -> Stored<Vec<Address>> {
        let query = format!("SELECT address FROM #objects WHERE {}", self.in_force());
        let mut addresses: Vec<Address> =
            self.current_rows(Part::Addresses(&self.workspace), &query, &[], |row| {
                parsed(row.text(0)?)
            })?;
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    pub fn objects(&self) -> Stored<Objects> {
        self.objects_where(Part::Current(Table::Objects, &self.workspace), "", &[], |_| Ok(true))
    }

    /// The object at an address, and any deposed ones.
    pub fn objects_at(&self, address: &Address) -> Stored<Objects> {
        let address = address.to_string();
        let condition = "AND substr(address, 1, 400) = substr(?2, 1, 400) AND address = ?2";
        self.objects_where(
            Part::At(&self.workspace, &address),
            condition,
            cells![&*address],
            |_| Ok(true),
        )
    }

    /// The objects that are tainted, incomplete or deposed.
    pub fn unsettled_objects(&self) -> Stored<Objects> {
        let (part, ready) = (Part::Current(Table::Objects, &self.workspace), Status::Ready.word());
        match self.db.has_tallies()? {
            // The tally is of all current objects, so all must be read.
            true => self.objects_where(part, "", &[], |row| {
                Ok(row.text(PAYLOAD_COLUMNS + 3)? != Status::Ready.word()
                    || !row.text(2)?.is_empty())
            }),
            false => self.objects_where(
                part,
                "AND (status != ?2 OR deposed != '')",
                cells![ready],
                |_| Ok(true),
            ),
        }
    }

    pub fn outputs(&self) -> Stored<BTreeMap<Text, Output>> {
        let rows = self.named_rows(Table::Outputs)?.into_iter();
        Ok(rows.map(|(name, json)| (name, Output(json))).collect())
    }

    pub fn is_rewound(&self) -> bool {
        self.past.is_some()
    }

    /// Each version of each object that the history has, also those after a rewound state.
    pub fn every_object(&self) -> Stored<Vec<(ObjectKey, Arc<Object>)>> {
        self.confirm_history()?;
        let (columns, mut shared) = (tally::columns("objects"), Shared::default());
        self.own_rows(&format!("SELECT {columns} FROM #objects WHERE workspace = ?1"), |row| {
            self.object_version(row, &mut shared).map(|version| (version.key, version.object))
        })
    }

    /// Like [`Self::every_object`], for outputs.
    pub fn every_output(&self) -> Stored<Vec<(Text, Output)>> {
        self.confirm_history()?;
        let columns = Table::Outputs.payload_columns();
        self.own_rows(&format!("SELECT {columns} FROM #outputs WHERE workspace = ?1"), |row| {
            Ok((row.text(1)?.into(), Output(self.codec.decode(Table::Outputs, row)?)))
        })
    }

    /// Each with the serial of the run that began it. Past states have none.
    pub fn intents(&self) -> Stored<Vec<(Intent, u64)>> {
        if self.past.is_some() {
            return Ok(Vec::new());
        }
        self.confirm_tables(&["intents"])?;
        let query = "SELECT address, deposed, operation, serial FROM #intents WHERE workspace = ?1";
        let mut intents = self.own_rows(query, |row| {
            let operation = named(row.text(2)?, &Operation::ALL, Operation::verb)?;
            Ok((Intent { key: key(row)?, operation }, row.count(3)?))
        })?;
        intents.sort_by(|(a, _), (b, _)| a.key.cmp(&b.key));
        Ok(intents)
    }

    /// For a query whose one parameter is the workspace.
    pub(super) fn own_rows<T>(
        &self,
        query: &str,
        read: impl FnMut(Row<'_>) -> Stored<T>,
    ) -> Stored<Vec<T>> {
        self.db.rows(query, cells![self.workspace.as_str()], read)
    }

    /// What a query does first, if it reads only some rows or columns of these tables.
    pub(super) fn confirm_tables(&self, tables: &[&str]) -> Stored {
        if self.is_salvage { Ok(()) } else { tally::confirm_tables(&*self.db, tables) }
    }

    /// For a query that gives all rows of `part`, with the columns that its tally covers. The
    /// workspace is the first parameter, before those that are given.
    fn current_rows<T>(
        &self,
        part: Part<'_>,
        query: &str,
        parameters: &[Cell<'_>],
        mut read: impl FnMut(Row<'_>) -> Stored<T>,
    ) -> Stored<Vec<T>> {
        let (parameters, mut sum) = ([cells![self.workspace.as_str()], parameters].concat(), 0);
        let rows = self.db.rows(query, &parameters, |row| {
            sum += tally::fingerprint(row);
            read(row)
        })?;
        // For an earlier state, `rewind` has confirmed the whole tables.
        if self.past.is_none() && !self.is_salvage {
            part.confirm(&*self.db, sum)?;
        }
        Ok(rows)
    }

    /// The condition for the versions that make up the state.
    fn in_force(&self) -> String {
        match self
            .past
            .as_ref()
            .map(|past| past.serial)
            .or(self.is_salvage.then_some(i64::MAX as u64))
        {
            None => "workspace = ?1 AND until IS NULL".into(),
            Some(at) => {
                format!("workspace = ?1 AND since <= {at} AND (until IS NULL OR until > {at})")
            }
        }
    }

    fn named_rows(&self, table: Table) -> Stored<Vec<(Text, Arc<str>)>> {
        let (columns, name) = (tally::columns(table.name()), table.name());
        let query = format!("SELECT {columns} FROM #{name} WHERE {}", self.in_force());
        self.current_rows(Part::Current(table, &self.workspace), &query, &[], |row| {
            Ok((row.text(1)?.into(), self.codec.decode(table, row)?))
        })
    }

    fn objects_where(
        &self,
        part: Part<'_>,
        condition: &str,
        parameters: &[Cell<'_>],
        is_wanted: fn(Row<'_>) -> Stored<bool>,
    ) -> Stored<Objects> {
        let (columns, mut shared) = (tally::columns("objects"), Shared::default());
        let query = format!("SELECT {columns} FROM #objects WHERE {} {condition}", self.in_force());
        let versions = self.current_rows(part, &query, parameters, |row| {
            is_wanted(row)?.then(|| self.object_version(row, &mut shared)).transpose()
        })?;
        Ok(versions.into_iter().flatten().map(|version| (version.key, version.object)).collect())
    }

    pub(super) fn object_version(
        &self,
        whole: Row<'_>,
        known: &mut Shared,
    ) -> Stored<ObjectVersion> {
        let row = whole.skip(PAYLOAD_COLUMNS);
        let statuses = [Status::Ready, Status::Tainted, Status::Incomplete];
        let ty = row.optional(7, Row::integer)?.map(|id| self.ty(id, &mut known.types));
        let object = Object {
            provider: shared(&mut known.providers, row.text(2)?, |it| parsed(it).map(Arc::new))?,
            status: named(row.text(3)?, &statuses, Status::word)?,
            dependencies: shared(&mut known.dependencies, row.text(4)?, blocks)?,
            create_before_destroy: row.integer(5)? != 0,
            prevent_destroy: row.integer(6)? != 0,
            ty: ty.transpose()?,
            payload: Payload(self.codec.decode(Table::Objects, whole)?),
        };
        let (since, until) = (row.count(0)?, row.optional(1, Row::count)?);
        Ok(ObjectVersion { key: key(whole.skip(1))?, since, until, object: Arc::new(object) })
    }

    pub(super) fn ty(&self, id: i64, known: &mut HashMap<i64, Type>) -> Stored<Type> {
        if let Some(ty) = known.get(&id) {
            return Ok(*ty);
        }
        if known.is_empty() {
            self.confirm_tables(&["types"])?;
        }
        let read = |row: Row<'_>| Type::from_json(row.text(0)?).map_err(StateError::damaged);
        let ty = self.db.row("SELECT json FROM #types WHERE id = ?1", cells![id], read)?;
        let ty = ty.ok_or_else(|| StateError::damaged("the type of an object is missing"))?;
        Ok(*known.entry(id).or_insert(ty))
    }
}

fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Stored<T> {
    text.parse().map_err(StateError::damaged)
}

pub(super) fn named<T: Copy>(name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Stored<T> {
    let found = all.iter().copied().find(|candidate| name_of(*candidate) == name);
    found.ok_or_else(|| StateError::Damaged(format!("a row has the unknown word {name:?}")))
}

fn shared<T: Clone>(
    known: &mut HashMap<String, T>,
    text: &str,
    read: impl FnOnce(&str) -> Stored<T>,
) -> Stored<T> {
    match known.get(text) {
        Some(value) => Ok(value.clone()),
        None => Ok(known.entry(text.to_owned()).or_insert(read(text)?).clone()),
    }
}

/// The address and the deposed key, which are a row's first two columns.
pub(super) fn key(row: Row<'_>) -> Stored<ObjectKey> {
    let deposed = Some(row.text(1)?).filter(|key| !key.is_empty()).map(Text::from);
    Ok(ObjectKey { address: parsed(row.text(0)?)?, deposed })
}

fn blocks(json: &str) -> Stored<Arc<[BlockAddress]>> {
    let addresses: Vec<String> = serde_json::from_str(json).map_err(StateError::damaged)?;
    addresses.iter().map(|address| parsed(address)).collect()
}
