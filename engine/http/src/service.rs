//! What differs from one service to the next.

use std::time::Duration;

use async_trait::async_trait;
use esker_value::Diagnostic;

use crate::{Request, Response};

/// A decision to send a request again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// What the service asked for. With `None`, the wait doubles from 100 ms.
    pub wait: Option<Duration>,
    /// The most times that one request is sent again for this reason.
    pub most: u32,
}

impl Retry {
    /// For a failure of the connection or of the server.
    pub const FAILURE: Self = Self { wait: None, most: 3 };

    /// The usual rules. A 429, or a 503 with `Retry-After`, says that nothing was done, so any
    /// request is sent again. After any other failure of the server, only a repeatable one is.
    pub fn usual(request: &Request, response: &Response) -> Option<Self> {
        let wait = response.retry_after();
        match response.status() {
            429 => Some(Self { wait, most: 8 }),
            503 if wait.is_some() => Some(Self { wait, ..Self::FAILURE }),
            408 | 500 | 502..=504 if request.is_repeatable() => {
                Some(Self { wait, ..Self::FAILURE })
            }
            _ => None,
        }
    }
}

/// How one service signs requests, asks for retries and words its errors.
#[async_trait]
pub trait Service: Sync {
    /// What messages call it.
    fn name(&self) -> &'static str;

    /// Adds credentials. It runs before every attempt, so it is also the place to pace requests.
    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic>;

    /// After a 401 to `refused`: whether new credentials can be had, for one more attempt.
    async fn renew(&self, _refused: &Request) -> bool {
        false
    }

    /// Sees every answer, and says whether to send the request again.
    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        Retry::usual(request, response)
    }

    /// The service's own words in an answer that is no success.
    fn message(&self, response: &Response) -> String {
        response.text()
    }
}
