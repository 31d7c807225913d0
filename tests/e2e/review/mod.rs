//! `esker review`, `esker why` and `apply -expect`.

mod base;
mod causes;
mod copies;
mod digest;
mod drift;
mod fitting;
mod foreign;
mod gates;
mod layout;
mod noise;
mod pairs;
mod policies;
mod text;

use regex::Regex;

use crate::project::{Project, Run};

impl Project {
    /// Applies what the folder holds, and then gives it another `main.tf`.
    fn then(self, hcl: &str) -> Self {
        self.apply("");
        self.write("main.tf", hcl);
        self
    }

    /// Applies, and then replaces each of some texts in `main.tf`.
    fn edited(self, edits: &[(&str, &str)]) -> Self {
        self.apply("");
        self.edit("main.tf", edits);
        self
    }

    #[track_caller]
    fn edit(&self, file: &str, edits: &[(&str, &str)]) {
        let replace = |text: String, (old, new): &(&str, &str)| {
            assert!(text.contains(old), "no {old:?} in\n{text}");
            text.replace(old, new)
        };
        self.write(file, edits.iter().fold(self.read(file), replace));
    }

    /// Makes what the folder holds the branch `main`, and starts another.
    fn branch_off(&self) {
        self.write(".gitignore", "esker.db*\n*.plan\nservice/\n");
        for line in
            ["init -b main", "add --all", "commit --allow-empty -m base", "switch -c change"]
        {
            self.git(line);
        }
    }

    /// The Markdown, with what differs from run to run masked.
    #[track_caller]
    fn review(&self, arguments: &str) -> String {
        masked(&self.run(&format!("review {arguments}")).success())
    }
}

fn masked(run: &Run) -> String {
    let text = run.to_string();
    let text = text.split("-----\n").nth(1).unwrap().trim_end_matches("----- stderr ");
    let masks = [
        ("`[0-9a-f]{16}`", "`[DIGEST]`"),
        ("`[0-9a-f]{7}`", "`[COMMIT]`"),
        ("\\b(id|etag)-[0-9]+", "$1-N"),
        ("\"n[0-9]+\"", "\"nN\""),
    ];
    masks.iter().fold(text.to_owned(), |text, (pattern, mask)| {
        Regex::new(pattern).unwrap().replace_all(&text, *mask).into_owned()
    })
}

/// A cluster, pools that are built on it, one that only names it, and many alike.
const ESTATE: &str = r#"variable "region" {}

locals {
  tags = { team = "web" }
}

resource "lab_thing" "cluster" {
  name = "prod"
  kind = var.region
}

resource "lab_thing" "pool" {
  for_each = toset(["web", "batch"])
  name     = each.key
  kind     = lab_thing.cluster.id
}

resource "lab_thing" "db" {
  name = "${lab_thing.cluster.name}-db"
  note = jsonencode({ keep = { days = 30, copies = 2 } })
}

resource "lab_node" "gw" {
  name = "gateway"
}

resource "terraform_data" "team" {
  count = 6
  input = merge(local.tags, { number = count.index })
}

resource "lab_node" "old" {
  name = "retired"
}

output "cluster" {
  value = lab_thing.cluster.id
}
"#;

fn estate() -> Project {
    let project = Project::lab(ESTATE);
    project.write("prod.auto.tfvars", "# Where it runs.\nregion = \"us-central-dfw-1\"\n");
    project
}

/// Edits the region, a tag and a JSON field, and moves, removes and adds a block.
fn change_estate(project: &Project) {
    project.edit("prod.auto.tfvars", &[("dfw", "ord")]);
    let gateway = "moved {\n  from = lab_node.gw\n  to   = lab_node.gateway\n}\n\noutput";
    let cache = "\"cache\" {\n  name = \"cache\"\n  note = 1";
    project.edit(
        "main.tf",
        &[
            ("team = \"web\"", "team = \"web\", pci = true"),
            ("days = 30", "days = 3"),
            ("\"gw\"", "\"gateway\""),
            ("output", gateway),
            ("\"old\" {\n  name = \"retired\"", cache),
        ],
    );
}

fn changed_estate() -> Project {
    let project = estate();
    project.apply("");
    change_estate(&project);
    project
}
