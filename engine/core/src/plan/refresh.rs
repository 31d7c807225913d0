//! From a stored object to the object as it is now.

use std::sync::Arc;
use std::time::Instant;

use esker_plan::{Action, Change};
use esker_provider::protocol::{self, CancellationToken, ReadRequest};
use esker_state::{Contents, Object, ObjectKey};
use esker_value::{Diagnostics, Value};

use super::causes;
use super::finding::Finding;
use super::prior::PriorState;
use super::read_ahead::{Job, ReadAhead};
use super::recollection::Reading;
use crate::event::{Event, Observer, Step, shown_id};
use crate::graph::ProviderId;
use crate::problems::{Problems, Result};
use crate::providers::ResourceType;
use crate::resource::{self, Block, ConfiguredInstance, load_with_warnings};
use crate::walk::Walk;

/// An object that exists.
pub(crate) struct Current {
    /// With its marks.
    pub object: protocol::Instance,
    /// The same as the state will hold it.
    pub stored: Arc<Object>,
}

#[derive(Default)]
pub(crate) struct Refreshed {
    /// `None` if there is no object.
    pub current: Option<Current>,
    /// How it differs from the stored object.
    pub drift: Option<Change>,
}

/// Reads objects and data sources through their providers, and tells the observer.
pub(crate) struct Refresher {
    walk: Arc<Walk>,
    observer: Option<Arc<dyn Observer>>,
    ahead: ReadAhead<Reading>,
    /// Never set: planning changes nothing, so an interrupt simply ends the process.
    cancel: CancellationToken,
}

impl Refresher {
    pub(super) fn new(
        walk: Arc<Walk>,
        observer: Option<Arc<dyn Observer>>,
        ahead: ReadAhead<Reading>,
    ) -> Self {
        Self { walk, observer, ahead, cancel: CancellationToken::new() }
    }

    /// Upgrades a stored object to the current schema, and reads it if the plan refreshes.
    pub async fn refresh(
        &self,
        prior: &PriorState,
        ty: &ResourceType,
        key: &ObjectKey,
        object: &Arc<Object>,
    ) -> Result<Refreshed> {
        let readings = prior.pass().map(|pass| &pass.recollection().readings);
        let Reading { stored, now, warnings } = match readings
            .and_then(|it| it.recall(key, ty, &Value::NULL))
        {
            Some(known) => known,
            None if prior.must_read(key) => {
                let reading = self.announced_reading(ty, key, object).await?;
                readings.into_iter().for_each(|it| it.keep(key, ty, &Value::NULL, reading.clone()));
                reading
            }
            None => self.upgrade(ty, key, object).await?,
        };
        self.walk.report(warnings);
        let drift = (now.value != stored.value).then(|| {
            let action = if now.value.is_null() { Action::Delete } else { Action::Update };
            let causes = causes::of_change(&stored.value, &now.value, Vec::new());
            Change {
                causes,
                ..prior.change(ty, key, action, stored.value.clone(), now.value.clone())
            }
        });
        if now.value.is_null() {
            return Ok(Refreshed { current: None, drift });
        }
        let is_as_stored = now == stored
            && (object.ty, &object.provider) == (Some(ty.schema.ty()), &ty.address)
            && object.payload.has_schema_version(ty.schema.version);
        let stored = match is_as_stored {
            true => object.clone(),
            false => Arc::new(ty.store(&now, object.status, Some(object))?),
        };
        Ok(Refreshed { current: Some(Current { object: now, stored }), drift })
    }

    /// A read that was done ahead is announced only now, so that progress follows the graph.
    async fn announced_reading(
        &self,
        ty: &ResourceType,
        key: &ObjectKey,
        object: &Object,
    ) -> Result<Reading> {
        let early = self.ahead.result(key, ty).transpose()?;
        let is_read = early.is_some();
        let reading = match early {
            Some(reading) => reading,
            None => self.upgrade(ty, key, object).await?,
        };
        let finish = self.announce(key, Step::Refresh, shown_id(&reading.stored.value));
        let reading = if is_read { reading } else { self.read(ty, key, reading).await? };
        finish(&reading.now.value);
        Ok(reading)
    }

