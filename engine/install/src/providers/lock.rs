//! `.terraform.lock.hcl`, which Esker shares with Terraform and OpenTofu.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use esker_lang::{Block, parse_body, read_regular, unreadable};
use esker_value::{Diagnostic, Environment, ProviderSource, Quoted, Source, Type};
use semver::Version;

use crate::files::ShownPath;
use crate::settings::{argument, text};
use crate::{Result, files};

const NAME: &str = ".terraform.lock.hcl";
const HEADER: &str = "# `esker init` keeps this file up to date. Commit it, and do not edit it.\n";

#[derive(Clone, Default, PartialEq)]
pub struct LockFile {
    /// The comment at its top, which stays that of whoever began it.
    header: Option<String>,
    pub(super) entries: BTreeMap<ProviderSource, Entry>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub version: Version,
    pub constraints: String,
    /// They cover several platforms, so a package has to match only one.
    pub hashes: BTreeSet<String>,
}

impl Entry {
    pub fn admits(&self, hashes: &BTreeSet<String>) -> bool {
        self.hashes.is_empty() || !self.hashes.is_disjoint(hashes)
    }
}

impl LockFile {
    /// A file that is missing locks nothing.
    pub fn read(environment: &Environment) -> Result<Self> {
        let text = match read_regular(&environment.resolve(NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.map_err(|error| unreadable(NAME, &error))?,
        };
        let comments = text.lines().take_while(|line| line.starts_with('#'));
        let header = Some(comments.map(|line| format!("{line}\n")).collect());
        let body = parse_body(Source::new(NAME, text)).map_err(|mut errors| errors.remove(0))?;
        let mut entries = BTreeMap::new();
        for block in &body.blocks {
            let (source, entry) = entry(block).map_err(|error| error.or_at(block.span))?;
            if entries.insert(source.clone(), entry).is_some() {
                return Err(
                    Diagnostic::error(format!("{source} is in the lock file twice")).at(block.span)
                );
            }
        }
        Ok(Self { header, entries })
    }

    pub fn versions(&self) -> impl Iterator<Item = (&ProviderSource, &Version)> {
        self.entries.iter().map(|(source, entry)| (source, &entry.version))
    }

    pub(super) fn write(&self, environment: &Environment) -> Result<()> {
        let mut text = self.header.clone().unwrap_or(HEADER.into());
        for (source, Entry { version, constraints, hashes }) in &self.entries {
            text += &format!("\nprovider \"{source}\" {{\n");
            text += &match constraints.as_str() {
                "" => format!("  version = \"{version}\"\n"),
                _ => format!(
                    "  version     = \"{version}\"\n  constraints = {}\n",
                    Quoted(constraints)
                ),
            };
            if !hashes.is_empty() {
                let lines: String =
                    hashes.iter().map(|it| format!("    {},\n", Quoted(it))).collect();
                text += &format!("  hashes = [\n{lines}  ]\n");
            }
            text += "}\n";
        }
        files::replace(&ShownPath::new(environment, ".").join(NAME), &text)
    }
}

fn entry(block: &Block) -> Result<(ProviderSource, Entry)> {
    let ("provider", [label]) = (block.type_name.as_str(), &block.labels[..]) else {
        return Err(Diagnostic::error("A lock file can contain only `provider \"SOURCE\"` blocks"));
    };
    let version = text(&block.body, "version")?.parse();
    let constraints = argument(&block.body, "constraints", Type::STRING)?;
    let hashes = argument(&block.body, "hashes", Type::list(Type::STRING))?;
    let entry = Entry {
        version: version
            .map_err(|_| Diagnostic::error("`version` must be written as in `1.2.3`"))?,
        constraints: constraints.as_str().unwrap_or_default().into(),
        hashes: hashes.items().iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect(),
    };
    Ok((label.text.parse()?, entry))
}
