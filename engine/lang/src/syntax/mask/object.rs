//! The entries of an object, which become keys and values in turn.

use esker_value::Diagnostic;

use super::{Context, Frame, Last, Masker, Parsed};

impl Masker {
    /// Takes the `=` or `:` of an entry.
    pub(super) fn start_entry_value(&mut self) -> Parsed<()> {
        if self.frame.in_value || self.last != Last::Term {
            return Err(self.entry_error());
        }
        self.frame.in_value = true;
        self.fill(1, b',');
        self.last = Last::Operator;
        Ok(())
    }

    /// Takes the comma or the line break after an entry.
    pub(super) fn end_entry(&mut self) -> Parsed<()> {
        self.check_entry()?;
        self.frame = Frame::new(Context::Object, self.frame.opening);
        self.fill(1, b',');
        self.last = Last::Nothing;
        Ok(())
    }

    pub(super) fn check_entry(&self) -> Parsed<()> {
        if self.frame.in_value { self.check_complete() } else { Err(self.entry_error()) }
    }

    pub(super) fn entry_error(&self) -> Diagnostic {
        let summary = match self.last {
            Last::Term if self.frame.in_value => {
                "Expected a comma or a line break before the next key"
            }
            Last::Term => "Expected `=` and a value after the key",
            _ if self.frame.in_value => "Expected a value",
            _ => "Expected a key",
        };
        self.error(summary).also(self.span_at(self.frame.opening), "in the object that starts here")
    }
}
