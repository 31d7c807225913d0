//! How objects from another state take their place in the destination.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_install::LockFile;
use esker_state::{Edit, ObjectKey, State};
use esker_value::{Address, InstanceKey, ProviderAddress, ProviderSource, Region};

use crate::project::Project;
use crate::result::Result;

/// The addresses at which the destination has the parcel's own objects, and no others. If the move
/// `has_begun`, they were free then, and Terraform may have refreshed them and dropped the receipt.
pub(super) fn already_there(
    parcel: &State,
    destination: &State,
    has_begun: bool,
) -> BTreeSet<Address> {
    let mut present = BTreeSet::from_iter(parcel.objects.keys().map(|key| key.address.clone()));
    for (key, theirs) in &destination.objects {
        let ours = parcel.objects.get(key);
        if !ours.is_some_and(|it| it.is_copy_of(theirs) || (has_begun && it.shares_id_with(theirs)))
        {
            present.remove(&key.address);
        }
    }
    present
}

/// Adds the objects that the destination lacks. Its own record of an object is the newer one.
pub(super) fn add(
    destination: &mut State,
    parcel: State,
    project: &Project,
    (from, to): (&Region, &Region),
) -> Result {
    let lock = LockFile::read(project.environment())?;
    let earlier = destination.objects.clone();
    let mut stored = Vec::from_iter(earlier.values().map(|it| &it.provider.source));
    stored.dedup();
    let locked = Vec::from_iter(lock.versions().map(|(source, _)| source));
    // OpenTofu reads Terraform's addresses too, but not the other way round.
    let readable_by_both = destination.is_shared.then(ProviderSource::any_of_terraforms);
    let known = [&stored[..], &locked, &Vec::from_iter(&readable_by_both)];
    let resource = |key: &ObjectKey| key.address.with_key(InstanceKey::None);
    let siblings =
        BTreeMap::from_iter(earlier.iter().map(|(key, it)| (resource(key), &it.provider)));

    for (key, mut object) in parcel.objects {
        let mut provider = ProviderAddress::clone(&object.provider);
        provider.source = provider.source.as_among(&known);
        // A `provider` block inside a module moves with that module.
        if from.resource.is_none()
            && let Some(inner) = provider.module.strip_prefix(&from.module.path()[..])
        {
            provider.module = to.module.path().iter().chain(inner).cloned().collect();
        }
        // A state file names one `provider` block for all instances of a resource.
        if let Some(sibling) = siblings.get(&resource(&key))
            && sibling.source.is_same_provider(&provider.source)
        {
            (provider.module, provider.alias) = (sibling.module.clone(), sibling.alias.clone());
        }
        Arc::make_mut(&mut object).provider = Arc::new(provider);
        destination.objects.entry(key).or_insert(object);
    }
    for intent in parcel.intents.into_iter().filter(|it| !earlier.contains_key(&it.key)) {
        destination.apply(Edit::End(intent.key.clone()));
        destination.apply(Edit::Begin(intent));
    }
    Ok(())
}
