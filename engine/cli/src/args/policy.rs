//! The flags that hold a plan to policies.

use std::path::PathBuf;

use clap::Args;
use esker_project::policy::PolicySources;

#[derive(Args, Default)]
pub(crate) struct PolicyFlags {
    /// Exit with 3 if conftest's Rego rules in this folder deny the plan; may be repeated
    #[arg(long, value_name = "DIR")]
    policy: Vec<PathBuf>,
    /// More JSON and YAML files for the policies' `data`; may be repeated
    #[arg(long, value_name = "DIR", requires = "policy")]
    policy_data: Vec<PathBuf>,
    /// Ask this package and not `main`, or with '*' all; may be repeated
    #[arg(long, value_name = "NAME", requires = "policy")]
    policy_namespace: Vec<String>,
}

impl PolicyFlags {
    pub fn sources(&self) -> PolicySources {
        let Self { policy, policy_data, policy_namespace } = self;
        PolicySources {
            rules: policy.clone(),
            data: policy_data.clone(),
            packages: policy_namespace.clone(),
        }
    }
}
