//! Errors, with what they quote from the arguments kept apart, so that it can be left out.

use std::fmt::Display;

use esker_value::function::CallError;
use esker_value::{ConvertError, NumberError, Quoted, Type, Value};

pub type Result<T = Value, E = Fault> = std::result::Result<T, E>;

/// The most characters that a message quotes.
const QUOTE_LENGTH: usize = 200;

pub struct Fault {
    error: CallError,
    detail: Option<String>,
}

impl Fault {
    /// `message` must hold nothing that was read from an argument. That goes in `detail`.
    pub fn new(message: impl Into<String>) -> Self {
        CallError::new(message).into()
    }

    pub fn limit(message: impl Into<String>) -> Self {
        CallError::limit(message).into()
    }

    /// For errors that tell only by their words whether a limit was passed.
    pub fn relayed(message: String) -> Self {
        if message.contains("the limit of") { Self::limit(message) } else { Self::new(message) }
    }

    pub fn wrong_type(wanted: &str, given: Type) -> Self {
        Self::new(format!("{wanted} is required, not {}", given.describe()))
    }

    /// Blames the argument at a position.
    pub fn at(mut self, position: usize) -> Self {
        self.error.argument = Some(position);
        self
    }

    /// Adds text that is shown only if no argument is sensitive or ephemeral.
    pub fn detail(mut self, detail: impl Display) -> Self {
        let mut detail = detail.to_string();
        if let Some((end, _)) = detail.char_indices().nth(QUOTE_LENGTH) {
            detail.replace_range(end.., "...");
        }
        self.detail = Some(detail);
        self
    }

    pub fn quoting(self, text: &str) -> Self {
        self.detail(Quoted(&text[..text.floor_char_boundary(4 * QUOTE_LENGTH)]))
    }

    pub(super) fn into_error(mut self, is_confidential: bool) -> CallError {
        if let Some(detail) = self.detail.filter(|_| !is_confidential) {
            self.error.message = format!("{}: {detail}", self.error.message);
        }
        self.error
    }
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        Self { error, detail: None }
    }
}

impl From<ConvertError> for Fault {
    fn from(error: ConvertError) -> Self {
        let fault = Self::relayed(error.message);
        if error.path.is_empty() { fault } else { fault.detail(format!("see `{}`", error.path)) }
    }
}

impl From<NumberError> for Fault {
    fn from(error: NumberError) -> Self {
        Self::relayed(error.to_string())
    }
}
