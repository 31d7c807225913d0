//! `.esker.hcl`, which says what cannot be found out about a repository's root modules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use esker_lang::{Attribute, Block, Body, evaluate_constant, parse_body};
use esker_value::{
    Diagnostic, Diagnostics, Environment, Profile, Source, Span, Type, Value, convert, without_dots,
};
use glob::{MatchOptions, Pattern};

use crate::files::read_optional;
use crate::paths::{real, repository_top, way};
use crate::result::Result;
use crate::state::workspace;

pub(super) const FILE: &str = ".esker.hcl";
const ROOT_ARGUMENTS: [&str; 6] =
    ["path", "workspace", "var_files", "backend_config", "env", "depends_on"];

pub(super) struct Settings {
    /// Where the file is, or would be.
    pub folder: PathBuf,
    exclusions: Vec<(Pattern, Span)>,
    pub roots: Vec<RootBlock>,
}

#[derive(Clone)]
pub(super) struct RootBlock {
    /// `None` if its label is its path.
    pub name: Option<String>,
    pub folder: PathBuf,
    pub depends_on: Vec<(String, Span)>,
    pub span: Span,
    variable_files: Vec<PathBuf>,
    backend_settings: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl Settings {
    /// The nearest file in the folder or above it, up to the top of its git repository.
    pub fn find(environment: &Environment) -> Result<Self> {
        let start = environment.folder();
        let top = repository_top(start);
        for folder in start.ancestors().take_while(|it| it.starts_with(top)) {
            let name = way(start, &folder.join(FILE));
            if let Some(text) = read_optional(environment, Path::new(&name))? {
                // `env` and `backend_config` may hold credentials.
                return Self::decode(folder, &parse_body(Source::confidential(name, text))?);
            }
        }
        Ok(Self { folder: start.into(), exclusions: Vec::new(), roots: Vec::new() })
    }

    fn decode(folder: &Path, body: &Body) -> Result<Self> {
        let mut problems = Diagnostics::new();
        let mut this = Self { folder: folder.into(), exclusions: Vec::new(), roots: Vec::new() };
        for attribute in &body.attributes {
            let exclusions = match attribute.name.as_str() {
                "exclude" => patterns(attribute),
                _ => Err(unsupported(attribute, &["exclude"])),
            };
            this.exclusions.extend(problems.keep(exclusions).into_iter().flatten());
        }
        for block in &body.blocks {
            let Some(root) = problems.keep(RootBlock::decode(folder, block)) else { continue };
            let label = |it: &RootBlock| it.name.clone().unwrap_or_else(|| way(folder, &it.folder));
            if let Some(first) = this.roots.iter().find(|it| label(it) == label(&root)) {
                let error =
                    Diagnostic::error(format!("The root `{}` is declared twice", label(first)));
                problems.push(error.at(root.span).also(first.span, "first declared here"));
            }
            this.roots.push(root);
        }
        problems.or_ok(this)
    }

    /// The positions of the patterns that leave a folder out.
    pub fn exclusions_of(&self, folder: &Path) -> Vec<usize> {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let name = way(&self.folder, folder);
        let paths = Vec::from_iter(Path::new(&name).ancestors().filter(|it| *it != ""));
        let matches = |at: &usize| {
            paths.iter().any(|it| self.exclusions[*at].0.matches_path_with(it, options))
        };
        (0..self.exclusions.len()).filter(matches).collect()
    }

    /// Warnings for the patterns that match none of `folders`, as after a typing mistake.
    pub fn idle_exclusions<'a>(&self, folders: impl Iterator<Item = &'a Path>) -> Diagnostics {
        let used = Vec::from_iter(folders.flat_map(|it| self.exclusions_of(it)));
        let idle = self.exclusions.iter().enumerate().filter(|(at, _)| !used.contains(at));
        idle.map(|(_, (pattern, span))| {
            Diagnostic::warning(format!("`exclude` has `{pattern}`, which matches no root module"))
                .at(*span)
        })
        .collect()
    }
}

impl RootBlock {
    fn decode(top: &Path, block: &Block) -> Result<Self> {
        let ([label], "root") = (&block.labels[..], block.type_name.as_str()) else {
            let error = Diagnostic::error(format!("Unsupported block in `{FILE}`"));
            return Err(error.help("write `root \"NAME\" { … }`").at(block.span).into());
        };
        let (name, depends_on, variable_files, backend_settings, variables) = Default::default();
        let (folder, span) = (real(&top.join(&*label.text)), block.span);
        let mut this =
            Self { name, folder, depends_on, span, variable_files, backend_settings, variables };
        let mut problems = Diagnostics::from_iter(block.body.blocks.iter().map(|it| {
            Diagnostic::error("A `root` block cannot contain nested blocks")
                .help(format!("write `{} = {{ … }}`", it.type_name))
                .at(it.span)
        }));
        for attribute in &block.body.attributes {
            problems.keep(this.set(top, attribute).map_err(|it| it.or_at(attribute.value.span())));
        }
        if this.folder != real(&top.join(&*label.text)) {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./@".contains(c);
            let is_path = without_dots(Path::new(&*label.text)) == *label.text
                && !label.text.starts_with('/');
            if label.text.is_empty() || !label.text.chars().all(is_plain) || !is_path {
                let error = Diagnostic::error("Invalid name for a `root` block");
                problems.push(
                    error.help("use letters, digits, `-`, `_`, `.`, `@` and `/`").at(label.span),
                );
            }
            this.name = Some(label.text.to_string());
        }
        problems.or_ok(this)
    }

