//! `threefold_gateway_name` and `threefold_gateway_fqdn`: a node that forwards a domain's traffic.

use std::net::{IpAddr, SocketAddr};

use esker_provider::rule::located;
use esker_provider::validator::{matches, size};
use esker_provider::{
    Attr, Diagnostic, Object, Path, Plan, RequiresReplace, Result, SchemaBuilder, Type, Value,
    async_trait, integer, list, string,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::chain::records::Claim;
use crate::checks::{self, Findings, LONGEST_NAME, flag, no_nulls, note, output};
use crate::contracts::{
    Condition, Design, Found, Held, Kind, Ledger, Recovered, Solution, Survey, Tenant,
};
use crate::grid::Grid;
use crate::values::{attr, elements, parse, unless_zero};
use crate::wire::{Workload, label};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    name: String,
    node_id: u32,
    backends: Vec<String>,
    network_name: Option<String>,
    #[serde(alias = "tls_pass_through")]
    tls_passthrough: bool,
    fqdn: String,
    solution_type: String,
}

impl Inputs {
    fn design(&self, kind: &str, workload: &str, mut data: Json) -> Design {
        data["tls_passthrough"] = self.tls_passthrough.into();
        data["backends"] = json!(self.backends);
        if let Some(network) = &self.network_name {
            data["network"] = json!(network);
        }
        Design {
            metadata: label(
                kind,
                &self.name,
                &checks::project(&self.solution_type, "", &self.name),
            ),
            workloads: [(self.node_id, vec![Workload::new(workload, &self.name, "", data)])].into(),
            ..Design::default()
        }
    }

    pub fn by_name(&self) -> Design {
        let design = self.design("Gateway Name", "gateway-name-proxy", json!({"name": self.name}));
        Design { reserved_name: Some(self.name.clone()), ..design }
    }

    pub fn by_fqdn(&self) -> Design {
        self.design("Gateway Fqdn", "gateway-fqdn-proxy", json!({"fqdn": self.fqdn}))
    }

    async fn require_network(&self, survey: &mut Survey<'_>) -> Result<()> {
        let Some(network) = &self.network_name else { return Ok(()) };
        survey.network(self.node_id, network).await.map(drop)
    }
}

fn tenants(object: &Object) -> Result<Vec<Tenant>> {
    let Inputs { node_id: node, name, network_name, .. } = parse(object)?;
    Ok(Vec::from_iter(network_name.map(|network| Tenant { node, name, network })))
}

/// The attributes that both types have, and the gateway's workload.
fn recover<'a>(found: &'a Found, kind: &str, tls_flag: &str) -> Result<(Recovered, &'a Workload)> {
    let gateway = found.workloads().find(|(_, it)| it.kind == kind);
    let (node, gateway) = gateway.ok_or_else(|| found.lacks("gateway of this type"))?;
    let attributes = json!({
        "name": gateway.name,
        "node_id": node,
        "backends": gateway.list("backends"),
        "network_name": unless_zero(gateway.network()),
        tls_flag: unless_zero(&gateway.data["tls_passthrough"]),
        "solution_type": checks::solution_type_of(&found.label.project, "", &gateway.name),
    });
    Ok((Recovered { attributes, workloads: vec![gateway.name.clone()] }, gateway))
}

fn is_http_backend(backend: &str) -> bool {
    let Some(host) = backend.strip_prefix("http://") else { return false };
    let host = host.strip_suffix('/').unwrap_or(host);
    let address = host.parse().or_else(|_| format!("{host}:80").parse());
    address.is_ok_and(|it: SocketAddr| !IpAddr::to_canonical(&it.ip()).is_loopback())
}

fn check_backends(gateway: &Value, flag: &str) -> Findings {
    let passes_through = attr(gateway, flag);
    let (holds, words): (fn(&str) -> bool, _) = match passes_through.as_bool() {
        _ if passes_through.is_unknown() => return Findings::new(),
        Some(true) => (
            |it| it.parse::<SocketAddr>().is_ok(),
            format!("must be `ip:port`, because `{flag}` is true"),
        ),
        _ => (
            is_http_backend,
            "must be `http://ip` or `http://ip:port`, and not a loopback address".into(),
        ),
    };
    let backends = elements(gateway, &Path::root(), "backends").into_iter();
    let wrong = backends.filter(|(_, it)| it.as_str().is_some_and(|it| !holds(it)));
    wrong.map(|(place, _)| (place, words.clone())).collect()
}

fn schema(description: &str, name: Attr, tls_flag: &'static str) -> SchemaBuilder {
    let backends = list(Type::STRING).required().validator(size(1..)).validator(no_nulls());
    let network = checks::network_name().optional().modifier(RequiresReplace);
    SchemaBuilder::new(description)
        .attr("name", name.modifier(RequiresReplace))
        .attr(
            "node_id",
            checks::node_id().modifier(RequiresReplace).description("The id of the node that forwards the traffic."),
        )
        .attr("backends", backends.modifier(RequiresReplace).description("The addresses that traffic is forwarded to."))
        .attr("network_name", network.description("The name of a network on the node, for reaching private backends."))
        .attr(
            tls_flag,
            flag("Whether the backends terminate TLS instead of the node.").modifier(checks::replaces_if_sent()),
        )
        .attr("description", note("A description, stored only in the state."))
        .attr("solution_type", checks::solution_type("", "the gateway's name"))
        .attr("contract_id", output(integer(), "The contract on the node."))
        .attr("node_deployment_id", checks::node_contracts())
        .rule(located(
            ["backends", tls_flag],
            "must be consistent: backends must be `ip:port` with TLS passthrough, and `http://ip[:port]` without it",
            move |gateway| check_backends(gateway, tls_flag),
        ))
}

