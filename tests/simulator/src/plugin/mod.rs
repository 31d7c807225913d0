//! The server side of the plugin protocol. `FAKE_PROTOCOL` chooses version 5 or 6, `FAKE_IDENTITY`
//! gives objects an identity of that version, and each call is noted in `calls.log`.

mod fake;
mod tls;
mod wire;

use std::io::{self, Write};
use std::path::Path;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http2;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};

use self::wire::Message;

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn is_six() -> bool {
    setting("FAKE_PROTOCOL") == "6"
}

fn note(line: &str) {
    let file = std::fs::File::options().append(true).create(true).open("calls.log");
    file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())).expect("a log");
}

/// Like a real provider, it goes on for ever unless it is told to end.
pub fn serve() -> io::Result<()> {
    if setting("TF_PLUGIN_MAGIC_COOKIE") != COOKIE {
        return Err(io::Error::other("this binary is a plugin"));
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let socket = Path::new(&setting("PLUGIN_UNIX_SOCKET_DIR")).join("socket");
        let listener = tokio::net::UnixListener::bind(&socket)?;
        note(&format!("start {}", socket.display()));
        let client = Some(setting("PLUGIN_CLIENT_CERT")).filter(|it| !it.is_empty());
        let tls = client.map(|it| tls::acceptor(&it)).transpose().map_err(io::Error::other)?;
        let (acceptor, certificate) = tls.unzip();
        println!(
            "1|{}|unix|{}|grpc|{}",
            if is_six() { 6 } else { 5 },
            socket.display(),
            certificate.unwrap_or_default()
        );
        loop {
            let (stream, acceptor) = (listener.accept().await?.0, acceptor.clone());
            tokio::spawn(async move {
                match acceptor {
                    Some(acceptor) => converse(acceptor.accept(stream).await?).await,
                    None => converse(stream).await,
                }
            });
        }
    })
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> io::Result<()> {
    let (server, service) =
        (http2::Builder::new(TokioExecutor::new()), hyper::service::service_fn(answer));
    server.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

async fn answer(
    request: Request<Incoming>,
) -> io::Result<Response<impl hyper::body::Body<Data = Bytes, Error = std::convert::Infallible>>> {
    let path = request.uri().path().to_owned();
    let body = request.into_body().collect().await.map_err(io::Error::other)?.to_bytes();
    if path == "/plugin.GRPCController/Shutdown" {
        note("shutdown");
        std::process::exit(0);
    }
    let service = if is_six() { "/tfplugin6.Provider/" } else { "/tfplugin5.Provider/" };
    let reply = match path.strip_prefix(service) {
        Some("ListResource") => Some(fake::listed(&Message::parse(&body[5..]))),
        Some(call) => fake::answer(call, &Message::parse(&body[5..])).await.map(|it| vec![it]),
        None => None,
    };
    let status = if reply.is_some() { "0" } else { "12" };
    let framed = reply
        .into_iter()
        .flatten()
        .flat_map(|it| [&[0][..], &(it.0.len() as u32).to_be_bytes(), &it.0].concat());
    let trailers =
        HeaderMap::from_iter([("grpc-status".parse().unwrap(), status.parse().unwrap())]);
    let body =
        Full::new(Bytes::from(Vec::from_iter(framed))).with_trailers(async { Some(Ok(trailers)) });
    Response::builder()
        .header("content-type", "application/grpc")
        .body(body)
        .map_err(io::Error::other)
}
