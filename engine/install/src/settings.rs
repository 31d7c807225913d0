//! The user's settings, from the CLI configuration file that the peers read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use esker_lang::{Block, Body, parse_body};
use esker_value::{Diagnostic, ProviderSource, Source, Type, Value, convert, read_text};
use serde_json::Value as Json;

use crate::files::{environment, failed, read_record, user_cache};
use crate::providers::Origin;
use crate::{Reporter, Result};

/// These concern only what Esker never does.
const WITHOUT_EFFECT: [&str; 2] = ["disable_checkpoint", "disable_checkpoint_signature"];

#[derive(Default)]
pub struct Settings {
    /// `None` without a `provider_installation` block.
    methods: Option<Vec<Method>>,
    cache: Option<PathBuf>,
    tokens: BTreeMap<String, String>,
    /// By host and service: an address that takes the place of discovery.
    pub services: BTreeMap<(String, String), String>,
}

struct Method {
    origin: Origin,
    include: Vec<String>,
    exclude: Vec<String>,
}

fn in_home(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(name))
}

impl Settings {
    pub fn load(reporter: &dyn Reporter) -> Result<Self> {
        let mut settings = Self::default();
        let named = environment("TF_CLI_CONFIG_FILE").or(environment("TERRAFORM_CONFIG"));
        let in_xdg = environment("XDG_CONFIG_HOME").map(|it| it.join("opentofu/tofurc"));
        let usual = [in_home(".tofurc"), in_home(".terraformrc"), in_xdg];
        if let Some(path) = named.or_else(|| usual.into_iter().flatten().find(|it| it.exists())) {
            let text = read_text(&path).map_err(failed("read the CLI configuration", &path))?;
            let body = parse_body(Source::confidential(path.to_string_lossy(), text));
            settings.read(&body.map_err(|mut errors| errors.remove(0))?, reporter)?;
        }
        // `terraform login` writes this file.
        let logins = in_home(".terraform.d/credentials.tfrc.json");
        let logins: Json = logins.as_deref().map(read_record).unwrap_or_default();
        for (host, login) in logins["credentials"].as_object().into_iter().flatten() {
            if let Some(token) = login["token"].as_str() {
                settings.tokens.entry(host.to_lowercase()).or_insert(token.into());
            }
        }
        Ok(settings)
    }

    fn read(&mut self, body: &Body, reporter: &dyn Reporter) -> Result<()> {
        let unused = |name: &str, span| {
            if !WITHOUT_EFFECT.contains(&name) {
                let summary = format!("Esker does not use the setting `{name}`");
                reporter.warn(Diagnostic::warning(summary).at(span));
            }
        };
        for attribute in &body.attributes {
            match attribute.name.as_str() {
                "plugin_cache_dir" => self.cache = Some(folder(body, "plugin_cache_dir")?),
                other => unused(other, attribute.name_span),
            }
        }
        for block in &body.blocks {
            let host = block.labels.first().map(|label| label.text.to_lowercase());
            match (block.type_name.as_str(), host) {
                ("provider_installation", _) => {
                    let methods = block
                        .body
                        .blocks
                        .iter()
                        .map(|block| method(block).map_err(|error| error.or_at(block.span)));
                    self.methods = Some(methods.collect::<Result<_>>()?);
                }
                ("credentials", Some(host)) => {
                    let token = text(&block.body, "token").map_err(|it| it.or_at(block.span))?;
                    self.tokens.insert(host, token);
                }
                ("host", Some(host)) => {
                    let services = argument(&block.body, "services", Type::map(Type::STRING))?;
                    for (name, url) in services.as_fields().unwrap_or_default().iter() {
                        let url = url.as_str().unwrap_or_default().to_owned();
                        self.services.insert((host.clone(), name.to_string()), url);
                    }
                }
                (other, _) => unused(other, block.span),
            }
        }
        Ok(())
    }

    /// Where providers are unpacked. In a folder that the peers use too, they keep to themselves.
    pub fn cache(&self) -> Result<PathBuf> {
        let shared = environment("TF_PLUGIN_CACHE_DIR").or(self.cache.clone());
        let cache =
            shared.map(|it| it.join("esker")).or(user_cache().map(|it| it.join("providers")));
        let homeless =
            || Diagnostic::error("There is no home folder").help("set TF_PLUGIN_CACHE_DIR");
        Ok(std::path::absolute(cache.ok_or_else(homeless)?)?)
    }

