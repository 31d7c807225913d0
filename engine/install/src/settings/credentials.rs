//! The token of each host: from `TF_TOKEN_*`, a `credentials` block, `login`'s file, or a helper.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use esker_value::{Diagnostic, Environment, read_text};
use serde_json::{Value as Json, json};

use super::{host_name, places};
use crate::Result;
use crate::files::{failed, names_in, read_record};

pub struct Credentials {
    environment: Environment,
    /// Those of `credentials` blocks.
    pub(super) written: BTreeMap<String, String>,
    pub(super) helper: Option<Helper>,
    /// A helper may ask its user, so it is asked once for each host.
    helped: RefCell<BTreeMap<String, Option<String>>>,
}

/// The program that a `credentials_helper` block names.
pub(super) struct Helper {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Helper {
    /// Its file may have a version after its name.
    pub fn find(environment: &Environment, name: &str, arguments: Vec<String>) -> Option<Self> {
        let wanted = format!("terraform-credentials-{name}");
        let is_it = |file: &String| {
            file.strip_prefix(&wanted)
                .is_some_and(|rest| ["", ".exe"].contains(&rest) || rest.starts_with("_v"))
        };
        let found = |folder: PathBuf| Some(folder.join(names_in(&folder).filter(is_it).max()?));
        Some(Self {
            program: places::plugin_folders(environment).into_iter().find_map(found)?,
            arguments,
        })
    }

    fn run(
        &self,
        environment: &Environment,
        [verb, host]: [&str; 2],
        input: &str,
    ) -> Result<Vec<u8>> {
        let failure = |cause: &str| {
            Diagnostic::error(format!(
                "The credentials helper `{}` failed for {host}",
                self.program.display()
            ))
            .detail(cause.trim())
        };
        let mut command = environment.command(&self.program);
        command
            .args(&self.arguments)
            .args([verb, host])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = command.spawn().and_then(|mut child| {
            // One that fails may end before it has read this, and its own words say more.
            let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
            child.wait_with_output()
        });
        match output.map_err(|error| failure(&error.to_string()))? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(failure(&String::from_utf8_lossy(&output.stderr))),
        }
    }
}

impl Credentials {
    pub(super) fn new(environment: &Environment) -> Self {
        let (written, helper, helped) = Default::default();
        Self { environment: environment.clone(), written, helper, helped }
    }

    /// `host` has its port, unless that is the usual one.
    pub fn token(&self, host: &str) -> Result<Option<String>> {
        let token = match self
            .in_variable(host)
            .or_else(|| self.written.get(host).cloned())
            .or_else(|| self.saved(host))
        {
            None => self.helped(host)?,
            found => found,
        };
        Ok(token.filter(|token| !token.is_empty()))
    }

    pub fn in_variable(&self, host: &str) -> Option<String> {
        self.environment.variables().find_map(|(name, token)| {
            let spelled = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-");
            spelled
                .replace('_', ".")
                .eq_ignore_ascii_case(host)
                .then(|| token.to_str().map(String::from))?
        })
    }

    /// The file counts even where the environment names another CLI configuration.
    fn saved(&self, host: &str) -> Option<String> {
        let logins: Json = read_record(&places::logins(&self.environment)?);
        let (_, login) =
            logins["credentials"].as_object()?.iter().find(|(name, _)| host_name(name) == host)?;
        login["token"].as_str().map(Into::into)
    }

    fn helped(&self, host: &str) -> Result<Option<String>> {
        let Some(helper) = &self.helper else { return Ok(None) };
        if let Some(known) = self.helped.borrow().get(host) {
            return Ok(known.clone());
        }
        let answer =
            serde_json::from_slice::<Json>(&helper.run(&self.environment, ["get", host], "")?)
                .map_err(|_| {
                    Diagnostic::error(format!(
                        "The credentials helper did not return JSON for {host}"
                    ))
                })?;
        let token = answer["token"].as_str().map(String::from);
        self.helped.borrow_mut().insert(host.into(), token.clone());
        Ok(token)
    }

    /// Says where a host's token is kept, or why Esker cannot change it.
    pub fn place(&self, host: &str) -> Result<String> {
        if self.written.contains_key(host) {
            return Err(Diagnostic::error(format!(
                "The CLI configuration has a `credentials` block for {host}"
            ))
            .help("change or remove that block yourself"));
        }
        Ok(match self.helper_for(host) {
            Some(helper) => format!("the credentials helper `{}`", helper.program.display()),
            None => format!("`{}`, as plain text", self.file()?.display()),
        })
    }

    /// Stores a host's token, or with `None` forgets it.
    pub fn set(&self, host: &str, token: Option<&str>) -> Result<()> {
        let login = token.map(|token| json!({ "token": token }));
        if let Some(helper) = self.helper_for(host) {
            let (verb, input) =
                login.map_or(("forget", String::new()), |it| ("store", it.to_string()));
            return helper.run(&self.environment, [verb, host], &input).map(drop);
        }
        let path = self.file()?;
        let mut document = match read_text(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && token.is_none() => return Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => json!({}),
            text => {
                serde_json::from_str(&text.map_err(failed("read", &path))?).unwrap_or(Json::Null)
            }
        };
        let logins = document
            .as_object_mut()
            .and_then(|it| it.entry("credentials").or_insert(json!({})).as_object_mut());
        let logins = logins.ok_or_else(|| {
            Diagnostic::error(format!("`{}` is not a valid credentials file", path.display()))
                .help("fix the file, or move it away")
        })?;
        logins.retain(|name, _| host_name(name) != host);
        logins.extend(login.map(|login| (host.into(), login)));
        write_privately(&path, &format!("{document:#}\n")).map_err(failed("write", &path))
    }

    /// A token that is in the file stays there, since the file comes before the helper.
    fn helper_for(&self, host: &str) -> Option<&Helper> {
        self.helper.as_ref().filter(|_| self.saved(host).is_none())
    }

    fn file(&self) -> Result<PathBuf> {
        places::logins(&self.environment)
            .ok_or_else(|| Diagnostic::error("There is no home folder in which to save the token"))
    }
}

/// A temporary file is readable only by its owner, and stays so when it is moved into place.
fn write_privately(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or(path.into());
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    Ok(draft.persist(&path).map(drop)?)
}
