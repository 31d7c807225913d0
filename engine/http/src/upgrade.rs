//! Turning a request into a connection of another protocol, such as a WebSocket.

use reqwest::{StatusCode, Upgraded};

use crate::{Error, Http, Request, Response};

impl Http {
    /// Sends a request that asks for an upgrade, once, and gives the answer and the connection.
    /// `token` becomes the whole query, and no error shows it.
    #[doc(hidden)]
    pub async fn upgrade(
        &self,
        service: &'static str,
        request: Request,
        token: Option<&str>,
    ) -> Result<(Response, Upgraded), Error> {
        let request = token.into_iter().fold(request, Request::conceal);
        let failed = |error| Error::transport(service, &request, error);
        let mut sent = request.clone();
        sent.url.set_query(token);
        let mut answer = self.builder(&sent).await?.send().await.map_err(failed)?;
        let mut response = Response::new(&mut answer, (service, request.to_string()), Vec::new());
        if response.status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok((response, answer.upgrade().await.map_err(failed)?));
        }
        // The start of a refusal is all that an error shows.
        response.body = answer.chunk().await.map_err(failed)?.unwrap_or_default().into();
        let message = response.text();
        Err(Error::refused(response, &message, &request))
    }
}