/// A node cannot change a gateway.
fn replace_unless_intact(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
    let Inputs { node_id, name, .. } = parse(prior)?;
    if ledger.condition(node_id, &name) == Condition::Intact {
        return Ok(());
    }
    plan.require_replace(
        "contract_id",
        "The gateway has failed, has lost its network, or has been changed since it was created.",
    )
}

pub(crate) struct Named;

#[async_trait]
impl Solution for Named {
    const KIND: Kind = Kind::NameGateway;

    fn schema() -> SchemaBuilder {
        let name = (checks::name(LONGEST_NAME).validator(matches("^[a-z0-9_]{3,}$"))).description(
            "The first label of the domain. A contract reserves it on the whole grid.",
        );
        schema(
            "Forwards traffic for a subdomain of the node's own domain.",
            name,
            "tls_passthrough",
        )
        .attr("fqdn", output(string(), "The fully qualified domain name."))
        .attr("name_contract_id", output(integer(), "The contract that reserves the name."))
    }

    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        prior: Option<&Object>,
    ) -> Result<Design> {
        let inputs: Inputs = parse(inputs)?;
        let mut design = inputs.by_name();
        if prior.is_some() {
            return Ok(design);
        }
        let config = survey.grid.node(inputs.node_id).public_config().await?;
        let domain = config.domain.filter(|it| !it.is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("Node {} has no domain", inputs.node_id))
                .on("node_id")
                .help("choose another node; a scheduler with `domain = true` finds a suitable one")
        })?;
        inputs.require_network(survey).await?;
        design.outputs.insert("fqdn".into(), format!("{}.{domain}", inputs.name).into());
        Ok(design)
    }

    fn observe(_: &Object, held: &Held) -> Result<Json> {
        let mut names = held.values().flat_map(|it| &it.workloads).map(|it| it.output("fqdn"));
        Ok(names.find(|it| !it.is_empty()).map_or(json!({}), |fqdn| json!({"fqdn": fqdn})))
    }

    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
        if ledger.name_contract.is_none() {
            plan.require_replace(
                "name_contract_id",
                "The gateway's name contract has been cancelled.",
            )?;
        }
        replace_unless_intact(plan, prior, ledger)
    }

    fn tenants(object: &Object) -> Result<Vec<Tenant>> {
        tenants(object)
    }

    async fn recover(grid: &Grid, found: &Found) -> Result<Recovered> {
        let (mut recovered, gateway) = recover(found, "gateway-name-proxy", "tls_passthrough")?;
        let name = Claim::Name(gateway.text("name").into());
        recovered.attributes["name_contract_id"] = grid.chain.own_holder(&name).await?.into();
        Ok(recovered)
    }
}

pub(crate) struct Fqdn;

#[async_trait]
impl Solution for Fqdn {
    const KIND: Kind = Kind::FqdnGateway;

    fn schema() -> SchemaBuilder {
        let name = checks::name(LONGEST_NAME).description("The name of the gateway's workload.");
        let fqdn = (string().required().modifier(RequiresReplace))
            .validator(matches(r"^([A-Za-z0-9_-]+\.)+[A-Za-z0-9_-]{2,}$"))
            .description("The domain, which must resolve to the node's address.");
        schema("Forwards traffic for a domain that you own.", name, "tls_pass_through")
            .attr("fqdn", fqdn)
    }

    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        prior: Option<&Object>,
    ) -> Result<Design> {
        let inputs: Inputs = parse(inputs)?;
        if prior.is_some() {
            return Ok(inputs.by_fqdn());
        }
        let config = survey.grid.node(inputs.node_id).public_config().await?;
        if config.ipv4.is_none_or(|it| it.is_empty()) {
            return Err(Diagnostic::error(format!(
                "Node {} has no public IPv4 address",
                inputs.node_id
            ))
            .on("node_id")
            .help("choose another node; a scheduler with `ipv4 = true` finds a suitable one"));
        }
        inputs.require_network(survey).await?;
        Ok(inputs.by_fqdn())
    }

    fn observe(_: &Object, _: &Held) -> Result<Json> {
        Ok(json!({}))
    }

    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
        replace_unless_intact(plan, prior, ledger)
    }

    fn tenants(object: &Object) -> Result<Vec<Tenant>> {
        tenants(object)
    }

    async fn recover(_: &Grid, found: &Found) -> Result<Recovered> {
        let (mut recovered, gateway) = recover(found, "gateway-fqdn-proxy", "tls_pass_through")?;
        recovered.attributes["fqdn"] = gateway.text("fqdn").into();
        Ok(recovered)
    }
}
