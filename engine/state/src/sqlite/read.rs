//! Rows to state.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;

use esker_value::{Address, BlockAddress, Text, Type};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::{JSON, status_name};
use crate::{
    Intent, Object, ObjectKey, Operation, Output, Payload, State, StateError, Status, Version,
};

type Read<T> = Result<T, StateError>;

const CURRENT_OBJECTS: &str = "
    SELECT address, deposed, provider, status, dependencies, create_before_destroy, type, codec,
        payload, prevent_destroy
    FROM objects WHERE workspace = ?1 AND until IS NULL";

/// One snapshot of the state, whatever a writer does meanwhile.
pub struct Reader {
    connection: Connection,
    workspace: Text,
}

impl Reader {
    pub(super) fn new(connection: Connection, workspace: &str) -> Read<Self> {
        connection.execute_batch("PRAGMA query_only = ON; BEGIN")?;
        Ok(Self { connection, workspace: workspace.into() })
    }

    pub fn state(&self) -> Read<State> {
        let (version, foreign_fields) = self.heading()?;
        let intents = "SELECT address, deposed, operation FROM intents WHERE workspace = ?1";
        let intent = |row: &Row| {
            let operations = [Operation::Create, Operation::Update, Operation::Delete];
            Ok(Intent {
                key: key(row)?,
                operation: named(text(row, 2)?, operations, Operation::verb)?,
            })
        };
        Ok(State {
            version,
            objects: self.objects(CURRENT_OBJECTS, [self.workspace.as_str()])?,
            outputs: self.outputs()?,
            intents: self.rows(intents, [self.workspace.as_str()], intent)?,
            foreign_fields,
        })
    }

    pub(super) fn workspaces(&self) -> Read<BTreeSet<Text>> {
        let query = "SELECT name FROM workspaces WHERE lineage != ''";
        self.rows(query, [], |row| Ok(text(row, 0)?.into()))
    }

    pub fn version(&self) -> Read<Version> {
        Ok(self.heading()?.0)
    }

    /// The addresses that have an object, sorted. It reads only the index.
    pub fn addresses(&self) -> Read<Vec<Address>> {
        let query = "SELECT DISTINCT address FROM objects WHERE workspace = ?1 AND until IS NULL";
        let mut addresses: Vec<Address> =
            self.rows(query, [self.workspace.as_str()], |row| parsed(text(row, 0)?))?;
        addresses.sort_unstable();
        Ok(addresses)
    }

    /// The object at an address, and any deposed ones.
    pub fn objects_at(&self, address: &Address) -> Read<BTreeMap<ObjectKey, Arc<Object>>> {
        self.objects(
            &format!("{CURRENT_OBJECTS} AND address = ?2"),
            [self.workspace.as_str(), &address.to_string()],
        )
    }

    pub fn outputs(&self) -> Read<BTreeMap<Text, Output>> {
        let query =
            "SELECT name, codec, payload FROM outputs WHERE workspace = ?1 AND until IS NULL";
        self.rows(query, [self.workspace.as_str()], |row| {
            Ok((text(row, 0)?.into(), Output(payload(row, 1)?)))
        })
    }

    fn heading(&self) -> Read<(Version, String)> {
        let query =
            "SELECT lineage, serial, revision, foreign_fields FROM workspaces WHERE name = ?1";
        let found = self.connection.query_one(query, [self.workspace.as_str()], |row| {
            let count = |column| row.get(column).map(i64::cast_unsigned);
            Ok((
                Version {
                    workspace: self.workspace.clone(),
                    lineage: row.get(0)?,
                    serial: count(1)?,
                    revision: count(2)?,
                },
                row.get(3)?,
            ))
        });
        let unwritten = Version { workspace: self.workspace.clone(), ..Version::default() };
        Ok(found.optional()?.unwrap_or((unwritten, String::new())))
    }

    fn objects(
        &self,
        query: &str,
        parameters: impl Params,
    ) -> Read<BTreeMap<ObjectKey, Arc<Object>>> {
        // The instances of a block have these in common, and share them in memory.
        let (mut providers, mut dependencies, mut types) = Default::default();
        self.rows(query, parameters, |row| {
            let statuses = [Status::Ready, Status::Tainted, Status::Incomplete];
            let object = Object {
                provider: shared(&mut providers, text(row, 2)?, |text| parsed(text).map(Arc::new))?,
                status: named(text(row, 3)?, statuses, status_name)?,
                dependencies: shared(&mut dependencies, text(row, 4)?, blocks)?,
                create_before_destroy: row.get(5)?,
                prevent_destroy: row.get(9)?,
                ty: row.get::<_, Option<i64>>(6)?.map(|id| self.ty(id, &mut types)).transpose()?,
                payload: Payload(payload(row, 7)?),
            };
            Ok((key(row)?, Arc::new(object)))
        })
    }

    fn ty(&self, id: i64, known: &mut HashMap<i64, Type>) -> Read<Type> {
        if let Some(ty) = known.get(&id) {
            return Ok(*ty);
        }
        let json: String =
            self.connection
                .query_one("SELECT json FROM types WHERE id = ?1", [id], |row| row.get(0))?;
        Ok(*known.entry(id).or_insert(Type::from_json(&json).map_err(StateError::damaged)?))
    }

    fn rows<T, C: FromIterator<T>>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Read<T>,
    ) -> Read<C> {
        self.connection.prepare(query)?.query_and_then(parameters, read)?.collect()
    }
}

fn text<'a>(row: &'a Row, column: usize) -> Read<&'a str> {
    row.get_ref(column)?.as_str().map_err(StateError::damaged)
}

fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Read<T> {
    text.parse().map_err(StateError::damaged)
}

fn named<T: Copy>(name: &str, all: [T; 3], name_of: fn(T) -> &'static str) -> Read<T> {
    let found = all.into_iter().find(|candidate| name_of(*candidate) == name);
    found.ok_or_else(|| StateError::Damaged(format!("a row has the unknown word {name:?}")))
}

fn shared<T: Clone>(
    known: &mut HashMap<String, T>,
    text: &str,
    read: impl FnOnce(&str) -> Read<T>,
) -> Read<T> {
    match known.get(text) {
        Some(value) => Ok(value.clone()),
        None => Ok(known.entry(text.to_owned()).or_insert(read(text)?).clone()),
    }
}

/// The address and the deposed key, which are a row's first two columns.
fn key(row: &Row) -> Read<ObjectKey> {
    let deposed = Some(text(row, 1)?).filter(|key| !key.is_empty()).map(Text::from);
    Ok(ObjectKey { address: parsed(text(row, 0)?)?, deposed })
}

fn blocks(json: &str) -> Read<Arc<[BlockAddress]>> {
    let addresses: Vec<String> = serde_json::from_str(json).map_err(StateError::damaged)?;
    addresses.iter().map(|address| parsed(address)).collect()
}

/// Reads the codec in one column, and the payload in the next.
fn payload(row: &Row, column: usize) -> Read<Arc<str>> {
    let codec = text(row, column)?;
    if codec != JSON {
        return Err(StateError::Damaged(format!("a row has the unknown codec {codec:?}")));
    }
    let bytes = row.get_ref(column + 1)?.as_bytes().map_err(StateError::damaged)?;
    Ok(str::from_utf8(bytes).map_err(StateError::damaged)?.into())
}
