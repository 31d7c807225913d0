//! Which type of resource a contract belongs to. It is only ever one, or two resources could be
//! imported that each cancel the same contract.

use crate::wire::{Deployment, Label, Workload};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Cluster,
    Deployment,
    NameGateway,
    FqdnGateway,
    Network,
}

impl Kind {
    /// The label decides where it can, since a plain deployment may run K3s too.
    pub(super) fn of_label(label: &Label) -> Option<Self> {
        match label.kind.as_str() {
            "kubernetes" => Some(Self::Cluster),
            "vm" | "vm-light" => Some(Self::Deployment),
            "Gateway Name" => Some(Self::NameGateway),
            "Gateway Fqdn" => Some(Self::FqdnGateway),
            "network" | "network-light" => Some(Self::Network),
            _ => None,
        }
    }

    /// For a contract that another tool has labelled in its own way.
    pub(super) fn of_workloads(deployment: &Deployment) -> Option<Self> {
        [Self::Cluster, Self::Deployment, Self::NameGateway, Self::FqdnGateway, Self::Network]
            .into_iter()
            .find(|kind| deployment.workloads.iter().any(|it| kind.has(it)))
    }

    fn has(self, workload: &Workload) -> bool {
        let kind = workload.kind.as_str();
        match self {
            Self::Cluster => !workload.text("env.K3S_TOKEN").is_empty(),
            Self::Deployment => workload.is_machine() || matches!(kind, "zmount" | "zdb" | "qsfs"),
            Self::NameGateway => kind == "gateway-name-proxy",
            Self::FqdnGateway => kind == "gateway-fqdn-proxy",
            Self::Network => workload.is_network(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn workloads_sort_a_contract_with_an_unknown_label() {
        assert_eq!(Kind::of_label(&Label::parse("no JSON")), None);
        let of = |kinds: &[&str], data: serde_json::Value| {
            let workloads = kinds.iter().map(|it| Workload::new(it, "a", "", data.clone()));
            Kind::of_workloads(&Deployment { workloads: workloads.collect(), ..Default::default() })
        };
        assert_eq!(of(&["zmachine"], json!({"env": {"K3S_TOKEN": "t"}})), Some(Kind::Cluster));
        assert_eq!(of(&["network", "zmachine"], json!({})), Some(Kind::Deployment));
        assert_eq!(of(&["gateway-fqdn-proxy"], json!({})), Some(Kind::FqdnGateway));
        assert_eq!(of(&["network-light"], json!({})), Some(Kind::Network));
        assert_eq!(of(&["volume"], json!({})), None);
    }
}
