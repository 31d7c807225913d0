//! The list of commands in `esker -help`, by job. clap can only list them in one run.

use clap::Command;

const GROUPS: &[(&str, &[&str])] = &[
    ("Everyday commands", &["init", "validate", "plan", "apply", "destroy"]),
    ("Review a change", &["review", "why", "roots"]),
    ("Write and test a configuration", &["fmt", "test", "console", "graph", "convert"]),
    ("Inspect state", &["show", "output", "state", "impact"]),
    ("Check for drift, and import", &["drift", "refresh", "query", "import"]),
    ("Manage state", &["workspace", "taint", "untaint", "force-unlock"]),
    ("Providers and modules", &["providers", "schema", "get", "login", "logout"]),
    ("Set up Esker and your tools", &["version", "completions", "man", "metadata"]),
];

pub(super) fn list_by_job(root: Command) -> Command {
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let line = |name: &&str| {
        let about = root.find_subcommand(name)?.get_about()?;
        Some(format!("  {name:width$}  {about}\n"))
    };
    let groups = GROUPS.iter().map(|(heading, names)| {
        format!("{heading}:\n{}\n", names.iter().filter_map(line).collect::<String>())
    });
    let groups: String = groups.collect();
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options, which go before the command:\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let root = crate::args::documented();
        let mut commands: Vec<&str> = root.get_subcommands().map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|group| group.1).copied().collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
