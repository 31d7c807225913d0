//! From a module's source to its files: through a registry or a page, to a repository or an archive.

use std::path::{Path, PathBuf};

use esker_lang::{Constraints, Version};
use esker_store::{Objects, Settings};
use esker_value::Diagnostic;
use quick_xml::events::attributes::Attributes;
use serde_json::Value as Json;
use url::Url;

use super::bucket::BucketPath;
use super::checksum::{self, Checksum};
use super::repository;
use super::source::{Package, Source, local_path};
use crate::archive::Format;
use crate::network::{Answer, Api, Caller, resolve};
use crate::{Installer, Result, archive, files};

const SERVICE: &str = "modules.v1";
const MOST_STEPS: usize = 10;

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
            listing.ok_or_else(|| Diagnostic::error("The registry has no such module"))?;
        let listed = listing["modules"][0]["versions"].as_array().into_iter().flatten();
        let names = listed.filter_map(|it| it["version"].as_str());
        let module = format!("{host}/{namespace}/{name}/{system}");
        let versions = names.filter_map(|name| {
            Some((self.valid_version(Version::of_module(name), name, &module)?, name))
        });
        let newest = versions.filter(|(version, _)| constraints.allows(version)).max();
        let none = || {
            Diagnostic::error(format!(
                "No release matches the version constraint \"{constraints}\""
            ))
        };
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
                    let answer = answer.ok_or_else(|| {
                        Diagnostic::error(
                            "The registry lists that version, but has no download for it",
                        )
                    })?;
                    if let Some(inner) = self.fetch_from_registry(&api, &answer, folder)? {
                        return subfolder(folder, &inner.join(&source.subfolder));
                    }
                    answer
                }
                (Package::Pointer(url), _) => {
                    let mut url = url.clone();
                    url.query_pairs_mut().append_pair("terraform-get", "1");
                    let (url, page) =
                        network.get(&Caller::from_netrc(&self.environment, &url)?, url)?;
                    (url, page.into())
                }
                (package, _) => {
                    self.fetch_files(package, folder)?;
                    return subfolder(folder, &source.subfolder);
                }
            };
            let next = pointed_to(&answer)?;
            source = Source { subfolder: next.subfolder.join(&source.subfolder), ..next };
        }
        Err(Diagnostic::error("The module's source redirects too many times"))
    }

    /// An answer with `use_registry_credentials` gives the plain address of an archive. This gives
    /// the subfolder that the address names, or `None` for any other answer.
    fn fetch_from_registry(
        &self,
        api: &Api,
        (document, response): &Answer,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        let answer: Json = response.json().unwrap_or_default();
        let (Some(location), Some(sends_token)) =
            (answer["location"].as_str(), answer["use_registry_credentials"].as_bool())
        else {
            return Ok(None);
        };
        let mut url = resolve(document, location)?;
        let whole = url.path().to_owned();
        let (archive, inner) = whole.split_once("//").unwrap_or((&whole, ""));
        url.set_path(archive);
        let (caller, path) = (
            if sends_token { api.caller_for(&url) } else { Caller::default() },
            folder.with_extension("archive"),
        );
        self.network()?.download(&caller, url, &path, self.reporter)?;
        archive::unpack(&path, Format::of_file(&path)?, folder).map(|()| Some(inner.into()))
    }

    fn fetch_files(&self, package: &Package, folder: &Path) -> Result<()> {
        match package {
            Package::Git(repository) => repository.check_out(&self.environment, folder),
            Package::Mercurial { url, revision } => {
                repository::check_out_mercurial(&self.environment, url, revision.as_deref(), folder)
            }
            Package::Archive { url, bucket, format, checksum } => {
                let path =
                    self.fetch_file(url, bucket.as_ref(), folder.with_extension("archive"))?;
                checksum.iter().try_for_each(|it| self.verify(&path, url, it))?;
                archive::unpack(&path, *format, folder)
            }
            Package::BucketFolder { bucket, .. } => {
                let (objects, prefix) =
                    (self.open_bucket(bucket)?, format!("{}/", bucket.key.trim_end_matches('/')));
                let mut keys = objects.keys(&prefix)?;
                keys.retain(|key| !key.ends_with('/'));
                if keys.is_empty() {
                    return Err(Diagnostic::error("The bucket has no objects in that folder"));
                }
                let name = |key: &str| key.strip_prefix(&prefix).unwrap_or(key).to_owned();
                archive::gather(
                    keys.iter()
                        .map(|key| Ok((name(key), objects.get(key, None)?.ok_or_else(no_object)?))),
                    folder,
                )
            }
            _ => Err(Diagnostic::error(format!(
                "The module's source leads to {package}, which is not a repository or an archive"
            ))),
        }
    }

    /// Gives where the file is, which is `scratch` unless it was on this machine already.
    fn fetch_file(
        &self,
        url: &Url,
        bucket: Option<&BucketPath>,
        scratch: PathBuf,
    ) -> Result<PathBuf> {
        match bucket {
            Some(path) => std::fs::write(
                &scratch,
                self.open_bucket(path)?
                    .get(&path.key, path.version.as_deref())?
                    .ok_or_else(no_object)?,
            )?,
            None if url.scheme() == "file" => return local_path(url),
            None => self.network()?.download(
                &Caller::from_netrc(&self.environment, url)?,
                url.clone(),
                &scratch,
                self.reporter,
            )?,
        }
        Ok(scratch)
    }

    fn open_bucket(
        &self,
        BucketPath { kind, settings, .. }: &BucketPath,
    ) -> Result<Box<dyn Objects>> {
        let open = self.module_sources.get(kind).ok_or_else(|| {
            Diagnostic::error(format!("This build of Esker does not support `{kind}` sources"))
        })?;
        open(Settings::new("the module's source", settings, &self.environment))
    }

    fn verify(&self, archive: &Path, url: &Url, checksum: &Checksum) -> Result<()> {
        let digits = match checksum {
            Checksum::Digits(digits) => digits.clone(),
            Checksum::Listed(list) => {
                let scratch = tempfile::tempdir()?;
                let list = esker_value::read_text(&self.fetch_file(
                    list,
                    None,
                    scratch.path().join("list"),
                )?)?;
                let name = url.path().rsplit('/').next().unwrap_or_default();
                checksum::find_in_list(&list, name).ok_or_else(|| {
                    Diagnostic::error(format!("The list of checksums does not include `{name}`"))
                })?
            }
        };
        match checksum::matches(archive, &digits)? {
            true => Ok(()),
            false => {
                Err(Diagnostic::error("The archive does not match the `checksum` in its source"))
            }
        }
    }
}

