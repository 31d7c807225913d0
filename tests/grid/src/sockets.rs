//! The WebSocket servers of the chain and the relay, and the clock.

use std::io;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::unbounded_channel;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::StatusCode;

use crate::Shared;
use crate::relay::Session;
use crate::world::Fault;

const TICK: Duration = Duration::from_millis(5);

/// What becomes of a connection after a message.
pub(crate) enum Reaction {
    Answer(Message),
    Nothing,
    Close,
}

impl Reaction {
    /// For a request that has been carried out.
    pub fn despite(fault: Option<Fault>, answer: Message) -> Self {
        match fault {
            Some(Fault::DropAnswer | Fault::Outage) => Self::Close,
            Some(Fault::Withhold) => Self::Nothing,
            _ => Self::Answer(answer),
        }
    }
}

pub(crate) async fn serve(listeners: [std::net::TcpListener; 2], world: Shared) -> io::Result<()> {
    let [chain, relay] =
        listeners.map(|it| it.set_nonblocking(true).and_then(|()| TcpListener::from_std(it)));
    let (chain, relay, mut clock) = (chain?, relay?, tokio::time::interval(TICK));
    clock.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let (accepted, is_relay) = tokio::select! {
            accepted = chain.accept() => (accepted, false),
            accepted = relay.accept() => (accepted, true),
            _ = clock.tick() => {
                world.with(|world| world.tick());
                continue;
            }
        };
        tokio::spawn(converse(accepted?.0, world.clone(), is_relay));
    }
}

struct Door<'a> {
    world: &'a Shared,
    /// Only the relay has one to fill.
    session: Option<&'a mut Option<Session>>,
}

impl Callback for Door<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let verdict = self.world.with(|world| match self.session {
            _ if world.is_down => Err((StatusCode::BAD_GATEWAY, "no upstream".into())),
            Some(session) => {
                let admitted = world.admit(request.uri().query().unwrap_or_default());
                *session = Some(admitted.map_err(|reason| (StatusCode::UNAUTHORIZED, reason))?);
                Ok(())
            }
            None if request.uri().path() == "/ws" => Ok(()),
            None => Err((StatusCode::NOT_FOUND, "not found".into())),
        });
        let Err((status, reason)) = verdict else { return Ok(response) };
        let mut refusal = ErrorResponse::new(Some(reason));
        *refusal.status_mut() = status;
        Err(refusal)
    }
}

async fn converse(stream: TcpStream, world: Shared, is_relay: bool) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut session = None;
    let door = Door { world: &world, session: is_relay.then_some(&mut session) };
    let mut socket = tokio_tungstenite::accept_hdr_async(stream, door).await.ok()?;
    let (notify, mut notifications) = unbounded_channel();
    loop {
        let reaction = tokio::select! {
            notification = notifications.recv() => Reaction::Answer(notification?),
            message = socket.next() => {
                let message = message?.ok()?;
                world.with(|world| match (message, &session) {
                    _ if world.is_down => Reaction::Close,
                    (Message::Ping(_) | Message::Pong(_), _) => Reaction::Nothing,
                    (Message::Binary(bytes), Some(session)) => world.relay(session, &bytes),
                    (Message::Text(text), None) => world.rpc(&text, &notify),
                    _ => Reaction::Close,
                })
            }
        };
        match reaction {
            Reaction::Answer(message) => socket.send(message).await.ok()?,
            Reaction::Nothing => {}
            Reaction::Close => return None,
        }
    }
}
