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
use crate::event::{Event, Observer, Step, shown_id};
use crate::problems::Result;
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
    /// Never set: planning changes nothing, so an interrupt simply ends the process.
    cancel: CancellationToken,
}

impl Refresher {
    pub(super) fn new(walk: Arc<Walk>, observer: Option<Arc<dyn Observer>>) -> Self {
        Self { walk, observer, cancel: CancellationToken::new() }
    }

    /// Upgrades a stored object to the current schema, and reads it if the plan refreshes.
    pub async fn refresh(
        &self,
        prior: &PriorState,
        ty: &ResourceType,
        key: &ObjectKey,
        object: &Arc<Object>,
    ) -> Result<Refreshed> {
        let located = |problems: Diagnostics, value: &Value| {
            let block = self.walk.prepared.config.declaration(&key.address);
            ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[value])
        };
        let (stored, warnings) = load_with_warnings(ty, object)
            .await
            .map_err(|errors| located(errors, &object.value().unwrap_or(Value::NULL)))?;
        self.walk.report(located(warnings, &stored.value));
        let now = match prior.must_read(key) {
            true => {
                let finish = self.announce(key, Step::Refresh, shown_id(&stored.value));
                let located = |problems| located(problems, &stored.value);
                let now = resource::read(ty, &stored, &self.cancel, self.walk.problems(), located)
                    .await?;
                finish(&now.value);
                now
            }
            false => stored.clone(),
        };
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

    /// `None` if the data source is in a `check` block and could not be read.
    pub(super) async fn read_data(
        &self,
        block: &Block,
        key: &ObjectKey,
        configured: &ConfiguredInstance<'_>,
    ) -> Result<Option<Value>> {
        let finish = self.announce(key, Step::Read, None);
        Ok(self.walk.read_data(block, configured, &self.cancel).await?.inspect(finish))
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
