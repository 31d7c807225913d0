//! The user's settings, from the CLI configuration files of Terraform and OpenTofu.

mod places;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use esker_lang::{Attribute, Block, Body, parse_body, parse_cli_json};
use esker_value::{
    Diagnostic, Environment, ProviderSource, Source, Type, Value, convert, read_text,
};
use serde_json::Value as Json;

use crate::Result;
use crate::files::{ShownPath, failed, path_in, read_record, user_cache};
use crate::providers::{Origin, folders_of};

/// These concern only what Esker never does.
const WITHOUT_EFFECT: [&str; 2] = ["disable_checkpoint", "disable_checkpoint_signature"];
const METHOD_ARGUMENTS: [&str; 4] = ["path", "url", "include", "exclude"];

pub struct Settings {
    pub environment: Environment,
    /// `None` without a `provider_installation` block.
    methods: Option<Vec<Method>>,
    /// The providers in `dev_overrides`.
    overridden: Vec<String>,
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

impl Settings {
    pub fn load(environment: &Environment, warn: &dyn Fn(Diagnostic)) -> Result<Self> {
        let (methods, overridden, cache, tokens, services) = Default::default();
        let mut settings =
            Self { environment: environment.clone(), methods, overridden, cache, tokens, services };
        let files = match places::named_file(environment) {
            Some(named) if named.try_exists().is_ok_and(|exists| !exists) => {
                let summary = format!("The CLI configuration `{}` does not exist", named.display());
                warn(Diagnostic::warning(summary));
                Vec::new()
            }
            Some(named) => vec![named],
            None => places::usual_files(environment),
        };
        for path in files {
            settings.read(&parse(&path)?, warn)?;
        }
        // These count even where the environment names the file.
        let logins: Json =
            places::logins(environment).as_deref().map(read_record).unwrap_or_default();
        for (host, login) in logins["credentials"].as_object().into_iter().flatten() {
            if let Some(token) = login["token"].as_str() {
                settings.tokens.entry(host_name(host)).or_insert(token.into());
            }
        }
        Ok(settings)
    }

