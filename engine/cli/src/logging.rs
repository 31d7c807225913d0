//! `TF_LOG` and `TF_LOG_PATH`.

use std::fs::File;
use std::io::{self, Write};

use esker_value::{Diagnostic, Environment};
use log::{LevelFilter, Log, Metadata, Record};

use crate::diagnostics::tame;

struct Logger {
    own: LevelFilter,
    file: Option<File>,
    is_json: bool,
}

/// As in Terraform, a level that is not known means `TRACE`.
pub(crate) fn start(environment: &Environment) -> Result<(), Diagnostic> {
    let setting = |name| environment.text(name);
    let level_of = |word: Option<&str>| {
        word.map_or(LevelFilter::Off, |it| it.parse().unwrap_or(LevelFilter::Trace))
    };
    let word = setting("TF_LOG_CORE").or(setting("TF_LOG"));
    let own = level_of(word);
    // A provider chooses its lines itself.
    let has_providers = level_of(setting("TF_LOG_PROVIDER")) != LevelFilter::Off;
    if own == LevelFilter::Off && !has_providers {
        return Ok(());
    }
    let open = |path: &str| {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(environment.resolve(path)).map_err(|error| {
            Diagnostic::error(format!(
                "Cannot open the log file `{path}`, set by TF_LOG_PATH: {error}"
            ))
        })
    };
    let file = setting("TF_LOG_PATH").map(open).transpose()?;
    let logger =
        Logger { own, file, is_json: word.is_some_and(|it| it.eq_ignore_ascii_case("json")) };
    // A program that embeds the command line may have a logger of its own.
    if log::set_logger(Box::leak(Box::new(logger))).is_ok() {
        log::set_max_level(if has_providers { LevelFilter::Trace } else { own });
    }
    Ok(())
}

impl Log for Logger {
    /// Libraries log whole queries and requests, with their secrets.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "provider"
            || metadata.target().starts_with("esker") && metadata.level() <= self.own
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (time, level) = (format!("{:.3}", jiff::Timestamp::now()), record.level());
        let text = record.args().to_string();
        let line = match self.is_json {
            true => {
                let level = level.as_str().to_lowercase();
                serde_json::json!({ "@level": level, "@message": text, "@timestamp": time })
                    .to_string()
            }
            false => format!("{time} [{level}] {}", tame(&text).replace('\n', " ")),
        } + "\n";
        // A log that cannot be written must not end an apply.
        let _ = match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(crate::inert::text(&line).as_bytes()),
        };
    }

    fn flush(&self) {}
}
