//! Grid Proxy, an index of nodes and contracts that lags behind the chain. Also the hub, for the
//! checksums of flists.

use std::collections::BTreeSet;

use esker_http::{Endpoint, Http, Method, Request, Service};
use esker_provider::{Diagnostic, Environment, Result, async_trait};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::socket::first_working;

pub(crate) type Filter = Vec<(&'static str, String)>;

pub(crate) const PAGE_SIZE: usize = 50;
/// The features by which the proxy knows each kind of node.
pub(crate) const FULL_NODES: &str = "zmachine,network";
pub(crate) const LIGHT_NODES: &str = "zmachine-light,network-light";

pub(crate) struct Proxy {
    http: Http,
    endpoints: Vec<Endpoint>,
}

/// A service that asks for no credentials.
struct Public(&'static str);

#[async_trait]
impl Service for Public {
    fn name(&self) -> &'static str {
        self.0
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(request)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    pub node_id: u32,
    #[serde(default)]
    pub public_config: crate::node::PublicConfig,
}

#[derive(Deserialize)]
struct Contract {
    contract_id: u64,
    details: serde_json::Value,
}

impl Proxy {
    pub fn new(environment: &Environment, endpoints: Vec<Endpoint>) -> Self {
        Self { http: Http::new(environment), endpoints }
    }

    async fn page<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &Filter,
        page: usize,
    ) -> Result<Vec<T>> {
        let (size, page) = (&PAGE_SIZE.to_string(), &page.to_string());
        first_working(&self.endpoints, |endpoint| async move {
            let start =
                endpoint.request(Method::GET, &[path]).query("size", size).query("page", page);
            let request = filter.iter().fold(start, |it, (name, value)| it.query(name, value));
            let response = self.http.send(&Public("Grid Proxy"), &request).await?;
            Ok(response.json::<Option<Vec<T>>>()?.unwrap_or_default())
        })
        .await
    }

    /// The first page of nodes that are up and healthy, have the features, and pass the filter.
    pub async fn nodes(&self, features: &str, filter: Filter) -> Result<Vec<Listing>> {
        let always = vec![
            ("status", "up".into()),
            ("healthy", "true".into()),
            ("features", features.into()),
        ];
        self.page("nodes", &[always, filter].concat(), 1).await
    }

    /// A twin's live contracts whose deployments have this metadata, on one node or on all.
    pub async fn contracts(
        &self,
        twin: u32,
        node: Option<u32>,
        metadata: &str,
    ) -> Result<Vec<u64>> {
        let mut filter = vec![("deployment_data", metadata.into())];
        filter.extend(node.map(|node| ("node_id", node.to_string())));
        let found = self.live_contracts(twin, filter).await?;
        let alike = found.iter().filter(|it| it.details["deployment_data"] == metadata);
        Ok(alike.map(|it| it.contract_id).collect())
    }

    /// All of a twin's live contracts for deployments.
    pub async fn node_contracts(&self, twin: u32) -> Result<BTreeSet<u64>> {
        let found = self.live_contracts(twin, vec![("type", "node".into())]).await?;
        Ok(found.iter().map(|it| it.contract_id).collect())
    }

    async fn live_contracts(&self, twin: u32, mut filter: Filter) -> Result<Vec<Contract>> {
        filter.extend([("twin_id", twin.to_string()), ("state", "Created,GracePeriod".into())]);
        let mut all = Vec::new();
        for page in 1.. {
            let found = self.page::<Contract>("contracts", &filter, page).await?;
            let is_last = found.len() < PAGE_SIZE;
            all.extend(found);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    pub async fn verify_flist(&self, flist: &str, checksum: &str) -> Result<()> {
        let request =
            Endpoint::parse(&format!("{flist}.md5"), "`flist`")?.request(Method::GET, &[]);
        let found = self.http.send(&Public("the flist's hub"), &request).await?.text();
        if found.trim().eq_ignore_ascii_case(checksum) {
            return Ok(());
        }
        let found: String = found.trim().chars().take(64).collect();
        Err(Diagnostic::error(format!("`flist_checksum` does not match the checksum of {flist}"))
            .detail(format!("the hub reports {found:?}")))
    }
}
