//! Keys from the session that `aws sso login` has left in the home folder.

use std::sync::Arc;

use esker_backend_signing::context;
use esker_http::Http;
use reqsign_aws_core::{Credential, SSOCredentialProvider};
use reqsign_core::{FileRead, ProvideCredential, Result};

/// The path under which `reqsign` finds the profile.
const CONFIG: &str = "(profile)";

/// It remembers the session's token once it has renewed that.
pub struct Sso(SSOCredentialProvider);

impl Sso {
    pub fn new(address: Option<&str>) -> Self {
        let provider = SSOCredentialProvider::new().with_profile("default");
        Self(match address {
            Some(address) => provider.with_endpoint(format!("{address}/federation/credentials")),
            None => provider,
        })
    }

    /// `config` takes the place of the user's files. `reqsign` would read only one of those, and
    /// refuses lines that AWS's tools accept.
    pub async fn keys(&self, http: &Arc<Http>, config: String) -> Result<Option<Credential>> {
        let environment = http.environment().clone().with_variable("AWS_CONFIG_FILE", CONFIG);
        let context = context(http, &environment).with_file_read(Files { config });
        self.0.provide_credential(&context).await
    }
}

#[derive(Debug)]
struct Files {
    config: String,
}

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        // The only other file is the session's, in the home folder.
        Ok(if path == CONFIG { self.config.clone().into_bytes() } else { std::fs::read(path)? })
    }
}
