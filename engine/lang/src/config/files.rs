//! Which files make a module, and reading and parsing them.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, thread};

use esker_value::{Diagnostic, Diagnostics, Source, read_text};

use crate::syntax::{LineEnds, parse_body_with, parse_json, parse_query_json};
use crate::{Body, parse_body};

/// Below this many bytes in a folder, threads cost more than they save.
const PARALLEL_BYTES: usize = 64 << 10;
const STACK_BYTES: usize = 64 << 20;

const OTHER_TOOLS_NAMES: [&str; 3] = ["terragrunt.hcl", "terragrunt.stack.hcl", "docker-bake.hcl"];
/// What comes before `.hcl` in a name such as `main.tftest.hcl`.
const OTHER_TOOLS_KINDS: [&str; 12] = [
    "nomad",
    "pkr",
    "pkrvars",
    "tfcomponent",
    "tfdeploy",
    "tfmock",
    "tfpolicy",
    "tfquery",
    "tfstack",
    "tftest",
    "tm",
    "tofutest",
];

/// `name` inside `dir`, as sources are named.
pub(super) fn within(dir: &str, name: &str) -> String {
    if dir == "." { name.to_owned() } else { format!("{dir}/{name}") }
}

/// The name without its ending, if that is one of OpenTofu's.
fn stem(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name.strip_suffix(".tf").or(name.strip_suffix(".tofu"))
}

/// Whether Terraform or OpenTofu reads a file of this name as part of a module.
pub fn is_terraform_file(name: &str) -> bool {
    !name.starts_with('.') && stem(name).is_some()
}

/// Whether this is a `.hcl` file that belongs to a module if its folder has no Terraform files.
pub fn is_hcl_file(name: &str) -> bool {
    !name.starts_with('.') && name.ends_with(".hcl") && !is_other_tools_name(name)
}

/// Whether `esker query` reads a file of this name.
pub(super) fn is_query_file(name: &str) -> bool {
    !name.starts_with('.') && (name.ends_with(".tfquery.hcl") || name.ends_with(".tfquery.json"))
}

pub(super) fn is_override(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = stem(name).or(name.strip_suffix(".hcl"));
    stem.is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
}

/// The name of the `.tofu` file that would be read in the place of a `.tf` file.
pub(super) fn tofu_twin(name: &str) -> Option<String> {
    let stem = stem(name)?;
    Some(format!("{stem}.tofu{}", name[stem.len()..].strip_prefix(".tf")?))
}

/// Whether the name of a `.hcl` file shows that it is another tool's.
fn is_other_tools_name(name: &str) -> bool {
    let kind = name.strip_suffix(".hcl").and_then(|stem| stem.rsplit_once('.'));
    OTHER_TOOLS_NAMES.contains(&name)
        || kind.is_some_and(|(_, kind)| OTHER_TOOLS_KINDS.contains(&kind))
}

/// Reads a file, but not a pipe or a device, which could block for ever.
pub fn read_regular(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_text(path)
}

/// `name` is what errors call the file.
pub(super) fn read_source(path: &Path, name: &str) -> Result<&'static Source, Diagnostic> {
    Ok(Source::new(name, read_regular(path).map_err(|error| unreadable(name, &error))?))
}

pub fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot read `{name}`: {error}"))
}

pub(super) struct Listing {
    /// The configuration files, by name.
    pub sources: Vec<&'static Source>,
    /// The `.hcl` files that are no configuration because they lie beside Terraform files.
    pub ignored: Vec<String>,
}

pub(super) fn read_folder(root: &Path, dir: &str, errors: &mut Diagnostics) -> Listing {
    let listing = fs::read_dir(root.join(dir)).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = errors.keep(listing.map_err(|error| unreadable(dir, &error))).unwrap_or_default();
    let files = entries.iter().map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()));
    let (terraform, hcl): (BTreeMap<_, _>, BTreeMap<_, _>) = files
        .filter(|(name, path)| (is_terraform_file(name) || is_hcl_file(name)) && !path.is_dir())
        .partition(|(name, _)| is_terraform_file(name));
    let (files, ignored) = match terraform.is_empty() {
        true => (hcl, Vec::new()),
        false => (terraform, hcl.keys().map(|name| within(dir, name)).collect()),
    };
    let has_twin = |name: &str| tofu_twin(name).is_some_and(|twin| files.contains_key(&twin));
    let sources = files
        .iter()
        .filter(|(name, _)| !has_twin(name))
        .filter_map(|(name, path)| errors.keep(read_source(path, &within(dir, name))));
    Listing { sources: sources.collect(), ignored }
}

fn parse(source: &'static Source) -> Result<Body, Diagnostics> {
    match source.name().rsplit('.').next() {
        Some("json") if is_query_file(source.name()) => parse_query_json(source),
        Some("json") => parse_json(source),
        Some("hcl") if !is_query_file(source.name()) => parse_body_with(source, LineEnds::Lf),
        _ => parse_body(source),
    }
}

/// The bodies, in the order of `sources`.
pub(super) fn parse_all(sources: &[&'static Source]) -> Vec<Result<Body, Diagnostics>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        taken.map_while(|at| Some((at, parse(sources.get(at)?)))).collect::<Vec<_>>()
    };
    let bytes: usize = sources.iter().map(|source| source.text().len()).sum();
    let threads = match bytes < PARALLEL_BYTES {
        true => 1,
        false => thread::available_parallelism().map_or(1, NonZero::get).min(sources.len()),
    };
    let mut parsed = thread::scope(|scope| {
        let start = || thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        // A thread that does not start leaves its share to the others.
        let others: Vec<_> = (1..threads).filter_map(|_| start().ok()).collect();
        let mut parsed = work();
        for other in others {
            parsed.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        parsed
    });
    parsed.sort_by_key(|(at, _)| *at);
    parsed.into_iter().map(|(_, body)| body).collect()
}
