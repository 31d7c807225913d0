//! One step's news, as a line of text or of JSON.

use std::time::Duration;

use esker_core::{Event, Provision, Step};
use esker_state::ObjectKey;
use serde_json::json;

use crate::diagnostics::tame;
use crate::stream;

pub(super) enum News<'a> {
    Of(&'a Event),
    Still(&'a ObjectKey, Step, Duration),
}

impl News<'_> {
    pub fn text(&self) -> String {
        match self {
            Self::Of(Event::Started { key, step, .. }) => format!("{key}: {}...", words(*step).0),
            Self::Of(Event::Finished { key, step, id, elapsed }) => {
                let id = id.iter().map(|id| format!(" [id={}]", tame(id).replace('\n', " ")));
                let (noun, id) = (words(*step).1, id.collect::<String>());
                format!("{key}: {noun} complete after {}{id}", brief(*elapsed))
            }
            Self::Of(Event::Failed { key, step, .. }) => {
                format!("{key}: {} failed", words(*step).1)
            }
            Self::Of(Event::Unsaved { key, step, .. }) => {
                format!("{key}: {} succeeded, but the result could not be saved", words(*step).1)
            }
            Self::Of(Event::Provisioner { key, kind, news }) => {
                let line = match news {
                    Provision::Started => "Provisioning...",
                    Provision::Line(line) => line,
                    Provision::Finished => "Provisioning complete",
                    Provision::Failed => "Provisioning failed",
                };
                format!("{key} ({}): {}", kind.name(), tame(line))
            }
            Self::Still(key, step, elapsed) => {
                let doing = words(*step).0.to_lowercase();
                format!("{key}: Still {doing}... [{} elapsed]", brief(*elapsed))
            }
        }
    }

    pub fn json(&self) -> String {
        let timed = |step: &Step, elapsed: &Duration| json!({ "action": words(*step).2, "elapsed_seconds": elapsed.as_secs() });
        let (key, kind, mut hook) = match self {
            Self::Of(Event::Started { key, step: Step::Refresh, .. }) => {
                (key, "refresh_start", json!({}))
            }
            Self::Of(Event::Started { key, step, .. }) => {
                (key, "apply_start", json!({ "action": words(*step).2 }))
            }
            Self::Of(Event::Finished { key, step: Step::Refresh, .. }) => {
                (key, "refresh_complete", json!({}))
            }
            Self::Of(Event::Finished { key, step, elapsed, .. }) => {
                (key, "apply_complete", timed(step, elapsed))
            }
            Self::Of(
                Event::Failed { key, step, elapsed } | Event::Unsaved { key, step, elapsed },
            ) => (key, "apply_errored", timed(step, elapsed)),
            Self::Still(key, step, elapsed) => (*key, "apply_progress", timed(step, elapsed)),
            Self::Of(Event::Provisioner { key, kind, news }) => {
                let mut hook = json!({ "provisioner": kind.name() });
                let kind = match news {
                    Provision::Started => "provision_start",
                    Provision::Line(line) => {
                        hook["output"] = line.as_str().into();
                        "provision_progress"
                    }
                    Provision::Finished => "provision_complete",
                    Provision::Failed => "provision_errored",
                };
                (key, kind, hook)
            }
        };
        hook["resource"] = stream::resource(&key.address);
        if let Self::Of(
            Event::Started { id: Some(id), .. } | Event::Finished { id: Some(id), .. },
        ) = self
        {
            (hook["id_key"], hook["id_value"]) = ("id".into(), id.as_str().into());
        }
        stream::message(kind, &self.text(), json!({ "hook": hook }))
    }
}

pub(super) fn words(step: Step) -> (&'static str, &'static str, &'static str) {
    match step {
        Step::Create => ("Creating", "Creation", "create"),
        Step::Read => ("Reading", "Read", "read"),
        Step::Update => ("Modifying", "Modifications", "update"),
        Step::Delete => ("Destroying", "Destruction", "delete"),
        Step::Refresh => ("Refreshing state", "Refresh", "read"),
    }
}

pub(crate) fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}

#[cfg(test)]
mod tests {
    use esker_value::Address;

    use super::*;

    #[test]
    fn a_result_that_was_not_saved_is_not_called_a_failed_step() {
        let key = "terraform_data.a".parse::<Address>().unwrap().into();
        let event = Event::Unsaved { key, step: Step::Create, elapsed: Duration::ZERO };
        let news = News::Of(&event);
        assert_eq!(
            news.text(),
            "terraform_data.a: Creation succeeded, but the result could not be saved"
        );
        assert!(news.json().contains("apply_errored"));
    }
}
