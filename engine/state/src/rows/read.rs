//! Rows to state.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;

use esker_value::{Address, BlockAddress, Text, Type};
use foldhash::HashMap;

use super::codec::Codec;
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
    ) -> Stored<Self> {
        let codec = Codec::for_reading(&*db, key)?;
        Ok(Self { db, codec, workspace: workspace.into(), past: None })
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
        let mut addresses: Vec<Address> = self.own_rows(&query, |row| parsed(row.text(0)?))?;
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    pub fn objects(&self) -> Stored<Objects> {
        self.objects_where("", &[])
    }

    /// The object at an address, and any deposed ones.
    pub fn objects_at(&self, address: &Address) -> Stored<Objects> {
        self.objects_where("AND address = ?2", cells![&*address.to_string()])
    }

    /// The objects that are tainted, incomplete or deposed.
    pub fn unsettled_objects(&self) -> Stored<Objects> {
        self.objects_where("AND (status != ?2 OR deposed != '')", cells![Status::Ready.word()])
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
        let versions = self.object_versions("workspace = ?1", &[])?.into_iter();
        Ok(versions.map(|version| (version.key, version.object)).collect())
    }

    /// Like [`Self::every_object`], for outputs.
    pub fn every_output(&self) -> Stored<Vec<(Text, Output)>> {
        let rows = self.named_rows_where(Table::Outputs, "workspace = ?1")?.into_iter();
        Ok(rows.map(|(name, json)| (name, Output(json))).collect())
    }

    /// Each with the serial of the run that began it. Past states have none.
    pub fn intents(&self) -> Stored<Vec<(Intent, u64)>> {
        if self.past.is_some() {
            return Ok(Vec::new());
        }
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

    /// The condition for the versions that make up the state.
    fn in_force(&self) -> String {
        match self.past.as_ref().map(|past| past.serial) {
            None => "workspace = ?1 AND until IS NULL".into(),
            Some(at) => {
                format!("workspace = ?1 AND since <= {at} AND (until IS NULL OR until > {at})")
            }
        }
    }

    fn named_rows(&self, table: Table) -> Stored<Vec<(Text, Arc<str>)>> {
        self.named_rows_where(table, &self.in_force())
    }

    fn named_rows_where(&self, table: Table, condition: &str) -> Stored<Vec<(Text, Arc<str>)>> {
        let (columns, name) = (table.payload_columns(), table.name());
        let query = format!("SELECT {columns} FROM #{name} WHERE {condition}");
        self.own_rows(&query, |row| Ok((row.text(1)?.into(), self.codec.decode(table, row)?)))
    }

    fn objects_where(&self, condition: &str, parameters: &[Cell<'_>]) -> Stored<Objects> {
        let condition = format!("{} {condition}", self.in_force());
        let versions = self.object_versions(&condition, parameters)?.into_iter();
        Ok(versions.map(|version| (version.key, version.object)).collect())
    }

    /// The workspace is the first parameter, before those that are given.
    pub(super) fn object_versions(
        &self,
        condition: &str,
        parameters: &[Cell<'_>],
    ) -> Stored<Vec<ObjectVersion>> {
        let payload = Table::Objects.payload_columns();
        let query = format!("SELECT {payload}, {OBJECT_COLUMNS} FROM #objects WHERE {condition}");
        let parameters = [cells![self.workspace.as_str()], parameters].concat();
        let mut shared = Shared::default();
        self.db.rows(&query, &parameters, |row| self.object_version(row, &mut shared))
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
