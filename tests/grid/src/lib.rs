//! A simulated ThreeFold Grid for Esker's tests and examples: TFChain, an RMB relay, nodes and
//! Grid Proxy, each behind a real socket on loopback.
//!
//! It shares no code with the provider, and checks every signature, nonce, hash and version with
//! encoders of its own. It is a crate apart so that the other simulators need no cryptography.

mod chain;
mod keys;
mod node;
mod proxy;
mod relay;
mod sockets;
#[cfg(test)]
mod strictness;
mod world;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use esker_simulator::{Request, Server};
pub use node::{Node, Pool};
pub use proxy::{FLIST_CHECKSUM, FLIST_PATH};
use tokio::sync::oneshot;
pub use world::{ED25519_SEED, Fault, MNEMONIC, Traffic, World};

#[derive(Clone)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The proxy's side of the world.
pub struct Proxy(Shared);

impl esker_simulator::Service for Proxy {
    fn handle(&mut self, request: &Request) -> esker_simulator::Response {
        self.0.with(|world| proxy::answer(world, request))
    }
}

/// Serves until it is dropped.
pub struct Grid {
    world: Shared,
    pub proxy: Server<Proxy>,
    chain: SocketAddr,
    relay: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Grid {
    /// On free ports.
    pub fn start() -> Self {
        Self::start_on([0; 3]).expect("free ports on loopback")
    }

    /// The ports are the chain's, the relay's and the proxy's.
    pub fn start_on([chain, relay, proxy]: [u16; 3]) -> io::Result<Self> {
        let world = Shared(Arc::new(Mutex::new(World::default())));
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listeners = [bind(chain)?, bind(relay)?];
        let (chain, relay) = (listeners[0].local_addr()?, listeners[1].local_addr()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ((stop, stopped), served) = (oneshot::channel(), world.clone());
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! { result = sockets::serve(listeners, served) => result, _ = stopped => Ok(()) }
            })
        });
        let proxy = Server::start_on(proxy, Proxy(world.clone()))?;
        Ok(Self { world, proxy, chain, relay, _stop: stop })
    }

    /// The values for the provider's `substrate_url`, `relay_url` and `proxy_url`.
    pub fn urls(&self) -> [(&'static str, String); 3] {
        [
            ("substrate_url", format!("ws://{}/ws", self.chain)),
            ("relay_url", format!("ws://{}", self.relay)),
            ("proxy_url", self.proxy.url()),
        ]
    }

    /// Looks at the grid, or changes it behind Esker's back.
    pub fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        self.world.with(act)
    }
}
