//! The output of one root module among several, which must not mix with that of the others.

use std::sync::{Mutex, PoisonError};

use esker_value::printable;

#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Output,
    Errors,
}

/// Says on each line which root it is about.
#[derive(Clone)]
pub(crate) struct Label {
    pub root: String,
    /// Whether each line of standard output is a JSON object.
    pub is_stream: bool,
}

/// It is held back until it can be shown in one piece. After that, each line has the label.
pub(crate) struct RootOutput {
    pub label: Label,
    held: Mutex<Option<Vec<(Channel, String)>>>,
}

impl Label {
    pub fn put_on(&self, text: &str, channel: Channel) -> String {
        let line = |line: &str| match line.strip_prefix('{') {
            Some(rest) if self.is_stream && matches!(channel, Channel::Output) => {
                format!("{{\"root\":{},{rest}", serde_json::Value::from(&*self.root))
            }
            _ if line.trim().is_empty() => String::new(),
            _ => format!("[{}] {line}", printable(&self.root)),
        };
        text.split_inclusive('\n').map(line).collect()
    }
}

impl RootOutput {
    pub fn new(label: Label) -> Self {
        Self { label, held: Mutex::new(Some(Vec::new())) }
    }

    /// What to write now, which is nothing while it is held back.
    pub fn take_in(&self, channel: Channel, text: String) -> String {
        match &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(held) if !self.label.is_stream => held.push((channel, text)),
            Some(held) => held.push((channel, self.label.put_on(&text, channel))),
            None => return self.label.put_on(&text, channel),
        }
        String::new()
    }

    /// All that was held back, under a heading.
    pub fn release(&self) -> Vec<(Channel, String)> {
        let mut held =
            self.held.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
        held.retain(|(_, text)| !text.is_empty());
        if let Some((channel, _)) = held.first().filter(|_| !self.label.is_stream) {
            held.insert(0, (*channel, format!("\n=== {} ===\n", printable(&self.label.root))));
        }
        held
    }

    pub fn discard(&self) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).iter_mut().for_each(Vec::clear);
    }
}
