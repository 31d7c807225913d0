//! The results of tests as JUnit's XML, with the elements that Terraform writes.

use esker_lang::TestFile;
use esker_project::test::{Ran, Status};
use esker_value::{Diagnostic, Diagnostics};
use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename = "testsuites")]
pub(super) struct Report {
    testsuite: Vec<Suite>,
}

#[derive(Serialize)]
struct Suite {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@tests")]
    tests: usize,
    #[serde(rename = "@skipped")]
    skipped: usize,
    #[serde(rename = "@failures")]
    failures: usize,
    #[serde(rename = "@errors")]
    errors: usize,
    testcase: Vec<Case>,
    #[serde(rename = "system-err", skip_serializing_if = "String::is_empty")]
    clean_up: String,
}

#[derive(Serialize)]
struct Case {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@classname")]
    file: String,
    #[serde(rename = "@time", skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(rename = "@timestamp", skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Message>,
    #[serde(rename = "system-err", skip_serializing_if = "String::is_empty")]
    warnings: String,
}

#[derive(Serialize)]
struct Message {
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "$text")]
    text: String,
}

/// XML cannot hold most control characters, even escaped.
fn fit_for_xml(text: &str) -> String {
    text.replace(
        |c: char| {
            (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}')
        },
        "\u{fffd}",
    )
}

fn lines<'a>(problems: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    fit_for_xml(&problems.into_iter().map(|it| format!("{it}\n")).collect::<String>())
}

impl Report {
    pub fn add(&mut self, file: &TestFile, runs: &[Ran]) {
        let cases =
            file.runs.iter().zip(runs).map(|(run, Ran { status, problems, timing, .. })| {
                let (errors, warnings): (Vec<_>, Vec<_>) =
                    problems.iter().partition(|it| it.is_error());
                let on = |wanted, message: &str| {
                    (*status == wanted).then(|| Message {
                        message: fit_for_xml(message),
                        text: lines(errors.iter().copied()),
                    })
                };
                let first = errors.first().and_then(|it| it.detail.as_deref()).unwrap_or_default();
                let failed = format!(
                    "{} of {} assertions failed: {first}",
                    errors.len(),
                    run.assertions.len()
                );
                let start = timing.and_then(|(start, _)| jiff::Timestamp::try_from(start).ok());
                Case {
                    name: run.name.to_string(),
                    file: fit_for_xml(&file.name),
                    seconds: timing.map(|(_, elapsed)| elapsed.as_secs_f64()),
                    timestamp: start.map(|it| format!("{it:.0}")),
                    skipped: on(
                        Status::Skip,
                        "Testcase skipped after an earlier error or an interrupt",
                    ),
                    failure: on(Status::Fail, &failed),
                    error: on(Status::Error, "Encountered an error"),
                    warnings: lines(warnings),
                }
            });
        let count = |status| runs.iter().filter(|it| it.status == status).count();
        self.testsuite.push(Suite {
            name: fit_for_xml(&file.name),
            tests: runs.len(),
            skipped: count(Status::Skip),
            failures: count(Status::Fail),
            errors: count(Status::Error),
            testcase: cases.collect(),
            clean_up: String::new(),
        });
    }

    /// Adds what destroying the objects of the last file gave.
    pub fn add_clean_up(&mut self, problems: &Diagnostics) {
        if let Some(suite) = self.testsuite.last_mut() {
            suite.clean_up = lines(problems.iter());
        }
    }

    pub fn to_xml(&self) -> Result<String, quick_xml::SeError> {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        let mut serializer = quick_xml::se::Serializer::new(&mut xml);
        serializer.indent(' ', 2);
        self.serialize(serializer)?;
        Ok(xml + "\n")
    }
}
