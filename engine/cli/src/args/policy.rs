//! The flags that hold a plan to policies.

use std::path::PathBuf;

use clap::Args;
use esker_project::policy::PolicySources;

#[derive(Args, Default)]
pub(crate) struct PolicyFlags {
    /// Check the plan against the conftest-style Rego policies in this folder, and exit with 3 if
    /// they deny it; may be repeated
    #[arg(long, value_name = "DIR")]
    policy: Vec<PathBuf>,
    /// Load the JSON and YAML files in this folder into the policies' `data`; may be repeated
    #[arg(long, value_name = "DIR", requires = "policy")]
    policy_data: Vec<PathBuf>,
    /// Evaluate this Rego package instead of `main`, or '*' for all packages; may be repeated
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