    /// `host` has its port, unless that is the usual one.
    pub fn token(&self, host: &str) -> Option<String> {
        let given = std::env::vars_os().find_map(|(name, token)| {
            let spelled = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-");
            spelled
                .replace('_', ".")
                .eq_ignore_ascii_case(host)
                .then(|| token.into_string().ok())?
        });
        given.or_else(|| self.tokens.get(host).cloned()).filter(|token| !token.is_empty())
    }

    /// Where to look for a provider, in order.
    pub fn origins(&self, source: &ProviderSource) -> Vec<Origin> {
        let Some(methods) = &self.methods else { return implied_origins(source) };
        let is_among = |patterns: &[String]| patterns.iter().any(|it| matches(it, source));
        let applies = |it: &&Method| {
            (it.include.is_empty() || is_among(&it.include)) && !is_among(&it.exclude)
        };
        methods.iter().filter(applies).map(|method| method.origin.clone()).collect()
    }
}

/// A provider that lies in one of the customary folders is not looked for in its registry.
fn implied_origins(source: &ProviderSource) -> Vec<Origin> {
    let data = environment("XDG_DATA_HOME").or(in_home(".local/share"));
    let in_data = ["opentofu/plugins", "terraform/plugins"].map(|it| Some(data.as_ref()?.join(it)));
    let folders = [Some("terraform.d/plugins".into()), in_home(".terraform.d/plugins")];
    let folders = folders.into_iter().chain(in_data).flatten();
    let local: Vec<Origin> =
        folders.filter(|it| it.join(source.to_string()).is_dir()).map(Origin::Folder).collect();
    if local.is_empty() { vec![Origin::Registry] } else { local }
}

/// `pattern` is an address in which a part may be `*`. With no host, it means a public registry.
fn matches(pattern: &str, source: &ProviderSource) -> bool {
    let parts = [&source.name, &source.namespace, &source.host];
    let wanted: Vec<&str> = pattern.rsplit('/').collect();
    let public = ProviderSource { host: ProviderSource::DEFAULT_HOST.into(), ..source.clone() };
    (wanted.len() == 3 || source.is_same_provider(&public))
        && wanted.iter().zip(parts).all(|(it, part)| *it == "*" || part.eq_ignore_ascii_case(it))
}

fn method(block: &Block) -> Result<Method> {
    let origin = match block.type_name.as_str() {
        "direct" => Origin::Registry,
        "filesystem_mirror" => Origin::Folder(folder(&block.body, "path")?),
        "network_mirror" => Origin::mirror(&text(&block.body, "url")?)?,
        other => {
            return Err(Diagnostic::error(format!("Esker does not support `{other}` yet"))
                .help("use `filesystem_mirror`, `network_mirror` or `direct`"));
        }
    };
    let patterns = |name| -> Result<Vec<String>> {
        let list = argument(&block.body, name, Type::list(Type::STRING))?;
        let patterns = list.items().iter().map(|it| it.as_str().unwrap_or_default().to_owned());
        let checked = patterns.map(|pattern| match pattern.split('/').count() {
            2 | 3 => Ok(pattern),
            _ => Err(Diagnostic::error(format!("{pattern:?} is no pattern of providers"))
                .help("write it as in `hashicorp/*` or `example.com/*/*`")),
        });
        checked.collect()
    };
    Ok(Method { origin, include: patterns("include")?, exclude: patterns("exclude")? })
}

/// Null if it is left out.
pub fn argument(body: &Body, name: &str, ty: Type) -> Result<Value> {
    let Some(attribute) = body.attribute(name) else { return Ok(Value::NULL) };
    attribute.value.constant().and_then(|value| convert(&value, ty).ok()).ok_or_else(|| {
        Diagnostic::error(format!("`{name}` must be a plain {}", ty.describe()))
            .at(attribute.value.span())
    })
}

pub fn text(body: &Body, name: &str) -> Result<String> {
    let missing = || Diagnostic::error(format!("The required argument `{name}` is missing"));
    argument(body, name, Type::STRING)?.as_str().map(String::from).ok_or_else(missing)
}

/// A path may start with a variable, as in `$HOME/.terraform.d/plugin-cache`.
fn folder(body: &Body, name: &str) -> Result<PathBuf> {
    let written = text(body, name)?;
    let Some(rest) = written.strip_prefix('$') else { return Ok(written.into()) };
    let (variable, rest) = rest.split_once('/').unwrap_or((rest, ""));
    let unset = || Diagnostic::error(format!("`{name}` uses ${variable}, which is not set"));
    Ok(environment(variable).ok_or_else(unset)?.join(Path::new(rest)))
}
