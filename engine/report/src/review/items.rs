//! A plan as a list of single things to show, before like ones are put together.

use esker_plan::{Action, Change, Deferral, Doubt, Goal, OutputChange, Subject};
use esker_value::{BlockAddress, Schema, Step, Text, Value};

use super::model::{Class, Kind, ListedObject, Origin};
use super::names::edit_keys;
use super::sentence::{Sentence, code, say};
use super::sorting::distinct;
use super::study::{Study, argument, is_computed};
use super::{blanks, phrasing};
use crate::diff::{Differ, Edit, FlatLine, Mask, flatten};

pub(super) struct Item {
    pub traits: Traits,
    pub block: Option<BlockAddress>,
    pub member: ListedObject,
    pub lines: Vec<FlatLine>,
    /// The change whose causes are its own.
    pub change: Option<usize>,
    pub at_stake: Vec<String>,
}

/// What items must have in common to show as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Traits {
    pub class: Class,
    /// For an item with no change.
    pub why: Option<Sentence>,
    pub remarks: Vec<Sentence>,
    pub may_also: Vec<Kind>,
}

impl Item {
    fn new(class: Class, address: String) -> Self {
        let traits = Traits { class, why: None, remarks: Vec::new(), may_also: Vec::new() };
        let member = ListedObject { address, ..ListedObject::default() };
        Self { traits, block: None, member, lines: Vec::new(), change: None, at_stake: Vec::new() }
    }

    fn about(class: Class, change: &Change) -> Self {
        let mut item = Self::new(class, change.key.address.to_string());
        item.member.deposed = change.key.deposed.as_deref().map(Into::into);
        Self { block: Some(change.key.address.block()), ..item }
    }
}

