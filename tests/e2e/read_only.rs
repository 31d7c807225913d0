//! The check that planning changes nothing at a service.

use esker_simulator::{Server, Service};

use crate::project::Project;

/// Runs each command that plans, and asserts that the service gets reads and nothing else.
/// `uncounted` has the paths of the calls that are a POST only because they carry a credential.
#[track_caller]
pub fn assert_plans_only_read<S: Service>(
    project: &Project,
    server: &Server<S>,
    uncounted: &[&str],
) {
    project.write(".gitignore", "esker.db*\n*.plan\n");
    for line in ["init -b main", "add --all", "commit --allow-empty -m base"] {
        project.git(line);
    }
    server.take_requests();
    for command in [
        "plan",
        "plan -out=saved.plan",
        "plan -refresh=false",
        "plan -refresh-only",
        "plan -destroy",
        "review",
        "review -base=main",
    ] {
        project.run(command).success();
        let requests = server.take_requests();
        let writes =
            requests.iter().filter(|it| it.method != "GET" && !uncounted.contains(&it.path()));
        assert_eq!(writes.map(|it| it.line()).collect::<Vec<_>>(), [""; 0], "{command}");
        assert!(
            !requests.is_empty() || command.contains("-refresh=false"),
            "{command} read nothing"
        );
    }
}
