//! Rows to state.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::str::FromStr;
use std::sync::Arc;

use esker_value::{Address, Text, Type};
use foldhash::HashMap;

use super::codec::Codec;
use super::dependency_sets::SetReader;
use super::tally::{self, Part};
use super::{PAYLOAD_COLUMNS, Table};
use crate::database::{Cell, Database, Row, Transaction, cells};
use crate::error::Result;
use crate::{
    History, Intent, Key, Object, ObjectKey, ObjectVersion, Objects, Operation, Origin, Output,
    Payload, Snapshot, State, StateError, Status, Version,
};

/// A transaction that only reads. Its clones share it, and it ends with the last of them.
#[derive(Clone)]
pub(crate) struct Reader {
    pub(super) db: Rc<dyn Transaction>,
    /// For what has happened since the transaction began.
    pub(super) database: Arc<dyn Database>,
    pub(super) codec: Codec,
    pub(super) workspace: Text,
    /// The earlier state that is being read, if it is not the current one.
    pub(super) past: Option<Version>,
    /// If so, it uses no index and consults no tally, and so gives whatever rows are left.
    pub(super) is_salvage: bool,
    pub(super) is_history_sound: Rc<OnceCell<Result>>,
}

/// What the instances of a block have in common, and so share in memory.
#[derive(Default)]
pub(super) struct Shared {
    providers: HashMap<String, Arc<esker_value::ProviderAddress>>,
    dependencies: SetReader,
    types: HashMap<i64, Type>,
}

/// They follow the payload's columns.
pub(super) const OBJECT_COLUMNS: &str =
    "since, until, provider, status, dependencies, create_before_destroy, prevent_destroy, type";

impl Snapshot for Reader {
    fn state(&self) -> Result<State> {
        Ok(State {
            is_shared: false,
            is_ahead_of_store: false,
            version: self.version()?,
            objects: self.objects()?,
            outputs: self.outputs()?,
            intents: self.intents()?.into_iter().map(|(intent, _)| intent).collect(),
            foreign_fields: self.foreign_fields()?,
        })
    }

    fn origin(&self) -> Result<Option<Origin>> {
        Ok(State { foreign_fields: self.foreign_fields()?, ..State::default() }.origin())
    }

