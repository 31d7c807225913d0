//! Which of an organization's workspaces a configuration uses, and what it calls them.

use std::collections::BTreeMap;

use esker_store::{DEFAULT_WORKSPACE, Result, Settings};
use esker_value::{Diagnostic, Type, convert};
use serde_json::{Value as Json, json};

pub enum Mapping {
    /// One workspace. A `cloud` block knows it by its own name, and `remote` as the default one.
    One {
        name: String,
        is_default: bool,
    },
    Prefix(String),
    TagNames(Vec<String>),
    TagValues(BTreeMap<String, String>),
}

impl Mapping {
    /// `block` is the `workspaces` of a `cloud` block.
    pub fn of_cloud(block: &mut Settings) -> Result<Self> {
        let overriding = block.environment().text("TF_WORKSPACE").map(String::from);
        let (name, tags) = (block.text("name", &[])?, block.value("tags"));
        let misfit = |_| block.invalid("tags", "it must be a set or a map of strings");
        let tags = match tags {
            Some(tags) if tags.as_fields().is_some() => {
                let tags = convert(&tags, Type::map(Type::STRING)).map_err(misfit)?;
                let tags = tags.as_fields().unwrap_or_default().iter();
                let tags =
                    BTreeMap::from_iter(tags.map(|(key, it)| {
                        (key.to_string(), it.as_str().unwrap_or_default().into())
                    }));
                (!tags.is_empty()).then_some(Self::TagValues(tags))
            }
            Some(tags) => {
                let tags = convert(&tags, Type::list(Type::STRING)).map_err(misfit)?;
                let tags = Vec::from_iter(
                    tags.items().iter().filter_map(|it| it.as_str()).map(String::from),
                );
                (!tags.is_empty()).then_some(Self::TagNames(tags))
            }
            None => None,
        };
        match (name, tags) {
            (Some(_), Some(_)) => Err(block.invalid("name", "it cannot be used with `tags`")),
            (None, Some(tags)) => Ok(tags),
            (name, None) => name
                .or(overriding)
                .map(|name| Self::One { name, is_default: false })
                .ok_or_else(|| {
                    Diagnostic::error("The `cloud` block does not specify a workspace")
                        .help("set `name` or `tags` in the `workspaces` block, or set TF_WORKSPACE")
                }),
        }
    }

    /// The same for the backend `remote`.
    pub fn of_remote(block: &mut Settings) -> Result<Self> {
        match (block.text("name", &[])?, block.text("prefix", &[])?) {
            (Some(name), None) => Ok(Self::One { name, is_default: true }),
            (None, Some(prefix)) => Ok(Self::Prefix(prefix)),
            _ => Err(Diagnostic::error(
                "The `workspaces` block of the backend `remote` needs exactly one of `name` and `prefix`",
            )),
        }
    }

    /// The name that `terraform.workspace` has where the user has selected `selected`.
    pub fn resolve(&self, selected: &str) -> Result<String> {
        match (self, selected) {
            (Self::One { is_default: true, .. }, DEFAULT_WORKSPACE) => Ok(selected.into()),
            (Self::One { name, is_default: false }, _) if selected == DEFAULT_WORKSPACE || selected == name => Ok(name.clone()),
            (Self::One { name, .. }, _) => Err(Diagnostic::error(format!("The configuration uses only the HCP Terraform workspace {name:?}, so it cannot use {selected:?}"))
                .help("run `esker workspace select default`, and unset TF_WORKSPACE")),
            (_, DEFAULT_WORKSPACE) => Err(Diagnostic::error("The configuration uses several HCP Terraform workspaces, so the default workspace is not available")
                .help("select a workspace with `esker workspace select`, or create one with `esker workspace new`")),
            _ => Ok(selected.into()),
        }
    }

    /// What the service calls a workspace.
    pub fn remote_name(&self, workspace: &str) -> String {
        match self {
            Self::One { name, .. } => name.clone(),
            Self::Prefix(prefix) if !workspace.starts_with(prefix) => {
                format!("{prefix}{workspace}")
            }
            _ => workspace.into(),
        }
    }

    /// The other way round, for a workspace that the search has found.
    pub fn local_name(&self, remote: &str) -> Option<String> {
        match self {
            Self::One { is_default: true, .. } => Some(DEFAULT_WORKSPACE),
            Self::Prefix(prefix) => remote.strip_prefix(prefix).filter(|it| !it.is_empty()),
            _ => Some(remote),
        }
        .map(Into::into)
    }

    /// The query that finds the workspaces.
    pub fn search(&self) -> Vec<(String, String)> {
        match self {
            Self::One { name, .. } | Self::Prefix(name) => {
                vec![("search[name]".into(), name.clone())]
            }
            Self::TagNames(tags) => vec![("search[tags]".into(), tags.join(","))],
            Self::TagValues(tags) => {
                let filters = tags.iter().enumerate().flat_map(|(at, (key, value))| {
                    [
                        (format!("filter[tagged][{at}][key]"), key.clone()),
                        (format!("filter[tagged][{at}][value]"), value.clone()),
                    ]
                });
                // A server that has no tags with values skips the filters, and still heeds this.
                filters
                    .chain([(
                        "search[tags]".into(),
                        Vec::from_iter(tags.keys().cloned()).join(","),
                    )])
                    .collect()
            }
        }
    }

    /// Those of a new workspace, so that the search finds it.
    pub fn relationships(&self) -> Json {
        match self {
            Self::TagNames(tags) => {
                let tags =
                    tags.iter().map(|name| json!({"type": "tags", "attributes": {"name": name}}));
                json!({"tags": {"data": Json::from_iter(tags)}})
            }
            Self::TagValues(tags) => {
                let tags = tags.iter().map(|(key, value)| json!({"type": "tag-bindings", "attributes": {"key": key, "value": value}}));
                json!({"tag-bindings": {"data": Json::from_iter(tags)}})
            }
            _ => json!({}),
        }
    }
}
