//! What a module's `source` means, when it is no relative path.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use esker_value::{Diagnostic, ProviderSource, parse_go_bool};
use url::{Position, Url};

use super::bucket::{BucketPath, kind_of_host};
use super::checksum::Checksum;
use super::repository::Repository;
use crate::Result;
use crate::archive::Format;

const GIT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];
const PUBLIC_REGISTRIES: [&str; 2] = [ProviderSource::DEFAULT_HOST, crate::TERRAFORMS_REGISTRY];
const ENDINGS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar.gz", Format::TarGz),
    ("tgz", Format::TarGz),
    ("tar", Format::Tar),
    ("tar.bz2", Format::TarBz2),
    ("tar.tbz2", Format::TarBz2),
    ("tbz2", Format::TarBz2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub package: Package,
    /// Within the package. A part may be a pattern, such as `*`, that one folder matches.
    pub subfolder: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Package {
    Registry {
        host: String,
        name: [String; 3],
    },
    Git(Repository),
    Mercurial {
        url: Url,
        revision: Option<String>,
    },
    /// `bucket` is set if that is where `url` leads.
    Archive {
        url: Url,
        bucket: Option<BucketPath>,
        format: Format,
        checksum: Option<Checksum>,
    },
    BucketFolder {
        url: Url,
        bucket: BucketPath,
    },
    /// A page that names the real source.
    Pointer(Url),
    Folder(PathBuf),
}

fn invalid(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("The module's source is not valid: {reason}"))
}

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error(format!("Esker does not support {what} yet"))
        .help("use a registry, git, Mercurial, S3, GCS, or an archive over https")
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        let forced = text.split_once("::").filter(|(it, _)| it.chars().all(char::is_alphanumeric));
        let (method, text) = forced.unwrap_or(("", text));
        let (address, query) = text.split_at(text.find('?').unwrap_or(text.len()));
        let start = address.find("://").map_or(0, |at| at + 3);
        let end = address[start..].find("//").map_or(address.len(), |at| start + at);
        let (address, mut subfolder) =
            (&address[..end], address[end..].trim_matches('/').to_owned());
        let url = |address: &str| {
            Url::parse(&format!("{address}{query}")).map_err(|error| invalid(&error.to_string()))
        };
        let parts: Vec<&str> = address.split('/').collect();
        let package = match (method, &parts[..]) {
            ("" | "git", [host, owner, repository, rest @ ..]) if GIT_HOSTS.contains(host) => {
                subfolder = [rest, &[&subfolder]].concat().join("/");
                git(url(&format!(
                    "https://{host}/{owner}/{}.git",
                    repository.trim_end_matches(".git")
                ))?)?
            }
            ("" | "git", [first, ..])
                if start == 0 && first.contains('@') && first.contains(':') =>
            {
                git(url(&format!("ssh://{}", address.replacen(':', "/", 1)))?)?
            }
            ("hg", ["", ..]) => mercurial(url(&format!("file://{address}"))?)?,
            ("hg", _) => mercurial(url(address)?)?,
            ("", [scheme, ..]) if *scheme == "git:" => git(url(address)?)?,
            ("", ["s3:" | "gcs:", ..]) => {
                in_bucket(&address[..start - 3], url(&format!("https://{}", &address[start..]))?)?
            }
            ("s3" | "gcs", _) if start > 0 => in_bucket(method, url(address)?)?,
            ("" | "s3" | "gcs", [host, _, ..]) if let Some(kind) = kind_of_host(host) => {
                in_bucket(kind, url(&format!("https://{address}"))?)?
            }
            ("git", ["", ..]) => git(url(&format!("file://{address}"))?)?,
            ("git", _) => git(url(address)?)?,
            ("" | "file", ["", ..]) => located(url(&format!("file://{address}"))?, None)?,
            ("" | "file" | "http" | "https", _) if start > 0 => located(url(address)?, None)?,
            ("", _) => registry(&parts).filter(|_| query.is_empty()).ok_or_else(|| {
                invalid("Esker does not recognize this kind of address")
                    .help("a local path starts with `./` or `../`, and a repository with `git::`")
            })?,
            _ => return Err(unsupported(&format!("`{method}::` sources"))),
        };
        let subfolder = PathBuf::from(subfolder);
        if !subfolder.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        {
            return Err(invalid("its subfolder leads outside the package"));
        }
        Ok(Self { package, subfolder })
    }

    /// The two public registries serve the same modules.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_public = |host: &String| PUBLIC_REGISTRIES.contains(&host.as_str());
        self.subfolder == other.subfolder
            && match (&self.package, &other.package) {
                (
                    Package::Registry { host: a, name },
                    Package::Registry { host: b, name: twin },
                ) => name == twin && (a == b || (is_public(a) && is_public(b))),
                (own, other) => own == other,
            }
    }
}

