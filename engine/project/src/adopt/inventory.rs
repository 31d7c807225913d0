//! The objects that states have, and which of them a listed object is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use esker_core::Listed;
use esker_state::{ObjectKey, Objects};
use esker_value::json::{Plain, decode_untyped};
use esker_value::{Address, Mode, Text, Value};

use crate::result::Result;

/// Where a provider repeats what an object is known by.
const NAMING_ATTRIBUTES: [&str; 2] = ["arn", "id"];

/// Where an object is managed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    /// `None` unless the query looks at all root modules.
    pub root: Option<String>,
    pub address: Address,
}

/// The attributes that have a value, each as JSON, since a state may lack their types.
type Facts = BTreeMap<Text, String>;

struct Stored {
    owner: Owner,
    /// With its version. OpenTofu stores none, and nor do older providers.
    identity: Option<(u64, Facts)>,
    attributes: Facts,
}

/// The objects of each state that may own a result, by the name of its root.
pub(super) type States = Vec<(Option<String>, Objects)>;

#[derive(Default)]
pub(super) struct Inventory {
    states: States,
    /// The types whose objects have been taken from `states`.
    loaded: BTreeSet<Text>,
    objects: Vec<Stored>,
    /// For a type and a value, the objects that have it in their identity or their attributes.
    by_value: HashMap<(Text, String), Vec<usize>>,
    types_without_identity: BTreeSet<Text>,
}

impl Inventory {
    pub fn new(states: States) -> Self {
        Self { states, ..Self::default() }
    }

    /// Decodes the objects of these types. The queries of several roots share that work.
    pub fn load<'a>(&mut self, types: impl Iterator<Item = &'a Text>) -> Result {
        let types = BTreeSet::from_iter(types.filter(|it| self.loaded.insert((*it).clone())));
        let all =
            self.states.iter().flat_map(|(root, objects)| objects.iter().map(move |it| (root, it)));
        for (root, (ObjectKey { address, .. }, object)) in all {
            let type_name = &address.resource.type_name;
            if address.resource.mode != Mode::Managed || !types.contains(type_name) {
                continue;
            }
            let identity = object.payload.contents()?.identity;
            let identity = identity
                .map(|it| Result::<_>::Ok((it.version, facts(&decode_untyped(&it.json)?))))
                .transpose()?;
            let attributes = facts(&object.value()?);
            self.types_without_identity.extend(identity.is_none().then(|| type_name.clone()));
            for value in BTreeSet::from_iter(
                attributes.values().chain(identity.iter().flat_map(|it| it.1.values())),
            ) {
                self.by_value
                    .entry((type_name.clone(), value.clone()))
                    .or_default()
                    .push(self.objects.len());
            }
            let owner = Owner { root: root.clone(), address: address.clone() };
            self.objects.push(Stored { owner, identity, attributes });
        }
        Ok(())
    }

    /// An object that is stored with no identity is told from its namesake in another account only by its attributes.
    pub fn types_to_read(&self) -> BTreeSet<Text> {
        self.types_without_identity.clone()
    }

    /// `required` are the attributes of the identity that an import needs. The others, such as a region, are
    /// shared by many objects.
    pub fn owners(&self, type_name: &Text, listed: &Listed, required: &[Text]) -> Vec<Owner> {
        let identity = facts(&listed.identity);
        let mut attributes = listed.object.as_ref().map(facts).unwrap_or_default();
        attributes.retain(|name, _| NAMING_ATTRIBUTES.contains(&name.as_str()));
        let is_telling = |name: &Text| {
            required.is_empty()
                || required.contains(name)
                || NAMING_ATTRIBUTES.contains(&name.as_str())
        };
        let attributes = Facts::from_iter(identity.clone().into_iter().chain(attributes));

        let is_same = |stored: &&Stored| {
            let (own, theirs) = match &stored.identity {
                Some((version, theirs)) if *version == listed.identity_version => {
                    (&identity, theirs)
                }
                _ => (&attributes, &stored.attributes),
            };
            let mut shared =
                own.iter().filter_map(|(name, value)| Some((name, value == theirs.get(name)?)));
            shared.clone().any(|(name, _)| is_telling(name)) && shared.all(|(_, is_equal)| is_equal)
        };
        let telling = attributes.iter().filter(|(name, _)| is_telling(name));
        let candidates = telling
            .filter_map(|(_, value)| self.by_value.get(&(type_name.clone(), value.clone())))
            .flatten();
        let owners =
            candidates.map(|at| &self.objects[*at]).filter(is_same).map(|it| it.owner.clone());
        BTreeSet::from_iter(owners).into_iter().collect()
    }
}

/// A provider gives null or an empty string for an attribute that it has no value for.
pub(super) fn set_attributes(object: &Value) -> impl Iterator<Item = (&Text, &Value)> {
    object
        .as_fields()
        .unwrap_or_default()
        .iter()
        .filter(|(_, it)| !it.is_null() && it.as_str() != Some(""))
}

fn facts(object: &Value) -> Facts {
    let fact = |(name, value): (&Text, &Value)| {
        Some((name.clone(), Plain(&value.unmarked_deep()).to_json().ok()?))
    };
    set_attributes(object).filter_map(fact).collect()
}
