//! Reaching a Kubernetes API server as a kubeconfig says.

mod kubeconfig;
mod login;

use std::sync::Arc;

use esker_http::{Endpoint, Http, Request, Response, Retry, Service};
use esker_provider::{Result, async_trait};
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::spawn_blocking;

use self::login::Login;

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
    pub http: Http,
    /// The context's.
    pub namespace: String,
    token: Mutex<Option<String>>,
    login: Option<Arc<Login>>,
}

impl Cluster {
    pub async fn access(&self) -> Result<&Access> {
        let (path, context) = (self.config_path.clone(), self.context.clone());
        let load = || kubeconfig::load(path, context);
        self.access.get_or_try_init(|| async { spawn_blocking(load).await? }).await
    }
}

#[async_trait]
impl Service for Access {
    fn name(&self) -> &'static str {
        "Kubernetes"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(match &*self.token.lock().await {
            Some(token) => request.bearer(token),
            None => request,
        })
    }

    /// A token from a command lasts only minutes.
    async fn renew(&self, refused: &Request) -> bool {
        let (Some(login), mut token) = (self.login.clone(), self.token.lock().await) else {
            return false;
        };
        let sent = refused.header_value("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        if token.as_deref() == sent {
            let Ok(Ok(credential)) = spawn_blocking(move || login.run()).await else {
                return false;
            };
            *token = credential.token;
        }
        true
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
