//! The user's settings, from the CLI configuration files of Terraform and OpenTofu.

mod credentials;
mod old_syntax;
mod places;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use esker_lang::{Block, Body, parse_cli_json};
use esker_value::json::Plain;
use esker_value::{
    Diagnostic, Environment, ProviderSource, Source, Type, Value, convert, read_text,
};
use serde_json::Value as Json;

pub use self::credentials::Credentials;
use self::credentials::Helper;
use crate::Result;
use crate::files::{ShownPath, failed, path_in, user_cache};
use crate::providers::{Origin, folders_of};

/// These concern only what Esker never does.
const WITHOUT_EFFECT: [&str; 3] = [
    "disable_checkpoint",
    "disable_checkpoint_signature",
    "plugin_cache_may_break_dependency_lock_file",
];
const METHOD_ARGUMENTS: [&str; 4] = ["path", "url", "include", "exclude"];

pub struct Settings {
    pub environment: Environment,
    /// `None` without a `provider_installation` block.
    methods: Option<Vec<Method>>,
    /// The providers in `dev_overrides`, each with the folder of its binary.
    pub overrides: Vec<(ProviderSource, PathBuf)>,
    cache: Option<PathBuf>,
    pub credentials: Credentials,
    /// For a host that has a `host` block, what takes the place of its discovery document.
    pub hosts: BTreeMap<String, Json>,
}

struct Method {
    origin: Origin,
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Settings {
    pub fn load(environment: &Environment, warn: &dyn Fn(Diagnostic)) -> Result<Self> {
        let ((methods, overrides, cache, hosts), credentials) =
            (Default::default(), Credentials::new(environment));
        let mut settings = Self {
            environment: environment.clone(),
            methods,
            overrides,
            cache,
            credentials,
            hosts,
        };
        for path in files(environment) {
            match path.try_exists() {
                Ok(false) => warn(Diagnostic::warning(format!(
                    "The CLI configuration `{}` does not exist",
                    path.display()
                ))),
                _ => settings.read(&parse(&path)?, warn)?,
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
                    self.overrides = overrides(&self.environment, &block.body)?;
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
                    self.credentials.written.insert(host, token);
                }
                ("credentials_helper", Some(_)) => {
                    let (name, arguments) = (
                        &block.labels[0].text,
                        argument(&block.body, "args", Type::list(Type::STRING))?,
                    );
                    let arguments =
                        arguments.items().iter().filter_map(Value::as_str).map(Into::into);
                    self.credentials.helper =
                        Helper::find(&self.environment, name, arguments.collect());
                    if self.credentials.helper.is_none() {
                        let warning = Diagnostic::warning(format!(
                            "The credentials helper `{name}` is not installed"
                        ));
                        warn(
                            warning
                                .help(format!(
                                    "put `terraform-credentials-{name}` in ~/.terraform.d/plugins"
                                ))
                                .at(block.span),
                        );
                    }
                }
                ("host", Some(host)) => {
                    let services = argument(&block.body, "services", Type::DYNAMIC)?;
                    self.hosts.insert(host, serde_json::to_value(Plain(&services))?);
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

    /// Where to look for a provider, in order.
    pub fn origins(&self, source: &ProviderSource) -> Vec<Origin> {
        let Some(methods) = &self.methods else { return self.implied_origins(source) };
        let is_among = |patterns: &[String]| patterns.iter().any(|it| matches(it, source));
        let applies = |it: &&Method| {
            (it.include.is_empty() || is_among(&it.include)) && !is_among(&it.exclude)
        };
        methods.iter().filter(applies).map(|method| method.origin.clone()).collect()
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
    let json =
        if text.trim_start().starts_with('{') { text } else { old_syntax::to_json(source(text))? };
    parse_cli_json(source(json)).map_err(|mut errors| errors.remove(0))
}

/// The CLI configuration files. The one that the environment names may not exist.
pub fn files(environment: &Environment) -> Vec<PathBuf> {
    places::named_file(environment).map_or_else(|| places::usual_files(environment), |it| vec![it])
}

pub fn host_name(written: &str) -> String {
    written.strip_suffix(":443").unwrap_or(written).to_lowercase()
}

/// The `dev_overrides` of a `provider_installation` block.
fn overrides(environment: &Environment, body: &Body) -> Result<Vec<(ProviderSource, PathBuf)>> {
    let folders = argument(body, "dev_overrides", Type::map(Type::STRING))?;
    let entries = folders.as_fields().unwrap_or_default().iter().map(|(name, folder)| {
        Ok((name.parse()?, environment.resolve_setting(folder.as_str().unwrap_or_default())))
    });
    entries
        .collect::<Result<_>>()
        .map_err(|error| body.attributes.iter().fold(error, |error, it| error.or_at(it.name_span)))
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
            _ => Err(Diagnostic::error(format!("{pattern:?} is not a valid provider pattern"))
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

/// A path may hold variables, as in `$HOME/.terraform.d/plugin-cache` or `${HOME}/cache`.
fn folder(environment: &Environment, body: &Body, name: &str) -> Result<PathBuf> {
    let written = text(body, name)?;
    let mut parts = written.split('$');
    let mut path = OsString::from(parts.next().unwrap_or_default());
    for part in parts {
        let bare = || {
            part.split_at(
                part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()),
            )
        };
        let (variable, rest) =
            part.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or_else(bare);
        let unset = || Diagnostic::error(format!("`{name}` uses ${variable}, which is not set"));
        path.push(if variable.is_empty() {
            "$".as_ref()
        } else {
            environment.variable(variable).ok_or_else(unset)?
        });
        path.push(rest);
    }
    Ok(path.into())
}
