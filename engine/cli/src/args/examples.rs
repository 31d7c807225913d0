//! The example that ends each command's help.

use clap::Command;

/// Each follows `esker `, and begins with the words of its command.
const EXAMPLES: &[&str] = &[
    "apply -auto-approve -var-file=prod.tfvars",
    "apply change.plan",
    "completions bash > ~/.local/share/bash-completion/completions/esker",
    "console -var zone=north",
    "convert workspace.yaml > workspace.hcl",
    "destroy -target='module.staging'",
    "drift -format=json -since=yesterday.json",
    "fmt -recursive -check",
    "force-unlock -force",
    "get -update",
    "graph -format=mermaid",
    "impact -all aws_sns_topic.orders",
    "impact module.net.spot_cloudspace.main",
    "import maas_instance.db x7k4mq",
    "init -upgrade",
    "login registry.example.com",
    "logout registry.example.com",
    "man ~/.local/share/man/man1",
    "metadata functions -json",
    "output -raw address",
    "plan -var-file=prod.tfvars -out=change.plan",
    "plan -generate-config-out=generated.tf",
    "providers lock -platform=linux_amd64 -platform=darwin_arm64",
    "providers mirror -platform=linux_amd64 ../mirror",
    "providers schema -json",
    "query -unmanaged -generate-config-out=generated.tf aws_vpc aws_subnet",
    "refresh -target=maas_instance.db",
    "review -base=main -offline -fail-on=destroy",
    "roots -base=main",
    "schema diff old.json new.json",
    "schema show spot",
    "show -json change.plan",
    "state backup backup.db",
    "state blame maas_instance.db",
    "state check",
    "state diff 4 7",
    "state discard-unsaved",
    "state list 'module.net.*'",
    "state log maas_instance.db",
    "state mv maas_instance.db module.data.maas_instance.db",
    "state mv -to=../data module.db module.db",
    "state prune -keep=50",
    "state pull > backup.tfstate",
    "state push backup.tfstate",
    "state rekey",
    "state replace-provider hashicorp/aws example.com/team/aws",
    "state report > state.html",
    "state report -all -out=state.html",
    "state restore 4",
    "state rm maas_instance.db",
    "state show -at=4 maas_instance.db",
    "state sql 'SELECT type, count(*) FROM resources GROUP BY type'",
    "state sql -all 'SELECT root, source, version FROM modules'",
    "state status",
    "taint maas_instance.db",
    "test -filter=tests/names.tftest.hcl",
    "untaint maas_instance.db",
    "validate -json",
    "version -json",
    "why maas_instance.db",
    "workspace delete staging",
    "workspace list",
    "workspace new staging",
    "workspace select -or-create staging",
    "workspace show",
];

/// `path` is the words that lead to `command`, each followed by a space.
pub(super) fn add(command: Command, path: &str) -> Command {
    let own = EXAMPLES.iter().filter(|it| !path.is_empty() && format!("{it} ").starts_with(path));
    let mut own: Vec<&str> = own.take(2).copied().collect();
    if path.is_empty() {
        own = vec!["-chdir=prod plan", "plan -help"];
    }
    let lines: String = own.iter().map(|example| format!("\n  esker {example}")).collect();
    command.after_help(format!("Example:{lines}")).mut_subcommands(|inner| {
        let path = format!("{path}{} ", inner.get_name());
        add(inner, &path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example() {
        let mut commands = vec![crate::args::documented()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains("esker "), "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }

    #[test]
    fn every_example_parses() {
        for example in EXAMPLES {
            let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
            let environment = esker_value::Environment::new("/", []);
            let parsed =
                crate::args::parse(words.into_iter().map(Into::into).collect(), &environment);
            assert!(parsed.is_ok(), "{example}: {}", parsed.err().unwrap());
        }
    }
}