fn no_object() -> Diagnostic {
    Diagnostic::error("The bucket has no such object")
}

/// The `content` of a page's `<meta name="terraform-get">`.
fn in_meta_tag(page: &str) -> Option<String> {
    page.split('<').filter_map(|it| Some(it.split_once('>')?.0.trim_end_matches('/'))).find_map(
        |tag| {
            tag.get(.."meta".len()).filter(|name| name.eq_ignore_ascii_case("meta"))?;
            let attribute = |name: &str| {
                let found = Attributes::html(tag, "meta".len())
                    .flatten()
                    .find(|it| it.key.as_ref().eq_ignore_ascii_case(name))?;
                Some(found.value.replace("&amp;", "&"))
            };
            attribute("content").filter(|_| attribute("name").as_deref() == Some("terraform-get"))
        },
    )
}

/// The source that an answer names, in a header, in JSON, or in a `meta` tag.
fn pointed_to((document, response): &Answer) -> Result<Source> {
    let text = response.text();
    let in_json =
        || Some(serde_json::from_str::<Json>(&text).ok()?["location"].as_str()?.to_owned());
    let address = response
        .header("X-Terraform-Get")
        .map(String::from)
        .or_else(in_json)
        .or_else(|| in_meta_tag(&text));
    let address = address.ok_or_else(|| {
        Diagnostic::error("The server does not say where the module is")
            .help("if the URL points to an archive, add `?archive=zip` or `?archive=tar.gz`")
    })?;
    match ["/", "./", "../"].iter().any(|start| address.starts_with(start)) {
        true => Source::parse(document.join(&address)?.as_str()),
        false => Source::parse(&address),
    }
}

pub(super) fn subfolder(package: &Path, written: &Path) -> Result<PathBuf> {
    let missing =
        || Diagnostic::error(format!("The module's package has no folder `{}`", written.display()));
    let mut found = PathBuf::new();
    for part in written {
        let pattern = part
            .to_str()
            .filter(|it| it.contains(['*', '?', '[']))
            .and_then(|it| glob::Pattern::new(it).ok());
        let (Some(pattern), parent) = (pattern, package.join(&found)) else {
            found.push(part);
            continue;
        };
        let is_match =
            |name: &String| pattern.matches(name) && name != ".git" && parent.join(name).is_dir();
        let names: Vec<String> = files::names_in(&parent).filter(is_match).collect();
        let [only] = &names[..] else { return Err(missing()) };
        found.push(only);
    }
    let real = package.join(&found).canonicalize().map_err(|_| missing())?;
    (real.is_dir() && real.starts_with(package.canonicalize()?))
        .then_some(found)
        .ok_or_else(missing)
}
