//! `lifecycle` blocks, and the conditions in them and in outputs and `check` blocks.

use esker_value::{Diagnostic, Diagnostics, Mode, Path, Step};

use super::arguments::{Arguments, as_named, labels, written_list};
use super::{Check, Condition, Ignored, Lifecycle, Resource, Selector, Trigger, resource};
use crate::syntax::{Access, AccessKind};
use crate::{Block, Expr, Target};

const ONLY_FOR_RESOURCES: [&str; 5] = [
    "create_before_destroy",
    "destroy",
    "ignore_changes",
    "prevent_destroy",
    "replace_triggered_by",
];

impl Arguments<'_> {
    pub(super) fn conditions(&mut self, type_name: &'static str) -> Vec<Condition> {
        let blocks = self.plain_blocks(type_name).into_iter();
        let conditions: Vec<_> = blocks.map(|block| condition(block, self.errors)).collect();
        for Condition { condition, span, .. } in &conditions {
            if condition.span != *span && condition.references().is_empty() {
                let error = Diagnostic::error("This condition does not refer to anything").help(
                    "its result would never change, so refer to the value that it should check",
                );
                self.report(error, condition.span);
            }
        }
        conditions
    }
}

pub(super) fn condition(block: Block, errors: &mut Diagnostics) -> Condition {
    let mut arguments = Arguments::new(block, errors);
    let condition = Condition {
        condition: arguments.required("condition"),
        error_message: arguments.required("error_message"),
        span: arguments.span,
    };
    arguments.finish();
    condition
}

/// The settings of a `resource` or `data` block, and its `enabled`.
pub(super) fn of_resource(mode: Mode, mut arguments: Arguments<'_>) -> (Lifecycle, Option<Expr>) {
    for name in ONLY_FOR_RESOURCES.into_iter().filter(|_| mode != Mode::Managed) {
        arguments.refuse_argument(name, || {
            let article = if mode == Mode::Data { "A" } else { "An" };
            Diagnostic::error(format!("{article} {} cannot have `{name}`", mode.noun()))
                .help("it is only read, and never changed or destroyed")
        });
    }
    arguments.refuse_blocks("action_trigger", super::module::ACTIONS_HELP);
    let ignored = arguments.take("ignore_changes");
    let triggers = arguments.take("replace_triggered_by");
    let triggers = triggers.iter().flat_map(|it| each(it, "replace_triggered_by", trigger));
    let lifecycle = Lifecycle {
        replace_triggered_by: triggers.filter_map(|it| arguments.errors.keep(it)).collect(),
        create_before_destroy: arguments.flag("create_before_destroy").unwrap_or(false),
        destroy: arguments.flag("destroy"),
        prevent_destroy: arguments.take("prevent_destroy"),
        ignore_changes: ignored.map(|it| ignore_changes(&it, arguments.errors)).unwrap_or_default(),
        preconditions: arguments.conditions("precondition"),
        postconditions: arguments.conditions("postcondition"),
    };
    let enabled = arguments.take("enabled");
    arguments.finish();
    (lifecycle, enabled)
}

fn each<T>(
    list: &Expr,
    name: &str,
    read: fn(&Expr) -> Result<T, Diagnostic>,
) -> Vec<Result<T, Diagnostic>> {
    match written_list(list, name) {
        Ok(items) => items.iter().map(read).collect(),
        Err(error) => vec![Err(error)],
    }
}

fn ignore_changes(expr: &Expr, errors: &mut Diagnostics) -> Ignored {
    if as_named(expr).is_some_and(|named| named.root == "all" && named.steps.is_empty()) {
        return Ignored::All;
    }
    let paths = each(expr, "ignore_changes", |item| Ok((ignored_path(item)?, item.span)));
    Ignored::Paths(paths.into_iter().filter_map(|path| errors.keep(path)).collect())
}

fn ignored_path(expr: &Expr) -> Result<Path, Diagnostic> {
    let step = |access: &Access| match (access.as_attribute(), access.as_literal_key()) {
        (Some(name), _) => Some(Step::Attr(name.clone())),
        (_, Some(key)) if let Some(key) = key.as_text() => Some(Step::Key(key.clone())),
        (_, key) => Some(Step::Index(key?.as_i64()?.try_into().ok()?)),
    };
    let path = as_named(expr).and_then(|named| {
        let first = Some(Step::Attr(named.root.clone()));
        std::iter::once(first).chain(named.steps.iter().map(step)).collect()
    });
    path.ok_or_else(|| {
        Diagnostic::error("`ignore_changes` must be a static list of attribute names")
            .help("write it as in `[size, tags[\"owner\"]]`, or `ignore_changes = all`")
            .at(expr.span)
    })
}

pub(super) fn selector(access: &Access) -> Option<Selector> {
    match &access.kind {
        AccessKind::Attribute(name) => Some(Selector::Name(name.clone())),
        AccessKind::Index(key) => Some(Selector::Key(Expr::clone(key))),
        AccessKind::Splat(_) => None,
    }
}

fn trigger(expr: &Expr) -> Result<Trigger, Diagnostic> {
    let error = |help: &str| {
        Diagnostic::error("`replace_triggered_by` can refer only to resources and their attributes")
            .help(help)
            .at(expr.span)
    };
    let not_a_resource = || {
        error(
            "put any other value in the `input` of a `terraform_data`, and refer to that resource",
        )
    };
    let named = as_named(expr).ok_or_else(not_a_resource)?;
    let split = named.split(expr.span)?;
    let Target::Resource(resource) = split.target.clone() else { return Err(not_a_resource()) };
    if resource.mode != Mode::Managed {
        return Err(not_a_resource());
    }
    let is_plain = |selector: &Selector| {
        let references = selector.key().map(Expr::references).unwrap_or_default();
        references.iter().all(|it| matches!(it.target, Target::CountIndex | Target::EachKey))
    };
    let steps: Option<_> = split.rest.iter().map(|it| selector(it).filter(is_plain)).collect();
    let steps = steps.ok_or_else(|| error("an index may use only `count.index` and `each.key`"))?;
    Ok(Trigger { resource, steps, expr: named.into_expr(expr.span) })
}

/// A `check` block, and the data source that stands in it.
pub(super) fn check(
    block: Block,
    errors: &mut Diagnostics,
) -> Result<(Check, Option<Resource>), Diagnostic> {
    let [name] = labels(&block, ["NAME"])?;
    let mut arguments = Arguments::new(block, errors);
    let mut sources = arguments.blocks("data").into_iter();
    let data = sources.next().and_then(|block| {
        let decoded = resource::decode(Mode::Data, block, arguments.errors);
        arguments.errors.keep(decoded)
    });
    for other in sources {
        arguments.report(
            Diagnostic::error("A `check` block can contain only one `data` block"),
            other.span,
        );
    }
    if let Some(data) = &data {
        let spans = data.lifecycle.conditions().map(|it| it.span);
        for span in spans.chain(data.repetition.expr().map(Expr::span)) {
            let summary =
                "A `data` block in a `check` cannot have `count`, `for_each` or `lifecycle`";
            arguments.report(Diagnostic::error(summary), span);
        }
    }
    let assertions = arguments.conditions("assert");
    let span = arguments.span;
    if assertions.is_empty() {
        arguments.report(Diagnostic::error("A `check` block needs an `assert` block"), span);
    }
    arguments.finish();
    let data = data.map(|data| Resource { check: Some(name.clone()), ..data });
    Ok((Check { name, assertions, span }, data))
}
