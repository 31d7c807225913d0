//! Runs `fixtures/scenarios`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::json::{differences, items, parse};
use super::recording::{Recorder, Table, table, verdicts};
use super::{attempt, case_files, check_all, no_crash};
use crate::project::{Project, Run};

/// With this variable, `.ci/plugins` has real binaries take the place of the built-in providers.
const MIRROR: &str = "ESKER_TEST_MIRROR";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    /// The one peer that it was recorded on.
    #[serde(rename = "only")]
    _only: Option<String>,
    step: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    plan: Option<String>,
    apply: Option<String>,
    run: Option<String>,
    delete: Vec<String>,
    write: BTreeMap<String, String>,
    crlf: bool,
    env: BTreeMap<String, String>,
    fail: Vec<String>,
    save: Option<String>,
    exit: i32,
    error: Vec<String>,
    apply_error: Vec<String>,
    mentions: Vec<String>,
    hides: Vec<String>,
    order: Vec<String>,
    read: Vec<String>,
    record: Vec<Record>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Record {
    State,
    Checks,
    Lines,
    Json,
}

/// One step, at work in the scenario's folder.
struct Player<'a, 'b> {
    project: &'a Project,
    recorder: &'a mut Recorder<'b>,
    step: &'a Step,
    seen: Table,
}

impl Player<'_, '_> {
    /// Makes the step's own assertions, and gives what its recording must hold.
    fn play(mut self) -> Json {
        let step = self.step;
        self.prepare();
        let runs = self.commands();
        let printed: String = runs.iter().flat_map(|run| [&*run.stdout, &*run.stderr]).collect();
        for word in &step.mentions {
            assert!(printed.contains(word), "the output lacks {word:?}\n{printed}");
        }
        for word in &step.hides {
            assert!(!printed.contains(word), "the output shows {word:?}\n{printed}");
        }
        if (step.apply.is_some() && step.error.is_empty()) || step.record.contains(&Record::State) {
            let state = parse(&self.call("show -json").success().stdout);
            self.seen.extend(self.recorder.state(&state));
        }
        let log = self.contents("ops.log").unwrap_or_default();
        step.order.iter().for_each(|chain| assert_order(chain, &log));
        let mut ops: Vec<&str> = log.lines().filter_map(|it| it.strip_prefix("begin ")).collect();
        ops.sort_unstable();
        let files: Json = step.read.iter().map(|name| (name, self.contents(name))).collect();
        self.seen.extend(table(json!({"ops": ops, "files": files})));

        let failing = step.fail.iter().map(|op| format!("fail{op}"));
        for name in failing.chain(["ops.log".into(), "step.plan".into()]) {
            fs::remove_file(self.project.path(&name)).ok();
        }
        self.seen.into()
    }

    fn prepare(&self) {
        let Self { project, step, .. } = self;
        step.delete.iter().for_each(|name| fs::remove_file(project.path(name)).expect(name));
        for (name, text) in &step.write {
            project.write(
                name,
                with_logging(text).replace('\n', if step.crlf { "\r\n" } else { "\n" }),
            );
        }
        step.fail.iter().for_each(|op| project.write(&format!("fail{op}"), ""));
    }

    fn commands(&mut self) -> Vec<Run> {
        let step = self.step;
        // A step that must fail is not let off by `init`: its own command has to refuse.
        if !step.write.is_empty() && step.error.is_empty() && step.exit != 1 {
            self.call("init").success();
        } else if !step.write.is_empty()
            && (wrapper().is_some() || std::env::var_os(MIRROR).is_some())
        {
            // With a backend or provider binaries, `init` is not optional.
            self.call("init");
        }
        match (&step.plan, &step.apply, &step.run) {
            (Some(arguments), None, None) | (None, Some(arguments), None) => {
                self.plan_and_apply(arguments)
            }
            (None, None, Some(line)) => vec![self.run(line)],
            _ => panic!("a step takes exactly one of plan, apply and run"),
        }
    }

    fn run(&mut self, line: &str) -> Run {
        let step = self.step;
        let run = ends(self.call(line), &step.error, step.exit);
        step.save.iter().for_each(|name| self.project.write(name, &run.stdout));
        let lines: Json = run.stdout.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
        let lines = step.record.contains(&Record::Lines).then(|| self.recorder.mask(&lines));
        let json =
            step.record.contains(&Record::Json).then(|| self.recorder.mask(&parse(&run.stdout)));
        self.seen.extend(table(json!({"lines": lines, "json": json})));
        run
    }

