//! What the planner does with each instance in an offline plan. See [`crate::offline`].

use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

use esker_plan::{Action, Doubt, Reason};
use esker_provider::protocol::Instance;
use esker_state::{Object, Status};
use esker_value::{Address, Marks, Symbol, Value};

use super::managed::{Decision, anew, compare};
use super::refresh::{Current, have_same_marks};
use super::{Planner, Stored};
use crate::offline::{Assumption, Offline, Outlook, Samples, Sides, blend, sample};
use crate::resource::Configured;
use crate::walk::{Block, Member, Visited};

/// A reason to replace an object whatever its attributes are, and whether it is certain.
pub(super) type Demand = Option<(Reason, bool)>;

impl Planner {
    fn assumption(&self, address: &Address) -> Option<&Assumption> {
        let base = self.offline.as_ref()?.base()?;
        base.assumptions.objects.get(self.origins.get(address).unwrap_or(address))
    }

    /// Notes, under the addresses that they have after any move, the blocks that have objects.
    pub(super) fn note_stored_blocks(&self) {
        if self.offline.as_ref().and_then(Offline::base).is_none() {
            return;
        }
        let unclaimed = self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner);
        let is_open = |(key, _): &Stored| {
            self.assumption(&key.address).is_some_and(|it| it.multiplicity.is_some())
        };
        let blocks =
            unclaimed.iter().map(|(block, objects)| (block.clone(), objects.iter().any(is_open)));
        self.notebook.open().stored_blocks = blocks.collect();
    }

    /// A stored object with its placeholders, if this plan is offline.
    pub(super) fn as_assumed(&self, address: &Address, stored: Instance) -> Instance {
        let Some(Assumption { object, .. }) = self.assumption(address) else { return stored };
        let origin = self.origins.get(address).unwrap_or(address);
        match origin.resource.type_name == address.resource.type_name {
            true => object.clone().into(),
            false => Samples::of(&[object]).taken_out_of(&stored.value).into(),
        }
    }

    pub(super) async fn decide_offline(
        &self,
        (block, member): (&Block, &Member),
        configured: &Configured<'_>,
        current: Option<&Current>,
        (demand, is_imported): (Demand, bool),
    ) -> Visited<Decision> {
        let address = configured.address;
        let multiplicity = self.walk.multiplicity(block.module, member);
        if multiplicity.is_some() {
            self.notebook.open().open_blocks.insert(address.block());
        }
        if matches!(self.offline, Some(Offline::Base)) {
            let decision = fresh(configured, Action::Create, Symbol::of(address)).await?;
            self.assume((block, member), configured, &decision.after)?;
            return Ok(decision);
        }
        let doubted = |action, doubt| async move {
            let decision = fresh(configured, action, Symbol::of((address, "doubted"))).await?;
            Ok(Decision { doubt: Some(doubt), ..decision })
        };
        let Some((current, assumption)) = current.zip(self.assumption(address)) else {
            let was_open = self.notebook.open().stored_blocks.get(&address.block()).copied();
            return match multiplicity.is_some() || was_open == Some(true) {
                _ if is_imported => doubted(Action::NoOp, Doubt::Import).await,
                true if was_open.is_some() => doubted(Action::Create, Doubt::Existence).await,
                true => doubted(Action::Create, Doubt::Instances).await,
                false => fresh(configured, Action::Create, Symbol::Pending).await,
            };
        };
        if multiplicity != assumption.multiplicity {
            return doubted(Action::Replace, Doubt::Instances).await;
        }
        let is_retyped = assumption.config.ty().as_object().map(|it| it.names())
            != Some(block.ty.schema.block.names());
        let old_config = if is_retyped { &current.instance.value } else { &assumption.config };
        let mut update = match update(configured, old_config, current).await {
            Ok(update) => update,
            // The provider may have stumbled over a sample.
            Err(_) if old_config.has_unknown() => {
                return doubted(Action::Replace, Doubt::Provider).await;
            }
            Err(errors) => return Err(errors),
        };
        let (reason, doubt) = match (demand, update.action, update.doubt.clone()) {
            (Some((reason, true)), ..) => (reason, None),
            (_, Action::Replace, doubt) => (Reason::CannotUpdate, doubt),
            (Some((reason, false)), ..) => (reason, Some(Doubt::Trigger)),
            (None, action, _) => {
                let is_open = multiplicity.is_some() && action != Action::NoOp;
                update.doubt = update.doubt.or(is_open.then_some(Doubt::Instances));
                return Ok(update);
            }
        };
        let replacement = match doubt.or(multiplicity.map(|_| Doubt::Instances)) {
            Some(doubt) => doubted(Action::Replace, doubt).await?,
            None => fresh(configured, Action::Replace, Symbol::Pending).await?,
        };
        Ok(Decision { reason: Some(reason), causes: update.causes, ..replacement })
    }

    fn assume(
        &self,
        (block, member): (&Block, &Member),
        configured: &Configured<'_>,
        object: &Value,
    ) -> Visited {
        let (walk, setting) = (&self.walk, &self.walk.setting);
        let earlier = setting.graph.resources_before(block.node).iter();
        let mut stored = Object {
            dependencies: earlier.filter_map(|node| setting.block_address(*node)).collect(),
            create_before_destroy: setting.creating_first[block.node.index()].is_some(),
            prevent_destroy: walk.prevents_destroy(
                block.module,
                &block.resource,
                Some(member.copy),
            ) != Some(false),
            ..block.ty.store(&sample(object).into(), Status::Ready, None)?
        };
        stored.payload = stored.payload.with_skip_destroy(block.resource.lifecycle.skips_destroy());
        let assumption = Assumption {
            config: configured.config.clone(),
            object: object.clone(),
            stored: Arc::new(stored),
            multiplicity: walk.multiplicity(block.module, member),
        };
        self.notebook.open().objects.insert(configured.address.clone(), assumption);
        Ok(())
    }

    /// The object of a data source, and why a plan with state would read it only during apply.
    pub(super) async fn read_offline(
        &self,
        (block, member): (&Block, &Member),
        configured: &Configured<'_>,
        unread: Value,
    ) -> (Value, Option<Reason>) {
        let (ty, is_base) = (&block.ty, matches!(self.offline, Some(Offline::Base)));
        let name = |symbol| {
            Sides { config: Some(&configured.config), ..Sides::default() }.restore(
                &unread,
                symbol,
                &Samples::of(&[]),
            )
        };
        let reason = self.reason_to_wait(block, member, configured).filter(|_| !is_base);
        let is_doubted = self.doubts_before[block.node.index()].load(Ordering::Relaxed);
        match reason {
            Some(Reason::DependencyPending) if is_doubted => {
                return (name(Symbol::of(configured.address)), None);
            }
            Some(_) => return (name(Symbol::Pending), reason),
            None => {}
        }
        // What a resource writes is not on this disk.
        let is_at_hand = ty.provider.is_local(&ty.name)
            && !configured.config.has_unknown()
            && self.walk.multiplicity(block.module, member).is_none()
            && self.walk.setting.graph.resources_before(block.node).is_empty();
        if is_at_hand && let Ok(Some(value)) = configured.read_or_warn(&self.cancel).await {
            return (value, None);
        }
        let files_differ = matches!(self.offline, Some(Offline::Branch { files_differ: true, .. }));
        let is_stale = files_differ && ty.provider.is_local(&ty.name);
        (name(Symbol::of((&ty.name, &configured.config, ty.settings(), is_stale))), None)
    }
}