    fn version(&self) -> Result<Version> {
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

    fn addresses(&self) -> Result<Vec<Address>> {
        let query = format!("SELECT address FROM #objects WHERE {}", self.in_force());
        let mut addresses: Vec<Address> =
            self.current_rows(Part::Addresses(&self.workspace), &query, &[], |row| {
                parsed(row.text(0)?)
            })?;
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    fn objects(&self) -> Result<Objects> {
        self.objects_where(Part::Current(Table::Objects, &self.workspace), "", &[], |_| Ok(true))
    }

    fn objects_at(&self, address: &Address) -> Result<Objects> {
        let address = address.to_string();
        let condition = "AND substr(address, 1, 400) = substr(?2, 1, 400) AND address = ?2";
        self.objects_where(
            Part::At(&self.workspace, &address),
            condition,
            cells![&*address],
            |_| Ok(true),
        )
    }

    fn unsettled_objects(&self) -> Result<Objects> {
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

    fn outputs(&self) -> Result<BTreeMap<Text, Output>> {
        let rows = self.named_rows(Table::Outputs)?.into_iter();
        Ok(rows.map(|(name, json)| (name, Output(json))).collect())
    }

    fn is_past(&self) -> bool {
        self.past.is_some()
    }

    fn intents(&self) -> Result<Vec<(Intent, u64)>> {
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

    fn history(&self) -> &dyn History {
        self
    }
}

impl Reader {
    /// `None` if nothing was ever stored.
    pub fn open(
        database: &Arc<dyn Database>,
        key: Option<&Key>,
        workspace: &str,
        is_salvage: bool,
    ) -> Result<Option<Self>> {
        let Some(db) = database.snapshot(is_salvage)? else { return Ok(None) };
        if !is_salvage {
            tally::confirm_tables(&*db, &["file", "workspaces"])?;
        }
        Ok(Some(Self {
            codec: Codec::for_reading(&*db, key)?,
            db: db.into(),
            database: database.clone(),
            workspace: workspace.into(),
            past: None,
            is_salvage,
            is_history_sound: Rc::default(),
        }))
    }

    fn foreign_fields(&self) -> Result<String> {
        let row = self.named_rows(Table::ForeignFields)?.pop();
        Ok(row.map(|(_, json)| json.to_string()).unwrap_or_default())
    }

    pub fn workspaces(&self) -> Result<BTreeSet<Text>> {
        let query = "SELECT name FROM #workspaces WHERE lineage != ''";
        Ok(self.db.rows(query, &[], |row| Ok(row.text(0)?.into()))?.into_iter().collect())
    }

    /// For a query whose one parameter is the workspace.
    pub(super) fn own_rows<T>(
        &self,
        query: &str,
        read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.rows(query, cells![self.workspace.as_str()], read)
    }

    /// What a query does first, if it reads only some rows or columns of these tables.
    pub(super) fn confirm_tables(&self, tables: &[&str]) -> Result {
        if self.is_salvage { Ok(()) } else { tally::confirm_tables(&*self.db, tables) }
    }

    /// For a query that gives all rows of `part`, with the columns that its tally covers. The
    /// workspace is the first parameter, before those that are given.
    fn current_rows<T>(
        &self,
        part: Part<'_>,
        query: &str,
        parameters: &[Cell<'_>],
        mut read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (parameters, mut sum) = ([cells![self.workspace.as_str()], parameters].concat(), 0);
        let rows = self.db.rows(query, &parameters, |row| {
            sum += tally::fingerprint(row);
            read(row)
        })?;
        // For an earlier state, `History::after` has confirmed the whole tables.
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

    fn named_rows(&self, table: Table) -> Result<Vec<(Text, Arc<str>)>> {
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
        is_wanted: fn(Row<'_>) -> Result<bool>,
    ) -> Result<Objects> {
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
    ) -> Result<ObjectVersion> {
        let row = whole.skip(PAYLOAD_COLUMNS);
        let statuses = [Status::Ready, Status::Tainted, Status::Incomplete];
        let ty = row.optional(7, Row::integer)?.map(|id| self.ty(id, &mut known.types));
        let object = Object {
            provider: shared(&mut known.providers, row.text(2)?, |it| parsed(it).map(Arc::new))?,
            status: named(row.text(3)?, &statuses, Status::word)?,
            dependencies: known.dependencies.read(&*self.db, whole.text(0)?, row.text(4)?)?,
            create_before_destroy: row.integer(5)? != 0,
            prevent_destroy: row.integer(6)? != 0,
            ty: ty.transpose()?,
            payload: Payload(self.codec.decode(Table::Objects, whole)?),
        };
        let (since, until) = (row.count(0)?, row.optional(1, Row::count)?);
        Ok(ObjectVersion { key: key(whole.skip(1))?, since, until, object: Arc::new(object) })
    }

    pub(super) fn ty(&self, id: i64, known: &mut HashMap<i64, Type>) -> Result<Type> {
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

fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Result<T> {
    text.parse().map_err(StateError::damaged)
}

pub(super) fn named<T: Copy>(name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    let found = all.iter().copied().find(|candidate| name_of(*candidate) == name);
    found.ok_or_else(|| StateError::Damaged(format!("a row has the unknown word {name:?}")))
}

fn shared<T: Clone>(
    known: &mut HashMap<String, T>,
    text: &str,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    match known.get(text) {
        Some(value) => Ok(value.clone()),
        None => Ok(known.entry(text.to_owned()).or_insert(read(text)?).clone()),
    }
}

/// The address and the deposed key, which are a row's first two columns.
pub(super) fn key(row: Row<'_>) -> Result<ObjectKey> {
    let deposed = Some(row.text(1)?).filter(|key| !key.is_empty()).map(Text::from);
    Ok(ObjectKey { address: parsed(row.text(0)?)?, deposed })
}
