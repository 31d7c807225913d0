//! Which rules the policies have, and which functions they call.
//!
//! The interpreter finds a call of an unknown function only when a plan leads to it, and follows a
//! function that calls itself until the stack ends. OPA refuses both when it compiles.

use std::collections::{BTreeMap, BTreeSet};

use esker_plan::RulingLevel;
use esker_value::Diagnostic;
use regorus::Engine;
use regorus::unstable::BUILTINS;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::failure;
use crate::functions::ADDED;

const KINDS: [(&str, RulingLevel); 3] =
    [("deny", RulingLevel::Deny), ("violation", RulingLevel::Deny), ("warn", RulingLevel::Warn)];

/// A rule that gives verdicts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rule {
    pub package: String,
    pub name: String,
    pub level: RulingLevel,
}

struct Call {
    /// The function as it is written, and its full path if a policy defines it.
    written: String,
    path: String,
    /// The full path of the rule or function that it stands in.
    caller: String,
    place: String,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub rules: BTreeSet<Rule>,
    functions: BTreeSet<String>,
    calls: Vec<Call>,
}

impl Rule {
    /// What an `exception` calls it.
    pub fn subject(&self) -> &str {
        self.name.split_once('_').map_or("", |(_, subject)| subject)
    }
}

/// The dotted name that a reference starts with.
fn name(reference: &Json) -> Option<String> {
    match (&reference["RefDot"], &reference["RefBrack"]) {
        (Json::Object(dot), _) => {
            Some(format!("{}.{}", name(&dot["refr"])?, dot["field"][1].as_str()?))
        }
        (_, Json::Object(bracket)) => name(&bracket["refr"]),
        _ => reference["Var"]["value"].as_str().map(Into::into),
    }
}

fn calls_in(tree: &Json) -> Vec<&Json> {
    let (mut found, mut pending) = (Vec::new(), vec![tree]);
    while let Some(node) = pending.pop() {
        found.extend(node.get("Call"));
        pending.extend(
            node.as_array()
                .into_iter()
                .flatten()
                .chain(node.as_object().into_iter().flat_map(|it| it.values())),
        );
    }
    found
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

impl Outline {
    pub fn of(engine: &Engine) -> Result<Self, Diagnostic> {
        let text =
            engine.get_ast_as_json().map_err(|it| failure("A policy does not compile", it))?;
        // The parser has limited the depth already, and each level there is several here.
        let mut reader = serde_json::Deserializer::from_str(&text);
        reader.disable_recursion_limit();
        let mut outline = Self::default();
        list(&Json::deserialize(&mut reader)?).iter().for_each(|file| outline.add(file));
        Ok(outline)
    }

    fn add(&mut self, file: &Json) {
        let (module, [file, text]) = (
            &file["ast"],
            ["file", "contents"].map(|it| file["source"][it].as_str().unwrap_or_default()),
        );
        let spelled = |span: &Json| {
            text.get(span["start"].as_u64()? as usize..span["end"].as_u64()? as usize)
        };
        let package = name(&module["package"]["refr"]).unwrap_or_default();
        let imports = BTreeMap::from_iter(list(&module["imports"]).iter().filter_map(|import| {
            let path = name(&import["refr"])?;
            let alias = spelled(&import["as"]).or(path.rsplit('.').next())?.to_owned();
            Some((alias, path))
        }));
        let full_path = |written: &str| {
            let (first, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
            match imports.get(first) {
                Some(path) => format!("{path}{rest}"),
                None if first == "data" => written.to_owned(),
                None => format!("data.{package}.{written}"),
            }
        };
        for rule in list(&module["rules"]) {
            let head = rule["Spec"]["head"]
                .as_object()
                .and_then(|it| it.values().next())
                .unwrap_or(&rule["Default"]);
            let Some(own) = name(&head["refr"]) else { continue };
            let caller = format!("data.{package}.{own}");
            self.calls.extend(calls_in(rule).into_iter().filter_map(|call| {
                let (written, place) =
                    (name(&call["fcn"])?, format!("{file}:{}", call["span"]["line"]));
                Some(Call { path: full_path(&written), written, caller: caller.clone(), place })
            }));
            let kind = KINDS.iter().find(|(kind, _)| own.split('_').next() == Some(kind));
            if !list(&head["args"]).is_empty() || rule["Spec"]["head"].get("Func").is_some() {
                self.functions.insert(caller);
            } else if let Some((_, level)) = kind {
                self.rules.insert(Rule { package: package.clone(), name: own, level: *level });
            }
        }
    }

    pub fn check_calls(&self) -> Result<(), Diagnostic> {
        let refusal = |call: &Call, fault: &str| {
            Diagnostic::error("A policy does not compile")
                .detail(format!("{}: `{}` {fault}", call.place, call.written))
        };
        let is_built_in = |name: &str| {
            BUILTINS.contains_key(name)
                || ["print", "set"].contains(&name)
                || ADDED.iter().any(|it| it.0 == name)
        };
        let (mut own, others): (Vec<_>, Vec<_>) =
            self.calls.iter().partition(|it| self.functions.contains(&it.path));
        if let Some(call) = others.iter().find(|it| !is_built_in(&it.written)) {
            return Err(refusal(call, "is not a function that Esker supports"));
        }
        // Only calls in a circle are left when none leads to a function that calls nothing more.
        loop {
            let (callers, count) =
                (BTreeSet::from_iter(own.iter().map(|it| &it.caller)), own.len());
            own.retain(|it| callers.contains(&it.path));
            if own.len() == count {
                return own.first().map_or(Ok(()), |call| {
                    Err(refusal(call, "leads to a function that calls itself"))
                });
            }
        }
    }
}
