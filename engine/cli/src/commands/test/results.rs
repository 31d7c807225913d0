//! The verdicts of tests, in the peers' words, as text or as a stream of JSON.

use std::collections::BTreeMap;

use esker_lang::TestFile;
use esker_state::ObjectKey;
use esker_value::Diagnostics;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::run::Ran;
use crate::diagnostics::tame;
use crate::terminal::Terminal;
use crate::{Outcome, stream};

/// Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Skip,
    Pass,
    Fail,
    Error,
}

pub(super) struct Results<'a> {
    terminal: &'a Terminal,
    runs: Vec<Status>,
    overall: Status,
}

impl<'a> Results<'a> {
    pub fn start(terminal: &'a Terminal, files: &[TestFile]) -> Outcome<Self> {
        let names = |file: &TestFile| file.runs.iter().map(|run| run.name.clone()).collect();
        let all: BTreeMap<_, Vec<_>> = files.iter().map(|it| (&it.name, names(it))).collect();
        let count = |number: usize, noun: &str| {
            format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
        };
        let runs = count(all.values().map(Vec::len).sum(), "run block");
        let text = format!("Found {} and {runs}", count(files.len(), "file"));
        if terminal.is_stream() {
            terminal.emit(&stream::message(
                "test_abstract",
                &text,
                json!({ "test_abstract": all }),
            ))?;
        }
        Ok(Self { terminal, runs: Vec::new(), overall: Status::Pass })
    }

    pub fn file(&mut self, file: &TestFile, runs: Vec<Ran>) -> Outcome {
        let status = runs.iter().map(|it| it.status).fold(Status::Pass, Status::max);
        self.overall = self.overall.max(status);
        self.runs.extend(runs.iter().map(|it| it.status));
        let (path, context) = (&file.name, json!({ "@testfile": file.name }));
        self.verdict("test_file", (path, status), context, json!({ "path": path }))?;
        for (run, Ran { status, problems, detail }) in file.runs.iter().zip(runs) {
            let context = json!({ "@testfile": path, "@testrun": run.name });
            let body = json!({ "path": path, "run": run.name });
            self.verdict(
                "test_run",
                (&format!("  run \"{}\"", run.name), status),
                context.clone(),
                body,
            )?;
            self.terminal.write(|out| out.write_all(&detail))?;
            self.terminal.report_within(problems, &context);
        }
        Ok(())
    }

    fn verdict(
        &self,
        kind: &str,
        (name, status): (&str, Status),
        mut context: Json,
        mut body: Json,
    ) -> Outcome {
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

    fn say(&self, kind: &str, text: &str, fields: &Json) -> Outcome {
        match self.terminal.is_stream() {
            true => {
                self.terminal.emit(&stream::message(kind, text.trim_start_matches('\n'), fields))
            }
            false => self.terminal.print(&format!("{text}\n")),
        }
    }

    /// Unlike in the peers, objects that are left behind fail the suite.
    pub fn clean_up(&mut self, file: &TestFile, (left, problems): (Vec<ObjectKey>, Diagnostics)) {
        let mut context = json!({ "@testfile": file.name });
        if problems.has_errors() {
            self.overall = Status::Error;
        }
        self.terminal.report_within(problems, &context);
        if self.terminal.is_stream() && !left.is_empty() {
            let left = left.iter().map(|key| json!({ "instance": key.address.to_string() }));
            context["test_cleanup"] = json!({ "failed_resources": left.collect::<Vec<_>>() });
            let _ = self.say("test_cleanup", "Objects were left behind", &context);
        }
    }

    /// Says whether all went well.
    pub fn finish(self) -> Outcome<bool> {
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
