//! The SSH handshake with one machine: checking its key, and signing in.

use std::sync::Arc;
use std::time::Duration;

use russh::Channel;
use russh::client::{
    self, ChannelOpenHandle, Handle, KeyboardInteractiveAuthResponse as Reply, Msg,
};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{
    HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate, load_public_key,
};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Failure;
use super::settings::{Agent, Machine};

/// With russh's three missed answers, a machine that has gone is noticed in two minutes.
const KEEPALIVE: Duration = Duration::from_secs(30);
const MOST_PROMPT_ROUNDS: usize = 5;

/// Answers what the server asks of the client.
pub struct Client {
    host: String,
    host_key: Option<PublicKey>,
    agent: Option<Agent>,
}

impl client::Handler for Client {
    type Error = russh::Error;

    /// As in Terraform, any key is taken if `host_key` is not set.
    async fn check_server_key(
        &mut self,
        presented: &PublicKeyOrCertificate,
    ) -> Result<bool, russh::Error> {
        let Some(trusted) = &self.host_key else { return Ok(true) };
        Ok(match presented {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.key_data() == trusted.key_data(),
            PublicKeyOrCertificate::Certificate(it) if it.public_key() == trusted.key_data() => {
                true
            }
            PublicKeyOrCertificate::Certificate(it) => {
                it.cert_type().is_host()
                    && (it.valid_principals().is_empty()
                        || it.valid_principals().contains(&self.host))
                    && it.validate([&trusted.fingerprint(HashAlg::Sha256)]).is_ok()
            }
        })
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut client::Session,
    ) -> Result<(), russh::Error> {
        if let Some(agent) = &self.agent
            && let Ok(mut socket) = agent.connect().await
        {
            reply.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut socket).await
            });
        }
        Ok(())
    }
}

pub fn is_wrong_host_key(failure: &Failure) -> bool {
    matches!(failure.downcast_ref(), Some(russh::Error::UnknownKey))
}

pub async fn log_in(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    machine: &Machine,
    agent: Option<&Agent>,
) -> Result<Handle<Client>, Failure> {
    let mut config = client::Config::default();
    config.keepalive_interval = Some(KEEPALIVE);
    if let Some(key) = &machine.host_key {
        // A machine has keys of several kinds, and only one of them is the trusted one.
        let family = |it: &russh::keys::Algorithm| {
            if it.clone().is_rsa() { "rsa".into() } else { it.to_string() }
        };
        config.preferred.key.to_mut().sort_by_key(|it| family(it) != family(&key.algorithm()));
        config.preferred.host_key_certificates = config.preferred.key.clone();
    }
    let client = Client {
        host: machine.host.clone(),
        host_key: machine.host_key.clone(),
        agent: agent.cloned(),
    };
    let mut handle = client::connect_stream(Arc::new(config), stream, client).await?;
    let is_signed_in = with_key(&mut handle, machine).await?
        || with_password(&mut handle, machine).await?
        || with_agent(&mut handle, machine, agent).await?
        || handle.authenticate_none(&machine.user).await?.success();
    if is_signed_in {
        Ok(handle)
    } else {
        Err("authentication failed: the host accepted no private key, password or agent key".into())
    }
}

/// A server that does not say what it takes gets SHA-256, which is the most widely taken.
async fn hash_for(handle: &Handle<Client>, key: &PublicKey) -> Result<Option<HashAlg>, Failure> {
    match key.algorithm().is_rsa() {
        true => Ok(handle.best_supported_rsa_hash().await?.unwrap_or(Some(HashAlg::Sha256))),
        false => Ok(None),
    }
}

async fn with_key(handle: &mut Handle<Client>, machine: &Machine) -> Result<bool, Failure> {
    let Some(key) = &machine.private_key else { return Ok(false) };
    let key = PrivateKeyWithHashAlg::new(key.clone(), hash_for(handle, key.public_key()).await?);
    let result = match machine.certificate.clone() {
        Some(certificate) => {
            handle.authenticate_openssh_cert(&machine.user, key, certificate).await?
        }
        None => handle.authenticate_publickey(&machine.user, key).await?,
    };
    Ok(result.success())
}

/// Some servers take a password only as the answer to a prompt.
async fn with_password(handle: &mut Handle<Client>, machine: &Machine) -> Result<bool, Failure> {
    let Some(password) = &machine.password else { return Ok(false) };
    if handle.authenticate_password(&machine.user, password).await?.success() {
        return Ok(true);
    }
    let mut reply = handle.authenticate_keyboard_interactive_start(&machine.user, None).await?;
    for _ in 0..MOST_PROMPT_ROUNDS {
        let Reply::InfoRequest { prompts, .. } = reply else { break };
        reply = handle
            .authenticate_keyboard_interactive_respond(vec![password.clone(); prompts.len()])
            .await?;
    }
    Ok(matches!(reply, Reply::Success))
}

async fn with_agent(
    handle: &mut Handle<Client>,
    machine: &Machine,
    agent: Option<&Agent>,
) -> Result<bool, Failure> {
    let Some(agent) = agent else { return Ok(false) };
    let socket = agent
        .connect()
        .await
        .map_err(|error| format!("the agent at SSH_AUTH_SOCK does not answer: {error}"))?;
    let mut client = AgentClient::connect(socket);
    let mut identities = client.request_identities().await?;
    if let Some(path) = &agent.identity {
        let preferred = load_public_key(path.with_added_extension("pub"))
            .or_else(|_| load_public_key(path))
            .ok();
        identities.sort_by_key(|it| {
            let is_named = path.ends_with(it.comment()) && !it.comment().is_empty();
            !is_named
                && preferred.as_ref().is_none_or(|key| key.key_data() != it.public_key().key_data())
        });
    }
    for identity in identities {
        let (user, hash) = (machine.user.clone(), hash_for(handle, &identity.public_key()).await?);
        let result = match identity {
            AgentIdentity::PublicKey { key, .. } => {
                handle.authenticate_publickey_with(user, key, hash, &mut client).await?
            }
            AgentIdentity::Certificate { certificate, .. } => {
                handle.authenticate_certificate_with(user, certificate, hash, &mut client).await?
            }
        };
        if result.success() {
            return Ok(true);
        }
    }
    Ok(false)
}
