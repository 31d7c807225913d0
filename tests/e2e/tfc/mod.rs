//! The provider `tfc` against its simulator, and `esker convert`.

mod collections;
mod convert;
mod deletion;
mod faults;
mod lifecycle;
mod listing;
mod sources;
mod validation;

use std::ops::Deref;

use esker_simulator::Server;
use esker_simulator::tfc::{Hcp, Record, TOKEN};
use serde_json::Value as Json;

use crate::project::{Project, Run};

/// Sets every attribute that needs no provider block, and refers to everything by name.
const EVERYTHING: &str = r#"
    description        = "All of it"
    allow_destroy_plan = false
    apply_method       = "auto"
    apply_run_trigger  = "auto"
    execution_mode     = "agent"
    working_directory  = "infra"
    terraform_version  = "1.8.2"
    agent_pool         = { name = "on-site" }
    project            = { name = "platform" }
    ssh_key            = { name = "modules" }
    version_control = {
      repository = "acme/infra", o_auth_token_id = "ot-1", branch = "main"
      speculative_plans = false, enable_file_triggers = true, trigger_prefixes = ["modules"]
    }
    tags                  = ["Web", "api"]
    terraform_variables   = [{ name = "sizes", value = "[1, 2]", hcl = true, description = "Sizes" }]
    environment_variables = [{ name = "KEY", value = local.value, sensitive = true }]
    variable_sets         = [{ name = "proxies" }]
    run_triggers          = [{ name = "upstream" }]
    team_access           = [{ team = { name = "auditors" }, access = "custom", custom = { runs = "plan", sentinel = "read" } }]
    remote_state_sharing  = { workspaces = [{ name = "upstream" }] }
    run_tasks             = [{ name = "scanner", stage = "pre_plan", enforcement_level = "mandatory" }]
    notifications = [
      { name = "hook", type = "generic", url = local.url, token = local.token },
      { name = "mail", type = "email", email_users = ["grace@example.com", "ada@example.com"], triggers = ["run:created", "run:errored"] },
    ]
"#;

/// They are in a file of their own, since an error quotes the line that it is about.
const SECRETS: &str = r#"locals {
    value       = "hidden-value"
    token       = "hidden-token"
    url         = "https://hidden-url.invalid/"
    failing_url = "https://hidden-unreachable.invalid/"
}"#;

/// A project beside a simulator, which has one workspace already: `upstream`.
struct Bench {
    project: Project,
    hcp: Server<Hcp>,
}

impl Deref for Bench {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

fn workspace(arguments: &str) -> String {
    format!(
        "resource \"tfc_workspace\" \"app\" {{\norganization = \"acme\"\nname = \"app\"\n{arguments}\n}}\n"
    )
}

impl Bench {
    /// `arguments` are those of the workspace `app`, beyond its organization and name.
    fn new(arguments: &str) -> Self {
        Self::without_token(arguments).env("TFE_TOKEN", TOKEN)
    }

    fn without_token(arguments: &str) -> Self {
        let mut hcp = Hcp::default();
        hcp.rate_limit = 100_000;
        hcp.add("workspaces", "upstream");
        let hcp = Server::start(hcp);
        let project = Project::new(&workspace(arguments))
            .env("TFE_ADDRESS", &hcp.url())
            .env("ESKER_POLL_INTERVAL", "0.01");
        project.write("secrets.tf", SECRETS);
        Self { project, hcp }
    }

    fn applied(arguments: &str) -> Self {
        let bench = Self::new(arguments);
        bench.converge();
        bench
    }

    fn env(self, name: &str, value: &str) -> Self {
        Self { project: self.project.env(name, value), ..self }
    }

    fn configure(&self, arguments: &str) {
        self.write("main.tf", workspace(arguments));
    }

    /// Applies, checks that the next plan is empty, and gives the writes that it took.
    #[track_caller]
    fn converge(&self) -> Vec<String> {
        self.hcp.take_requests();
        self.apply("").never_says("hidden-");
        self.assert_no_changes("");
        self.writes()
    }

    #[track_caller]
    fn change_to(&self, arguments: &str) -> Vec<String> {
        self.configure(arguments);
        self.converge()
    }

    #[track_caller]
    fn fails(&self, command: &str, phrases: &[&str]) -> Run {
        self.run(&format!("{command} -auto-approve"))
            .error(phrases)
            .never_says("hidden-")
            .never_says(TOKEN)
    }

    /// The requests but GETs since the last look, with no prefix and no digits.
    fn writes(&self) -> Vec<String> {
        let requests = self.hcp.take_requests().into_iter().filter(|it| it.method != "GET");
        requests
            .map(|it| it.line().replace("/api/v2", "").replace(|c: char| c.is_ascii_digit(), ""))
            .collect()
    }

    #[track_caller]
    fn remote(&self, kind: &str, name: &str) -> Record {
        self.hcp.with(|hcp| hcp.named(kind, name).clone())
    }

    fn count(&self, kind: &str) -> usize {
        self.hcp.with(|hcp| hcp.all(kind).len())
    }

    /// Changes an attribute behind Esker's back.
    fn tamper(&self, kind: &str, name: &str, attribute: &str, value: impl Into<Json>) {
        self.hcp.with(|hcp| hcp.named(kind, name).attributes[attribute] = value.into());
    }

    fn stored(&self) -> Json {
        self.state_json()["resources"][0]["instances"][0]["attributes"].clone()
    }

    /// Starts afresh, with the service as it is.
    fn lose_state(&self) {
        std::fs::remove_file(self.path("esker.db")).unwrap();
    }

    /// Checks that the service has what `EVERYTHING` asks for, and nothing twice.
    #[track_caller]
    fn assert_has_everything(&self) {
        let kinds = ["workspaces", "vars", "run-triggers", "team-workspaces", "workspace-tasks"];
        assert_eq!(kinds.map(|kind| self.count(kind)), [2, 2, 1, 1, 1]);
        assert_eq!(self.count("notification-configurations"), 2);
        let app = self.remote("workspaces", "app");
        assert_eq!(app.attributes["tag-names"], serde_json::json!(["web", "api"]));
        assert_eq!(app.ids("ssh-key"), [self.remote("ssh-keys", "modules").id]);
        assert_eq!(app.ids("remote-state-consumers"), [self.remote("workspaces", "upstream").id]);
        assert_eq!(self.remote("varsets", "proxies").ids("workspaces"), [app.id]);
        assert_eq!(self.remote("vars", "KEY").attributes["value"], "hidden-value");
        assert_eq!(
            self.remote("notification-configurations", "hook").attributes["token"],
            "hidden-token"
        );
    }
}
