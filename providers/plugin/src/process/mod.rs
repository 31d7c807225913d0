//! One running provider binary, and calls to it.

mod handshake;
mod output;
mod transport;

use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use esker_process::Group;
use esker_provider::Result;
use esker_value::{Diagnostic, Environment, Text};
use http::uri::PathAndQuery;
use prost::Message;
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::client::Grpc;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use self::transport::{Address, ClientIdentity};
use crate::wire::{Method, Nothing, Protocol};

/// A public constant, by which a provider knows that no person has started it.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const LARGEST_MESSAGE: usize = 256 << 20;
const START_TIME: Duration = Duration::from_secs(60);
/// How long a process has to end once it is asked to, or has stopped answering.
const EXIT_TIME: Duration = Duration::from_secs(2);
/// The path of a socket holds about 100 bytes, of which this much is left for the folder.
const LONGEST_TEMPORARY_FOLDER: usize = 60;

/// Serves the pipes and sockets of every process. A function call blocks the thread that evaluates
/// it, so they cannot depend on the engine's threads.
pub static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().expect("the system allows one more thread")
});

/// What a process is started under.
#[derive(Clone, PartialEq, Eq)]
pub struct Conditions {
    /// A review plans the base in another environment than the branch.
    pub environment: Environment,
    pub is_offline: bool,
}

/// If Esker has started the process, it is killed when this is dropped.
pub struct Process {
    name: Text,
    pub protocol: Protocol,
    client: Grpc<Channel>,
    /// Once it has ended: how, and its last words.
    ending: watch::Receiver<Option<String>>,
    was_stopped: AtomicBool,
    life: Option<DropGuard>,
}

impl Process {
    /// Must run on [`BACKGROUND`].
    pub async fn start(name: &Text, executable: &Path, conditions: &Conditions) -> Result<Self> {
        let unstarted = |cause: String| {
            Diagnostic::error(format!("The provider `{name}` failed to start"))
                .detail(format!("`{}`: {cause}", executable.display()))
        };
        let uses_tls = conditions.environment.text("TF_DISABLE_PLUGIN_TLS").is_none();
        let identity = uses_tls.then(ClientIdentity::generate).transpose()?;
        let (mut child, group, socket_folder) =
            spawn(name, executable, conditions, identity.as_ref())
                .map_err(|error| unstarted(error.to_string()))?;
        let greeting = handshake::read(child.stdout.take());
        let (life, (ended, mut ending)) = (CancellationToken::new(), watch::channel(None));
        let is_logged = output::log_level(&conditions.environment).is_some();
        let output = output::Tail::follow(child.stderr.take(), is_logged);
        tokio::spawn(supervise(child, output, group, socket_folder, life.clone(), ended));
        let life = life.drop_guard();

        let greeting = timeout(START_TIME, greeting).await;
        let handshake::Greeting { protocol, address, certificate } =
            match greeting.unwrap_or(Err("timed out waiting for its plugin handshake".into())) {
                Ok(greeting) => greeting,
                Err(cause) => {
                    let ending = last_words(&mut ending).await.map(|words| format!("\n{words}"));
                    return Err(unstarted(format!("{cause}.{}", ending.unwrap_or_default())));
                }
            };
        let tls = certificate.map(|it| transport::tls(it, identity.as_ref())).transpose()?;
        let channel = transport::connect(address, tls).await.map_err(unstarted)?;
        let process = Self::over(channel, name, protocol, ending);
        tokio::spawn(discard_prints(process.client.clone()));
        Ok(Self { life: Some(life), ..process })
    }

    /// Connects to a provider that someone else has started. Must run on [`BACKGROUND`].
    pub async fn attach(name: &Text, protocol: u8, network: &str, address: &str) -> Result<Self> {
        let unreached = |cause: String| {
            Diagnostic::error(format!("Cannot reach the running provider `{name}` at {address}"))
                .detail(cause)
                .help("restart the provider and use the TF_REATTACH_PROVIDERS value that it prints, or unset that variable")
        };
        let protocol = Protocol::from_number(protocol).ok_or_else(|| {
            unreached(format!(
                "it uses plugin protocol {protocol}, but Esker supports only 5 and 6"
            ))
        })?;
        let address = Address::new(network, address).map_err(unreached)?;
        let channel = transport::connect(address, None).await.map_err(unreached)?;
        Ok(Self::over(channel, name, protocol, watch::channel(None).1))
    }

    fn over(
        channel: Channel,
        name: &Text,
        protocol: Protocol,
        ending: watch::Receiver<Option<String>>,
    ) -> Self {
        let client = Grpc::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
        let was_stopped = AtomicBool::new(false);
        Self { name: name.clone(), protocol, client, ending, was_stopped, life: None }
    }

    /// There is no deadline, as an apply can take an hour.
    pub async fn call<R: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<R> {
        match self.send(method, request).await {
            Ok(reply) => Ok(reply),
            Err(status) => self.explain(method, status).await,
        }
    }

    /// For a call that older providers lack. Their reply is empty.
    pub async fn call_if_known<R: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<R> {
        match self.send(method, request).await {
            Ok(reply) => Ok(reply),
            Err(status) if status.code() == Code::Unimplemented => Ok(R::default()),
            Err(status) => self.explain(method, status).await,
        }
    }

