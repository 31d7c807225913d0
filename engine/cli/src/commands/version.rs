//! `esker version`. Tools read the language's version from it, so that comes first.

use esker_value::LANGUAGE_VERSION;
use serde_json::json;

use crate::Outcome;
use crate::args::Version;
use crate::terminal::Terminal;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(super) fn run(terminal: &Terminal, flags: &Version) -> Outcome {
    if flags.json {
        return terminal.print_json(&json!({
            "terraform_version": LANGUAGE_VERSION,
            "esker_version": RELEASE,
            "platform": platform(),
            "provider_selections": {},
        }));
    }
    terminal.print(&format!(
        "Esker v{LANGUAGE_VERSION} (release {RELEASE})\nReads the language of OpenTofu v{LANGUAGE_VERSION}\non {}\n",
        platform()
    ))
}

/// In Go's words, as Terraform gives it.
fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}_{processor}")
}