impl Study<'_> {
    pub(super) fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for (at, change) in self.plan.changes.iter().enumerate() {
            if change.is_shown() {
                items.extend(
                    [self.action(at), self.movement(change), self.import(change)]
                        .into_iter()
                        .flatten(),
                );
            }
        }
        items.extend(
            self.plan
                .drift
                .iter()
                .flat_map(|drift| [self.movement(drift), self.drift(drift)])
                .flatten(),
        );
        items.extend(self.deferrals());
        let outputs = self.plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
        items.extend(outputs.map(|(name, output)| self.output(name, output)));
        items
    }

    fn action(&self, at: usize) -> Option<Item> {
        let (change, class) = (&self.plan.changes[at], self.class(at)?);
        let mut item = Item { change: Some(at), ..Item::about(class, change) };
        if !matches!(class.kind, Kind::Forget | Kind::Read) {
            item.lines = self.lines(change, self.objects(change));
        }
        let overlap = (class.origin == Origin::Change).then(|| self.overlap(change)).flatten();
        let remarks =
            [change.doubt.as_ref().map(phrasing::doubt), phrasing::destruction(change), overlap];
        item.traits.remarks = remarks.into_iter().flatten().collect();
        match (class.kind, change.reason, &change.doubt) {
            (Kind::Replace, _, Some(Doubt::Instances)) => {
                item.traits.may_also = vec![Kind::Destroy, Kind::Update, Kind::Create]
            }
            (_, _, Some(Doubt::Existence)) => {
                item.traits.may_also = vec![Kind::Replace, Kind::Update]
            }
            (Kind::Replace, _, Some(_)) => item.traits.may_also = vec![Kind::Update],
            (Kind::Destroy, None, _) if self.plan.goal == Goal::Destroy => {
                item.traits.why = Some(say("this is a destroy plan"))
            }
            _ => {}
        }
        Some(item)
    }

    /// Leaves out null against empty, unless that is all. A replacement also leaves out the zeros that
    /// stood for arguments which were never set.
    pub(super) fn lines(&self, change: &Change, [old, new]: [Value; 2]) -> Vec<FlatLine> {
        let forces = |name: &Text| {
            change.causes.iter().any(|it| it.replaces && argument(&it.path) == Some(name))
        };
        let quieter =
            old.as_fields().unwrap_or_default().iter().map(|(name, old)| match new.get(name) {
                Some(new) if forces(name) || old.marks().is_secret() || new.marks().is_secret() => {
                    old.clone()
                }
                Some(new)
                    if change.action == Action::Replace
                        && new.is_null()
                        && blanks::is_zero(old) =>
                {
                    new.clone()
                }
                new => new.map_or(old.clone(), |new| blanks::settled(old, new)),
            });
        let quieter =
            if old.as_fields().is_some() { old.with_items(quieter.collect()) } else { old.clone() };
        match self.all_lines(change, [&quieter, &new]) {
            lines if lines.is_empty() && change.action == Action::Update => {
                self.all_lines(change, [&old, &new])
            }
            lines => lines,
        }
    }

    /// Leaves out the attributes that turn unknown only because others change.
    fn all_lines(&self, change: &Change, [old, new]: [&Value; 2]) -> Vec<FlatLine> {
        let schema = self.schema(change);
        let is_asked_for = |name: &Text| match old.is_null() {
            true => schema.is_some_and(|it| !is_computed(it, &[Step::Attr(name.clone())])),
            false => change.causes.iter().any(|it| argument(&it.path) == Some(name)),
        };
        let telling = |side: &Value| {
            let Some(fields) = side.as_fields() else { return side.clone() };
            let is_noise = |name: &Text| match new.is_null() {
                true => old.get(name).is_some_and(Value::is_unknown),
                false => new.get(name).is_some_and(Value::is_unknown) && !is_asked_for(name),
            };
            let kept = fields.iter().filter(|(name, _)| !is_noise(name));
            Value::object(
                kept.map(|(name, it)| (name.clone(), it.clone().with_marks(side.marks()))),
            )
        };
        let mut lines = flatten(
            "",
            &Differ::new(false).change([&telling(old), &telling(new)], schema, &change.causes),
        );
        lines.retain(|line| !schema.is_some_and(|it| is_nested_noise(it, line)));
        lines
    }

    /// What the base would do to an object that the branch changes further.
    fn overlap(&self, change: &Change) -> Option<Sentence> {
        let pending = self.pending_change(change)?;
        if change.destroys() && pending.action == change.action {
            return Some(say("Applying the base would do so too"));
        }
        let shared = change.causes.iter().filter(|it| self.is_pending_at(change, &it.path));
        let names = distinct(shared.map(|it| code(self.visible(change, &it.path))));
        (!names.is_empty()).then(|| say("Already pending on the base: ").list(names, "and", 5))
    }

    fn origin_if(&self, change: &Change, is_same: impl Fn(&Change) -> bool) -> Origin {
        if self.pending_change(change).is_some_and(is_same) {
            Origin::Pending
        } else {
            Origin::Change
        }
    }

    fn movement(&self, change: &Change) -> Option<Item> {
        let previous = change.previous_address.as_ref()?;
        if change.action != Action::NoOp
            && self
                .plan
                .position(&change.key)
                .is_some_and(|at| !std::ptr::eq(&self.plan.changes[at], change))
        {
            return None;
        }
        let origin = self.origin_if(change, |it| it.previous_address == change.previous_address);
        let mut item = Item::about(Class::certain(Kind::Move, origin), change);
        item.member.previous_address = Some(previous.to_string());
        Some(item)
    }

    fn import(&self, change: &Change) -> Option<Item> {
        let id = self.secrets.conceal(change.import_id.as_ref()?);
        let origin = self.origin_if(change, |it| it.import_id == change.import_id);
        let mut item = Item::about(Class::certain(Kind::Import, origin), change);
        item.member.import_id = Some(id.to_string());
        let [old, new] = self.objects(change);
        let object = Mask::of([&new]).apply(old);
        if !object.is_null() {
            item.lines = self.lines(change, [Value::NULL, object]);
        }
        if let Some(doubt @ Doubt::Import) = &change.doubt {
            item.traits.remarks.push(phrasing::doubt(doubt));
            item.traits.may_also = vec![Kind::Replace, Kind::Update];
        }
        Some(item)
    }

    fn drift(&self, drift: &Change) -> Option<Item> {
        let planned = self.plan.position(&drift.key).map(|at| (at, &self.plan.changes[at]));
        let mut item = Item::about(Class::certain(self.drift_kind(drift)?, Origin::Drift), drift);
        match drift.action {
            Action::Delete => item.traits.remarks.push(say("It was deleted outside Esker")),
            _ => {
                // The stored object does not know yet what this plan makes sensitive.
                let mask = Mask::of(planned.map(|(_, change)| &change.after));
                item.lines = self.lines(drift, self.objects(drift).map(|side| mask.apply(side)));
            }
        }
        let outcome = match planned {
            Some((_, change)) if change.action == Action::Create => "Applying creates it again",
            Some((_, change)) if self.undoes_drift(change) => "Applying sets it back",
            Some((at, change)) if self.threads(at).iter().any(|it| self.is_drift(change, it)) => {
                "Applying sets it back, and changes more"
            }
            Some(_) if item.traits.class.kind == Kind::Drift && drift.action != Action::Delete => {
                "Applying overwrites it"
            }
            _ => return Some(item),
        };
        item.traits.remarks.push(say(outcome));
        Some(item)
    }

    fn deferrals(&self) -> Vec<Item> {
        let pending = self.pending().into_iter().flat_map(|it| &it.deferred);
        let pending = foldhash::HashSet::from_iter(pending.map(|it| &it.label));
        let item = |Deferral { subject, label, obstacle, objects, .. }: &Deferral| {
            let origin = if pending.contains(label) { Origin::Pending } else { Origin::Change };
            let mut item = Item::new(Class::certain(Kind::Defer, origin), label.clone());
            item.at_stake = distinct(objects.iter().map(|key| key.address.to_string()));
            item.traits.why = Some(phrasing::obstacle(obstacle));
            let is_managed =
                matches!(subject, Subject::Resource(id) if id.mode == esker_value::Mode::Managed);
            if !item.at_stake.is_empty()
                || (is_managed && *obstacle == esker_plan::Obstacle::Untold)
            {
                item.traits
                    .remarks
                    .push(say("A later plan may update, replace or destroy its existing objects"));
                item.traits.may_also =
                    vec![Kind::Destroy, Kind::Replace, Kind::Update, Kind::Create];
            } else if is_managed || matches!(subject, Subject::Module(_)) {
                item.traits.may_also = vec![Kind::Create];
            }
            item
        };
        self.plan.deferred.iter().map(item).collect()
    }

    fn output(&self, name: &str, output: &OutputChange) -> Item {
        let pending = self.pending().and_then(|plan| plan.outputs.get(name));
        let is_pending =
            pending.is_some_and(|it| it.action == output.action && it.after == output.after);
        let class =
            Class::certain(Kind::Output, if is_pending { Origin::Pending } else { Origin::Change });
        let is_certain = output.action != Action::Update
            || output.before == output.after
            || output.before.surely_differs(&output.after);
        let [before, after] =
            [&output.before, &output.after].map(|side| self.secrets.conceal(side));
        let lines =
            flatten(name, &Differ::new(false).output(&OutputChange { before, after, ..*output }));
        Item { lines, ..Item::new(Class { is_certain, ..class }, format!("output.{name}")) }
    }
}

/// Whether a line only says that the provider will choose a part of a nested object anew.
fn is_nested_noise(schema: &Schema, line: &FlatLine) -> bool {
    if line.edit != Edit::Change || !line.text.ends_with(&Value::UNKNOWN.to_string()) {
        return false;
    }
    let path = edit_keys(line.path(), |_| String::new()).replace("[]", "");
    let Some((outer, name)) = path.rsplit_once('.') else { return false };
    let block = outer
        .split('.')
        .try_fold(&schema.block, |block, name| Some(&block.get(name)?.nested()?.block));
    block.and_then(|block| block.get(name)).is_some_and(|it| it.computed && !it.optional)
}
