//! Several root modules in one process, none of which is in its working directory.

use std::path::Path;
use std::sync::{Arc, Barrier, Mutex};

use esker_core::{CancellationToken, Observer, PlanOptions, STACK_BYTES};
use esker_lang::Variable;
use esker_plan::{Goal, Plan};
use esker_project::run::{
    self, ApplyListener, ApplyRequest, PlanRequest, PlanSource, Summary, Supervision,
};
use esker_project::{
    Approval, Invocation, Project, Prompter, Result, Session, Variables, evaluate, inspect,
};
use esker_value::{Diagnostics, Environment};
use tempfile::TempDir;

/// Answers each question with one text, and keeps the warnings.
#[derive(Default)]
struct User {
    answer: Option<&'static str>,
    warnings: Mutex<Vec<String>>,
}

impl Prompter for User {
    fn report(&self, problems: Diagnostics) {
        self.warnings.lock().unwrap().extend(problems.iter().map(|it| it.summary.clone()));
    }

    fn ask_for_variable(&self, _: &Variable) -> Result<Option<String>> {
        Ok(self.answer.map(Into::into))
    }

    fn ask_for_approval(&self, _: &str) -> Result<Option<bool>> {
        Ok(self.answer.map(|it| it == "yes"))
    }

    fn show_unsaved_state(&self, _: &[u8]) {
        panic!("the state was not saved");
    }

    fn before_exit(&self, _: Box<dyn Fn() + Send>) {}
}

struct Unwatched;

impl ApplyListener for Unwatched {
    fn planning(&mut self) -> Option<Arc<dyn Observer>> {
        None
    }

    fn planned(&mut self, _: Option<&Plan>) -> Result {
        Ok(())
    }

    fn applying(&mut self, _: &Plan) -> Result<Supervision> {
        let (stop, abort) = (CancellationToken::new(), CancellationToken::new());
        Ok(Supervision { observer: Arc::new(()), stop, abort })
    }

    fn applied(&mut self) {}

    fn going_on(&mut self) -> Result {
        Ok(())
    }

    fn finished(&mut self, _: Summary) -> Result {
        Ok(())
    }
}

fn session() -> Session {
    let mut session = Session::new(esker_stdlib::functions(), esker_plugin::provider);
    let remote = session.remote_states();
    let providers =
        esker_builtin::providers(Arc::new(move |environment, backend, config, workspace| {
            remote.outputs(environment, backend, config, workspace)
        }));
    providers.into_iter().for_each(|provider| session.add_provider(provider));
    session
}

fn open(session: &Session, folder: &Path, variables: &[(&str, &str)], user: Arc<User>) -> Project {
    let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
    session.open(Environment::new(folder, variables), user, Invocation::default()).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn plan_request() -> PlanRequest {
    let variables = Variables { flags: Vec::new(), may_ask: true };
    PlanRequest { options: PlanOptions::new(Goal::Converge, 10), variables }
}

fn apply(project: &Project, approval: Approval) -> Result {
    let request = ApplyRequest {
        source: PlanSource::Fresh(plan_request()),
        approval,
        expectation: None,
        agreement: None,
        policies: None,
        parallelism: 10,
        locking: Default::default(),
        allows_kept_objects: false,
        is_in_ci: false,
    };
    run::apply(project, &request, &mut Unwatched).map(drop)
}

/// Starts `work` on both projects at the same moment.
fn side_by_side<T: Send>(projects: &[Project; 2], work: impl Fn(&Project) -> T + Sync) -> [T; 2] {
    let start = Barrier::new(2);
    std::thread::scope(|scope| {
        let threads = projects.each_ref().map(|project| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                start.wait();
                work(project)
            })
        });
        threads.map(|thread| thread.unwrap().join().unwrap())
    })
}

