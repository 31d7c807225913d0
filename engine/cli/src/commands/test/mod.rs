//! `esker test`. Its verdicts are in Terraform's words, as text or as a stream of JSON.

mod junit;

use std::collections::BTreeMap;
use std::process::ExitCode;

use esker_lang::TestFile;
use esker_project::test::{Ran, Status, Stopping, TestListener, TestRequest, Tests, Verbose};
use esker_project::{OutputFile, Project, Result};
use esker_report::counted;
use esker_state::ObjectKey;
use esker_value::{Diagnostic, Diagnostics};
use serde_json::{Value as Json, json};

use crate::args::{Test, plain_path};
use crate::diagnostics::tame;
use crate::stream;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: Test) -> Result<ExitCode> {
    let request = TestRequest {
        folder: flags.folder.test_directory,
        only: flags.filter.iter().flat_map(|it| plain_path(it)).collect(),
        variables: flags.variables.0,
    };
    let junit_file = flags
        .junit_xml
        .as_ref()
        .map(|it| OutputFile::new(project.environment(), it))
        .transpose()?;
    let tests = Tests::load(project, &request)?;
    let mut results = Results::start(terminal, tests.files())?;
    let interrupts = terminal.interrupts()?;
    // The clean-up must follow the first interrupt, whenever that comes.
    interrupts.set_applying(true);
    let stopping = Stopping { stop: interrupts.stop.clone(), abort: interrupts.abort.clone() };
    let verbose = flags.verbose.then(|| {
        if terminal.is_stream() { Verbose::Json } else { Verbose::Text(terminal.style(false)) }
    });
    tests.run(&stopping, verbose, flags.parallelism as usize, &mut results)?;
    if let Some(file) = junit_file {
        file.write(results.junit.to_xml()?.as_bytes()).map_err(|error| {
            Diagnostic::error(format!("Cannot write `{}`: {error}", file.name().display()))
        })?;
    }
    let is_success = results.finish()? && !stopping.stop.is_cancelled();
    Ok(ExitCode::from(u8::from(!is_success)))
}

struct Results<'a> {
    terminal: &'a Terminal,
    runs: Vec<Status>,
    overall: Status,
    junit: junit::Report,
}

impl<'a> Results<'a> {
    fn start(terminal: &'a Terminal, files: &[TestFile]) -> Result<Self> {
        let names = |file: &TestFile| file.runs.iter().map(|run| run.name.clone()).collect();
        let all: BTreeMap<_, Vec<_>> = files.iter().map(|it| (&it.name, names(it))).collect();
        let runs = counted(all.values().map(Vec::len).sum(), "run block");
        let text = format!("Found {} and {runs}", counted(files.len(), "file"));
        if terminal.is_stream() {
            terminal.emit(&stream::message(
                "test_abstract",
                &text,
                json!({ "test_abstract": all }),
            ))?;
        }
        Ok(Self {
            terminal,
            runs: Vec::new(),
            overall: Status::Pass,
            junit: junit::Report::default(),
        })
    }

    fn verdict(
        &self,
        kind: &str,
        (name, status): (&str, Status),
        mut context: Json,
        mut body: Json,
    ) -> Result {
        let word = console::style(match status {
            Status::Skip => "skip",
            Status::Pass => "pass",
            Status::Fail | Status::Error => "fail",
        });
        let word = if status > Status::Pass { word.red() } else { word.green() };
        let text = format!("{}... {}", tame(name), word.force_styling(self.terminal.is_lively()));
        body["status"] = json!(status);
        context[kind] = body;
        self.say(kind, &text, &context)
    }

    fn say(&self, kind: &str, text: &str, fields: &Json) -> Result {
        match self.terminal.is_stream() {
            true => {
                self.terminal.emit(&stream::message(kind, text.trim_start_matches('\n'), fields))
            }
            false => self.terminal.print(&format!("{text}\n")),
        }
    }

    /// `document` is the JSON of a plan or a state. As there, sensitive values are in the clear.
    fn stream_detail(&self, is_plan: bool, document: &[u8], mut context: Json) -> Result {
        let mut document: Json = serde_json::from_slice(document)?;
        let version = document["format_version"].take();
        let (kind, body) = if is_plan {
            let names =
                ["output_changes", "resource_changes", "resource_drift", "relevant_attributes"];
            let mut body: Json =
                names.iter().filter_map(|it| Some((*it, document.get(it)?.clone()))).collect();
            body["plan_format_version"] = version;
            ("test_plan", body)
        } else {
            let mut body = document["values"].take();
            body["state_format_version"] = version;
            ("test_state", body)
        };
        context[kind] = body;
        self.say(kind, "-verbose flag enabled, printing the result of the run", &context)
    }

    /// Says whether all went well.
    fn finish(self) -> Result<bool> {
        let count = |status| self.runs.iter().filter(|it| **it == status).count();
        let [skipped, passed, failed, errored] =
            [Status::Skip, Status::Pass, Status::Fail, Status::Error].map(count);
        let is_success = self.overall == Status::Pass;
        let word = if is_success { "Success" } else { "Failure" };
        let rest = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let text = format!("\n{word}! {passed} passed, {} failed{rest}.", failed + errored);
        let summary = json!({
            "status": self.overall, "passed": passed, "failed": failed, "errored": errored,
            "skipped": skipped,
        });
        self.say("test_summary", &text, &json!({ "test_summary": summary })).map(|()| is_success)
    }
}

impl TestListener for Results<'_> {
    fn ran(&mut self, file: &TestFile, runs: Vec<Ran>) -> Result {
        self.junit.add(file, &runs);
        let status = runs.iter().map(|it| it.status).fold(Status::Pass, Status::max);
        self.overall = self.overall.max(status);
        self.runs.extend(runs.iter().map(|it| it.status));
        let (path, context) = (&file.name, json!({ "@testfile": file.name }));
        self.verdict("test_file", (path, status), context, json!({ "path": path }))?;
        for (run, Ran { status, problems, detail, .. }) in file.runs.iter().zip(runs) {
            let context = json!({ "@testfile": path, "@testrun": run.name });
            let body = json!({ "path": path, "run": run.name });
            self.verdict(
                "test_run",
                (&format!("  run \"{}\"", run.name), status),
                context.clone(),
                body,
            )?;
            match self.terminal.is_stream() && !detail.is_empty() {
                true => self.stream_detail(run.only_plans, &detail, context.clone())?,
                false => self.terminal.write(|out| out.write_all(&detail))?,
            }
            self.terminal.report_within(problems, &context);
        }
        Ok(())
    }

    /// Unlike in Terraform, objects that are left behind fail the suite.
    fn cleaned_up(&mut self, file: &TestFile, left: Vec<ObjectKey>, problems: Diagnostics) {
        let mut context = json!({ "@testfile": file.name });
        if problems.has_errors() {
            self.overall = Status::Error;
        }
        self.junit.add_clean_up(&problems);
        self.terminal.report_within(problems, &context);
        if self.terminal.is_stream() && !left.is_empty() {
            let left = left.iter().map(|key| json!({ "instance": key.address.to_string() }));
            context["test_cleanup"] = json!({ "failed_resources": left.collect::<Vec<_>>() });
            let _ = self.say("test_cleanup", "Some test resources were left behind", &context);
        }
    }
}
