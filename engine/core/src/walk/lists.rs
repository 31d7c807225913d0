//! The arguments that only a `list` block has.

use esker_lang::Expr;
use esker_value::{Diagnostic, Type, Value, convert};

use super::scope::EvalScope;
use crate::problems::Result;
use crate::resource::Block;

/// The `limit` of a `list` block that sets none.
const USUAL_LIMIT: usize = 100;

/// The values of `include_resource` and `limit`. Each is `None` if it is unknown.
pub(crate) fn list_settings(
    block: &Block,
    scope: &EvalScope<'_>,
) -> Result<(Option<bool>, Option<usize>)> {
    let Some(listing) = &block.resource.listing else { return Ok((None, None)) };
    let includes = setting(
        scope,
        listing.include_resource.as_ref(),
        false,
        "`include_resource` must be true or false",
        |it| convert(it, Type::BOOL).ok()?.as_bool(),
    );
    let limit = setting(
        scope,
        listing.limit.as_ref(),
        USUAL_LIMIT,
        "`limit` must be a whole number above 0",
        |it| {
            usize::try_from(convert(it, Type::NUMBER).ok()?.as_i64()?)
                .ok()
                .filter(|it| *it > 0)
                .map(|it| it.min(u32::MAX as usize))
        },
    );
    Ok((includes?, limit?))
}

fn setting<T>(
    scope: &EvalScope<'_>,
    expr: Option<&Expr>,
    default: T,
    rule: &str,
    read: fn(&Value) -> Option<T>,
) -> Result<Option<T>> {
    let Some(expr) = expr else { return Ok(Some(default)) };
    match scope.evaluate(expr)? {
        value if value.is_unknown() => Ok(None),
        value if value.marks().is_secret() => {
            Err(Diagnostic::error(format!("{rule}, and not sensitive")).at(expr.span()).into())
        }
        value => Ok(Some(read(&value).ok_or_else(|| Diagnostic::error(rule).at(expr.span()))?)),
    }
}