fn registry(parts: &[&str]) -> Option<Package> {
    let (host, name) = match parts {
        [host, name @ ..] if name.len() == 3 && host.contains(['.', ':']) => (*host, name),
        name => (ProviderSource::DEFAULT_HOST, name),
    };
    let is_word = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let name = <[&str; 3]>::try_from(name).ok().filter(|name| name.iter().all(is_word))?;
    Some(Package::Registry { host: host.to_lowercase(), name: name.map(String::from) })
}

/// Removes a query parameter, and leaves the others as they are written, since they may be signed.
fn take(url: &mut Url, name: &str) -> Option<String> {
    let value = url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
    let others = url.query()?.split('&').filter(|pair| pair.split('=').next() != Some(name));
    let others = others.collect::<Vec<_>>().join("&");
    url.set_query(Some(others.as_str()).filter(|others| !others.is_empty()));
    Some(value)
}

fn git(mut url: Url) -> Result<Package> {
    let reference = take(&mut url, "ref").filter(|it| !it.is_empty());
    let depth = take(&mut url, "depth").map(|depth| depth.parse()).transpose();
    let depth = depth.map_err(|_| invalid("`depth` must be a whole number"))?.filter(|it| *it > 0);
    let key =
        take(&mut url, "sshkey").map(|it| BASE64_STANDARD.decode(it.replace(' ', "+"))).transpose();
    let key = key.map_err(|_| invalid("`sshkey` must be a private key in Base64"))?;
    if let Some((name, _)) = url.query_pairs().next() {
        return Err(invalid(&format!("a git source does not support `{name}`"))
            .help("a git source takes `ref`, `depth` and `sshkey`"));
    }
    if !["https", "http", "ssh", "git", "file"].contains(&url.scheme()) {
        return Err(invalid("a git source must use https, http, ssh, git or file"));
    }
    if reference.as_ref().is_some_and(|it| it.starts_with('-')) {
        return Err(invalid("`ref` cannot start with a dash"));
    }
    Ok(Package::Git(Repository { url, reference, depth, key }))
}

fn mercurial(mut url: Url) -> Result<Package> {
    match ["https", "http", "ssh", "file"].contains(&url.scheme()) {
        true => Ok(Package::Mercurial { revision: take(&mut url, "rev"), url }),
        false => Err(invalid("a Mercurial source must use https, http, ssh or file")),
    }
}

fn in_bucket(kind: &str, url: Url) -> Result<Package> {
    let (bucket, example) = match kind {
        "s3" => (BucketPath::in_s3(&url), "s3::https://BUCKET.s3.REGION.amazonaws.com/PATH"),
        _ => (BucketPath::in_gcs(&url), "gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH"),
    };
    located(
        url,
        Some(bucket.ok_or_else(|| {
            invalid("it must include a bucket and a path").help(format!("write `{example}`"))
        })?),
    )
}

