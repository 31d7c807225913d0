//! From a stored row to the object as it is now.

use std::sync::Arc;
use std::time::Instant;

use esker_plan::{Action, Change, Goal};
use esker_provider::protocol::{Instance, MoveRequest, ReadRequest, UpgradeRequest};
use esker_state::{Object, ObjectKey, State};
use esker_value::{Diagnostic, Diagnostics, Marks, Mode, Value};

use super::block::{Finding, Standing};
use super::{Planner, Stored, causes};
use crate::event::{Event, Step, shown_id};
use crate::providers::{ResourceType, declaration};
use crate::refactor::Origins;
use crate::resource::{storable, unmarked};
use crate::walk::{Setting, Visited};

/// An object that exists.
pub(super) struct Current {
    /// With its marks.
    pub instance: Instance,
    pub object: Arc<Object>,
}

/// Decodes a stored object through its provider's upgraders, and gives it with its marks.
pub(crate) async fn load(ty: &ResourceType, object: &Object) -> Visited<Instance> {
    let contents = object.payload.contents()?;
    if ty.mode == Mode::Data {
        // Data sources have no upgraders, as every plan reads them anew.
        let value = contents.value(Some(ty.schema.ty()))?;
        return Ok(ty.schema.block.mark_secrets(value).into());
    }
    let (stored, current) = (contents.schema_version, ty.schema.version);
    if stored > current {
        let error = Diagnostic::error(format!(
            "A later release of the provider stored this `{}`",
            ty.name
        ))
        .detail(format!("Its schema version is {stored}, and this provider reads up to {current}."))
        .help(
            "upgrade the provider with `esker init -upgrade`, or upgrade Esker if it is built in",
        );
        return Err(with_pin_advice(ty, error.into()));
    }
    let request = UpgradeRequest::new(&ty.name, stored, contents.attributes);
    let value = match ty.connection() {
        Ok(connection) if let Some(upgraded) = connection.upgrade(request).await => upgraded,
        _ => ty.provider.upgrade(request).await,
    };
    let value = value.map_err(|errors| with_pin_advice(ty, errors))?;
    ty.check_object(&value)?;
    let mut value = contents.mark(value);
    if stored < current && contents.has_secrets() {
        value = mark_copies(value, &object.value()?);
    }
    Ok(Instance { value: ty.schema.block.mark_secrets(value), private: contents.private })
}

/// A binary may be pinned to a version that cannot read what the built-in provider stored.
fn with_pin_advice(ty: &ResourceType, errors: Diagnostics) -> Diagnostics {
    let Some(version) = ty.pinned_out_version else { return errors };
    errors.map(|error| {
        error.help(format!(
            "if the built-in provider stored it, raise the pin: allow version {version} in \
             `required_providers`, and run `esker init -upgrade`"
        ))
    })
}

/// An upgrade may move a secret away from its stored path, so it is found again by its value.
fn mark_copies(value: Value, old: &Value) -> Value {
    let paths = old.marked_paths(Marks::SENSITIVE);
    let secrets: Vec<&Value> =
        paths.iter().filter_map(|path| old.at(path)).filter(|it| !it.is_null()).collect();
    fn mark(value: &Value, secrets: &[&Value]) -> Value {
        match secrets.contains(&value) {
            true => value.clone().with_marks(Marks::SENSITIVE),
            false => {
                value.with_items(value.items().iter().map(|item| mark(item, secrets)).collect())
            }
        }
    }
    mark(&value, &secrets)
}

pub(super) fn have_same_marks(a: &Value, b: &Value, marks: Marks) -> bool {
    !(a.deep_marks() | b.deep_marks()).intersects(marks)
        || a.marked_paths(marks) == b.marked_paths(marks)
}

/// Has the provider of each object that moves to another type convert it.
pub(super) async fn change_types(
    setting: &Setting,
    state: &mut State,
    origins: &Origins,
) -> Diagnostics {
    let mut problems = Diagnostics::new();
    for (key, object) in state.objects.iter_mut().filter(|_| !origins.is_empty()) {
        let old_type = origins.get(&key.address).map(|origin| &origin.resource.type_name);
        let old_type = old_type.filter(|name| **name != key.address.resource.type_name);
        if let Some((old_type, ty)) =
            old_type.zip(setting.providers.of_object(&setting.config, key, object))
        {
            let converted = change_type(ty, old_type, object).await;
            let located = |errors| {
                let block = declaration(&setting.config, &key.address).map(|(_, it)| it.as_ref());
                ty.locate(errors, block, key, &[&object.value().unwrap_or(Value::NULL)])
            };
            if let Some(converted) = problems.keep(converted.map_err(located)) {
                *object = Arc::new(converted);
            }
        }
    }
    problems
}

async fn change_type(ty: &ResourceType, old_type: &str, object: &Object) -> Visited<Object> {
    let contents = object.payload.contents()?;
    let stored = UpgradeRequest::new(old_type, contents.schema_version, contents.attributes);
    let request = MoveRequest::new(&ty.name, &object.provider.source, stored, &contents.private);
    let Instance { value, private } = ty.provider.move_object(request).await?.ok_or_else(|| {
        Diagnostic::error(format!("A `{old_type}` cannot move to a `{}`", ty.name))
            .detail("The provider does not know how to convert it.")
            .help("forget it with a `removed` block, and take it up again with an `import` block")
    })?;
    ty.check_object(&value)?;
    let value = ty.schema.block.mark_secrets(mark_copies(value, &object.value()?));
    Ok(ty.store(&Instance { value, private }, object.status, Some(object))?)
}

