//! Reaching a Kubernetes API server as a kubeconfig says.

mod entry;
mod kubeconfig;
mod login;
mod user;

use std::sync::Arc;

use esker_http::{Endpoint, Error, Http, Request, Response, Retry, Service, Tls};
use esker_provider::{Environment, Result, async_trait};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::spawn_blocking;

pub use self::kubeconfig::Choice;
use self::kubeconfig::Context;
use self::user::{Credentials, User};

/// A choice of kubeconfig and context. Nothing is read until it is needed.
#[derive(Deserialize)]
pub struct Cluster {
    config_path: Option<String>,
    context: Option<String>,
    #[serde(skip)]
    access: OnceCell<Access>,
}

pub struct Access {
    pub server: Endpoint,
    /// The context's.
    pub namespace: String,
    tls: Tls,
    user: Arc<User>,
    session: Mutex<Option<Arc<Session>>>,
}

/// One reading of the user's credentials. A certificate belongs to a connection, so each reading
/// has connections of its own.
struct Session {
    http: Http,
    credentials: Credentials,
    /// In Unix seconds.
    expiry: Option<i64>,
}

impl Cluster {
    pub async fn access(&self, environment: &Environment) -> Result<&Access> {
        let (path, context) = (self.config_path.clone(), self.context.clone());
        let access = || async {
            let environment = environment.clone();
            let choice = Choice {
                files: kubeconfig::paths(&environment, path)?,
                context,
                ..Choice::default()
            };
            spawn_blocking(move || Access::new(&environment, choice)).await?
        };
        self.access.get_or_try_init(access).await
    }
}

impl Access {
    /// Reads the kubeconfig. It runs no login command yet.
    pub fn new(environment: &Environment, choice: Choice) -> Result<Self> {
        let Context { server, namespace, tls, user } = kubeconfig::load(environment, choice)?;
        Ok(Self { server, namespace, tls, user: user.into(), session: Mutex::default() })
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.user.entry.environment
    }

    /// If the server refuses the credentials, this reads them again and tries any new ones.
    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        let session = self.session(None).await?;
        let refusal = match session.http.send(&*session, request).await {
            Err(error) if error.status() == Some(401) => error,
            answer => return answer,
        };
        match self.session(Some(&session)).await {
            Ok(renewed) if renewed.credentials != session.credentials => {
                let answer = renewed.http.send(&*renewed, request).await;
                answer.map_err(|error| if refusal.may_have_acted() { refusal } else { error })
            }
            _ => Err(refusal),
        }
    }

    async fn session(&self, refused: Option<&Arc<Session>>) -> Result<Arc<Session>> {
        let mut current = self.session.lock().await;
        let is_usable = |it: &&Arc<Session>| {
            refused.is_none_or(|refused| !Arc::ptr_eq(it, refused))
                && it.expiry.is_none_or(|expiry| Timestamp::now().as_second() < expiry)
        };
        if let Some(session) = current.as_ref().filter(is_usable) {
            return Ok(session.clone());
        }
        let user = self.user.clone();
        let (credentials, expiry) = spawn_blocking(move || user.credentials()).await??;
        let http = Http::with_tls(
            self.environment(),
            Tls { identity: credentials.identity.clone(), ..self.tls.clone() },
        );
        Ok(current.insert(Arc::new(Session { http, credentials, expiry })).clone())
    }
}

#[async_trait]
impl Service for Session {
    fn name(&self) -> &'static str {
        "Kubernetes"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(match &self.credentials.token {
            Some(token) => request.bearer(token),
            None => request,
        })
    }

    /// A body that does not fit the CRD gets a 500, which no retry mends.
    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        Retry::usual(request, response).filter(|_| !is_misfit(response))
    }

    fn message(&self, response: &Response) -> String {
        let status = response.json::<Json>().unwrap_or_default();
        status["message"].as_str().map_or_else(|| response.text(), String::from)
    }
}

pub fn is_misfit(response: &Response) -> bool {
    response.status() == 500 && response.text().contains("failed to create typed patch object")
}
