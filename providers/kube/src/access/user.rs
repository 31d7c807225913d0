//! A kubeconfig's user. Its credentials can change during a long apply, so they are read again.

use esker_provider::Result;
use jiff::Timestamp;

use super::entry::Entry;
use super::login::Login;

/// For how many seconds client-go goes by a token that it has read from a file.
const FILE_LIFE: i64 = 60;

pub struct User {
    pub entry: Entry,
    pub login: Option<Login>,
}

#[derive(Clone, PartialEq)]
pub struct Credentials {
    pub token: Option<String>,
    /// A client certificate and its key, as PEM.
    pub identity: Option<Vec<u8>>,
}

impl User {
    /// Reads its files and runs its command. The number is when to do that again, in Unix seconds.
    pub fn credentials(&self) -> Result<(Credentials, Option<i64>)> {
        let entry = &self.entry;
        let printed = self.login.as_ref().map(|login| login.run(&entry.environment));
        let printed = printed.transpose()?.unwrap_or_default();
        let certificate =
            entry.pem("client-certificate")?.or(printed.client_certificate_data.map(Into::into));
        let key = entry.pem("client-key")?.or(printed.client_key_data.map(Into::into));
        let identity = match (certificate, key) {
            (Some(certificate), Some(key)) => Some([certificate, key].join(&b'\n')),
            (None, None) => None,
            _ => {
                return Err(entry.fault(
                    "has only one of a client certificate and a client key, but needs both",
                ));
            }
        };
        let token = match entry.text("tokenFile") {
            Some(path) => Some(entry.read(path)?),
            None => entry.text("token").map(String::from).or(printed.token),
        };
        let has_file =
            ["tokenFile", "client-certificate"].iter().any(|it| entry.text(it).is_some());
        let printed_expiry = printed.expiration_timestamp.and_then(|it| it.parse().ok());
        let expiry = printed_expiry.map(|time: Timestamp| time.as_second());
        let token = token.map(|token| token.trim().to_owned());
        let expiry = expiry.or(has_file.then(|| Timestamp::now().as_second() + FILE_LIFE));
        Ok((Credentials { token, identity }, expiry))
    }
}
