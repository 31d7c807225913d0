//! Reads how to reach a cluster from kubeconfig files.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Endpoint, Tls};
use esker_provider::{Diagnostic, Environment, Result};
use esker_value::read_text;
use serde_json::{Map, Value as Json, json};

use super::entry::{Entry, text};
use super::login::Login;
use super::user::User;

const UNSUPPORTED: [&str; 6] =
    ["auth-provider", "username", "as", "as-uid", "as-groups", "proxy-url"];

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

/// Which parts of which kubeconfig files to use, and what to put in place of their fields.
#[derive(Default)]
pub struct Choice {
    /// With none, the fields must say everything.
    pub files: Vec<PathBuf>,
    pub context: Option<String>,
    /// These names take the place of those in the context.
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub cluster_fields: Map<String, Json>,
    pub user_fields: Map<String, Json>,
}

pub fn load(environment: &Environment, choice: Choice) -> Result<Context> {
    // As with kubectl, not every file in a list has to exist.
    let (found, absent): (Vec<_>, _) =
        choice.files.into_iter().partition(|it| environment.resolve_setting(it).exists());
    let paths = if found.is_empty() && !choice.cluster_fields.contains_key("server") {
        absent
    } else {
        found
    };
    let files: Vec<File> =
        paths.into_iter().map(|path| parse(environment, path)).collect::<Result<_>>()?;
    let entry = |kind, name: Option<&str>| match name {
        Some(name) => find(environment, &files, kind, name),
        None => Ok(Entry {
            environment: environment.clone(),
            fields: Json::Null,
            file: "./settings".into(),
        }),
    };
    let current = files.iter().find_map(|file| text(&file.content["current-context"]));
    let name = choice.context.as_deref().or(current);
    if name.is_none() && choice.cluster.is_none() && !choice.cluster_fields.contains_key("server") {
        return Err(Diagnostic::error("The kubeconfig has no current context")
            .help("specify a context in the configuration"));
    }
    let context = entry("context", name)?;
    let cluster = entry("cluster", choice.cluster.as_deref().or(context.text("cluster")))?
        .with(choice.cluster_fields);
    let user =
        entry("user", choice.user.as_deref().or(context.text("user")))?.with(choice.user_fields);
    let tls = Tls {
        authorities: cluster.pem("certificate-authority")?,
        identity: None,
        server_name: cluster.text("tls-server-name").map(Into::into),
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

/// The files that kubectl would read, unless a setting names one.
pub fn paths(environment: &Environment, setting: Option<String>) -> Result<Vec<PathBuf>> {
    let path = match (setting, environment.variable("KUBECONFIG")) {
        (Some(path), _) => path,
        (None, Some(list)) => return Ok(std::env::split_paths(list).collect()),
        (None, None) => "~/.kube/config".into(),
    };
    let Some(rest) = path.strip_prefix("~/") else { return Ok(vec![path.into()]) };
    let home = environment.home().ok_or_else(|| {
        Diagnostic::error("Cannot find the home directory").help("set the provider's `config_path`")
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
            .fault(&format!("has a {kind} {name:?} that sets `{field}`, which is not supported"))
            .help(
                "use a context that connects directly to the server, and signs in with a token, a client certificate or `exec`",
            )),
    }
}
