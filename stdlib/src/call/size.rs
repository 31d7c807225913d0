//! Refusing a result that would be too large, before it is built.

use std::io;

use esker_value::limits::{COLLECTION_LENGTH, STRING_BYTES, VALUE_WEIGHT};

use super::{Fault, Result};

fn check(size: usize, limit: usize, shown: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Fault::limit(format!("the result would be past the limit of {shown} {unit}")))
}

pub fn check_length(elements: usize) -> Result<()> {
    check(elements, COLLECTION_LENGTH, COLLECTION_LENGTH, "elements")
}

pub fn check_text_size(bytes: usize) -> Result<()> {
    check(bytes, STRING_BYTES, STRING_BYTES >> 20, "MiB for a string")
}

pub fn check_weight(weight: usize) -> Result<()> {
    check(weight, VALUE_WEIGHT, VALUE_WEIGHT >> 20, "MiB for a value")
}

/// A string under construction, which never grows past the limit.
#[derive(Default)]
pub struct Buffer(String);

impl Buffer {
    pub fn push(&mut self, text: &str) -> Result<()> {
        check_text_size(self.0.len() + text.len())?;
        self.0.push_str(text);
        Ok(())
    }

    /// `filler` is ASCII.
    pub fn fill(&mut self, filler: char, count: usize) -> Result<()> {
        check_text_size(self.0.len().saturating_add(count))?;
        self.0.extend(std::iter::repeat_n(filler, count));
        Ok(())
    }

    pub fn finish(self) -> String {
        self.0
    }
}

/// For a writer that writes whole characters.
impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(&String::from_utf8_lossy(bytes)).map_err(|_| io::ErrorKind::OutOfMemory)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
