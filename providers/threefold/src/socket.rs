//! A WebSocket that many calls share. Each waits for the messages that carry its key.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use esker_http::{Endpoint, Http, Method, Upgraded};
use esker_provider::{Diagnostic, Environment, Result};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_tungstenite::WebSocketStream;
pub(crate) use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

const PING_INTERVAL: Duration = Duration::from_secs(20);
const LONGEST_SILENCE: Duration = Duration::from_secs(40);

/// A `ws://` or `wss://` URL.
pub(crate) struct Address {
    endpoint: Endpoint,
    pub host: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let rest = text
            .strip_prefix("ws")
            .ok_or_else(|| Diagnostic::error("The URL is not a WebSocket URL"))?;
        let text = format!("http{rest}");
        let endpoint = Endpoint::parse(&text, "A WebSocket's URL")?;
        Ok(Self { endpoint, host: url::Url::parse(&text)?.host_str().unwrap_or_default().into() })
    }
}

/// What the first of `places` gives that works. The error has the failures of all.
pub(crate) async fn first_working<'a, P, T, F: Future<Output = Result<T>>>(
    places: &'a [P],
    attempt: impl Fn(&'a P) -> F,
) -> Result<T> {
    let mut failures = Vec::new();
    for place in places {
        match attempt(place).await {
            Ok(found) => return Ok(found),
            Err(failure) => failures.push(failure),
        }
    }
    let last = failures.pop().unwrap_or_else(|| Diagnostic::error("There is no URL to try"));
    Err(failures.iter().fold(last, |error, earlier| {
        adding(error, format!("An earlier attempt also failed: {earlier}"))
    }))
}

/// Adds a line to an error's detail.
pub(crate) fn adding(mut error: Diagnostic, line: String) -> Diagnostic {
    let lines: Vec<String> = error.detail.take().into_iter().chain([line]).collect();
    error.detail(lines.join("\n"))
}

/// It goes on after a panic elsewhere, as all that these locks guard is valid at any moment.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` once the connection has closed.
type Listeners<T> = Arc<Mutex<Option<HashMap<String, UnboundedSender<T>>>>>;

/// Reads a message, and gives its key.
type Sort<T> = fn(&[u8]) -> Option<(String, T)>;

pub(crate) struct Socket<T> {
    outgoing: UnboundedSender<Message>,
    listeners: Listeners<T>,
}

/// Why no message came.
pub(crate) enum Silence {
    Closed,
    TimedOut,
}

pub(crate) struct Inbox<T>(UnboundedReceiver<T>);

impl<T> Inbox<T> {
    pub async fn next(&mut self, limit: Duration) -> Result<T, Silence> {
        let next = tokio::time::timeout(limit, self.0.recv()).await;
        next.map_err(|_| Silence::TimedOut)?.ok_or(Silence::Closed)
    }
}

impl<T: Send + 'static> Socket<T> {
    pub async fn open(
        environment: &Environment,
        service: &'static str,
        address: &Address,
        token: Option<&str>,
        sort: Sort<T>,
    ) -> Result<Self> {
        let key = generate_key();
        let request = (address.endpoint.request(Method::GET, &[]))
            .header("Connection", "Upgrade")
            .header("Upgrade", "websocket")
            .header("Sec-WebSocket-Version", "13")
            .header("Sec-WebSocket-Key", &key);
        let (response, stream) = Http::new(environment).upgrade(service, request, token).await?;
        if response.header("Sec-WebSocket-Accept") != Some(&derive_accept_key(key.as_bytes())) {
            return Err(Diagnostic::error(format!(
                "{} is not a WebSocket endpoint",
                address.endpoint
            )));
        }
        let stream = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
        let (outgoing, queue) = unbounded_channel();
        let listeners = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(carry(stream, queue, listeners.clone(), sort));
        Ok(Self { outgoing, listeners })
    }

    pub fn is_open(&self) -> bool {
        lock(&self.listeners).is_some()
    }

    /// Gives up on the connection, so that the next call opens another.
    pub fn close(&self) {
        lock(&self.listeners).take();
    }

    /// Takes the place of any earlier inbox with that key.
    pub fn listen(&self, key: String) -> Inbox<T> {
        let (sender, receiver) = unbounded_channel();
        if let Some(listeners) = lock(&self.listeners).as_mut() {
            listeners.retain(|_, listener| !listener.is_closed());
            listeners.insert(key, sender);
        }
        Inbox(receiver)
    }

    /// Sends a message, and waits for the one with `key`.
    pub async fn exchange(
        &self,
        key: String,
        sent: Message,
        limit: Duration,
    ) -> Result<T, Silence> {
        let mut inbox = self.listen(key);
        self.outgoing.send(sent).map_err(|_| Silence::Closed)?;
        inbox.next(limit).await
    }
}

async fn carry<T>(
    mut stream: WebSocketStream<Upgraded>,
    mut queue: UnboundedReceiver<Message>,
    listeners: Listeners<T>,
    sort: Sort<T>,
) {
    let mut pings = tokio::time::interval(PING_INTERVAL);
    let mut last_heard = Instant::now();
    loop {
        let outgoing = tokio::select! {
            queued = queue.recv() => queued,
            _ = pings.tick() => {
                (last_heard.elapsed() < LONGEST_SILENCE).then(|| Message::Ping(Default::default()))
            }
            incoming = stream.next() => {
                let Some(Ok(message)) = incoming else { break };
                last_heard = Instant::now();
                if (message.is_text() || message.is_binary())
                    && let Some((key, message)) = sort(&message.into_data())
                    && let Some(listener) = lock(&listeners).as_ref().and_then(|it| it.get(&key))
                {
                    // Its caller may have stopped waiting.
                    let _ = listener.send(message);
                }
                continue;
            }
        };
        let Some(message) = outgoing else { break };
        if stream.send(message).await.is_err() {
            break;
        }
    }
    lock(&listeners).take();
}
