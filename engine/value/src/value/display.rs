//! A value on one line, for messages and tests. Secret parts are hidden.

use std::fmt;

use super::{Value, View};
use crate::{Quoted, is_identifier};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.marks().is_secret() {
            return f.write_str(crate::HIDDEN);
        }
        let comma = |at: usize| if at == 0 { "" } else { ", " };
        match self.view() {
            View::Null => f.write_str("null"),
            View::Unknown if self.is_placeholder() => f.write_str("(not known offline)"),
            View::Unknown => f.write_str("(known after apply)"),
            View::Bool(value) => write!(f, "{value}"),
            View::Number(number) => write!(f, "{number}"),
            View::String(text) => write!(f, "{}", Quoted(text)),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                f.write_str("[")?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(at, item)| write!(f, "{}{item}", comma(at)))?;
                f.write_str("]")
            }
            View::Map(fields) | View::Object(fields) => {
                f.write_str("{")?;
                for (at, (key, value)) in fields.iter().enumerate() {
                    match is_identifier(key) {
                        true => write!(f, "{}{key} = {value}", comma(at))?,
                        false => write!(f, "{}{} = {value}", comma(at), Quoted(key))?,
                    }
                }
                f.write_str("}")
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.ty().describe())
    }
}
