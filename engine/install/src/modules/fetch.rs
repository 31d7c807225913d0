//! From a module's source to its files: through a registry or a page, to a repository or an archive.

use std::path::{Path, PathBuf};

use esker_http::Response;
use esker_lang::{Constraints, Version};
use esker_value::Diagnostic;
use serde_json::Value as Json;
use url::Url;

use super::git;
use super::source::{Package, Source, local_path};
use crate::files::ShownPath;
use crate::{Installer, Result, archive, files};

const SERVICE: &str = "modules.v1";
const MOST_STEPS: usize = 5;

impl Installer<'_> {
    /// The newest version that is allowed, as the registry spells it.
    pub(super) fn choose_module(
        &self,
        host: &str,
        [namespace, name, system]: &[String; 3],
        constraints: &Constraints,
    ) -> Result<String> {
        let network = self.network()?;
        let api = network.discover(host, SERVICE)?;
        let listing = network.json::<Json>(&api, &[namespace, name, system, "versions"])?;
        let (_, listing) =
            listing.ok_or_else(|| Diagnostic::error("Its registry has no such module"))?;
        let listed = listing["modules"][0]["versions"].as_array().into_iter().flatten();
        let names = listed.filter_map(|it| it["version"].as_str());
        let module = format!("{host}/{namespace}/{name}/{system}");
        let versions = names.filter_map(|name| {
            Some((self.valid_version(Version::of_module(name), name, &module)?, name))
        });
        let newest = versions.filter(|(version, _)| constraints.allows(version)).max();
        let none = || Diagnostic::error(format!("No release meets \"{constraints}\""));
        newest.map(|(_, name)| name.to_owned()).ok_or_else(none)
    }

    /// Makes `folder` with the whole package, and gives the module's subfolder in it.
    pub(super) fn fetch_module(
        &self,
        source: &Source,
        version: Option<&str>,
        folder: &Path,
    ) -> Result<PathBuf> {
        let (network, mut source) = (self.network()?, source.clone());
        for _ in 0..MOST_STEPS {
            let answer = match (&source.package, version) {
                (Package::Registry { host, name: [namespace, name, system] }, Some(version)) => {
                    let api = network.discover(host, SERVICE)?;
                    let ask =
                        |it: &str| network.call(&api, &[namespace, name, system, it, "download"]);
                    // Terraform asks for `1.1.0` if `v1.1` is listed, so a registry may know only that.
                    let usual = Version::of_module(version).map(|it| it.to_string());
                    let answer = match (ask(version)?, usual) {
                        (None, Some(usual)) if usual != version => ask(&usual)?,
                        (answer, _) => answer,
                    };
                    answer.ok_or_else(|| {
                        Diagnostic::error("Its registry lists that version, but lacks it")
                    })?
                }
                (Package::Pointer(url), _) => {
                    let mut url = url.clone();
                    url.query_pairs_mut().append_pair("terraform-get", "1");
                    network.get(url)?
                }
                (package, _) => {
                    self.fetch_files(package, folder)?;
                    return subfolder(folder, &source.subfolder);
                }
            };
            let next = pointed_to(&answer)?;
            source = Source { subfolder: next.subfolder.join(&source.subfolder), ..next };
        }
        Err(Diagnostic::error("Its addresses lead on to each other without end"))
    }

    fn fetch_files(&self, package: &Package, folder: &Path) -> Result<()> {
        match package {
            Package::Git { url, reference, depth } => {
                git::check_out(&self.environment, url, reference.as_deref(), *depth, folder)
            }
            Package::Archive { url, format, sha256 } => {
                let mut path = folder.with_extension("archive");
                match url.scheme() {
                    "file" => path = local_path(url)?,
                    _ => self.network()?.download(url.clone(), &path, self.reporter)?,
                }
                match sha256 {
                    Some(sum) if *sum != files::sha256(&ShownPath::of_absolute(&path))? => {
                        Err(Diagnostic::error(
                            "The archive does not match the `checksum` in its source",
                        ))
                    }
                    _ => archive::unpack(&path, *format, folder),
                }
            }
            _ => Err(Diagnostic::error(format!(
                "It leads to {package}, which is no repository or archive"
            ))),
        }
    }
}

/// The source that an answer names, in a header, in JSON, or in a `meta` tag.
fn pointed_to((document, response): &(Url, Response)) -> Result<Source> {
    let text = response.text();
    let in_json =
        || Some(serde_json::from_str::<Json>(&text).ok()?["location"].as_str()?.to_owned());
    let in_page = || {
        let tag = text
            .split('<')
            .find(|it| it.starts_with("meta") && it.contains("\"terraform-get\""))?;
        Some(tag.split_once("content=\"")?.1.split('"').next()?.replace("&amp;", "&"))
    };
    let address =
        response.header("X-Terraform-Get").map(String::from).or_else(in_json).or_else(in_page);
    let address = address.ok_or_else(|| {
        Diagnostic::error("The server does not say where the module is")
            .help("if the address is that of an archive, add `?archive=zip` or `?archive=tar.gz`")
    })?;
    match ["/", "./", "../"].iter().any(|start| address.starts_with(start)) {
        true => Source::parse(document.join(&address)?.as_str()),
        false => Source::parse(&address),
    }
}

pub(super) fn subfolder(package: &Path, written: &Path) -> Result<PathBuf> {
    let missing =
        || Diagnostic::error(format!("Its package has no folder `{}`", written.display()));
    let mut found = PathBuf::new();
    for part in written {
        if part != "*" {
            found.push(part);
            continue;
        }
        let names: Vec<String> = files::names_in(&package.join(&found)).collect();
        let [only] = &names[..] else { return Err(missing()) };
        found.push(only);
    }
    let real = package.join(&found).canonicalize().map_err(|_| missing())?;
    (real.is_dir() && real.starts_with(package.canonicalize()?))
        .then_some(found)
        .ok_or_else(missing)
}