    /// As in Terraform, a later file's hosts and tokens win, and an earlier file's other settings.
    fn read(&mut self, body: &Body, warn: &dyn Fn(Diagnostic)) -> Result<()> {
        let unused = |name: &str, span| {
            if !WITHOUT_EFFECT.contains(&name) {
                let summary = format!("Esker does not use the setting `{name}`");
                warn(Diagnostic::warning(summary).at(span));
            }
        };
        for attribute in &body.attributes {
            match attribute.name.as_str() {
                "plugin_cache_dir" => {
                    _ = self.cache.get_or_insert(folder(
                        &self.environment,
                        body,
                        "plugin_cache_dir",
                    )?)
                }
                "provider_installation" | "credentials" | "host" => {
                    return Err(not_a_block(attribute));
                }
                other => unused(other, attribute.name_span),
            }
        }
        for block in &body.blocks {
            let host = block.labels.first().map(|label| host_name(&label.text));
            match (block.type_name.as_str(), host) {
                ("provider_installation", _) if self.methods.is_some() => {
                    let summary = "Only the first `provider_installation` block is used";
                    warn(Diagnostic::warning(summary).at(block.span));
                }
                ("provider_installation", _) => {
                    self.overridden = overridden(&block.body)?;
                    let blocks = &block.body.blocks;
                    let arguments = blocks.iter().flat_map(|it| &it.body.attributes);
                    arguments
                        .filter(|it| !METHOD_ARGUMENTS.contains(&it.name.as_str()))
                        .for_each(|it| unused(&it.name, it.name_span));
                    let methods = blocks.iter().map(|it| {
                        method(&self.environment, it).map_err(|error| error.or_at(it.span))
                    });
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

    /// Where providers are unpacked. In a cache that Terraform uses too, they have a subfolder.
    pub fn cache(&self) -> Result<PathBuf> {
        let shared = path_in(&self.environment, "TF_PLUGIN_CACHE_DIR").or(self.cache.clone());
        let cache = shared
            .map(|it| it.join("esker"))
            .or(user_cache(&self.environment).map(|it| it.join("providers")));
        let homeless =
            || Diagnostic::error("There is no home folder").help("set TF_PLUGIN_CACHE_DIR");
        Ok(self.environment.resolve_setting(cache.ok_or_else(homeless)?).components().collect())
    }

    /// `host` has its port, unless that is the usual one.
    pub fn token(&self, host: &str) -> Option<String> {
        let given = self.environment.variables().find_map(|(name, token)| {
            let spelled = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-");
            spelled
                .replace('_', ".")
                .eq_ignore_ascii_case(host)
                .then(|| token.to_str().map(String::from))?
        });
        given.or_else(|| self.tokens.get(host).cloned()).filter(|token| !token.is_empty())
    }

    /// Where to look for a provider, in order.
    pub fn origins(&self, source: &ProviderSource) -> Result<Vec<Origin>> {
        let Some(methods) = &self.methods else { return Ok(self.implied_origins(source)) };
        let is_among = |patterns: &[String]| patterns.iter().any(|it| matches(it, source));
        if is_among(&self.overridden) {
            return Err(Diagnostic::error("Esker does not support `dev_overrides` yet").help(
                "remove the provider from there, and put its binary in a `filesystem_mirror`",
            ));
        }
        let applies = |it: &&Method| {
            (it.include.is_empty() || is_among(&it.include)) && !is_among(&it.exclude)
        };
        Ok(methods.iter().filter(applies).map(|method| method.origin.clone()).collect())
    }

    /// A provider that lies in one of the customary folders is not looked for in its registry.
    fn implied_origins(&self, source: &ProviderSource) -> Vec<Origin> {
        let mut mirrors = places::implied_mirrors(&self.environment);
        mirrors.retain(|mirror| {
            !folders_of(&ShownPath::new(&self.environment, mirror), source).is_empty()
        });
        match mirrors.is_empty() {
            true => vec![Origin::Registry],
            false => mirrors.into_iter().map(Origin::Folder).collect(),
        }
    }
}

/// Terraform tells JSON by its first character, whatever the file is called.
fn parse(path: &Path) -> Result<Body> {
    let text = read_text(path).map_err(failed("read the CLI configuration", path))?;
    let source = |text: String| Source::confidential(path.to_string_lossy(), text);
    let body = match text.trim_start().starts_with('{') {
        true => parse_cli_json(source(text)),
        // The names in this block are quoted, which today's syntax allows only in an object.
        false => parse_body(source(text.replace("dev_overrides {", "dev_overrides = {"))),
    };
    body.map_err(|mut errors| errors.remove(0))
}

pub fn host_name(written: &str) -> String {
    written.strip_suffix(":443").unwrap_or(written).to_lowercase()
}

fn not_a_block(attribute: &Attribute) -> Diagnostic {
    Diagnostic::error(format!("`{}` must be a block", attribute.name))
        .help("remove the `=`")
        .at(attribute.name_span)
}

/// The providers in the `dev_overrides` of a `provider_installation` block.
fn overridden(body: &Body) -> Result<Vec<String>> {
    if let Some(stray) = body.attributes.iter().find(|it| it.name != "dev_overrides") {
        return Err(not_a_block(stray));
    }
    let overrides = argument(body, "dev_overrides", Type::map(Type::STRING))?;
    Ok(overrides.as_fields().unwrap_or_default().iter().map(|(name, _)| name.to_string()).collect())
}

/// `pattern` is an address in which a part may be `*`. With no host, it means a public registry.
fn matches(pattern: &str, source: &ProviderSource) -> bool {
    let parts = [&source.name, &source.namespace, &source.host];
    let wanted: Vec<&str> = pattern.rsplit('/').collect();
    let public = ProviderSource { host: ProviderSource::DEFAULT_HOST.into(), ..source.clone() };
    (wanted.len() == 3 || source.is_same_provider(&public))
        && wanted.iter().zip(parts).all(|(it, part)| *it == "*" || part.eq_ignore_ascii_case(it))
}

fn method(environment: &Environment, block: &Block) -> Result<Method> {
    let origin = match block.type_name.as_str() {
        "direct" => Origin::Registry,
        "filesystem_mirror" => Origin::Folder(folder(environment, &block.body, "path")?),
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
fn folder(environment: &Environment, body: &Body, name: &str) -> Result<PathBuf> {
    let written = text(body, name)?;
    let Some(rest) = written.strip_prefix('$') else { return Ok(written.into()) };
    let (variable, rest) = rest.split_once('/').unwrap_or((rest, ""));
    let unset = || Diagnostic::error(format!("`{name}` uses ${variable}, which is not set"));
    Ok(path_in(environment, variable).ok_or_else(unset)?.join(Path::new(rest)))
}
