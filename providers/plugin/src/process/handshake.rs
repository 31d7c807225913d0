//! The line with which a provider says where it listens.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;

use super::transport::Address;
use crate::wire::Protocol;

const LONGEST_LINE: u64 = 16 << 10;

#[derive(Debug, PartialEq)]
pub struct Greeting {
    pub protocol: Protocol,
    pub address: Address,
    /// In DER, if the provider serves TLS.
    pub certificate: Option<Vec<u8>>,
}

pub async fn read(stdout: Option<ChildStdout>) -> Result<Greeting, String> {
    let (mut stdout, mut line) = (BufReader::new(stdout.ok_or("it has no output")?), Vec::new());
    let read = (&mut stdout).take(LONGEST_LINE).read_until(b'\n', &mut line).await;
    read.map_err(|error| error.to_string())?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    parse(String::from_utf8_lossy(&line).trim())
}

fn parse(line: &str) -> Result<Greeting, String> {
    let fields: Vec<&str> = line.split('|').collect();
    let ["1", version, network, address, ref rest @ ..] = fields[..] else {
        return Err(match line {
            "" => "it printed no plugin handshake".into(),
            _ => format!("it is not a provider, because its output began with {line:?}"),
        });
    };
    let protocol = match (version, rest.first()) {
        ("5", Some(&"grpc")) => Protocol::Five,
        ("6", Some(&"grpc")) => Protocol::Six,
        _ => {
            return Err(format!(
                "it uses plugin protocol {version}, but Esker supports only 5 and 6"
            ));
        }
    };
    let certificate = rest.get(1).filter(|it| !it.is_empty());
    let certificate =
        certificate.map(|it| BASE64_STANDARD_NO_PAD.decode(it.trim_end_matches('='))).transpose();
    let certificate =
        certificate.map_err(|_| "its handshake has a certificate that is not valid Base64")?;
    Ok(Greeting { protocol, address: Address::new(network, address)?, certificate })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_protocols_five_and_six_are_taken() {
        let greeting = |certificate| Greeting {
            protocol: Protocol::Six,
            address: Address::Unix("/s".into()),
            certificate,
        };
        assert_eq!(parse("1|6|unix|/s|grpc||more"), Ok(greeting(None)));
        assert_eq!(parse("1|6|unix|/s|grpc|AQI"), Ok(greeting(Some(vec![1, 2]))));
        assert!(parse("1|4|unix|/s|netrpc").unwrap_err().contains("protocol 4"));
        assert!(parse("usage: x").unwrap_err().contains("not a provider"));
    }
}
