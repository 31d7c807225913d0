//! Many objects as serde data, with each set of dependencies written once. It is for `#[serde(with)]`.

use std::sync::Arc;

use esker_value::BlockAddress;
use foldhash::HashMap;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Dependencies;
use crate::model::{Edit, Object, ObjectKey, Objects};

/// A collection of entries that may each hold an object.
pub trait Holder: FromIterator<Self::Entry> {
    type Entry: Serialize + DeserializeOwned;

    fn entries(&self) -> impl ExactSizeIterator<Item = Self::Entry>;

    fn object(entry: &mut Self::Entry) -> Option<&mut Arc<Object>>;
}

impl Holder for Objects {
    type Entry = (ObjectKey, Arc<Object>);

    fn entries(&self) -> impl ExactSizeIterator<Item = Self::Entry> {
        self.iter().map(|(key, object)| (key.clone(), object.clone()))
    }

    fn object((_, object): &mut Self::Entry) -> Option<&mut Arc<Object>> {
        Some(object)
    }
}

impl Holder for Vec<Edit> {
    type Entry = Edit;

    fn entries(&self) -> impl ExactSizeIterator<Item = Edit> {
        self.iter().cloned()
    }

    fn object(edit: &mut Edit) -> Option<&mut Arc<Object>> {
        if let Edit::Put(_, object) = edit { Some(object) } else { None }
    }
}

/// A `usize` is a position among the sets of all entries so far.
#[derive(Serialize, Deserialize)]
struct Packed<Entry> {
    /// Those that no earlier entry needed, each with the sets that it includes.
    new_sets: Vec<(Vec<BlockAddress>, Vec<usize>)>,
    /// The set that was taken out of the entry's object, if any.
    set: Option<usize>,
    entry: Entry,
}

pub fn serialize<H: Holder, S: Serializer>(holder: &H, serializer: S) -> Result<S::Ok, S::Error> {
    let mut positions = HashMap::<Dependencies, usize>::default();
    serializer.collect_seq(holder.entries().map(|mut entry| {
        let object = H::object(&mut entry).filter(|object| !object.dependencies.is_empty());
        let taken = object.map(|object| std::mem::take(&mut Arc::make_mut(object).dependencies));
        let mut new_sets = Vec::new();
        if let Some(set) = &taken {
            for part in set.parts(|part| positions.contains_key(part)) {
                let included = part.included().iter().map(|inner| positions[inner]).collect();
                new_sets.push((part.own_blocks().to_vec(), included));
                positions.insert(part.clone(), positions.len());
            }
        }
        Packed { new_sets, set: taken.map(|set| positions[&set]), entry }
    }))
}

pub fn deserialize<'de, H: Holder, D: Deserializer<'de>>(deserializer: D) -> Result<H, D::Error> {
    let find = |sets: &[Dependencies], at: usize| {
        sets.get(at).cloned().ok_or_else(|| D::Error::custom("a set of dependencies is missing"))
    };
    let mut sets = Vec::new();
    let unpack = |Packed { new_sets, set, mut entry }: Packed<H::Entry>| {
        for (blocks, included) in new_sets {
            let included: Result<Vec<_>, _> = included.iter().map(|at| find(&sets, *at)).collect();
            sets.push(Dependencies::union(blocks, included?));
        }
        if let Some((object, at)) = H::object(&mut entry).zip(set) {
            Arc::make_mut(object).dependencies = find(&sets, at)?;
        }
        Ok(entry)
    };
    Vec::deserialize(deserializer)?.into_iter().map(unpack).collect()
}
