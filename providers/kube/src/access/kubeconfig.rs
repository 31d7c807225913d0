//! Reads how to reach a cluster from kubeconfig files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Endpoint, Http, Tls};
use esker_provider::{Diagnostic, Result};
use esker_value::read_text;
use serde_json::Value as Json;

use super::{Access, Login};

const UNSUPPORTED: [&str; 7] =
    ["auth-provider", "username", "as", "as-uid", "as-groups", "proxy-url", "tls-server-name"];

struct File {
    path: PathBuf,
    content: Json,
}

/// One cluster, user or context.
struct Entry<'a> {
    fields: &'a Json,
    /// Paths in it are relative to this file.
    file: &'a Path,
}

pub fn load(path: Option<String>, context: Option<String>) -> Result<Access> {
    let files: Vec<File> = paths(path)?.into_iter().map(parse).collect::<Result<_>>()?;
    let current = files.iter().find_map(|file| text(&file.content["current-context"]));
    let name = context.as_deref().or(current).ok_or_else(|| {
        Diagnostic::error("The kubeconfig has no current context")
            .help("set the provider's `context`")
    })?;
    let context = find(&files, "context", name)?;
    let cluster = find(&files, "cluster", context.text("cluster").unwrap_or_default())?;
    let user = match context.text("user") {
        Some(name) => find(&files, "user", name)?,
        None => Entry { fields: &Json::Null, ..context },
    };
    let exec = Some(&user.fields["exec"]).filter(|exec| !exec.is_null());
    let folder = user.file.parent().unwrap_or(user.file);
    let login = exec.map(|exec| Login::new(exec, cluster.fields, folder)).transpose()?;
    let printed = login.as_ref().map(Login::run).transpose()?.unwrap_or_default();
    let certificate =
        user.pem("client-certificate")?.or(printed.client_certificate_data.map(Into::into));
    let identity =
        match (certificate, user.pem("client-key")?.or(printed.client_key_data.map(Into::into))) {
            (Some(certificate), Some(key)) => Some([certificate, key].join(&b'\n')),
            (None, None) => None,
            _ => return Err(user.fault("has only one of a client certificate and its key")),
        };
    let token = match user.text("tokenFile") {
        Some(path) => Some(user.read(path)?),
        None => user.text("token").map(String::from).or(printed.token),
    };
    let tls = Tls {
        authorities: cluster.pem("certificate-authority")?,
        identity,
        skips_verification: cluster.fields["insecure-skip-tls-verify"] == true,
    };
    let server = cluster.text("server").unwrap_or_default();
    Ok(Access {
        server: Endpoint::parse(server, "The kubeconfig's `server`")?,
        http: Http::with_tls(tls),
        token: token.map(|token| token.trim().to_owned()).into(),
        login: login.map(Into::into),
        namespace: context.text("namespace").unwrap_or("default").to_owned(),
    })
}

fn paths(setting: Option<String>) -> Result<Vec<PathBuf>> {
    let path = match (setting, std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
        (Some(path), _) => path,
        (None, Some(list)) => {
            // As with kubectl, not every file in the list has to exist.
            let (found, absent): (Vec<_>, _) =
                std::env::split_paths(&list).partition(|it| it.exists());
            return Ok(if found.is_empty() { absent } else { found });
        }
        (None, None) => "~/.kube/config".into(),
    };
    let Some(rest) = path.strip_prefix("~/") else { return Ok(vec![path.into()]) };
    let home = std::env::home_dir().ok_or_else(|| {
        Diagnostic::error("There is no home folder").help("set the provider's `config_path`")
    })?;
    Ok(vec![home.join(rest)])
}

fn parse(path: PathBuf) -> Result<File> {
    let unreadable = |why: String| {
        Diagnostic::error(format!("Cannot read the kubeconfig `{}`: {why}", path.display()))
    };
    let text = read_text(&path).map_err(|error| unreadable(error.to_string()))?;
    // The parser's own message could quote a credential.
    let content = serde_saphyr::from_str(&text).map_err(|error| {
        unreadable(format!("line {} is not valid YAML", error.location().map_or(1, |at| at.line())))
    })?;
    Ok(File { path, content })
}

/// Of several files, the first that has the name counts.
fn find<'a>(files: &'a [File], kind: &str, name: &str) -> Result<Entry<'a>> {
    let entry = files.iter().find_map(|file| {
        let entries = file.content[format!("{kind}s")].as_array()?;
        let entry = entries.iter().find(|entry| entry["name"] == name)?;
        Some(Entry { fields: &entry[kind], file: &file.path })
    });
    let entry =
        entry.ok_or_else(|| Diagnostic::error(format!("The kubeconfig has no {kind} {name:?}")))?;
    let is_set = |field: &&str| !entry.fields[*field].is_null() && entry.fields[*field] != "";
    match UNSUPPORTED.into_iter().find(is_set) {
        None => Ok(entry),
        Some(field) => Err(entry
            .fault(&format!("gives the {kind} {name:?} `{field}`, which is not supported"))
            .help(
                "use a context with a plain server, and a token, a client certificate or `exec`",
            )),
    }
}

fn text(value: &Json) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Entry<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        text(&self.fields[name])
    }

    fn fault(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("The kubeconfig `{}` {what}", self.file.display()))
    }

    fn read(&self, path: &str) -> Result<String> {
        read_text(&self.file.parent().unwrap_or(self.file).join(path))
            .map_err(|error| self.fault(&format!("names `{path}`, which cannot be read: {error}")))
    }

    /// What `{name}-data` holds, or else the file that `name` names.
    fn pem(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match (self.text(&format!("{name}-data")), self.text(name)) {
            (Some(data), _) => (BASE64_STANDARD.decode(data.replace(['\r', '\n'], "")).map(Some))
                .map_err(|_| self.fault(&format!("has a `{name}-data` that is not base64"))),
            (None, Some(path)) => Ok(Some(self.read(path)?.into_bytes())),
            (None, None) => Ok(None),
        }
    }
}
