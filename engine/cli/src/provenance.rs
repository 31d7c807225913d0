//! What history records of a run: who made it, from which commit, and by which command.

use std::ffi::OsString;

use esker_forge::Repository;
use esker_state::Provenance;
use esker_value::is_identifier;

const HIDDEN: &str = "...";

pub(crate) fn gather(command: &str) -> Provenance {
    let get = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let first = |names: &[&str]| names.iter().find_map(|name| get(name));
    let on_github = get("GITHUB_RUN_ID").map(|run| {
        let repository = get("GITHUB_SERVER_URL").zip(get("GITHUB_REPOSITORY"));
        repository
            .map_or(run.clone(), |(server, name)| format!("{server}/{name}/actions/runs/{run}"))
    });
    let jobs = ["CI_JOB_URL", "BUILD_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "CI_JOB_ID"];
    Provenance {
        command: command.into(),
        user: first(&["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER", "LOGNAME", "USERNAME"])
            .or_else(|| whoami::username().ok()),
        git_commit: Repository::discover(crate::environment())
            .and_then(|repository| repository.head()),
        ci_job: on_github.or_else(|| first(&jobs)),
    }
}

/// The command with nothing that may be a secret. In `words`, each flag is `--name=value`.
/// The id of an import is hidden too, since that of a password is the password.
pub(crate) fn command_line(words: &[OsString], import_id: Option<&str>) -> String {
    let shown = words.iter().map(|word| word.to_string_lossy()).map(|word| {
        if Some(&*word) == import_id {
            return HIDDEN.to_owned();
        }
        let word = word
            .strip_prefix('-')
            .filter(|it| it.len() > 1 && it.starts_with('-'))
            .unwrap_or(&word);
        match word.split_once('=') {
            Some((flag @ ("-var" | "-backend-config"), setting)) => {
                match setting.split_once('=').filter(|(name, _)| is_identifier(name)) {
                    Some((name, _)) => format!("{flag}={name}={HIDDEN}"),
                    None => format!("{flag}={HIDDEN}"),
                }
            }
            _ if word.chars().all(|c| c.is_alphanumeric() || "-_=./:,".contains(c)) => word.into(),
            _ => shlex::try_quote(word).unwrap_or_default().into_owned(),
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}
