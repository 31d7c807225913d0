//! A `connection` block, with Terraform's defaults.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use esker_value::{Diagnostic, Environment, HIDDEN, Value, parse_go_duration};
use russh::keys::{Certificate, PrivateKey, PublicKey, decode_secret_key};

use crate::arguments::text;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Settings {
    pub target: Machine,
    pub bastion: Option<Machine>,
    pub proxy: Option<Proxy>,
    pub agent: Option<Agent>,
    /// How long to keep trying, since a new machine takes time to start.
    pub timeout: Duration,
    pub platform: Platform,
    pub script_path: String,
}

pub struct Machine {
    pub host: String,
    pub port: u16,
    pub user: String,
    /// `USER@HOST:PORT`, without what is sensitive.
    pub label: String,
    pub password: Option<String>,
    pub private_key: Option<Arc<PrivateKey>>,
    pub certificate: Option<Certificate>,
    /// The machine's own key, or that of the authority which signed it.
    pub host_key: Option<PublicKey>,
}

pub struct Proxy {
    pub is_socks: bool,
    pub host: String,
    pub port: u16,
    pub login: Option<(String, String)>,
}

#[derive(Clone)]
pub struct Agent {
    pub socket: PathBuf,
    /// The file of the key to try first.
    pub identity: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

/// It never quotes the value, which may be a secret.
fn invalid(name: &str, help: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid `{name}` in the connection")).help(help)
}

fn port(block: &Value, name: &str) -> Result<Option<u16>, Diagnostic> {
    let Some(number) = block.get(name).and_then(Value::as_number) else { return Ok(None) };
    let port = number.to_i64().and_then(|it| u16::try_from(it).ok());
    Ok(Some(port.ok_or_else(|| invalid(name, "write a whole number up to 65535"))?)
        .filter(|it| *it != 0))
}

impl Settings {
    pub fn new(arguments: &Value, environment: &Environment) -> Result<Self, Diagnostic> {
        let block = arguments.get("connection").filter(|it| !it.is_null()).ok_or_else(|| {
            Diagnostic::error("This provisioner has no `connection` block")
                .help("add one with the machine's `host`, to the provisioner or to its resource")
        })?;
        let (platform, script_path) = match text(block, "target_platform") {
            None | Some("unix") => (Platform::Unix, "/tmp/terraform_%RAND%.sh"),
            Some("windows") => (Platform::Windows, "C:/windows/temp/terraform_%RAND%.cmd"),
            Some(_) => return Err(invalid("target_platform", "write `unix` or `windows`")),
        };
        let timeout = text(block, "timeout").map(|it| {
            let nanoseconds = parse_go_duration(it).and_then(|it| u64::try_from(it).ok());
            nanoseconds
                .map(Duration::from_nanos)
                .ok_or_else(|| invalid("timeout", "write it as in `30s` or `5m`"))
        });
        Ok(Self {
            target: Machine::new(block, "")?,
            bastion: text(block, "bastion_host")
                .map(|_| Machine::new(block, "bastion_"))
                .transpose()?,
            proxy: text(block, "proxy_host").map(|host| Proxy::new(block, host)).transpose()?,
            agent: Agent::new(block, environment)?,
            timeout: timeout.transpose()?.unwrap_or(DEFAULT_TIMEOUT),
            platform,
            script_path: text(block, "script_path").unwrap_or(script_path).into(),
        })
    }
}

impl Machine {
    /// A bastion's arguments begin with `prefix`, and default to the target's.
    fn new(block: &Value, prefix: &str) -> Result<Self, Diagnostic> {
        let own = |name: &str| format!("{prefix}{name}");
        let either = |name: &str| {
            Some(own(name)).filter(|it| text(block, it).is_some()).unwrap_or(name.into())
        };
        let host = text(block, &own("host")).ok_or_else(|| invalid("host", "it is empty"))?;
        let user = text(block, &either("user")).unwrap_or("root");
        let port = port(block, &own("port"))?.or(port(block, "port")?).unwrap_or(22);
        let shown =
            |name: &str, text: &str| match block.get(name).is_some_and(|it| it.marks().is_secret())
            {
                true => HIDDEN.to_owned(),
                false => text.to_owned(),
            };
        let private_key = |it: &str| Some(Arc::new(decode_secret_key(it.trim(), None).ok()?));
        Ok(Self {
            label: format!(
                "{}@{}:{}",
                shown(&either("user"), user),
                shown(&own("host"), host),
                shown(&own("port"), &port.to_string())
            ),
            host: host.trim_matches(['[', ']']).into(),
            port,
            user: user.into(),
            password: text(block, &either("password")).map(Into::into),
            private_key: parsed(
                block,
                &either("private_key"),
                private_key,
                "give the text of a key with no passphrase, as from `file(…)`",
            )?,
            certificate: parsed(
                block,
                &either("certificate"),
                |it| Certificate::from_openssh(it.trim()).ok(),
                "give the text of a `-cert.pub` file",
            )?,
            host_key: parsed(
                block,
                &own("host_key"),
                |it| PublicKey::from_openssh(it.trim()).ok(),
                "write it as in `ssh-ed25519 AAAA…`",
            )?,
        })
    }
}

fn parsed<T>(
    block: &Value,
    name: &str,
    parse: fn(&str) -> Option<T>,
    help: &str,
) -> Result<Option<T>, Diagnostic> {
    text(block, name).map(|text| parse(text).ok_or_else(|| invalid(name, help))).transpose()
}

impl Proxy {
    fn new(block: &Value, host: &str) -> Result<Self, Diagnostic> {
        // Terraform speaks plain HTTP to the proxy for `https` too.
        let is_socks = match text(block, "proxy_scheme") {
            None | Some("http" | "https") => false,
            Some("socks5") => true,
            Some(_) => return Err(invalid("proxy_scheme", "write `http` or `socks5`")),
        };
        let password = text(block, "proxy_user_password").unwrap_or_default();
        Ok(Self {
            is_socks,
            host: host.into(),
            port: port(block, "proxy_port")?
                .ok_or_else(|| invalid("proxy_port", "it is required when `proxy_host` is set"))?,
            login: text(block, "proxy_user_name").map(|user| (user.into(), password.into())),
        })
    }
}

impl Agent {
    fn new(block: &Value, environment: &Environment) -> Result<Option<Self>, Diagnostic> {
        let identity = text(block, "agent_identity").map(|it| environment.resolve(it));
        match (block.get("agent").and_then(Value::as_bool), environment.text("SSH_AUTH_SOCK")) {
            (Some(false), _) | (None, None) => Ok(None),
            (Some(true), None) => Err(invalid(
                "agent",
                "SSH_AUTH_SOCK is not set, so start an agent or remove the argument",
            )),
            (_, Some(socket)) => Ok(Some(Self { socket: socket.into(), identity })),
        }
    }

    #[cfg(unix)]
    pub async fn connect(&self) -> std::io::Result<tokio::net::UnixStream> {
        tokio::net::UnixStream::connect(&self.socket).await
    }

    #[cfg(windows)]
    pub async fn connect(
        &self,
    ) -> std::io::Result<tokio::net::windows::named_pipe::NamedPipeClient> {
        tokio::net::windows::named_pipe::ClientOptions::new().open(&self.socket)
    }
}