    fn set(&mut self, top: &Path, attribute: &Attribute) -> Result<(), Diagnostic> {
        let span = attribute.value.span();
        match attribute.name.as_str() {
            "path" => self.folder = real(&top.join(text(attribute)?)),
            "workspace" => {
                workspace::check_name(&text(attribute)?)?;
                self.set_variable("TF_WORKSPACE", text(attribute)?)?;
            }
            "var_files" => {
                self.variable_files = texts(attribute)?.into_iter().map(Into::into).collect()
            }
            "depends_on" => {
                self.depends_on = texts(attribute)?.into_iter().map(|it| (it, span)).collect()
            }
            "backend_config" => self.backend_settings = backend_settings(attribute)?,
            "env" => {
                let given = typed(attribute, Type::map(Type::STRING))?;
                for (name, value) in given.as_fields().unwrap_or_default().iter() {
                    self.set_variable(name, value.as_str().unwrap_or_default().into())?;
                }
            }
            _ => return Err(unsupported(attribute, &ROOT_ARGUMENTS)),
        }
        Ok(())
    }

    fn set_variable(&mut self, name: &str, value: String) -> Result<(), Diagnostic> {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(Diagnostic::error(format!("{name:?} is not a valid environment variable")));
        } else if name.starts_with("TF_CLI_ARGS") {
            let error = Diagnostic::error(format!("{name} cannot be set for a single root module"));
            return Err(error.help("use `var_files`, `backend_config` or a TF_VAR_ variable"));
        }
        match self.variables.insert(name.into(), value) {
            Some(_) => Err(Diagnostic::error("Both `workspace` and TF_WORKSPACE are set")
                .help("remove one of them")),
            None => Ok(()),
        }
    }

    /// `top` with this root's folder, files and variables.
    pub fn environment(&self, top: &Environment) -> Environment {
        let Self { name, variable_files, backend_settings, .. } = self.clone();
        let mut environment = top.started_in(&self.folder);
        // What someone has selected in the folder must not lead one of its roots to another's state.
        if name.is_some() && top.variable("TF_WORKSPACE").is_none() {
            environment = environment.with_variable("TF_WORKSPACE", esker_state::DEFAULT_WORKSPACE);
        }
        let environment =
            environment.with_profile(Profile { name, variable_files, backend_settings });
        self.variables.iter().fold(environment, |it, (name, value)| it.with_variable(name, value))
    }
}

fn unsupported(attribute: &Attribute, known: &[&str]) -> Diagnostic {
    Diagnostic::error(format!("Unsupported argument `{}` in `{FILE}`", attribute.name))
        .help(format!("write one of `{}`", known.join("`, `")))
        .suggest(&attribute.name, known)
        .at(attribute.name_span)
}

fn typed(attribute: &Attribute, ty: Type) -> Result<Value, Diagnostic> {
    let value = convert(&evaluate_constant(&attribute.value)?, ty).ok();
    value.filter(|it| !it.is_null() && !it.items().iter().any(Value::is_null)).ok_or_else(|| {
        Diagnostic::error(format!("`{}` must be a {ty}, with no null in it", attribute.name))
            .at(attribute.value.span())
    })
}

fn text(attribute: &Attribute) -> Result<String, Diagnostic> {
    Ok(typed(attribute, Type::STRING)?.as_str().unwrap_or_default().into())
}

fn texts(attribute: &Attribute) -> Result<Vec<String>, Diagnostic> {
    let list = typed(attribute, Type::list(Type::STRING))?;
    Ok(list.items().iter().filter_map(|it| Some(it.as_str()?.into())).collect())
}

fn patterns(attribute: &Attribute) -> Result<Vec<(Pattern, Span)>, Diagnostic> {
    let span = attribute.value.span();
    let pattern = |text: String| {
        let plain = text.trim_start_matches("./").trim_end_matches('/');
        let refusal = |error: glob::PatternError| {
            Diagnostic::error(format!("{text:?} is not a valid pattern: {}", error.msg)).at(span)
        };
        Ok((Pattern::new(plain).map_err(refusal)?, span))
    };
    texts(attribute)?.into_iter().map(pattern).collect()
}

/// A list as for `-backend-config`, or an object of settings.
fn backend_settings(attribute: &Attribute) -> Result<Vec<String>, Diagnostic> {
    let given = evaluate_constant(&attribute.value)?;
    let Some(fields) = given.as_fields() else { return texts(attribute) };
    let setting = |(name, value): (_, &Value)| match value.as_str() {
        Some(text) => Ok(format!("{name}={text}")),
        None => Ok(format!("{name}={}", serde_json::to_string(&esker_value::json::Plain(value))?)),
    };
    fields.iter().filter(|(_, value)| !value.is_null()).map(setting).collect()
}
