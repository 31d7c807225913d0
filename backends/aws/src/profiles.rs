//! AWS's shared files, `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use esker_backend_signing::user_path;
use esker_store::{Result, Settings};
use esker_value::Diagnostic;

/// Where the files are. They are read again for each renewal, as other tools rewrite them.
pub struct Files {
    config: Vec<PathBuf>,
    credentials: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Section {
    /// A nested key is `parent.key`.
    values: BTreeMap<String, String>,
}

/// By their headings in a configuration file, such as `profile dev`.
#[derive(Default)]
pub struct Profiles(BTreeMap<String, Section>);

impl Files {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let config = settings.list("shared_config_files")?;
        let mut credentials = settings.list("shared_credentials_files")?;
        credentials.extend(settings.text("shared_credentials_file", &[])?);
        let environment = settings.environment();
        let paths = |given: Vec<String>, variables: &[&str], default: &str| {
            let from_variable = variables.iter().find_map(|name| environment.text(name));
            match (given.is_empty(), from_variable) {
                (false, _) => given.iter().map(|path| user_path(environment, path)).collect(),
                (true, Some(path)) => vec![user_path(environment, path)],
                (true, None) => Vec::from_iter(environment.home().map(|it| it.join(default))),
            }
        };
        Ok(Self {
            config: paths(config, &["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"], ".aws/config"),
            credentials: paths(credentials, &["AWS_SHARED_CREDENTIALS_FILE"], ".aws/credentials"),
        })
    }

    /// Later files win. One that exists and cannot be read is an error, since going on without it
    /// could lead to another identity.
    pub fn read(&self) -> Result<Profiles> {
        let mut profiles = Profiles::default();
        let config = self.config.iter().map(|path| (path, true));
        for (path, is_config) in config.chain(self.credentials.iter().map(|path| (path, false))) {
            match std::fs::read(path) {
                Ok(bytes) => profiles.add(&String::from_utf8_lossy(&bytes), is_config),
                Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => {
                    return Err(Diagnostic::error(format!(
                        "Cannot read {}: {error}",
                        path.display()
                    )));
                }
            }
        }
        Ok(profiles)
    }
}

impl Profiles {
    pub fn profile(&self, name: &str) -> Option<&Section> {
        self.0.get(&format!("profile {name}"))
    }

    /// The `endpoint_url` that a profile gives for one service alone.
    pub fn service_endpoint(&self, profile: &Section, service: &str) -> Option<&str> {
        let services = self.0.get(&format!("services {}", profile.get("services")?))?;
        services.get(&format!("{service}.endpoint_url"))
    }

    /// A configuration file with nothing but a profile's SSO settings, as the default profile.
    pub fn sso_config(&self, profile: &Section) -> String {
        let lines = |section: &Section| -> String {
            let values = section.values.iter().filter(|(key, _)| key.starts_with("sso_"));
            values.map(|(key, value)| format!("{key} = {value}\n")).collect()
        };
        let heading = format!("sso-session {}", profile.get("sso_session").unwrap_or_default());
        let session = self.0.get(&heading).map(|it| format!("[{heading}]\n{}", lines(it)));
        format!("[default]\n{}{}", lines(profile), session.unwrap_or_default())
    }

    fn add(&mut self, text: &str, is_config: bool) {
        let (mut heading, mut parent) = (String::new(), None);
        for line in text.trim_start_matches('\u{feff}').lines() {
            let content = without_comment(line).trim();
            if let Some((name, _)) = content.strip_prefix('[').and_then(|it| it.split_once(']')) {
                let name = name.split_whitespace().collect::<Vec<_>>().join(" ").replace('"', "");
                let is_bare = !is_config || name == "default";
                heading = if is_bare { format!("profile {name}") } else { name };
                parent = None;
                self.0.entry(heading.clone()).or_default();
            } else if let Some((key, value)) = content.split_once('=')
                && let Some(section) = self.0.get_mut(&heading)
            {
                let (key, value) = (key.trim().to_lowercase(), unquoted(value.trim()));
                match &parent {
                    Some(parent) if line.starts_with([' ', '\t']) => {
                        section.values.insert(format!("{parent}.{key}"), value.into());
                    }
                    _ => {
                        parent = value.is_empty().then(|| key.clone());
                        section.values.insert(key, value.into());
                    }
                }
            }
        }
    }
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// A comment starts a line, or follows a space.
fn without_comment(line: &str) -> &str {
    let mut starts = line.match_indices(['#', ';']).map(|(index, _)| &line[..index]);
    starts.find(|before| before.is_empty() || before.ends_with([' ', '\t'])).unwrap_or(line)
}

fn unquoted(value: &str) -> &str {
    let inside =
        |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
    inside('"').or(inside('\'')).unwrap_or(value)
}
