//! Which versions of modules and providers a root module uses.

use esker_install::Modules;
use esker_lang::{Config, Expr, evaluate_constant};
use esker_value::{Environment, HIDDEN, ProviderSource};

use crate::data_folder;
use crate::requirements::Requirements;

/// The arguments of a module's source that hold no credential.
const PLAIN_ARGUMENTS: [&str; 6] = ["archive", "checksum", "depth", "ref", "region", "version"];

pub(super) struct ModuleVersion {
    pub address: String,
    pub source: String,
    /// What is installed from a registry, or the `ref` of a repository.
    pub version: Option<String>,
    pub constraints: Option<String>,
}

pub(super) struct ProviderVersion {
    pub source: String,
    /// `None` if it is neither locked nor built in.
    pub version: Option<String>,
    pub constraints: Option<String>,
    pub is_built_in: bool,
}

/// Each module call, at any depth.
pub(super) fn modules(
    config: &Config,
    environment: &Environment,
    shows_sensitive: bool,
) -> Vec<ModuleVersion> {
    let installed = Modules::read(environment, &data_folder::terraforms(environment));
    let calls = config.modules.iter().filter_map(|node| {
        let (source, (_, call)) = (node.source.as_str(), node.caller.as_ref()?);
        // The list may still have the entry from before a call was given a local source.
        let is_local = ["./", "../"].iter().any(|it| source.starts_with(it));
        let reference = arguments(source).find_map(|it| it.strip_prefix("ref="));
        let version = installed.version(&node.path).or(reference);
        Some(ModuleVersion {
            address: node.path.to_string(),
            source: if shows_sensitive { source.into() } else { without_credentials(source) },
            version: version.filter(|_| !is_local).map(Into::into),
            constraints: call.version().map(text_of),
        })
    });
    calls.collect()
}

/// Each provider that the configuration or the state needs.
pub(super) fn providers(requirements: &Requirements) -> Vec<ProviderVersion> {
    let Requirements { needs, lock, engine, .. } = requirements;
    let mut found = Vec::from_iter(needs.iter().map(|need| {
        let is_needed = |source: &ProviderSource| source.is_same_provider(&need.source);
        let locked = lock.versions().find(|(source, _)| is_needed(source));
        let built_in = engine.stand_ins().find(|(source, _)| need.is_built_in && is_needed(source));
        ProviderVersion {
            source: locked.map_or(&need.source, |(source, _)| source).to_string(),
            version: built_in.map(|it| it.1.to_owned()).or(locked.map(|it| it.1.to_string())),
            constraints: Some(need.constraints.to_string()).filter(|it| !it.is_empty()),
            is_built_in: need.is_built_in,
        }
    }));
    found.sort_by(|a, b| a.source.cmp(&b.source));
    found
}

/// The value of a constant, and otherwise the expression as it is written.
fn text_of(expr: &Expr) -> String {
    let value = evaluate_constant(expr).ok();
    value.as_ref().and_then(|it| it.as_str()).unwrap_or(expr.span().text()).into()
}

fn arguments(source: &str) -> impl Iterator<Item = &str> {
    source.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'))
}

fn without_credentials(source: &str) -> String {
    let mut place = source.split('?').next().unwrap_or_default().to_owned();
    if let Some((scheme, rest)) = place.split_once("://")
        && let Some((user, _)) = rest.split('/').next().and_then(|it| it.rsplit_once('@'))
        // Over HTTP, a token may stand in place of the user's name.
        && (user.contains(':') || !scheme.ends_with("ssh"))
    {
        place = format!("{scheme}://{HIDDEN}{}", &rest[user.len()..]);
    }
    let shown = Vec::from_iter(arguments(source).map(|argument| match argument.split_once('=') {
        Some((name, _)) if PLAIN_ARGUMENTS.contains(&name) => argument.to_owned(),
        Some((name, _)) => format!("{name}={HIDDEN}"),
        None => HIDDEN.to_owned(),
    }));
    if shown.is_empty() { place } else { format!("{place}?{}", shown.join("&")) }
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn a_source_keeps_all_but_its_credentials() {
        for plain in ["./net", "acme/net/aws", "git@host:a/b.git?ref=v1", "git::ssh://git@host/a@b"]
        {
            assert_eq!(without_credentials(plain), plain);
        }
        assert_eq!(
            without_credentials("git::https://token@host/a.git//net?ref=v1&sshkey=abc"),
            "git::https://(sensitive value)@host/a.git//net?ref=v1&sshkey=(sensitive value)"
        );
        assert_eq!(without_credentials("ssh://a:b@host"), "ssh://(sensitive value)@host");
    }
}
