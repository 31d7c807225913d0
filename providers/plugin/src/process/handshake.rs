//! The line with which a provider says where it listens.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;

use crate::wire::Protocol;

const LONGEST_LINE: u64 = 4096;

/// The protocol, and the address as a URI.
pub async fn read(stdout: Option<ChildStdout>) -> Result<(Protocol, String), String> {
    let (mut stdout, mut line) = (BufReader::new(stdout.ok_or("it has no output")?), Vec::new());
    let read = (&mut stdout).take(LONGEST_LINE).read_until(b'\n', &mut line).await;
    read.map_err(|error| error.to_string())?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    parse(String::from_utf8_lossy(&line).trim())
}

fn parse(line: &str) -> Result<(Protocol, String), String> {
    let fields: Vec<&str> = line.split('|').collect();
    let ["1", version, network, address, ref rest @ ..] = fields[..] else {
        return Err(match line {
            "" => "it said nothing".into(),
            _ => format!("it is no provider, as it began with {line:?}"),
        });
    };
    let protocol = match (version, rest.first()) {
        ("5", Some(&"grpc")) => Protocol::Five,
        ("6", Some(&"grpc")) => Protocol::Six,
        _ => return Err(format!("it speaks plugin protocol {version}, and Esker 5 and 6")),
    };
    match network {
        "unix" => Ok((protocol, format!("unix://{address}"))),
        "tcp" => Ok((protocol, format!("http://{address}"))),
        _ => Err(format!("it listens on the unknown kind of network {network:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_protocols_five_and_six_are_taken() {
        assert_eq!(parse("1|6|unix|/s|grpc||more"), Ok((Protocol::Six, "unix:///s".into())));
        assert!(parse("1|4|unix|/s|netrpc").unwrap_err().contains("protocol 4"));
        assert!(parse("usage: x").unwrap_err().contains("no provider"));
    }
}
