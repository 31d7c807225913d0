//! What both hosts offer, and what their APIs have in common.

use std::time::Duration;

use async_trait::async_trait;
use esker_http::{Error, Http, Request, Response, Retry, Service};
use serde::de::DeserializeOwned;
use url::Url;

/// A pull or merge request as it is now.
pub(super) struct Standing {
    pub head: String,
    pub is_merged: bool,
}

#[async_trait]
pub(super) trait Api: Service + Send {
    /// "pull request" or "merge request".
    fn noun(&self) -> &'static str;
    fn longest_comment(&self) -> usize;
    fn token_variable(&self) -> &'static str;
    fn has_token(&self) -> bool;
    /// How a job gets a token that may comment.
    fn token_advice(&self) -> &'static str;
    fn http(&self) -> &Http;

    /// How long to wait, if this answer is a refusal for going too fast.
    fn rate_limit(&self, response: &Response) -> Option<Duration>;

    async fn request(&self, number: u64) -> Result<Standing, Error>;
    /// The requests whose merge made this commit.
    async fn merged_as(&self, commit: &str) -> Result<Vec<u64>, Error>;
    /// The open requests from this branch that are at this commit. Only GitHub has jobs that must ask.
    async fn opened_from(
        &self,
        _repository: &str,
        _branch: &str,
        _commit: &str,
    ) -> Result<Vec<u64>, Error> {
        Ok(Vec::new())
    }
    /// The id and body of each comment by the token's account.
    async fn own_comments(&self, number: u64) -> Result<Vec<(u64, String)>, Error>;

    /// A request that edits a comment, or adds one. It lacks its body.
    fn writing(&self, number: u64, comment: Option<u64>) -> Request;
    fn deleting(&self, number: u64, comment: u64) -> Request;
}

/// For [`Service::retry`]. A write is not repeated there, as a newer run may comment in the wait.
pub(super) fn retry(api: &dyn Api, request: &Request, response: &Response) -> Option<Retry> {
    let limited = api.rate_limit(response).map(|wait| Retry { wait: Some(wait), most: 5 });
    limited.or_else(|| Retry::usual(request, response)).filter(|_| request.is_repeatable())
}

pub(super) async fn get<T: DeserializeOwned>(api: &dyn Api, request: Request) -> Result<T, Error> {
    api.http().send(api, &request).await?.json()
}

/// Only the query of a `Link` is used, so the token goes nowhere but where the first page is.
pub(super) async fn list<T: DeserializeOwned>(
    api: &dyn Api,
    first: Request,
) -> Result<Vec<T>, Error> {
    let page = |request: &Request, response: &Response| {
        let next = response.header("Link").and_then(next_link).map(|link| {
            link.query_pairs()
                .fold(request.clone(), |next, (name, value)| next.query(&name, &value))
        });
        Ok((response.json()?, next))
    };
    api.http().pages(api, first.query("per_page", "100"), page).await
}

fn next_link(header: &str) -> Option<Url> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let (address, _) = links.find(|(_, parameters)| parameters.contains("rel=\"next\""))?;
    Url::parse(address).ok()
}