/// Plans a new object, whose computed values are named after `symbol`.
async fn fresh(configured: &Configured<'_>, action: Action, symbol: Symbol) -> Visited<Decision> {
    let decision = anew(configured, action, None).await?;
    let sides = Sides { config: Some(&configured.config), ..Sides::default() };
    Ok(Decision { after: sides.restore(&decision.after, symbol, &Samples::of(&[])), ..decision })
}

/// The base's object with samples in it. A provider may derive one attribute from another, so it
/// first gets to make them agree, as it would have when the base was applied.
async fn settled(configured: &Configured<'_>, old_config: &Value, current: &Current) -> Current {
    let holding = |value: Value| Current { instance: value.into(), object: current.object.clone() };
    let sampled = holding(sample(&current.instance.value));
    if !old_config.has_unknown() {
        return sampled;
    }
    let (before, as_applied) = (&sampled.instance.value, configured.as_if(sample(old_config)));
    let Ok(control) = compare(&as_applied.updating(before), &sampled).await else { return sampled };
    let pairs = before.items().iter().zip(control.after.items());
    holding(before.with_items(
        pairs.map(|(old, new)| if new.has_unknown() { old } else { new }.clone()).collect(),
    ))
}

/// Plans an update under both outlooks, and gives the graver one.
async fn update(
    configured: &Configured<'_>,
    old_config: &Value,
    current: &Current,
) -> Visited<Decision> {
    let (object, config) = (&current.instance.value, configured.updating(old_config).config);
    if config == *old_config && have_same_marks(&config, old_config, Marks::SENSITIVE) {
        return Ok(Decision::nothing(object.clone()));
    }
    let sampled = settled(configured, old_config, current).await;
    let under = |outlook| {
        let blended = configured.as_if(blend(Some(old_config), Some(object), &config, outlook));
        blended.updating(&sampled.instance.value)
    };
    let at_most = compare(&under(Outlook::Changed), &sampled).await?;
    let at_least = match old_config.surely_differs(&config) || config == *old_config {
        true => compare(&under(Outlook::Unchanged), &sampled).await?,
        false => Decision::nothing(sampled.instance.value.clone()),
    };
    let sides = Sides {
        config: Some(&config),
        object: Some(object),
        sampled: Some(&sampled.instance.value),
        at_least: Some(&at_least.after),
    };
    let after = match at_most.action {
        Action::NoOp => object.clone(),
        _ => sides.restore(
            &at_most.after,
            Symbol::of((configured.address, "updated")),
            &Samples::of(&[object, &config]),
        ),
    };
    let doubt = (at_least.action != at_most.action).then(|| {
        let arguments = config.as_fields().unwrap_or_default().iter();
        let is_open = |name: &str, new: &Value| {
            old_config.get(name).is_some_and(|old| old != new)
                && [Some(new), object.get(name)]
                    .iter()
                    .flatten()
                    .any(|it| it.any_unknown(Value::is_placeholder))
        };
        let open = arguments.filter(|(name, new)| is_open(name, new)).map(|(name, _)| name.clone());
        Doubt::Values { arguments: open.collect(), is_updated: at_least.action == Action::Update }
    });
    Ok(Decision { after, doubt, ..at_most })
}
