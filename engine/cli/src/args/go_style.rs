//! Terraform's flags follow Go's rules: one dash or two, `-out FILE` or `-out=FILE`, and `-refresh`
//! or `-refresh=false`. This turns them into what clap expects, and clap's messages back.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use esker_value::Diagnostic;

use super::values;

/// What Terraform or OpenTofu has and Esker lacks, so that it is not taken for a slip.
const MISSING_FLAGS: &[&str] = &[
    "backup",
    "config",
    "consolidate-errors",
    "consolidate-warnings",
    "deprecation",
    "json",
    "module-depth",
    "plan",
    "state",
    "state-out",
];
const MISSING_COMMANDS: &[&str] = &["modules", "stacks"];

/// Lets every switch also take `=true` or `=false`.
pub(super) fn accept_values_on_switches(command: Command) -> Command {
    let with_value = |arg: Arg| {
        if !matches!(arg.get_action(), ArgAction::SetTrue) {
            return arg;
        }
        let arg =
            if arg.get_default_values().is_empty() { arg.default_value("false") } else { arg };
        let arg = arg
            .action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true");
        arg.value_parser(values::switch).value_name("BOOL").hide_default_value(true)
    };
    command.mut_args(with_value).mut_subcommands(accept_values_on_switches)
}

/// Also puts the flags of `TF_CLI_ARGS` and `TF_CLI_ARGS_<command>` after the command's name.
pub(super) fn rewrite(
    root: &Command,
    words: Vec<OsString>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Vec<OsString>, Diagnostic> {
    let (mut command, mut path, mut rewritten) = (root, Vec::new(), Vec::<OsString>::new());
    let mut pending: Vec<OsString> = words.into_iter().rev().collect();
    let mut wants_help = false;
    while let Some(word) = pending.pop() {
        let text = word.to_string_lossy();
        let flag = text
            .strip_prefix("--")
            .or_else(|| text.strip_prefix('-'))
            .filter(|flag| !flag.is_empty());
        match flag {
            _ if text == "--" => {
                rewritten.extend(std::iter::once(word).chain(pending.drain(..).rev()))
            }
            Some("help" | "h") => wants_help = true,
            Some("version" | "v") if path.is_empty() => pending.push("version".into()),
            Some(flag) => {
                let name = flag.split_once('=').map_or(flag, |(name, _)| name);
                let declared = command.get_arguments().find(|arg| arg.get_long() == Some(name));
                if declared.is_none() && MISSING_FLAGS.contains(&name) && !path.is_empty() {
                    return Err(missing(&format!("`-{name}` on `{}`", path.join(" "))));
                }
                let mut long = OsString::from(if text.starts_with("--") { "" } else { "-" });
                long.push(&word);
                if let Some(value) = declared
                    .filter(|arg| name == flag && !arg.is_require_equals_set())
                    .and_then(|_| pending.pop())
                {
                    long.extend(["=".into(), value]);
                }
                rewritten.push(long);
            }
            None if command.has_subcommands() => {
                path.push(text.into_owned());
                match command.find_subcommand(&word) {
                    Some(subcommand) => command = subcommand,
                    None if MISSING_COMMANDS.contains(&&*path.join(" ")) => {
                        return Err(missing(&format!("`{}`", path.join(" "))));
                    }
                    None => return Ok([rewritten, vec![word]].concat()),
                }
                rewritten.push(word);
                if !command.has_subcommands() {
                    pending.extend(from_environment(&path, &environment)?.into_iter().rev());
                }
            }
            None => rewritten.push(word),
        }
    }
    if wants_help {
        return Ok(path.into_iter().map(OsString::from).chain(["--help".into()]).collect());
    }
    Ok(rewritten)
}

fn from_environment(
    path: &[String],
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Vec<OsString>, Diagnostic> {
    let mut words = Vec::new();
    for name in [format!("TF_CLI_ARGS_{}", path.join("_")), "TF_CLI_ARGS".to_owned()] {
        let unbalanced = || Diagnostic::error(format!("{name} has a quote that is never closed"));
        words.extend(shlex::split(&environment(&name).unwrap_or_default()).ok_or_else(unbalanced)?);
    }
    Ok(words.into_iter().map(OsString::from).collect())
}

fn missing(what: &str) -> Diagnostic {
    Diagnostic::error(format!("Esker does not support {what} yet"))
        .help("run `esker -help` to see the supported commands")
}

/// Puts each flag's help on a line of its own, so that it stays aligned when `respell` drops a dash.
pub(super) fn lay_out(command: Command) -> Command {
    command.mut_args(|arg| arg.next_line_help(true)).mut_subcommands(lay_out)
}

/// clap's text, with flags as Terraform's users write them.
pub(super) fn respell(error: &clap::Error) -> String {
    let text = error.render().to_string().replace("[=<BOOL>]", "");
    text.replace("-h, --help", "-help")
        .replace("      --", "  -")
        .replace(" --", " -")
        .replace("'--", "'-")
}

pub(super) fn explain(error: &clap::Error) -> Diagnostic {
    let text = respell(error);
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Diagnostic::error("A command is missing").detail(text.trim_end());
    }
    let mut paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let summary =
        paragraphs.next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let tip = paragraphs
        .flat_map(str::lines)
        .find_map(|line| line.trim().strip_prefix("tip: "))
        .filter(|tip| tip.contains("similar"));
    Diagnostic::error(summary).help(tip.unwrap_or("add -help to see the usage"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::args::Arguments;

    fn rewritten(line: &str, environment: &[(&str, &str)]) -> String {
        let command = accept_values_on_switches(Arguments::command());
        let lookup =
            |name: &str| environment.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        match rewrite(&command, line.split(' ').map(OsString::from).collect(), lookup) {
            Ok(words) => words.join(" ".as_ref()).into_string().unwrap(),
            Err(error) => error.summary.clone(),
        }
    }

    #[test]
    fn a_value_may_follow_its_flag_and_start_with_a_dash() {
        let line = "-chdir=a plan -refresh -out -odd --var x=-1 -input=false";
        assert_eq!(
            rewritten(line, &[]),
            "--chdir=a plan --refresh --out=-odd --var=x=-1 --input=false"
        );
    }

    #[test]
    fn the_environment_comes_before_the_line() {
        let environment =
            [("TF_CLI_ARGS_state_list", "-id 'a b'"), ("TF_CLI_ARGS_plan", "-destroy")];
        assert_eq!(rewritten("state list x.y", &environment), "state list --id=a b x.y");
    }

    #[test]
    fn what_only_the_peers_have_is_named() {
        assert_eq!(
            rewritten("plan -state=a", &[]),
            "Esker does not support `-state` on `plan` yet"
        );
        assert_eq!(rewritten("workspace new -state a b", &[]), "workspace new --state=a b");
    }
}
