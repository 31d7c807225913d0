//! The HTTP server around a simulator, with its log and its injected faults.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

use crate::{Request, Response};

/// A simulated service. It sees one request at a time.
pub trait Service: Send + 'static {
    fn handle(&mut self, request: &Request) -> Response;

    /// The name under which its requests are recorded, if there is a published description of its
    /// API to check them against.
    fn published_as(&self) -> Option<&'static str> {
        None
    }
}

impl<F: FnMut(&Request) -> Response + Send + 'static> Service for F {
    fn handle(&mut self, request: &Request) -> Response {
        self(request)
    }
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// The service never sees the request, and this is the answer.
    Refuse(Response),
    /// The service acts, but this is the answer, as from a proxy that gave up.
    Garble(Response),
    /// The connection closes before the service sees the request.
    DropRequest,
    /// The service acts, and the connection closes with no answer.
    DropAnswer,
    /// The service acts, and its answer comes this much later.
    Delay(Duration),
}

struct Injection {
    method: String,
    fragment: String,
    fault: Fault,
    times: usize,
}

struct Shared<S> {
    service: S,
    log: Vec<Request>,
    injections: Vec<Injection>,
}

/// Serves on loopback until it is dropped.
pub struct Server<S> {
    address: SocketAddr,
    shared: Arc<Mutex<Shared<S>>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<io::Result<()>>)>,
}

impl<S: Service> Server<S> {
    /// On a free port.
    pub fn start(service: S) -> Self {
        Self::start_on(0, service).expect("a free port on loopback")
    }

    pub fn start_on(port: u16, service: S) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let shared =
            Arc::new(Mutex::new(Shared { service, log: Vec::new(), injections: Vec::new() }));
        let (stop, stopped) = oneshot::channel();
        let (runtime, served) =
            (tokio::runtime::Builder::new_current_thread().enable_all().build()?, shared.clone());
        let thread = std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! { result = accept(listener, served) => result, _ = stopped => Ok(()) }
            })
        });
        Ok(Self { address, shared, running: Some((stop, thread)) })
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Looks at the service, or changes it behind Esker's back.
    pub fn with<T>(&self, act: impl FnOnce(&mut S) -> T) -> T {
        act(&mut lock(&self.shared).service)
    }

    /// The requests since this was last called, also those that met a fault.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut lock(&self.shared).log)
    }

    /// Makes the next `times` requests that match meet a fault. `pattern` is a method, a space and
    /// a part of the path and query, such as `POST op=deploy`. The method `*` matches any.
    pub fn inject(&self, pattern: &str, times: usize, fault: Fault) {
        let (method, fragment) = pattern.split_once(' ').unwrap_or((pattern, ""));
        lock(&self.shared).injections.push(Injection {
            method: method.into(),
            fragment: fragment.into(),
            fault,
            times,
        });
    }

    /// Removes all faults, and says how many of them were still to come.
    pub fn clear_faults(&self) -> usize {
        lock(&self.shared)
            .injections
            .drain(..)
            .fold(0, |sum, injection| injection.times.saturating_add(sum))
    }
}

impl<S> Drop for Server<S> {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn lock<S>(shared: &Mutex<Shared<S>>) -> MutexGuard<'_, Shared<S>> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn accept<S: Service>(
    listener: TcpListener,
    shared: Arc<Mutex<Shared<S>>>,
) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, shared) = (listener.accept().await?.0, shared.clone());
        stream.set_nodelay(true)?;
        let service = hyper::service::service_fn(move |request| answer(request, shared.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection with no answer.
async fn answer<S: Service>(
    request: hyper::Request<Incoming>,
    shared: Arc<Mutex<Shared<S>>>,
) -> io::Result<hyper::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let headers = head.headers.iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    let request = Request {
        method: head.method.to_string(),
        target: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
        headers: headers.collect(),
        body: body.collect().await.map_err(io::Error::other)?.to_bytes().into(),
    };
    let (response, delay) = lock(&shared).respond(request);
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let Response { status, headers, body } = response.ok_or(io::ErrorKind::ConnectionAborted)?;
    let builder = headers
        .into_iter()
        .fold(hyper::Response::builder(), |builder, (name, value)| builder.header(name, value));
    builder.status(status).body(body.into()).map_err(io::Error::other)
}

impl<S: Service> Shared<S> {
    fn respond(&mut self, request: Request) -> (Option<Response>, Duration) {
        let injection = self.injections.iter_mut().find(|it| {
            it.times > 0
                && (it.method == "*" || it.method == request.method)
                && request.target.contains(&it.fragment)
        });
        let fault = injection.map(|injection| {
            injection.times -= 1;
            injection.fault.clone()
        });
        let is_seen = !matches!(fault, Some(Fault::Refuse(_) | Fault::DropRequest));
        let own = is_seen.then(|| self.service.handle(&request));
        if let Some(name) = self.service.published_as() {
            crate::recording::append(name, &request).expect("a file to record requests in");
        }
        self.log.push(request);
        match fault {
            None => (own, Duration::ZERO),
            Some(Fault::Delay(delay)) => (own, delay),
            Some(Fault::Refuse(other) | Fault::Garble(other)) => (Some(other), Duration::ZERO),
            Some(Fault::DropRequest | Fault::DropAnswer) => (None, Duration::ZERO),
        }
    }
}