    /// For a call whose reply is a stream. The provider is cut off once `wants_more` says no.
    pub async fn call_streaming<R: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
        mut wants_more: impl FnMut(R) -> bool,
    ) -> Result<()> {
        let (mut client, path) = (self.client.clone(), method.path(self.protocol));
        log::trace!("{}: calling {path}", self.name);
        let received = async {
            let path = ready(&mut client, &path).await?;
            let mut stream = client
                .server_streaming(Request::new(request), path, ProstCodec::default())
                .await?
                .into_inner();
            while stream.message().await?.is_some_and(&mut wants_more) {}
            Ok(())
        };
        match received.await {
            Ok(()) => Ok(()),
            Err(status) => self.explain(method, status).await,
        }
    }

    async fn send<R: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<R, Status> {
        let path = method.path(self.protocol);
        log::trace!("{}: calling {path}", self.name);
        unary(self.client.clone(), &path, request).await
    }

    /// Always an error.
    async fn explain<R>(&self, method: Method, status: Status) -> Result<R> {
        let (name, mut ending) = (&self.name, self.ending.clone());
        Err(match BACKGROUND.spawn(async move { last_words(&mut ending).await }).await? {
            Some(words) => Diagnostic::error(format!("The provider `{name}` crashed"))
                .detail(words)
                .help("this is a bug in the provider; please report it"),
            None => Diagnostic::error(format!("The provider `{name}` failed to respond"))
                .detail(format!("{}: {}", method.path(self.protocol), status.message())),
        })
    }

    /// On `cancel`, asks the provider to stop, and still waits for the reply, which carries state.
    pub async fn call_until<R: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
        cancel: &CancellationToken,
    ) -> Result<R> {
        let mut call = std::pin::pin!(self.call(method, request));
        tokio::select! {
            reply = &mut call => reply,
            () = cancel.cancelled() => {
                self.was_stopped.store(true, Ordering::Relaxed);
                tokio::join!(call, self.call::<Nothing>(Method::STOP, Nothing {})).0
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// Whether it was asked to stop. Some providers cancel every later call too.
    pub fn was_stopped(&self) -> bool {
        self.was_stopped.load(Ordering::Relaxed)
    }

    /// Lets it clean up. The call itself fails, as the server ends within it.
    pub async fn shut_down(&self) {
        if self.life.is_none() {
            return;
        }
        let (client, mut ending) = (self.client.clone(), self.ending.clone());
        let farewell = unary::<Nothing>(client, "/plugin.GRPCController/Shutdown", Nothing {});
        let _ = tokio::join!(timeout(EXIT_TIME, farewell), last_words(&mut ending));
    }
}

fn spawn(
    name: &str,
    executable: &Path,
    conditions: &Conditions,
    identity: Option<&ClientIdentity>,
) -> std::io::Result<(Child, Group, TempDir)> {
    let usual = std::env::temp_dir();
    let is_too_long = cfg!(unix) && usual.as_os_str().len() > LONGEST_TEMPORARY_FOLDER;
    let mut builder = tempfile::Builder::new();
    // Without TLS, the socket has no other guard.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder =
        builder.prefix("esker").tempdir_in(if is_too_long { "/tmp".into() } else { usual })?;
    log::info!("starting {}", executable.display());
    let environment = &conditions.environment;
    let mut command = Command::from(environment.command(executable));
    if conditions.is_offline {
        crate::offline::isolate(&mut command, folder.path(), environment);
    }
    // They double a provider's work.
    let logs = output::log_level(environment).unwrap_or("off");
    command
        .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_UNIX_SOCKET_DIR", folder.path())
        .env_remove("PLUGIN_CLIENT_CERT")
        .envs(identity.map(|it| ("PLUGIN_CLIENT_CERT", it.certificate_pem())))
        .env("TF_LOG_SDK", logs)
        .env(format!("TF_LOG_PROVIDER_{}", name.to_uppercase().replace('-', "_")), logs)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let group = Group::around(command.as_std_mut(), Some(folder.path()))?;
    Ok((command.spawn()?, group, folder))
}

async fn supervise(
    mut child: Child,
    output: output::Tail,
    group: Group,
    socket_folder: TempDir,
    life: CancellationToken,
    ended: watch::Sender<Option<String>>,
) {
    if life.run_until_cancelled(child.wait()).await.is_none() {
        // It may have ended by itself just now.
        let _ = child.start_kill();
    }
    let status = child.wait().await.map_or_else(|error| error.to_string(), |it| it.to_string());
    group.release();
    drop(socket_folder);
    ended.send_replace(Some(match output.finish().await {
        words if words.is_empty() => format!("The process ended with {status}."),
        words => format!("The process ended with {status}. Its last output:\n\n{words}"),
    }));
}

/// `None` if the process lives on.
async fn last_words(ending: &mut watch::Receiver<Option<String>>) -> Option<String> {
    timeout(EXIT_TIME, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
}

async fn ready(client: &mut Grpc<Channel>, path: &str) -> Result<PathAndQuery, Status> {
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    path.parse().map_err(|_| Status::internal("the call has no valid name"))
}

async fn unary<R: Message + Default + 'static>(
    mut client: Grpc<Channel>,
    path: &str,
    request: impl Message + 'static,
) -> Result<R, Status> {
    let path = ready(&mut client, path).await?;
    Ok(client.unary(Request::new(request), path, ProstCodec::default()).await?.into_inner())
}

/// What a provider's code prints comes as a stream, and it blocks if nobody takes that.
async fn discard_prints(mut client: Grpc<Channel>) -> Option<()> {
    client.ready().await.ok()?;
    let path = "/plugin.GRPCStdio/StreamStdio".parse().ok()?;
    let codec = ProstCodec::<Nothing, Nothing>::default();
    let stream = client.server_streaming(Request::new(Nothing {}), path, codec).await;
    let mut stream = stream.ok()?.into_inner();
    loop {
        stream.message().await.ok()??;
    }
}
