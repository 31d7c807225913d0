//! A TCP connection to the first machine, directly or through a proxy.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;

use super::Failure;
use super::settings::{Machine, Proxy};

const LONGEST_PROXY_ANSWER: usize = 16 << 10;

pub async fn dial(
    Machine { host, port, .. }: &Machine,
    proxy: Option<&Proxy>,
) -> Result<TcpStream, Failure> {
    let target = (host.as_str(), *port);
    let stream = TcpStream::connect(proxy.map_or(target, |it| (&it.host, it.port))).await?;
    stream.set_nodelay(true)?;
    Ok(match proxy {
        None => stream,
        Some(Proxy { is_socks: true, login: None, .. }) => {
            Socks5Stream::connect_with_socket(stream, target).await?.into_inner()
        }
        Some(Proxy { is_socks: true, login: Some((user, password)), .. }) => {
            Socks5Stream::connect_with_password_and_socket(stream, target, user, password)
                .await?
                .into_inner()
        }
        Some(Proxy { login, .. }) => tunnel(stream, target, login.as_ref()).await?,
    })
}

async fn tunnel(
    mut stream: TcpStream,
    (host, port): (&str, u16),
    login: Option<&(String, String)>,
) -> Result<TcpStream, Failure> {
    if host.contains(char::is_whitespace) {
        return Err("the host name contains a space".into());
    }
    let target =
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let login = login.map(|(user, password)| BASE64_STANDARD.encode(format!("{user}:{password}")));
    let login = login.map(|it| format!("Proxy-Authorization: Basic {it}\r\n")).unwrap_or_default();
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes())
        .await?;
    // An SSH server speaks first, so nothing may be read beyond the proxy's answer.
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\n") && answer.len() < LONGEST_PROXY_ANSWER {
        answer.push(stream.read_u8().await?);
    }
    match String::from_utf8_lossy(&answer).split_whitespace().nth(1) {
        Some("200") => Ok(stream),
        status => {
            Err(format!("the proxy answered with the status {}", status.unwrap_or("(none)")).into())
        }
    }
}
