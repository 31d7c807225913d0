//! The `provider` block, with the environment and the defaults behind it.

use std::time::Duration;

use esker_http::Endpoint;
use esker_provider::validator::{each, one_of, predicate, size};
use esker_provider::{
    Attr, Diagnostic, Environment, Object, Result, SchemaBuilder, Type, list, string,
};
use serde::Deserialize;

use crate::checks::{no_effect, no_nulls, text};
use crate::identity::{Identity, KeyType, seed_of};
use crate::socket::Address;

const NETWORKS: [(&str, &str); 4] =
    [("dev", "dev.grid.tf"), ("qa", "qa.grid.tf"), ("test", "test.grid.tf"), ("main", "grid.tf")];
const SECRET: &str = "must be an English BIP-39 phrase, or `0x` and 64 hex digits";
const LONGEST_TIMEOUT: u64 = 3600;

pub(crate) fn schema() -> SchemaBuilder {
    let urls = |description: &str| -> Attr {
        let urls = list(Type::STRING).optional().validator(size(1..)).validator(no_nulls());
        urls.description(description)
    };
    let socket = || each(text("must be a ws:// or wss:// URL", |it| Address::parse(it).is_ok()));
    let web = text("must be an http:// or https:// URL", |it| Endpoint::parse(it, "").is_ok());
    let is_timeout = |it: &str| it.parse().is_ok_and(|it| (1..=LONGEST_TIMEOUT).contains(&it));
    SchemaBuilder::new("The ThreeFold Grid.")
        .attr(
            "mnemonic",
            string()
                .optional()
                .sensitive()
                .validator(predicate(SECRET, |it| {
                    it.as_str().is_some_and(|it| it.is_empty() || seed_of(it).is_some())
                }))
                .description("The account's secret phrase or seed. Defaults to `MNEMONIC`."),
        )
        .attr(
            "key_type",
            string()
                .default("sr25519")
                .validator(one_of(["sr25519", "ed25519"]))
                .description("The type of key that the account's twin was created with."),
        )
        .attr(
            "network",
            string().optional().validator(one_of(NETWORKS.map(|(name, _)| name))).description(
                "The ThreeFold network, which determines the default URLs. Defaults to `NETWORK`, then `dev`.",
            ),
        )
        .attr("substrate_url", urls("The URLs of TFChain nodes, tried in order.").validator(socket()))
        .attr("relay_url", urls("The URLs of RMB relays, tried in order.").validator(socket()))
        .attr("proxy_url", urls("The URLs of Grid Proxy servers, tried in order.").validator(each(web)))
        .attr(
            "graphql_url",
            list(Type::STRING)
                .optional()
                .validator(no_effect("it has no effect"))
                .description("Esker does not use a GraphQL server."),
        )
        .attr(
            "rmb_timeout",
            string()
                .optional()
                .validator(text(
                    format!("must be a whole number of seconds from 1 to {LONGEST_TIMEOUT}"),
                    is_timeout,
                ))
                .description(
                    "The timeout for one call to a node, in seconds. Defaults to 60.",
                ),
        )
}

#[derive(Deserialize)]
struct Block {
    mnemonic: Option<String>,
    key_type: KeyType,
    network: Option<String>,
    substrate_url: Option<Vec<String>>,
    relay_url: Option<Vec<String>>,
    proxy_url: Option<Vec<String>>,
    rmb_timeout: Option<String>,
}

pub(crate) struct Settings {
    /// A plan that only creates needs none.
    pub identity: Option<Identity>,
    pub chains: Vec<Address>,
    pub relays: Vec<Address>,
    pub proxies: Vec<Endpoint>,
    pub timeout: Duration,
}

impl Settings {
    pub fn new(block: &Object, environment: &Environment) -> Result<Self> {
        Self::resolve(block.parse()?, environment)
    }

    fn resolve(block: Block, environment: &Environment) -> Result<Self> {
        let first = |own: Option<String>, variable| {
            own.filter(|it| !it.is_empty()).or_else(|| environment.text(variable).map(String::from))
        };
        let seed = first(block.mnemonic, "MNEMONIC")
            .map(|it| seed_of(&it).ok_or_else(|| Diagnostic::error(format!("MNEMONIC {SECRET}"))));
        let network = first(block.network, "NETWORK").unwrap_or("dev".into());
        let (_, domain) = NETWORKS.iter().find(|(name, _)| *name == network).ok_or_else(|| {
            Diagnostic::error(format!("NETWORK is {network:?}, which is not a ThreeFold network"))
                .help("set NETWORK, or the provider's `network`, to `dev`, `qa`, `test` or `main`")
        })?;
        let urls = |own: Option<Vec<String>>, defaults: &[&str]| {
            own.unwrap_or_else(|| defaults.iter().map(|it| it.replace("{}", domain)).collect())
        };
        let sockets =
            |urls: Vec<String>| -> Result<_> { urls.iter().map(|it| Address::parse(it)).collect() };
        let chains = urls(block.substrate_url, &["wss://tfchain.{}/ws", "wss://tfchain.02.{}/ws"]);
        let proxies = urls(block.proxy_url, &["https://gridproxy.{}/", "https://gridproxy.02.{}/"]);
        let proxies = proxies.iter().map(|it| Endpoint::parse(it, "`proxy_url`"));
        Ok(Self {
            identity: seed.map(|seed| Identity::new(seed?, block.key_type)).transpose()?,
            chains: sockets(chains)?,
            relays: sockets(urls(block.relay_url, &["wss://relay.{}"]))?,
            proxies: proxies.collect::<Result<_>>()?,
            timeout: Duration::from_secs(block.rmb_timeout.map_or(Ok(60), |it| it.parse())?),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_comes_before_the_environment_and_a_list_replaces_its_default() {
        let resolve = |mut block: serde_json::Value, network: Option<&str>| {
            block["key_type"] = "sr25519".into();
            let environment =
                Environment::new("/", []).with_variable("NETWORK", network.unwrap_or_default());
            let settings = Settings::resolve(serde_json::from_value(block).unwrap(), &environment);
            let settings = settings.unwrap();
            (Vec::from_iter(settings.chains.into_iter().map(|it| it.host)), settings.proxies.len())
        };
        assert_eq!(resolve(json!({}), None).0, ["tfchain.dev.grid.tf", "tfchain.02.dev.grid.tf"]);
        assert_eq!(resolve(json!({}), Some("qa")).0[0], "tfchain.qa.grid.tf");
        assert_eq!(resolve(json!({"network": "main"}), Some("qa")).0[0], "tfchain.grid.tf");
        let own = resolve(json!({"substrate_url": ["ws://127.0.0.1:1"]}), None);
        assert_eq!(own, (vec!["127.0.0.1".to_owned()], 2));
    }
}
