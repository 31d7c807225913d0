//! Gives `reqsign` Esker's HTTP client, and the variables, files and commands of an `Environment`.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use esker_http::{Http, Request, Response};
use esker_value::Environment;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Env, Error, FileRead, HttpSend, Result,
};

use crate::crypto::Crypto;
use crate::sending::{Unsigned, send};
use crate::system::{run, user_path};

pub fn context(http: &Arc<Http>, environment: &Environment) -> Context {
    let adapter = Adapter { http: http.clone(), environment: environment.clone() };
    Context::new()
        .with_crypto(Crypto)
        .with_env(adapter.clone())
        .with_file_read(adapter.clone())
        .with_command_execute(adapter.clone())
        .with_http_send(adapter)
}

#[derive(Clone)]
struct Adapter {
    http: Arc<Http>,
    environment: Environment,
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.environment.fmt(f)
    }
}

impl Env for Adapter {
    fn var(&self, key: &str) -> Option<String> {
        self.environment.text(key).map(Into::into)
    }

    fn vars(&self) -> HashMap<String, String> {
        let variables = self.environment.variables();
        variables.filter_map(|it| Some((it.0.to_str()?.into(), it.1.to_str()?.into()))).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.environment.home().map(Into::into)
    }
}

impl FileRead for Adapter {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(user_path(&self.environment, path))
            .map_err(|error| Error::config_invalid(format!("cannot read {path}: {error}")))
    }
}

impl CommandExecute for Adapter {
    async fn command_execute(&self, program: &str, args: &[&str]) -> Result<CommandOutput> {
        let mut command = self.environment.command(program);
        command.args(args);
        let output = run(command).await.map_err(|error| {
            Error::command_unavailable(format!("cannot run {program}: {error}"))
        })?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

impl HttpSend for Adapter {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        let url = url::Url::parse(&head.uri.to_string())
            .map_err(|error| Error::config_invalid(format!("an address is invalid: {error}")))?;
        // Asking twice for a token does no harm.
        let mut request = Request::to(head.method, url).bytes(body.into()).repeatable(true);
        for (name, value) in head.headers.iter().filter(|it| it.0 != "content-length") {
            request = request.header(name.as_str(), value.to_str()?);
        }
        match send(&self.http, &Unsigned("the sign-in service"), &request).await {
            Ok(response) => converted(&response),
            Err(error) => match error.response() {
                Some(response) => converted(response),
                None => Err(Error::unexpected(format!("{error:?}"))),
            },
        }
    }
}

fn converted(response: &Response) -> Result<http::Response<Bytes>> {
    let body = Bytes::copy_from_slice(response.bytes());
    Ok(http::Response::builder().status(response.status()).body(body)?)
}
