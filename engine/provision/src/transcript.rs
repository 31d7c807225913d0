//! What a provisioner shows while it runs, and repeats if it fails.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use esker_value::Diagnostic;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// The last lines of output, which an error repeats.
const LINES_KEPT: usize = 10;
/// A longer line is shown in pieces.
const LINE_BYTES: u64 = 8192;

pub type Say<'a> = &'a (dyn Fn(String) + Sync);

pub struct Transcript<'a> {
    /// `None` if nothing may be shown.
    say: Option<Say<'a>>,
    tail: Mutex<VecDeque<String>>,
}

impl<'a> Transcript<'a> {
    pub fn new(say: Say<'a>, is_secret: bool) -> Self {
        if is_secret {
            say("(output hidden, because the arguments contain a sensitive value)".into());
        }
        Self { say: (!is_secret).then_some(say), tail: Mutex::default() }
    }

    /// Shows a line of Esker's own.
    pub fn remark(&self, line: String) {
        if let Some(say) = self.say {
            say(line);
        }
    }

    /// Shows each line of a command's output.
    pub async fn follow(&self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream.map(BufReader::new) else { return };
        let mut line = Vec::new();
        while (&mut stream)
            .take(LINE_BYTES)
            .read_until(b'\n', &mut line)
            .await
            .is_ok_and(|bytes| bytes > 0)
        {
            self.hear(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
            line.clear();
        }
    }

    fn hear(&self, line: &str) {
        let Some(say) = self.say else { return };
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        if tail.len() == LINES_KEPT {
            tail.pop_front();
        }
        tail.push_back(line.into());
        say(line.into());
    }

    /// An error that repeats the end of the output.
    pub fn failure(&self, summary: String) -> Diagnostic {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        match tail.make_contiguous() {
            [] => Diagnostic::error(summary),
            lines => Diagnostic::error(summary)
                .detail(format!("The last lines of output were:\n{}", lines.join("\n"))),
        }
    }
}
