//! Edits to rows. A change writes only its own rows, and the versions that it ends stay as history.
//!
//! Each commit can be made twice with the effect of once, as a lost connection may leave it in doubt.

use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use esker_value::Type;
use foldhash::{HashMap, HashSet};
use uuid::Uuid;

use super::codec::{Codec, Identity};
use super::dependency_sets::SetWriter;
use super::{AT_KEY, Table};
use crate::database::{Cell, Held, Transaction, cells};
use crate::dependencies::SetId;
use crate::error::Result;
use crate::{
    Edit, Key, Lineage, Object, ObjectKey, Outcome, Provenance, StateError, Version, Writer,
};

pub(super) type TypeIds = HashMap<Type, i64>;

/// Whose a run is.
#[derive(Clone)]
pub(crate) struct Author {
    pub lock_id: String,
    pub provenance: Provenance,
}

pub(crate) struct RowWriter {
    held: Arc<dyn Held>,
    key: Option<Key>,
    provenance: Provenance,
    base: Version,
    /// Tells this run's commits from all others. It begins with the id of the lock.
    token: String,
    lineage: String,
    serial: u64,
    /// The revision that the workspace must have before the next commit.
    revision: u64,
    /// Replaces the stored ones, if given.
    foreign_fields: Option<String>,
    /// From the first commit on.
    codec: Option<Codec>,
    type_ids: TypeIds,
    stored_sets: HashSet<SetId>,
}

/// What objects refer to, as far as one commit knows it to be stored.
struct Referents<'a> {
    types: TypeIds,
    sets: SetWriter<'a>,
}

impl Writer for RowWriter {
    fn base(&self) -> &Version {
        &self.base
    }

    fn commit(&mut self, edits: &[Edit]) -> Result {
        if i64::try_from(self.serial).is_err() {
            return Err(StateError::Storage("its serial has reached the maximum".into()));
        }
        let mut learned = None;
        self.held.commit(&mut |db| {
            let codec = match &self.codec {
                Some(codec) => self.raise_revision(db).map(|()| codec.clone())?,
                None => self.start(db)?,
            };
            let mut referents = Referents {
                types: self.type_ids.clone(),
                sets: SetWriter::new(db, &self.base.workspace, &self.stored_sets),
            };
            edits.iter().try_for_each(|edit| self.write(db, &codec, &mut referents, edit))?;
            learned = Some((Some(codec), referents.types, referents.sets.into_added()));
            Ok(())
        })?;
        let (codec, type_ids, added_sets) = learned.unwrap_or_default();
        (self.codec, self.type_ids) = (codec, type_ids);
        self.stored_sets.extend(added_sets);
        self.revision += 1;
        Ok(())
    }

    fn finish(self: Box<Self>, outcome: Outcome) -> Result {
        if self.codec.is_none() {
            return Ok(());
        }
        let end = "UPDATE #runs SET ended = ?3, outcome = ?4 WHERE workspace = ?1 AND serial = ?2";
        let row = cells![self.base.workspace.as_str(), self.serial, now(), outcome.word()];
        self.held.commit(&mut |db| db.execute(end, row))?;
        self.held.settle()
    }
}

impl RowWriter {
    pub fn new(
        held: Arc<dyn Held>,
        key: Option<Key>,
        Author { lock_id, provenance }: Author,
        base: Version,
        lineage: Lineage<'_>,
    ) -> Self {
        let adopted = if let Lineage::Adopt(state) = lineage { Some(state) } else { None };
        let mut known = adopted.map(|it| &it.version).into_iter().chain(Some(&base));
        let lineage = match (lineage, known.find(|version| !version.lineage.is_empty())) {
            // The workspace's row stays, as serials must never repeat.
            (Lineage::End, _) => String::new(),
            (_, Some(version)) => version.lineage.clone(),
            (_, None) => Uuid::new_v4().to_string(),
        };
        Self {
            held,
            key,
            provenance,
            token: format!("{lock_id}/{}", Uuid::new_v4()),
            lineage,
            serial: (base.serial + 1).max(adopted.map_or(0, |it| it.version.serial)),
            revision: base.revision,
            foreign_fields: adopted.map(|it| it.foreign_fields.clone()),
            codec: None,
            type_ids: TypeIds::default(),
            stored_sets: HashSet::default(),
            base,
        }
    }

    fn start(&self, db: &dyn Transaction) -> Result<Codec> {
        let (workspace, who) = (self.base.workspace.as_str(), &self.provenance);
        let codec = Codec::for_writing(db, self.key.as_ref())?;
        let create = "INSERT INTO #workspaces (name, lineage, serial, revision)
            VALUES (?1, '', 0, 0) ON CONFLICT DO NOTHING";
        db.execute(create, cells![workspace])?;
        self.raise_revision(db)?;
        let start = "INSERT INTO #runs
            (workspace, serial, lineage, started, command, user_name, git_commit, ci_job)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING";
        let when = cells![workspace, self.serial, &*self.lineage, now(), &*who.command];
        let by = [&who.user, &who.git_commit, &who.ci_job].map(|text| text.as_deref().into());
        db.execute(start, &[when, &by[..]].concat())?;
        if let Some(json) = self.foreign_fields.as_deref() {
            let json = Some(json).filter(|json| !json.is_empty());
            self.set(db, &codec, Table::ForeignFields, "", json)?;
        }
        Ok(codec)
    }