impl Planner {
    pub(super) fn must_read(&self, key: &ObjectKey) -> bool {
        self.options.refresh || self.interrupted.contains(key)
    }

    /// Tells the observer that a read begins, and gives the way to tell what it found.
    pub(super) fn announce(&self, key: &ObjectKey, step: Step) -> impl Fn(&Value) {
        log::debug!("{key}: calling the provider to read");
        let watched = self.options.observer.as_ref().map(|observer| {
            observer.notify(Event::Started { key: key.clone(), step });
            (observer, Instant::now())
        });
        move |object| {
            if let Some((observer, start)) = watched {
                let (id, elapsed) = (shown_id(object), start.elapsed());
                observer.notify(Event::Finished { key: key.clone(), step, id, elapsed });
            }
        }
    }

    /// Brings an object's row up to date, and plans nothing for it.
    pub(super) async fn only_refresh(
        &self,
        ty: &ResourceType,
        stored: &Stored,
    ) -> Visited<Finding> {
        let (key, (current, mut drift)) = (&stored.0, self.refresh(ty, stored).await?);
        let (value, refreshed) = match current {
            Some(Current { instance, object }) => (instance.value, Some(object)),
            None => (Value::unknown(ty.schema.ty()), None),
        };
        if self.options.goal == Goal::Refresh && self.origins.contains_key(&key.address) {
            drift.get_or_insert_with(|| {
                self.change(ty, key, Action::NoOp, value.clone(), value.clone())
            });
        }
        Ok(Finding {
            drift,
            refreshed,
            standing: Standing::LeftOut,
            ..Finding::new(key.clone(), value)
        })
    }

    /// The object as it is now, or `None` if it is gone; and how that differs from the stored one.
    pub(super) async fn refresh(
        &self,
        ty: &ResourceType,
        (key, object): &Stored,
    ) -> Visited<(Option<Current>, Option<Change>)> {
        let located = |problems: Diagnostics, value: &Value| {
            let block = declaration(&self.walk.setting.config, &key.address);
            ty.locate(problems, block.map(|(_, it)| it.as_ref()), key, &[value])
        };
        let stored = load(ty, object)
            .await
            .map_err(|errors| located(errors, &object.value().unwrap_or(Value::NULL)))?;
        let now = match self.must_read(key) {
            true => {
                let finish = self.announce(key, Step::Refresh);
                let now =
                    self.read(ty, &stored, |problems| located(problems, &stored.value)).await?;
                finish(&now.value);
                now
            }
            false => stored.clone(),
        };
        let drift =
            (now.value != stored.value).then(|| self.drift(ty, key, &stored.value, &now.value));
        if now.value.is_null() {
            return Ok((None, drift));
        }
        let is_as_stored = now == stored
            && (object.ty, &object.provider) == (Some(ty.schema.ty()), &ty.address)
            && object.payload.has_schema_version(ty.schema.version);
        let object = match is_as_stored {
            true => object.clone(),
            false => Arc::new(ty.store(&now, object.status, Some(object))?),
        };
        Ok((Some(Current { instance: self.as_assumed(&key.address, now), object }), drift))
    }

    async fn read(
        &self,
        ty: &ResourceType,
        stored: &Instance,
        located: impl Fn(Diagnostics) -> Diagnostics,
    ) -> Visited<Instance> {
        let answer = ty
            .connection()?
            .read(ReadRequest::new(&ty.name, &unmarked(stored), &self.cancel))
            .await;
        self.walk.check(located(answer.diagnostics))?;
        let Instance { value, private } = answer.object;
        if value == stored.value {
            return Ok(Instance { value: stored.value.clone(), private });
        }
        if !value.is_null() {
            ty.check_object(&value).map_err(|error| located(error.into()))?;
        }
        let value = ty.schema.block.mark_secrets(storable(&value).with_marks_of(&stored.value));
        Ok(Instance { value, private })
    }

    /// Lets the provider warn of a delete, or refuse it.
    pub(super) async fn check_delete(&self, ty: &ResourceType, finding: &Finding) -> Visited {
        let (Some(object), Ok(connection)) = (&finding.refreshed, ty.connection()) else {
            return Ok(());
        };
        let private = object.payload.contents()?.private;
        let prior = Instance { value: finding.value.unmarked_deep(), private };
        let problems = connection.check_delete(ReadRequest::new(&ty.name, &prior, &self.cancel));
        self.walk.check(ty.locate(problems.await, None, &finding.key, &[&finding.value]))
    }

    fn drift(&self, ty: &ResourceType, key: &ObjectKey, stored: &Value, now: &Value) -> Change {
        let action = if now.is_null() { Action::Delete } else { Action::Update };
        let causes = causes::of_change(stored, now, Vec::new());
        Change { causes, ..self.change(ty, key, action, stored.clone(), now.clone()) }
    }
}
