//! References: the names in an expression that stand for something outside it.

use std::fmt;

use esker_value::{Diagnostic, InstanceKey, Mode, ResourceId, Span, Text};

use crate::syntax::{Access, AccessKind, Named};

/// It displays as it is written, without keys or attributes: `var.zone`, `module.net.id`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Variable(Text),
    Local(Text),
    /// All instances of a block.
    Resource(ResourceId),
    /// All outputs of all instances of a module.
    Module(Text),
    /// `module.net.id`, or with a literal key `module.net["a"].id`. On a module with `for_each`,
    /// the first form means the instance with the key `id`. On a module with neither `count` nor
    /// `for_each`, the second means the attribute `id` of the output `a`. The key is as it is
    /// written, so it may be `[0]` for the key `"0"`, or `["0"]` for the index 0.
    ModuleOutput {
        call: Text,
        key: InstanceKey,
        output: Text,
    },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    Applying,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub target: Target,
    pub span: Span,
    /// For a resource, a module or `self`: the attribute that is read, directly (`a.b.id`) or after one
    /// index or splat (`a.b[i].id`, `a.b[*].id`).
    pub attribute: Option<AttributeUse>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AttributeUse {
    pub name: Text,
    pub span: Span,
    /// Whether an index or a splat comes first.
    pub after_index: bool,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Resource(id) => write!(f, "{id}"),
            Self::Module(call) => write!(f, "module.{call}"),
            Self::ModuleOutput { call, output, .. } => write!(f, "module.{call}.{output}"),
            Self::CountIndex => f.write_str("count.index"),
            Self::EachKey => f.write_str("each.key"),
            Self::EachValue => f.write_str("each.value"),
            Self::SelfObject => f.write_str("self"),
            Self::PathModule => f.write_str("path.module"),
            Self::PathRoot => f.write_str("path.root"),
            Self::PathCwd => f.write_str("path.cwd"),
            Self::Workspace => f.write_str("terraform.workspace"),
            Self::Applying => f.write_str("terraform.applying"),
        }
    }
}

/// A name and its steps, split into what the scope gives and what is then taken from that.
pub(crate) struct Split<'a> {
    pub target: Target,
    /// The part that names the target.
    pub span: Span,
    pub rest: &'a [Access],
}

impl Named {
    /// `whole` is the span of the name with all its steps.
    pub(crate) fn split(&self, whole: Span) -> Result<Split<'_>, Diagnostic> {
        let (target, taken) = self.target().ok_or_else(|| self.malformed().at(whole))?;
        let (taken, rest) = self.steps.split_at(taken);
        let start = whole.range().start;
        let end = taken.last().map_or(start + self.root.len(), |step| step.span.range().end);
        Ok(Split { target, span: whole.source().span(start..end), rest })
    }

    fn attribute(&self, position: usize) -> Option<&Text> {
        self.steps.get(position)?.as_attribute()
    }

    /// The target, and how many steps it takes to name it.
    fn target(&self) -> Option<(Target, usize)> {
        if self.root == "self" {
            return Some((Target::SelfObject, 0));
        }
        let first = self.attribute(0)?;
        let resource = |mode, type_name: &Text, name: &Text| {
            Target::Resource(ResourceId { mode, type_name: type_name.clone(), name: name.clone() })
        };
        let target = match (self.root.as_str(), first.as_str()) {
            ("var", _) => Target::Variable(first.clone()),
            ("local", _) => Target::Local(first.clone()),
            ("module", _) => {
                return self
                    .module_output(first)
                    .or_else(|| Some((Target::Module(first.clone()), 1)));
            }
            ("data", _) => return Some((resource(Mode::Data, first, self.attribute(1)?), 2)),
            ("ephemeral", _) => {
                return Some((resource(Mode::Ephemeral, first, self.attribute(1)?), 2));
            }
            ("list", _) => return Some((resource(Mode::List, first, self.attribute(1)?), 2)),
            ("resource", _) => {
                return Some((resource(Mode::Managed, first, self.attribute(1)?), 2));
            }
            ("count", "index") => Target::CountIndex,
            ("each", "key") => Target::EachKey,
            ("each", "value") => Target::EachValue,
            ("path", "module") => Target::PathModule,
            ("path", "root") => Target::PathRoot,
            ("path", "cwd") => Target::PathCwd,
            ("terraform" | "tofu", "workspace") => Target::Workspace,
            ("terraform" | "tofu", "applying") => Target::Applying,
            ("count" | "each" | "path" | "terraform" | "tofu", _) => return None,
            _ => resource(Mode::Managed, &self.root, first),
        };
        Some((target, 1))
    }

    fn module_output(&self, call: &Text) -> Option<(Target, usize)> {
        let (key, position) = match self.steps.get(1)?.as_literal_key() {
            Some(key) => (InstanceKey::from_value(key)?, 2),
            None => (InstanceKey::None, 1),
        };
        let output = self.attribute(position)?.clone();
        Some((Target::ModuleOutput { call: call.clone(), key, output }, position + 1))
    }

    fn malformed(&self) -> Diagnostic {
        let root = self.root.as_str();
        let forms = match root {
            "var" | "local" | "module" => &format!("`{root}.NAME`"),
            "data" | "ephemeral" | "list" | "resource" => &format!("`{root}.TYPE.NAME`"),
            "count" => "`count.index`",
            "each" => "`each.key` or `each.value`",
            "path" => "`path.module`, `path.root` or `path.cwd`",
            "terraform" | "tofu" => "`terraform.workspace` or `terraform.applying`",
            _ => {
                return Diagnostic::error(format!("`{root}` alone is not a valid reference")).help(
                    format!(
                        "write `\"{root}\"` for a string, or a full reference such as `var.{root}`"
                    ),
                );
            }
        };
        Diagnostic::error(format!("Invalid reference to `{root}`")).help(format!("write {forms}"))
    }
}

impl Split<'_> {
    /// The attribute that is read next, directly or after one index or splat.
    pub fn attribute_use(&self) -> Option<AttributeUse> {
        let first = self.rest.first()?;
        let (step, after_index) = match &first.kind {
            AccessKind::Attribute(_) => (first, false),
            AccessKind::Index(_) => (self.rest.get(1)?, true),
            AccessKind::Splat(each) => (each.first()?, true),
        };
        Some(AttributeUse { name: step.as_attribute()?.clone(), span: step.span, after_index })
    }

    pub fn into_reference(self) -> Reference {
        let has_attributes =
            matches!(self.target, Target::Resource(_) | Target::SelfObject | Target::Module(_));
        let attribute = if has_attributes { self.attribute_use() } else { None };
        Reference { target: self.target, span: self.span, attribute }
    }
}
