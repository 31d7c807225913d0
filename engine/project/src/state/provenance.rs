//! What history records of a run: who made it, from which commit, and by which command.

use esker_forge::Repository;
use esker_state::Provenance;
use esker_value::Environment;

pub(crate) fn gather(environment: &Environment, command: &str) -> Provenance {
    let get = |name: &str| environment.text(name).map(str::to_owned);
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
        git_commit: Repository::discover(environment).and_then(|repository| repository.head()),
        ci_job: on_github.or_else(|| first(&jobs)),
    }
}
