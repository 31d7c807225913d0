//! Fetching what lies at an address that a service gave, which may redirect and may be large.

use std::fs::File;
use std::io::{Seek, Write};
use std::time::Duration;

use esker_value::Diagnostic;
use url::Url;

use crate::client::backoff;
use crate::{Error, Http, Request, Response, Retry, Service};

const MOST_REDIRECTS: usize = 10;
const LARGEST_DOWNLOAD: u64 = 4 << 30;
/// A download has no deadline while its bytes keep coming.
const NO_DEADLINE: Duration = Duration::from_secs(24 * 3600);

/// Is told the bytes so far, and the total if that is known.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

impl Http {
    /// Gives the answer, and the address that it came from in the end. `service` authorizes each
    /// step by itself, so it can keep credentials to their host.
    pub async fn get(&self, service: &dyn Service, url: Url) -> Result<(Url, Response), Error> {
        following(url, |request| async move { self.send(service, &request).await }).await
    }

    /// Puts the body into `file`. After a failure on the way, it starts again.
    pub async fn download(
        &self,
        service: &dyn Service,
        url: Url,
        file: &File,
        progress: Progress<'_>,
    ) -> Result<(), Error> {
        let attempts = |request| async move {
            let (request, mut retries) = (service.authorize(request).await?, 0);
            loop {
                match self.stream(service, &request, file, progress).await {
                    Err((_, Some(retry))) if retries < retry.most => {
                        tokio::time::sleep(backoff(retries)).await;
                        retries += 1;
                    }
                    outcome => return outcome.map_err(|(error, _)| error),
                }
            }
        };
        following(url, attempts).await.map(drop)
    }

    async fn stream(
        &self,
        service: &dyn Service,
        request: &Request,
        mut file: &File,
        progress: Progress<'_>,
    ) -> Result<(), (Error, Option<Retry>)> {
        let fatal = |problem: Diagnostic| (Error::from(problem), None);
        let broken =
            |error| (Error::transport(service.name(), request, error), Some(Retry::FAILURE));
        let stalled = |_| {
            let error = Diagnostic::error(format!("{} stalled during {request}", service.name()));
            (Error::from(error), Some(Retry::FAILURE))
        };
        let unwritable =
            |error| fatal(Diagnostic::error(format!("Cannot save a download: {error}")));
        let patience = self.timeout().map_err(fatal)?;
        let sending = self.builder(request).await.map_err(fatal)?.timeout(NO_DEADLINE).send();
        let answer = tokio::time::timeout(patience, sending).await.map_err(stalled)?;
        let mut answer = answer.map_err(broken)?;
        if !answer.status().is_success() {
            let response =
                Response::new(&mut answer, (service.name(), request.to_string()), Vec::new());
            let retry = service.retry(request, &response);
            return Err((Error::refused(response, "", request), retry));
        }
        file.set_len(0).and_then(|()| file.rewind()).map_err(unwritable)?;
        let (total, mut done) = (answer.content_length(), 0);
        loop {
            if done.max(total.unwrap_or(0)) > LARGEST_DOWNLOAD {
                let limit = LARGEST_DOWNLOAD >> 30;
                return Err(fatal(Diagnostic::error(format!(
                    "{request} exceeds the limit of {limit} GiB"
                ))));
            }
            progress(done, total);
            let chunk = tokio::time::timeout(patience, answer.chunk()).await.map_err(stalled)?;
            let Some(chunk) = chunk.map_err(broken)? else { return Ok(()) };
            file.write_all(&chunk).map_err(unwritable)?;
            done += chunk.len() as u64;
        }
    }
}

async fn following<T, F: Future<Output = Result<T, Error>>>(
    mut url: Url,
    attempt: impl Fn(Request) -> F,
) -> Result<(Url, T), Error> {
    for _ in 0..=MOST_REDIRECTS {
        let request = Request::get(url.clone());
        let error = match attempt(request.clone()).await {
            Ok(answer) => return Ok((url, answer)),
            Err(error) => error,
        };
        let redirect = error.response().filter(|response| response.status.is_redirection());
        let next = redirect.and_then(|response| url.join(response.header("Location")?).ok());
        url = match next.ok_or(error)? {
            next if url.scheme() == "https" && next.scheme() != "https" => {
                return Err(
                    Diagnostic::error(format!("{request} redirects away from https")).into()
                );
            }
            next => next,
        };
    }
    Err(Diagnostic::error(format!("{} redirects too many times", Request::get(url))).into())
}
