//! From a stored row to the object as it is now.

use std::sync::Arc;

use esker_plan::{Action, Change};
use esker_provider::protocol::{Instance, ReadRequest, UpgradeRequest};
use esker_state::{Object, ObjectKey};
use esker_value::{Diagnostic, Diagnostics, Marks, Mode, Value};

use super::{Planner, Stored, causes};
use crate::providers::{ResourceType, declaration};
use crate::resource::{storable, unmarked};
use crate::walk::Visited;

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
        return Err(Diagnostic::error(format!(
            "A later release of the provider stored this `{}`",
            ty.name
        ))
        .detail(format!("Its schema version is {stored}, and this provider reads up to {current}."))
        .help("upgrade Esker")
        .into());
    }
    let value =
        ty.provider.upgrade(UpgradeRequest::new(&ty.name, stored, contents.attributes)).await?;
    ty.check_object(&value)?;
    let mut value = contents.mark(value);
    if stored < current && contents.has_secrets() {
        value = mark_copies(value, &object.value()?);
    }
    Ok(Instance { value: ty.schema.block.mark_secrets(value), private: contents.private })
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

impl Planner {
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
        let now = match self.options.refresh {
            true => self.read(ty, &stored, |problems| located(problems, &stored.value)).await?,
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
        Ok((Some(Current { instance: now, object }), drift))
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

    fn drift(&self, ty: &ResourceType, key: &ObjectKey, stored: &Value, now: &Value) -> Change {
        let action = if now.is_null() { Action::Delete } else { Action::Update };
        let causes = causes::of_change(stored, now, Vec::new());
        Change { causes, ..self.change(ty, key, action, stored.clone(), now.clone()) }
    }
}