fn located(mut url: Url, bucket: Option<BucketPath>) -> Result<Package> {
    if !["https", "http", "file"].contains(&url.scheme()) {
        return Err(unsupported(&format!("`{}://` sources", url.scheme())));
    }
    let named = take(&mut url, "archive");
    let is_it = |(ending, _): &&(&str, _)| match &named {
        Some(named) => named == ending,
        None => url.path().ends_with(&format!(".{ending}")),
    };
    let Some(&(_, format)) = ENDINGS.iter().find(is_it) else {
        return match (named.filter(|it| parse_go_bool(it) != Some(false)), bucket) {
            (Some(named), _) => Err(unsupported(&format!("`{named}` archives"))),
            _ if url.query_pairs().any(|(name, _)| name == "checksum") => {
                Err(invalid("only an archive can have a `checksum`")
                    .help("if the URL points to an archive, add `archive=zip` or `archive=tar.gz`"))
            }
            (_, Some(bucket)) => Ok(Package::BucketFolder { url, bucket }),
            _ if url.scheme() != "file" => Ok(Package::Pointer(url)),
            _ => Ok(Package::Folder(local_path(&url)?)),
        };
    };
    let checksum = take(&mut url, "checksum").map(|it| {
        Checksum::parse(&it).ok_or_else(|| {
            invalid("`checksum` is not a valid checksum")
                .help("write `sha256:DIGITS`, the same for md5, sha1 or sha512, or `file:URL`")
        })
    });
    Ok(Package::Archive { url, bucket, format, checksum: checksum.transpose()? })
}

pub fn local_path(url: &Url) -> Result<PathBuf> {
    url.to_file_path().map_err(|()| invalid("it is not a path on this machine"))
}

/// Without the login and the query, which may be secret.
impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { host, name } => write!(f, "{host}/{}", name.join("/")),
            Self::Git(Repository { url, .. })
            | Self::Mercurial { url, .. }
            | Self::Archive { url, .. }
            | Self::BucketFolder { url, .. }
            | Self::Pointer(url) => f.write_str(&url[Position::BeforeHost..Position::AfterPath]),
            Self::Folder(path) => Path::display(path).fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Source {
        Source::parse(text).map_err(|error| error.to_string()).expect(text)
    }

    #[test]
    fn short_forms_mean_what_terraform_records() {
        for (short, long) in [
            ("acme/vpc/aws//modules/a", "registry.terraform.io/acme/vpc/aws//modules/a"),
            ("github.com/acme/vpc//a?ref=v1", "git::https://github.com/acme/vpc.git//a?ref=v1"),
            ("github.com/acme/vpc/a", "git::https://github.com/acme/vpc.git//a"),
            ("git@example.com:acme/vpc.git", "git::ssh://git@example.com/acme/vpc.git"),
            ("/srv/vpc//a", "file:///srv/vpc//a"),
        ] {
            assert!(parsed(short).is_same(&parsed(long)), "{short}");
        }
        assert!(!parsed("acme/vpc/aws").is_same(&parsed("example.com/acme/vpc/aws")));
    }

    #[test]
    fn a_signed_address_stays_as_it_is_and_is_not_shown() {
        let package = parsed("https://a:b@example.com/m//*?sig=x%20y+z&archive=tgz").package;
        assert_eq!(package.to_string(), "example.com/m");
        let Package::Archive { url, format: Format::TarGz, .. } = package else { panic!() };
        assert_eq!(url.query(), Some("sig=x%20y+z"));
    }

    #[test]
    fn what_is_unsafe_or_unknown_is_refused() {
        for text in [
            "modules/vpc",
            "acme/vpc/aws//../x",
            "git::https://example.com/a.git?ref=--help",
            "git::ext::sh",
            "https://example.com/a?checksum=sha256:00",
            "s3::https://example.com/a.zip",
            "https://example.com/a.zip?checksum=md5:00",
        ] {
            assert!(Source::parse(text).is_err(), "{text}");
        }
    }
}
