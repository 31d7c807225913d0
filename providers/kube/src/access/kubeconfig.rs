//! Reads how to reach a cluster from kubeconfig files.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Endpoint, Tls};
use esker_provider::{Diagnostic, Environment, Result};
use esker_value::read_text;
use serde_json::{Value as Json, json};

use super::entry::{Entry, text};
use super::login::Login;
use super::user::User;

const UNSUPPORTED: [&str; 7] =
    ["auth-provider", "username", "as", "as-uid", "as-groups", "proxy-url", "tls-server-name"];

struct File {
    path: PathBuf,
    content: Json,
}

/// What the chosen context says.
pub struct Context {
    pub server: Endpoint,
    pub namespace: String,
    /// Without the user's certificate.
    pub tls: Tls,
    pub user: User,
}

pub fn load(
    environment: &Environment,
    path: Option<String>,
    context: Option<String>,
) -> Result<Context> {
    let files = paths(environment, path)?.into_iter().map(|path| parse(environment, path));
    let files: Vec<File> = files.collect::<Result<_>>()?;
    let current = files.iter().find_map(|file| text(&file.content["current-context"]));
    let name = context.as_deref().or(current).ok_or_else(|| {
        Diagnostic::error("The kubeconfig has no current context")
            .help("set the provider's `context`")
    })?;
    let context = find(environment, &files, "context", name)?;
    let cluster =
        find(environment, &files, "cluster", context.text("cluster").unwrap_or_default())?;
    let user = match context.text("user") {
        Some(name) => find(environment, &files, "user", name)?,
        None => Entry {
            environment: environment.clone(),
            fields: Json::Null,
            file: context.file.clone(),
        },
    };
    let tls = Tls {
        authorities: cluster.pem("certificate-authority")?,
        identity: None,
        skips_verification: cluster.fields["insecure-skip-tls-verify"] == true,
    };
    let exec = Some(&user.fields["exec"]).filter(|exec| !exec.is_null());
    let login = exec.map(|exec| Login::new(exec, cluster_info(&cluster, &tls), user.folder()));
    let login = login.transpose()?;
    let server = cluster.text("server").unwrap_or_default();
    Ok(Context {
        server: Endpoint::parse(server, "The kubeconfig's `server`")?,
        namespace: context.text("namespace").unwrap_or("default").to_owned(),
        tls,
        user: User { entry: user, login },
    })
}

/// What an `exec` with `provideClusterInfo` is told.
fn cluster_info(Entry { fields, .. }: &Entry, tls: &Tls) -> Json {
    let mut extensions = fields["extensions"].as_array().into_iter().flatten();
    let extension = extensions.find(|it| it["name"] == "client.authentication.k8s.io/exec");
    let config = extension.map(|it| &it["extension"]);
    let mut info = json!({ "server": fields["server"], "config": config });
    if let Some(pem) = &tls.authorities {
        info["certificate-authority-data"] = BASE64_STANDARD.encode(pem).into();
    }
    for switch in ["insecure-skip-tls-verify", "disable-compression"] {
        if fields[switch] == true {
            info[switch] = true.into();
        }
    }
    info
}

fn paths(environment: &Environment, setting: Option<String>) -> Result<Vec<PathBuf>> {
    let path = match (setting, environment.variable("KUBECONFIG")) {
        (Some(path), _) => path,
        (None, Some(list)) => {
            // As with kubectl, not every file in the list has to exist.
            let (found, absent): (Vec<_>, _) = std::env::split_paths(list)
                .partition(|it| environment.resolve_setting(it).exists());
            return Ok(if found.is_empty() { absent } else { found });
        }
        (None, None) => "~/.kube/config".into(),
    };
    let Some(rest) = path.strip_prefix("~/") else { return Ok(vec![path.into()]) };
    let home = environment.home().ok_or_else(|| {
        Diagnostic::error("There is no home folder").help("set the provider's `config_path`")
    })?;
    Ok(vec![home.join(rest)])
}

fn parse(environment: &Environment, path: PathBuf) -> Result<File> {
    let unreadable = |why: String| {
        Diagnostic::error(format!("Cannot read the kubeconfig `{}`: {why}", path.display()))
    };
    let text = read_text(&environment.resolve_setting(&path))
        .map_err(|error| unreadable(error.to_string()))?;
    // The parser's own message could quote a credential.
    let content = serde_saphyr::from_str(&text).map_err(|error| {
        unreadable(format!("line {} is not valid YAML", error.location().map_or(1, |at| at.line())))
    })?;
    Ok(File { path, content })
}

/// Of several files, the first that has the name counts.
fn find(environment: &Environment, files: &[File], kind: &str, name: &str) -> Result<Entry> {
    let entry = files.iter().find_map(|file| {
        let entries = file.content[format!("{kind}s")].as_array()?;
        let entry = entries.iter().find(|entry| entry["name"] == name)?;
        Some(Entry {
            environment: environment.clone(),
            fields: entry[kind].clone(),
            file: file.path.clone(),
        })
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