    fn plan_and_apply(&mut self, arguments: &str) -> Vec<Run> {
        let step = self.step;
        let mut runs =
            vec![ends(self.call(&format!("plan -out=step.plan {arguments}")), &step.error, 0)];
        if step.error.is_empty() {
            let plan = parse(&self.call("show -json step.plan").success().stdout);
            self.seen.extend(self.recorder.plan(&plan));
            let checks = step.record.contains(&Record::Checks).then(|| verdicts(&plan));
            self.seen.extend(table(json!({"checks": checks})));
            runs.extend(
                step.apply.iter().map(|_| ends(self.call("apply step.plan"), &step.apply_error, 0)),
            );
        }
        runs
    }

    fn call(&self, line: &str) -> Run {
        let (command, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let may_ask = ["init", "plan", "apply", "destroy", "import", "refresh"].contains(&command);
        let flags = if may_ask { "-input=false -no-color" } else { "" };
        let mut command = self.project.command(&format!("{command} {flags} {arguments}"));
        no_crash(self.project.finish(command.envs(&self.step.env)))
    }

    fn contents(&self, name: &str) -> Option<String> {
        fs::read(self.project.path(name)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into())
    }
}

/// Requires an error with the given words, or `status` if there are none.
fn ends(run: Run, error: &[String], status: i32) -> Run {
    if error.is_empty() {
        run.exits(status)
    } else {
        run.error(&error.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// Expands `@log(NAME)`. The pause makes a missing dependency show as an overlap.
fn with_logging(hcl: &str) -> String {
    let provisioner = |when: &str, op: String| {
        let command = format!(
            "echo 'begin {op}' >>ops.log; sleep 0.1; echo 'end {op}' >>ops.log; test ! -e 'fail{op}'"
        );
        format!(
            "provisioner \"local-exec\" {{\n    when = {when}\n    command = \"{command}\"\n  }}\n"
        )
    };
    let both = |it: &Captures<'_>| {
        provisioner("create", format!("+{}", &it[1]))
            + &provisioner("destroy", format!("-{}", &it[1]))
    };
    Regex::new(r"@log\(([^)]*)\)").unwrap().replace_all(hcl, both).into()
}

/// In a chain such as `+a < +b +c`, each group ends before any of the next begins.
fn assert_order(chain: &str, log: &str) {
    for (earlier, later) in chain.split('<').zip(chain.split('<').skip(1)) {
        for first in earlier.split_whitespace() {
            let rest: Vec<&str> =
                log.lines().skip_while(|it| *it != format!("end {first}")).collect();
            for second in later.split_whitespace() {
                assert!(
                    rest.contains(&&*format!("begin {second}")),
                    "{first} must end before {second} begins\n{log}"
                );
            }
        }
    }
}

/// A program such as `.ci/on-postgres`, which stands in for Esker.
fn wrapper() -> Option<std::ffi::OsString> {
    std::env::var_os("ESKER_TEST_WRAPPER")
}

fn new_project() -> Project {
    let Some(program) = wrapper() else { return Project::empty() };
    let names = ["ESKER_UNDER_TEST", "PG_CONN_STR", "ESKER_TEST_S3"].into_iter();
    let settings = names.filter_map(|name| Some((name, std::env::var(name).ok()?)));
    settings.fold(Project::empty().through(program.into()), |project, (name, it)| {
        project.env(name, &it)
    })
}

fn first_failure(file: &Path) -> Option<String> {
    let source = fs::read_to_string(file).unwrap();
    let scenario: Scenario =
        toml::from_str(&source).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let recording = parse(&fs::read_to_string(file.with_extension("json")).unwrap());
    assert_eq!(items(&recording).count(), scenario.step.len(), "steps in {}", file.display());
    let (mut project, mut recorder) = (new_project(), Recorder::new(&source));
    if let Ok(mirror) = std::env::var(MIRROR) {
        let flag = format!("-plugin-dir={}", shlex::try_quote(&mirror).unwrap());
        project = project.env("ESKER_BUILTIN_PROVIDERS", "off").env("TF_CLI_ARGS_init", &flag);
    }
    (1..).zip(&scenario.step).zip(items(&recording)).find_map(|((number, step), expected)| {
        let player =
            Player { project: &project, recorder: &mut recorder, step, seen: Table::new() };
        let why = attempt(|| differences(Some(expected), Some(&player.play()), ""))
            .unwrap_or_else(|why| why);
        (!why.is_empty())
            .then(|| format!("{} ({}), step {number}: {why}", file.display(), scenario.name))
    })
}

#[test]
fn steps_are_as_recorded() {
    check_all(&case_files("scenarios", "toml"), |file| Vec::from_iter(first_failure(file)));
}