    /// Fails if anyone else has committed, as can happen if the lock was taken away.
    fn raise_revision(&self, db: &dyn Transaction) -> Result {
        let raise =
            "UPDATE #workspaces SET revision = ?2 + 1, lineage = ?3, serial = ?4, writer = ?5
            WHERE name = ?1 AND (revision = ?2 OR (revision = ?2 + 1 AND writer = ?5))
            RETURNING name";
        let Self { base, revision, lineage, serial, token, .. } = self;
        let row = cells![base.workspace.as_str(), *revision, &**lineage, *serial, &**token];
        db.row(raise, row, |_| Ok(()))?.ok_or(StateError::LockLost)
    }

    fn write(
        &self,
        db: &dyn Transaction,
        codec: &Codec,
        referents: &mut Referents<'_>,
        edit: &Edit,
    ) -> Result {
        let key = match edit {
            Edit::Output(name, output) => {
                return self.set(db, codec, Table::Outputs, name, output.as_ref().map(|it| &*it.0));
            }
            Edit::Fields(json) => return self.set(db, codec, Table::ForeignFields, "", Some(json)),
            Edit::Put(key, _) | Edit::Remove(key) | Edit::End(key) => key,
            Edit::Begin(intent) => &intent.key,
        };
        let ObjectKey { address, deposed } = key;
        let identity =
            [&*self.base.workspace, &address.to_string(), deposed.as_deref().unwrap_or("")];
        let [workspace, address, deposed] = identity;
        let end_intent = || {
            static DELETE: LazyLock<String> =
                LazyLock::new(|| format!("DELETE FROM #intents WHERE {AT_KEY}"));
            db.execute(&DELETE, cells![workspace, address, deposed])
        };
        match edit {
            Edit::Begin(intent) => {
                end_intent()?;
                db.execute(
                    "INSERT INTO #intents VALUES (?1, ?2, ?3, ?4, ?5)",
                    cells![workspace, address, deposed, self.serial, intent.operation.verb()],
                )
            }
            Edit::End(_) => end_intent(),
            Edit::Put(_, object) => {
                self.end_object(db, identity)?;
                self.insert_object(db, codec, referents, identity, object)
            }
            _ => self.end_object(db, identity),
        }
    }

    /// A version that this run wrote was never current at any serial, so it is not history.
    fn end_object(
        &self,
        db: &dyn Transaction,
        [workspace, address, deposed]: Identity<'_>,
    ) -> Result {
        static STATEMENTS: LazyLock<[String; 2]> = LazyLock::new(|| {
            [
                format!("DELETE FROM #objects WHERE {AT_KEY} AND until IS NULL AND since = ?4"),
                format!("UPDATE #objects SET until = ?4 WHERE {AT_KEY} AND until IS NULL"),
            ]
        });
        let row = cells![workspace, address, deposed, self.serial];
        STATEMENTS.iter().try_for_each(|statement| db.execute(statement, row))
    }

    fn insert_object(
        &self,
        db: &dyn Transaction,
        codec: &Codec,
        Referents { types, sets }: &mut Referents<'_>,
        identity: Identity<'_>,
        object: &Object,
    ) -> Result {
        let (provider, dependencies) =
            (object.provider.to_string(), sets.column(&object.dependencies)?);
        let payload = codec.encode(Table::Objects, identity, &object.payload.0)?;
        let insert = "INSERT INTO #objects (workspace, address, deposed, codec, payload, checksum,
                since, provider, status, dependencies, create_before_destroy, prevent_destroy, type)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)";
        let rest = cells![
            self.serial,
            &*provider,
            object.status.word(),
            &*dependencies,
            i64::from(object.create_before_destroy),
            i64::from(object.prevent_destroy),
            object.ty.map(|ty| type_id(db, ty, types)).transpose()?,
        ];
        db.execute(insert, &[&identity.map(Cell::from)[..], &payload.cells(), rest].concat())
    }

    /// Sets or removes a row that has only a name and a payload.
    fn set(
        &self,
        db: &dyn Transaction,
        codec: &Codec,
        table: Table,
        name: &str,
        json: Option<&str>,
    ) -> Result {
        let (workspace, rows) = (self.base.workspace.as_str(), table.name());
        let row = cells![workspace, name, self.serial];
        let current = "workspace = ?1 AND substr(name, 1, 400) = substr(?2, 1, 400) AND name = ?2 AND until IS NULL";
        db.execute(&format!("DELETE FROM #{rows} WHERE {current} AND since = ?3"), row)?;
        db.execute(&format!("UPDATE #{rows} SET until = ?3 WHERE {current}"), row)?;
        let Some(json) = json else { return Ok(()) };
        let payload = codec.encode(table, [workspace, name, ""], json)?;
        let insert = format!(
            "INSERT INTO #{rows} (workspace, name, since, codec, payload, checksum)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        );
        db.execute(&insert, &[&row[..], &payload.cells()].concat())
    }
}

pub(super) fn type_id(db: &dyn Transaction, ty: Type, known: &mut TypeIds) -> Result<i64> {
    if let Some(id) = known.get(&ty) {
        return Ok(*id);
    }
    let json = ty.to_json();
    let find = |statement| db.row(statement, cells![&*json], |row| row.integer(0));
    let id = match find("SELECT id FROM #types WHERE json = ?1")? {
        None => find("INSERT INTO #types (json) VALUES (?1) RETURNING id")?,
        id => id,
    };
    let id = id.ok_or_else(|| StateError::Storage("a type was not stored".into()))?;
    Ok(*known.entry(ty).or_insert(id))
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
