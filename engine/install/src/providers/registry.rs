//! The provider registry protocol, and the signature over a release's checksums.

use std::collections::BTreeSet;

use esker_value::{Diagnostic, ProviderSource};
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::types::KeyDetails;
use serde::Deserialize;

use super::Release;
use super::origin::{Location, Offer};
use crate::Result;
use crate::network::{Network, resolve};

const SERVICE: &str = "providers.v1";

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

pub fn versions(network: &Network, source: &ProviderSource) -> Result<Vec<String>> {
    let api = network.discover(&source.host, SERVICE)?;
    let listing = network.json::<Versions>(&api, &[&source.namespace, &source.name, "versions"])?;
    let listed = listing.and_then(|(_, listing)| listing.versions).unwrap_or_default();
    Ok(listed.into_iter().map(|listed| listed.version).collect())
}

pub fn offer(network: &Network, release: Release<'_>) -> Result<Option<Offer>> {
    let Release { source, version, platform } = release;
    let (system, processor) = platform.split_once('_').unwrap_or_default();
    let path =
        [&*source.namespace, &source.name, &version.to_string(), "download", system, processor];
    let api = network.discover(&source.host, SERVICE)?;
    let Some((document, download)) = network.json::<Download>(&api, &path)? else {
        return Ok(None);
    };
    let fetch = |address: &str| Result::<_>::Ok(network.get(resolve(&document, address)?)?.1);

    let sums = fetch(&download.shasums_url)?;
    let keys = download.signing_keys.and_then(|keys| keys.gpg_public_keys).unwrap_or_default();
    let signer = match download.shasums_signature_url.filter(|_| !keys.is_empty()) {
        Some(address) => Some(signer(sums.bytes(), fetch(&address)?.bytes(), &keys)?),
        None if keys.is_empty() && may_be_unsigned(source) => None,
        None => return Err(Diagnostic::error("Its registry gives no signature or no key for it")),
    };
    let (sums, sum) = (sums.text(), download.shasum.to_lowercase());
    let listed: Vec<(String, &str)> = (sums.lines())
        .filter_map(|line| line.split_once(' '))
        .map(|(sum, name)| (sum.to_lowercase(), name.trim().trim_start_matches('*')))
        .filter(|(sum, _)| sum.len() == 64 && hex::decode(sum).is_ok())
        .collect();
    if !listed.contains(&(sum.clone(), &download.filename)) {
        return Err(Diagnostic::error(
            "Its checksum is not the one in the release's list of checksums",
        ));
    }
    Ok(Some(Offer {
        location: Location::Remote(resolve(&document, &download.download_url)?),
        hashes: BTreeSet::from([format!("zh:{sum}")]),
        siblings: listed.iter().map(|(sum, _)| format!("zh:{sum}")).collect(),
        signer,
    }))
}

/// OpenTofu's registry lacks the keys of many providers, and OpenTofu installs them all the same.
fn may_be_unsigned(source: &ProviderSource) -> bool {
    source.host == ProviderSource::DEFAULT_HOST
        && std::env::var("OPENTOFU_ENFORCE_GPG_VALIDATION").ok().is_none_or(|it| it != "true")
}

/// The id of the key that made a detached signature. As with the peers, it may have expired since.
fn signer(document: &[u8], signature: &[u8], keys: &[Key]) -> Result<String> {
    let (signature, _) = DetachedSignature::from_reader_single(signature)
        .map_err(|error| Diagnostic::error(format!("Its signature cannot be read: {error}")))?;
    let rings =
        keys.iter().filter_map(|key| SignedPublicKey::from_string_many(&key.ascii_armor).ok());
    let has_signed = |key: &SignedPublicKey| {
        signature.verify(key, document).is_ok()
            || key.public_subkeys.iter().any(|subkey| signature.verify(subkey, document).is_ok())
    };
    let key = rings.flat_map(|(ring, _)| ring.flatten()).find(has_signed).ok_or_else(|| {
        Diagnostic::error("Its checksums are not signed by any key that its registry names")
    })?;
    Ok(key.legacy_key_id().to_string().to_uppercase())
}
