//! `esker query`.

use std::sync::Arc;

use esker_project::adopt::{self, ConfigFile, Findings, Match, Owner, QueryRequest};
use esker_project::roots::Roots;
use esker_project::{Project, Prompter, Result, Variables};
use esker_report::counted;
use esker_value::json::Plain;
use esker_value::{Diagnostic, Marks, Value};
use serde_json::json;

use super::context::Context;
use crate::args::Query;
use crate::terminal::Terminal;
use crate::{stream, table};

pub(super) fn run(context: &Context<'_>, project: &Project, flags: &Query) -> Result {
    let terminal = &**context.terminal;
    let file = flags
        .generate_config_out
        .as_ref()
        .map(|it| ConfigFile::new(project.environment(), it))
        .transpose()?;
    let variables =
        Variables { flags: flags.variables.0.clone(), may_ask: terminal.may_ask(flags.input) };
    let request = QueryRequest { types: &flags.types, variables, file: file.as_ref() };
    let printer = Printer { terminal, only_unmanaged: flags.unmanaged };
    // A line of JSON holds the generated blocks too, and so has to wait for them.
    let waits = terminal.is_stream() && file.is_some();
    let answer = |findings: &[Findings]| if waits { Ok(()) } else { printer.print(findings) };
    let findings = if flags.all {
        let roots =
            Roots::of_repository(context.session, &context.top, context.invocation.clone())?;
        terminal.report(roots.warnings.clone());
        let prompter: Arc<dyn Prompter> = context.terminal.clone();
        adopt::query_all(&roots, project, &prompter, &request, &answer)?
    } else {
        adopt::query(project, &request, &answer)?
    };
    if waits {
        printer.print(&findings)?;
    }
    let adopted =
        findings.iter().flat_map(|it| &it.matches).filter(|it| it.adoption.is_some()).count();
    match file.filter(|_| adopted > 0) {
        Some(file) => terminal.print(&format!(
            "\nWrote the blocks for {} to {}. To see the imports, run `esker plan`.\n",
            counted(adopted, "object"),
            file.name().display()
        )),
        None => Ok(()),
    }
}

struct Printer<'a> {
    terminal: &'a Terminal,
    only_unmanaged: bool,
}

impl Printer<'_> {
    fn shown<'f>(&self, findings: &'f Findings) -> Vec<&'f Match> {
        findings.matches.iter().filter(|it| !self.only_unmanaged || it.owners.is_empty()).collect()
    }

    fn print(&self, all: &[Findings]) -> Result {
        if self.terminal.is_stream() {
            return all.iter().try_for_each(|findings| self.terminal.emit(&self.events(findings)));
        }
        for findings in all {
            let address = &findings.listing.address;
            let list = findings
                .root
                .as_ref()
                .map_or(address.to_string(), |root| format!("{root}: {address}"));
            let row = |it: &Match| {
                vec![
                    list.clone(),
                    identity(&it.found.identity),
                    it.found.display_name.clone(),
                    status(&it.owners),
                ]
            };
            let rows = Vec::from_iter(self.shown(findings).into_iter().map(row));
            if !rows.is_empty() {
                self.terminal
                    .write(|out| table::write_columns(out, &rows).and_then(|()| writeln!(out)))?;
            }
        }
        let matches = all.iter().flat_map(|it| &it.matches);
        let (total, unmanaged) =
            (matches.clone().count(), matches.filter(|it| it.owners.is_empty()).count());
        self.terminal.print(&format!(
            "Found {}: {} managed, {unmanaged} unmanaged.\n",
            counted(total, "object"),
            total - unmanaged
        ))?;
        let empty = Vec::from_iter(
            all.iter().filter(|it| it.matches.is_empty()).map(|it| it.listing.address.to_string()),
        );
        if !empty.is_empty() {
            self.terminal.warn(Diagnostic::warning(format!(
                "These lists found no objects: {}",
                empty.join(", ")
            )));
        }
        Ok(())
    }

    fn events(&self, findings: &Findings) -> String {
        let (listing, shown) = (&findings.listing, self.shown(findings));
        let address = listing.address.to_string();
        let event = |kind: &str, text: &str, mut body: serde_json::Value| {
            (body["address"], body["resource_type"]) =
                (json!(address), json!(listing.address.resource.type_name));
            findings.root.iter().for_each(|root| body["root"] = json!(root));
            stream::message(kind, &format!("{address}: {text}"), json!({ kind: body }))
        };
        let secrets = Vec::from_iter(
            listing.config.marked_paths(Marks::SECRET).iter().map(|path| format!(".{path}")),
        );
        let start = json!({ "input_config": Plain(&listing.config.masked()), "sensitive_attribute_paths": secrets });
        let mut lines = event("list_start", "Starting query...", start);
        for Match { found, owners, adoption } in shown.iter().copied() {
            let owners = Vec::from_iter(
                owners
                    .iter()
                    .map(|it| json!({ "root": it.root, "address": it.address.to_string() })),
            );
            let mut body = json!({
                "display_name": found.display_name,
                "identity": Plain(&found.identity),
                "identity_version": found.identity_version,
                "managed_by": owners,
            });
            if let Some(object) = found.object.as_ref().filter(|_| listing.includes_objects) {
                body["resource_object"] = json!(Plain(&object.masked()));
            }
            if let Some(adoption) = adoption {
                (body["config"], body["import_config"]) =
                    (json!(adoption.resource_block), json!(adoption.import_block));
            }
            lines += &event("list_resource_found", "Result found", body);
        }
        lines + &event("list_complete", "List complete", json!({ "total": shown.len() }))
    }
}

/// As in `id=vpc-1,region=eu-west-1`.
fn identity(value: &Value) -> String {
    let fields = value.as_fields().unwrap_or_default().iter().filter(|(_, it)| !it.is_null());
    let pairs = fields.map(|(name, value)| {
        format!("{name}={}", value.as_str().map_or_else(|| value.to_string(), Into::into))
    });
    Vec::from_iter(pairs).join(",")
}

fn status(owners: &[Owner]) -> String {
    let places = owners.iter().map(|Owner { root, address }| match root {
        Some(root) => format!("{address} in {root}"),
        None => address.to_string(),
    });
    if owners.is_empty() {
        "unmanaged".into()
    } else {
        format!("managed as {}", Vec::from_iter(places).join(" and "))
    }
}
