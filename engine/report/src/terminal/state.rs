//! What state holds: objects and outputs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use esker_state::{Object, ObjectKey, Status};
use esker_value::{Schema, Text, Value};

use super::page::Page;
use super::value_text;
use crate::Style;
use crate::diff::Differ;

/// Writes one object as a block under its address, without its null attributes.
pub fn write_object(
    out: &mut dyn Write,
    key: &ObjectKey,
    object: &Object,
    schema: Option<&Schema>,
    style: Style,
) -> io::Result<()> {
    let value = object.value().map_err(io::Error::other)?;
    let mut page = Page::new(style);
    page.put(format_args!("# {}:", key.address));
    if let Some(deposed) = &key.deposed {
        page.put(format_args!(" (deposed object {deposed})"));
    }
    page.put(match object.status {
        Status::Ready => "",
        Status::Tainted => " (tainted)",
        Status::Incomplete => " (incomplete)",
    });
    let diff = Differ::new(style.show_sensitive).stored(value, schema);
    page.end_line().resource(&key.address.resource, &diff, 0);
    page.send(out)
}

/// Writes `name = value` for each output.
pub fn write_outputs(
    out: &mut dyn Write,
    outputs: &BTreeMap<Text, Value>,
    style: Style,
) -> io::Result<()> {
    let mut page = Page::new(style);
    outputs.iter().try_for_each(|(name, value)| {
        page.put(name).send(out)?;
        match value.marks().is_secret() && !style.show_sensitive {
            true => writeln!(out, " = <sensitive>"),
            false => writeln!(out, " = {}", value_text(value, style)),
        }
    })
}
