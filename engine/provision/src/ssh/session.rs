//! A connection to a machine, on which commands run and files are put.

use std::path::Path;
use std::time::Duration;

use esker_value::Diagnostic;
use russh::client::Handle;
use russh::{ChannelMsg, Disconnect, Pty};
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Failure;
use super::dial::dial;
use super::login::{Client, is_wrong_host_key, log_in};
use super::scp::Sink;
use super::settings::{Platform, Settings};
use crate::transcript::Transcript;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A machine that is starting may drop packets without a word.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(30);
const OUTPUT_BUFFER: usize = 64 << 10;

pub struct Session {
    handle: Handle<Client>,
    bastion: Option<Handle<Client>>,
    platform: Platform,
    forwards_agent: bool,
}

impl Session {
    /// Tries until the time is up. A new machine may refuse its user until it has set itself up.
    pub async fn open(
        settings: &Settings,
        transcript: &Transcript<'_>,
    ) -> Result<Self, Diagnostic> {
        let via = settings.bastion.as_ref().map(|it| format!(" through {}", it.label));
        let label = format!("{}{}", settings.target.label, via.unwrap_or_default());
        transcript.remark(format!("Connecting to {label} over SSH..."));
        let (deadline, mut pause) = (Instant::now() + settings.timeout, FIRST_PAUSE);
        loop {
            let attempt = timeout_at(
                deadline.min(Instant::now() + LONGEST_ATTEMPT),
                Self::try_to_open(settings),
            );
            let failure = match attempt.await.unwrap_or_else(|_| Err("it does not answer".into())) {
                Ok(session) => return Ok(session),
                Err(failure) => failure,
            };
            if is_wrong_host_key(&failure) {
                return Err(Diagnostic::error(format!(
                    "Cannot connect to {label}: its host key does not match the configured key"
                ))
                .help("check `host_key`, and `bastion_host_key` if there is a bastion"));
            }
            if Instant::now() + pause >= deadline {
                return Err(Diagnostic::error(format!("Cannot connect to {label}: {failure}"))
                    .help("check the `connection` block, or raise its `timeout`"));
            }
            sleep_until(Instant::now() + pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn try_to_open(settings: &Settings) -> Result<Self, Failure> {
        let (Settings { target, platform, .. }, agent) = (settings, settings.agent.as_ref());
        let first = settings.bastion.as_ref().unwrap_or(target);
        let handle = log_in(dial(first, settings.proxy.as_ref()).await?, first, agent).await?;
        let (handle, bastion) = match settings.bastion {
            None => (handle, None),
            Some(_) => {
                let onward = handle
                    .channel_open_direct_tcpip(&target.host, target.port.into(), "0.0.0.0", 0)
                    .await?;
                (log_in(onward.into_stream(), target, agent).await?, Some(handle))
            }
        };
        Ok(Self { handle, bastion, platform: *platform, forwards_agent: agent.is_some() })
    }

    /// Gives the command's exit status. As in Terraform, it gets a terminal and the agent.
    pub async fn run(&self, command: &str, transcript: &Transcript<'_>) -> Result<u32, Diagnostic> {
        let (reader, mut writer) = tokio::io::duplex(OUTPUT_BUFFER);
        let running = async move {
            let mut channel = self.handle.channel_open_session().await?;
            if self.forwards_agent {
                channel.agent_forward(false).await?;
            }
            if self.platform == Platform::Unix {
                channel.request_pty(false, "xterm", 80, 40, 0, 0, &[(Pty::ECHO, 0)]).await?;
            }
            channel.exec(true, command).await?;
            let mut status = Err(Failure::from(
                "it ended with no exit status, which can happen when the machine restarts",
            ));
            while let Some(message) = channel.wait().await {
                match message {
                    ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. } => {
                        writer.write_all(&data).await?
                    }
                    ChannelMsg::ExitStatus { exit_status } => status = Ok(exit_status),
                    ChannelMsg::Failure => return Err("the machine refused to start it".into()),
                    _ => {}
                }
            }
            status
        };
        let (status, ()) = tokio::join!(running, transcript.follow(Some(reader)));
        status
            .map_err(|failure| transcript.failure(format!("The remote command failed: {failure}")))
    }

    pub async fn put_bytes(&self, destination: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        let (folder, name) = split(destination);
        let sending = async {
            let mut sink = self.scp("-t", folder).await?;
            sink.content(name, bytes.len() as u64, bytes).await?;
            sink.finish().await
        };
        sending.await.map_err(|it| not_copied(destination, &it))
    }

    pub async fn put_file(&self, destination: &str, source: &Path) -> Result<(), Diagnostic> {
        let (folder, name) = split(destination);
        let sending = async {
            let mut sink = self.scp("-t", folder).await?;
            sink.file(name, source).await?;
            sink.finish().await
        };
        sending.await.map_err(|it| not_copied(destination, &it))
    }

    /// With `only_contents`, the folder itself is not made in `destination`.
    pub async fn put_folder(
        &self,
        destination: &str,
        source: &Path,
        only_contents: bool,
    ) -> Result<(), Diagnostic> {
        let name = source.file_name().filter(|_| !only_contents).map(|it| it.to_string_lossy());
        let sending = async {
            let mut sink = self.scp("-rt", destination).await?;
            sink.folder(name.as_deref(), source, 0).await?;
            sink.finish().await
        };
        sending.await.map_err(|it| not_copied(destination, &it))
    }

    async fn scp(&self, flags: &str, folder: &str) -> Result<Sink, Failure> {
        let folder = if folder.starts_with('-') { &format!("./{folder}") } else { folder };
        let word = match self.platform {
            Platform::Unix => shlex::try_quote(folder)?.into_owned(),
            Platform::Windows if folder.contains('"') => {
                return Err("a Windows path cannot contain a quote".into());
            }
            Platform::Windows => format!("\"{}\"", folder.replace('\\', "/")),
        };
        let channel = self.handle.channel_open_session().await?;
        channel.exec(true, format!("scp {flags} {word}")).await?;
        Sink::start(channel.into_stream()).await
    }

    pub async fn close(self) {
        for handle in [self.handle].into_iter().chain(self.bastion) {
            let _ = handle.disconnect(Disconnect::ByApplication, "", "").await;
        }
    }
}

/// The folder and the name. A path that ends in `/` keeps its last name, as in Go.
fn split(path: &str) -> (&str, &str) {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let folder = path.rfind('/').map_or(".", |at| &path[..at.max(1)]);
    (folder, name)
}

fn not_copied(destination: &str, failure: &Failure) -> Diagnostic {
    Diagnostic::error(format!("Cannot copy to `{destination}`: {failure}"))
        .help("the folder must exist on the machine, and the connection's `user` must be able to write to it")
}