    pub(super) fn ahead(&self) -> &ReadAhead<Reading> {
        &self.ahead
    }

    /// Reads one more object ahead of the walk. False if the provider has none left.
    pub(super) async fn read_ahead(&self, provider: ProviderId) -> bool {
        self.ahead
            .read_next(provider, |Job { ty, key, object }| async move {
                self.read(&ty, &key, self.upgrade(&ty, &key, &object).await?).await
            })
            .await
    }

    /// Takes the object to be as it is stored.
    async fn upgrade(
        &self,
        ty: &ResourceType,
        key: &ObjectKey,
        object: &Object,
    ) -> Result<Reading> {
        let (stored, warnings) = load_with_warnings(ty, object).await.map_err(|errors| {
            self.locate(errors, ty, key, &object.value().unwrap_or(Value::NULL))
        })?;
        let warnings = self.locate(warnings, ty, key, &stored.value);
        Ok(Reading { now: stored.clone(), stored, warnings })
    }

    async fn read(&self, ty: &ResourceType, key: &ObjectKey, upgraded: Reading) -> Result<Reading> {
        let (stored, warnings) = (upgraded.stored, Problems::default());
        warnings.report(upgraded.warnings);
        let located = |problems| self.locate(problems, ty, key, &stored.value);
        let now = resource::read(ty, &stored, &self.cancel, &warnings, located).await?;
        Ok(Reading { stored, now, warnings: warnings.take() })
    }

    fn locate(
        &self,
        problems: Diagnostics,
        ty: &ResourceType,
        key: &ObjectKey,
        value: &Value,
    ) -> Diagnostics {
        if problems.is_empty() {
            return problems;
        }
        let block = self.walk.prepared.config.declaration(&key.address);
        ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[value])
    }

    /// `None` if the data source is in a `check` block and could not be read.
    pub(super) async fn read_data(
        &self,
        prior: &PriorState,
        block: &Block,
        key: &ObjectKey,
        configured: &ConfiguredInstance<'_>,
    ) -> Result<Option<Value>> {
        let data = prior.pass().map(|pass| &pass.recollection().data);
        if let Some(known) = data.and_then(|it| it.recall(key, &block.ty, &configured.config)) {
            return Ok(Some(known));
        }
        let (finish, reported) =
            (self.announce(key, Step::Read, None), self.walk.problems().count());
        let value = self.walk.read_data(block, configured, &self.cancel).await?.inspect(finish);
        // Only the last pass's warnings are shown, so that pass must get any warning again.
        if let Some((data, value)) = data.zip(value.as_ref())
            && reported == self.walk.problems().count()
        {
            data.keep(key, &block.ty, &configured.config, value.clone());
        }
        Ok(value)
    }

    /// Lets the provider warn of a delete, or refuse it.
    pub(super) async fn check_delete(&self, ty: &ResourceType, finding: &Finding) -> Result {
        let (Some(object), Ok(connection)) = (&finding.refreshed, ty.connection()) else {
            return Ok(());
        };
        let Contents { private, identity, .. } = object.payload.contents()?;
        let prior = protocol::Instance { value: finding.value.unmarked_deep(), private, identity };
        let answer = connection.plan_delete(ReadRequest::new(&ty.name, &prior, &self.cancel)).await;
        self.walk.problems().check(ty.locate(
            answer.diagnostics,
            None,
            &finding.key,
            &[&finding.value],
        ))
    }

    /// Tells the observer that a read begins, and gives a function to call with the result.
    fn announce(&self, key: &ObjectKey, step: Step, id: Option<String>) -> impl Fn(&Value) {
        log::debug!("{key}: calling the provider to read");
        let watched = self.observer.as_ref().map(|observer| {
            observer.notify(Event::Started { key: key.clone(), step, id });
            (observer, Instant::now())
        });
        move |object| {
            if let Some((observer, start)) = watched {
                let (id, elapsed) = (shown_id(object), start.elapsed());
                observer.notify(Event::Finished { key: key.clone(), step, id, elapsed });
            }
        }
    }
}