#[test]
fn two_roots_are_planned_at_once_and_each_reads_its_own_file_and_variable() {
    let main = r#"
        variable "x" {}
        output "seen" { value = "${file("x")} ${var.x} ${terraform.workspace}" }
    "#;
    let folders = ["north", "south"].map(|name| folder_with(&[("main.tf", main), ("x", name)]));
    let session = session();
    let projects = [
        open(&session, folders[0].path(), &[("TF_VAR_x", "one")], Arc::default()),
        open(
            &session,
            folders[1].path(),
            &[("TF_VAR_x", "two"), ("TF_WORKSPACE", "b")],
            Arc::default(),
        ),
    ];
    let seen = side_by_side(&projects, |project| {
        run::plan(project, &plan_request()).unwrap().plan.outputs["seen"].after.to_string()
    });
    assert_eq!(seen, [r#""north one default""#, r#""south two b""#]);
}

#[cfg(unix)]
#[test]
fn two_roots_are_applied_at_once_and_each_keeps_to_its_own_folder_and_key() {
    let main = r#"
        module "inner" { source = "./inner" }
        resource "local_file" "note" {
          filename = "note"
          content  = module.inner.text
          provisioner "local-exec" { command = "printf %s \"$WHO\" > who" }
        }
        output "text" { value = module.inner.text }
    "#;
    let inner = r#"output "text" { value = file("${path.module}/x") }"#;
    let folders = ["north", "south"].map(|name| {
        folder_with(&[
            ("main.tf", main),
            ("inner/main.tf", inner),
            ("inner/x", name),
            ("key", name),
        ])
    });
    let session = session();
    let projects = [(0, "ada"), (1, "bob")].map(|(at, who)| {
        open(
            &session,
            folders[at].path(),
            &[("WHO", who), ("ESKER_STATE_KEY_FILE", "key")],
            Arc::default(),
        )
    });
    let outputs = side_by_side(&projects, |project| {
        apply(project, Approval::Given).unwrap();
        assert!(!run::plan(project, &plan_request()).unwrap().plan.has_changes());
        inspect::outputs(project).unwrap()["text"].to_string()
    });
    assert_eq!(outputs, [r#""north""#, r#""south""#]);
    let read =
        |name| folders.each_ref().map(|it| std::fs::read_to_string(it.path().join(name)).unwrap());
    assert_eq!([read("note"), read("who")], [["north", "south"], ["ada", "bob"]]);

    let other_key =
        open(&session, folders[0].path(), &[("ESKER_STATE_KEY", "south")], Arc::default());
    assert!(inspect::outputs(&other_key).unwrap_err()[0].summary.contains("a different key"));
}

#[test]
fn a_remote_state_is_found_from_the_folder_of_the_root_that_reads_it() {
    let app = r#"
        data "terraform_remote_state" "data" {
          backend = "local"
          config  = { path = "../data/terraform.tfstate" }
        }
        output "topic" { value = data.terraform_remote_state.data.outputs.topic }
    "#;
    let folder = folder_with(&[
        ("app/main.tf", app),
        ("data/main.tf", r#"output "topic" { value = "orders" }"#),
    ]);
    let session = session();
    let [data, app] =
        ["data", "app"].map(|name| open(&session, &folder.path().join(name), &[], Arc::default()));
    [&data, &app].into_iter().for_each(|project| apply(project, Approval::Given).unwrap());
    assert_eq!(inspect::outputs(&app).unwrap()["topic"].as_str(), Some("orders"));
}

#[test]
fn questions_go_to_the_prompter_and_only_a_yes_applies() {
    let folder = folder_with(&[("main.tf", "variable \"x\" {}\noutput \"x\" { value = var.x }")]);
    let session = session();
    let with =
        |answer| open(&session, folder.path(), &[], Arc::new(User { answer, ..User::default() }));
    let refusal = |answer| apply(&with(answer), Approval::Ask).unwrap_err()[0].summary.clone();
    assert_eq!(refusal(None), "The variable `x` has no value");
    assert_eq!(refusal(Some("no")), "Apply cancelled. Nothing was changed");
    apply(&with(Some("yes")), Approval::Ask).unwrap();
    assert_eq!(inspect::outputs(&with(None)).unwrap()["x"].as_str(), Some("yes"));
}

#[test]
fn only_the_root_modules_backend_counts() {
    let session = session();
    let check = |root: &str, inner: &str| {
        let root = format!("module \"inner\" {{ source = \"./inner\" }}\nterraform {{\n{root}\n}}");
        let folder = folder_with(&[
            ("main.tf", &root),
            ("inner/main.tf", &format!("terraform {{\n{inner}\n}}")),
        ]);
        let user = Arc::new(User::default());
        match evaluate::config(&open(&session, folder.path(), &[], user.clone()), &[]) {
            Ok(_) => user.warnings.lock().unwrap().join("; "),
            Err(problems) => problems[0].summary.clone(),
        }
    };
    assert_eq!(check("backend \"s3\" {}", ""), "");
    assert_eq!(
        check("", "backend \"s3\" {}"),
        "A `backend` block has no effect outside the root module"
    );
}
