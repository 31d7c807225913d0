//! The provider registry protocol.

use std::collections::BTreeSet;

use esker_value::{Diagnostic, Environment, ProviderSource};
use serde::Deserialize;

use super::Release;
use super::origin::{Location, Offer};
use super::signature::Signer;
use crate::network::{Network, resolve};
use crate::{Reporter, Result};

const SERVICE: &str = "providers.v1";

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Listed>>,
    warnings: Option<Vec<String>>,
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

pub fn versions(
    network: &Network,
    source: &ProviderSource,
    reporter: &dyn Reporter,
) -> Result<Vec<String>> {
    let api = network.discover(&source.host, SERVICE)?;
    let listing = network.json::<Versions>(&api, &[&source.namespace, &source.name, "versions"])?;
    let Some((_, Versions { versions, warnings })) = listing else { return Ok(Vec::new()) };
    for warning in warnings.into_iter().flatten() {
        reporter.warn(
            Diagnostic::warning(format!("The registry has a warning about {source}"))
                .detail(warning),
        );
    }
    Ok(versions.into_iter().flatten().map(|listed| listed.version).collect())
}

pub fn offer(
    network: &Network,
    release: Release<'_>,
    reporter: &dyn Reporter,
) -> Result<Option<Offer>> {
    let Release { source, version, platform } = release;
    let (system, processor) = platform.split_once('_').unwrap_or_default();
    let path =
        [&*source.namespace, &source.name, &version.to_string(), "download", system, processor];
    let api = network.discover(&source.host, SERVICE)?;
    let Some((document, download)) = network.json::<Download>(&api, &path)? else {
        return Ok(None);
    };
    let fetch = |address: &str| network.public_file(resolve(&document, address)?);

    let environment = &network.settings.environment;
    let sums = fetch(&download.shasums_url)?;
    let keys = download.signing_keys.and_then(|keys| keys.gpg_public_keys).unwrap_or_default();
    let signer = match download.shasums_signature_url.filter(|_| !keys.is_empty()) {
        Some(address) => {
            let keys: Vec<&str> = keys.iter().map(|key| key.ascii_armor.as_str()).collect();
            let signer = Signer::find(sums.bytes(), fetch(&address)?.bytes(), &keys)?;
            check_expiry(environment, &signer, release, reporter)?;
            Some(signer.id)
        }
        None if keys.is_empty() && may_be_unsigned(environment, source) => None,
        None => {
            return Err(Diagnostic::error(
                "The registry has no signature or no signing key for this package",
            ));
        }
    };
    let (sums, sum) = (sums.text(), download.shasum.to_lowercase());
    let listed: Vec<(String, &str)> = (sums.lines())
        .filter_map(|line| line.split_once(' '))
        .map(|(sum, name)| (sum.to_lowercase(), name.trim().trim_start_matches('*')))
        .filter(|(sum, _)| sum.len() == 64 && hex::decode(sum).is_ok())
        .collect();
    if !listed.contains(&(sum.clone(), &download.filename)) {
        return Err(Diagnostic::error(
            "The package's checksum differs from the one in the release's list of checksums",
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
fn may_be_unsigned(environment: &Environment, source: &ProviderSource) -> bool {
    source.host == ProviderSource::DEFAULT_HOST
        && !is_true(environment, "OPENTOFU_ENFORCE_GPG_VALIDATION")
}

/// A release outlives its key, so Terraform and OpenTofu install it all the same.
fn check_expiry(
    environment: &Environment,
    signer: &Signer,
    release: Release<'_>,
    reporter: &dyn Reporter,
) -> Result<()> {
    if signer.has_expired {
        let Release { source, version, .. } = release;
        let summary =
            format!("The signature of {source} {version}, or its signing key, has expired");
        if is_true(environment, "OPENTOFU_ENFORCE_GPG_EXPIRATION") {
            return Err(Diagnostic::error(summary));
        }
        reporter.warn(Diagnostic::warning(summary));
    }
    Ok(())
}

fn is_true(environment: &Environment, variable: &str) -> bool {
    environment.text(variable) == Some("true")
}
