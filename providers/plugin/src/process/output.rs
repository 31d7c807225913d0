//! The end of what a provider writes to standard error. It hangs unless that is read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use esker_value::Environment;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::task::JoinHandle;

const KEPT_LINES: usize = 40;
const LONGEST_LINE: u64 = 1_000;
/// A child of the provider may hold the pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_millis(500);
const LOG_LEVELS: [&str; 5] = ["[TRACE]", "[DEBUG]", "[INFO]", "[WARN]", "[ERROR]"];

/// A provider's log holds whole requests with their secrets, so `TF_LOG` alone does not ask for it.
pub fn log_level(environment: &Environment) -> Option<&str> {
    environment.text("TF_LOG_PROVIDER").filter(|it| !it.eq_ignore_ascii_case("off"))
}

pub struct Tail {
    lines: Arc<Mutex<Lines>>,
    reader: JoinHandle<Option<()>>,
}

#[derive(Default)]
struct Lines {
    kept: VecDeque<String>,
    /// A panic says most at its start, and other output at its end.
    has_panicked: bool,
}

impl Tail {
    pub fn follow(stderr: Option<ChildStderr>, is_logged: bool) -> Self {
        let lines = Arc::<Mutex<Lines>>::default();
        let shared = lines.clone();
        let reader = tokio::spawn(async move {
            let (mut stderr, mut is_line_start) = (BufReader::new(stderr?), true);
            loop {
                let mut piece = Vec::new();
                (&mut stderr).take(LONGEST_LINE).read_until(b'\n', &mut piece).await.ok()?;
                if is_logged {
                    log::debug!(target: "provider", "{}", String::from_utf8_lossy(&piece).trim_end());
                }
                if std::mem::replace(&mut is_line_start, *piece.last()? == b'\n') {
                    let mut lines = shared.lock().unwrap_or_else(PoisonError::into_inner);
                    lines.add(String::from_utf8_lossy(&piece).trim_end());
                }
            }
        });
        Self { lines, reader }
    }

    /// For a process that has ended.
    pub async fn finish(self) -> String {
        let _ = tokio::time::timeout(DRAIN_TIME, self.reader).await;
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        lines.kept.make_contiguous().join("\n").trim().to_owned()
    }
}

impl Lines {
    /// Logs are left out, since they hold whole requests with their secrets.
    fn add(&mut self, line: &str) {
        if !self.has_panicked && ["panic: ", "fatal error: "].iter().any(|it| line.starts_with(it))
        {
            *self = Self { has_panicked: true, ..Self::default() };
        } else if line.starts_with('{') || LOG_LEVELS.iter().any(|level| line.contains(level)) {
            return;
        }
        self.kept.push_back(line.to_owned());
        if self.kept.len() > KEPT_LINES {
            self.kept.remove(if self.has_panicked { KEPT_LINES } else { 0 });
        }
    }
}
