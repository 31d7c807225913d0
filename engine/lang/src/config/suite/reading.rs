//! Finding and parsing the files of tests and mocks.

use std::collections::BTreeSet;

use esker_value::{Diagnostics, Environment, Source};

use crate::config::files;
use crate::{Block, Body, parse_body};

type ParseJson = fn(&'static Source) -> Result<Body, Diagnostics>;

/// As paths from the root module, without hidden files.
pub(super) fn file_names(
    environment: &Environment,
    folder: &str,
) -> std::io::Result<BTreeSet<String>> {
    let entries = std::fs::read_dir(environment.resolve(folder))?.flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    Ok(names.filter(|it| !it.starts_with('.')).map(|it| files::within(folder, &it)).collect())
}

/// The whole file as one block, which errors call `noun`.
pub(super) fn read_body(
    environment: &Environment,
    name: &str,
    noun: &str,
    parse_json: ParseJson,
) -> Result<Block, Diagnostics> {
    let source = files::read_source(&environment.resolve(name), name)?;
    let body = if name.ends_with(".json") { parse_json(source) } else { parse_body(source) }?;
    Ok(Block { type_name: noun.into(), labels: Vec::new(), body, span: source.span(0..0) })
}
