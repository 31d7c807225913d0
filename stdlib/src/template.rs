//! Templates, which the evaluator renders.

use esker_value::function::{FileUse, Host};
use esker_value::{Value, is_identifier};

use crate::call::{AnyText, Fault, Library, Result, Shallow};
use crate::collection::require_mapping;
use crate::file;
use crate::string::without_byte_order_mark;

pub fn register(library: &mut Library) {
    library
        .add("templatefile", &["path", "variables"], templatefile)
        .maybe_null()
        .reads_files(FileUse::HashedBy("filesha256"));
    library.add("templatestring", &["template", "variables"], templatestring).maybe_null();
}

/// The result takes the marks of every variable, used or not.
fn templatefile(host: &dyn Host, AnyText(path): AnyText, variables: Value) -> Result {
    let (is_secret, path) = (!path.marks().is_empty(), path.as_str().unwrap_or_default());
    let name = if is_secret { "(sensitive path)" } else { path };
    render(host, name, &file::read_text(host.environment(), path)?, is_secret, &variables)
}

/// The result takes the marks of the variables that the template uses.
fn templatestring(
    host: &dyn Host,
    AnyText(source): AnyText,
    Shallow(variables): Shallow,
) -> Result {
    let is_secret = !source.marks().is_empty();
    render(host, "(template string)", source.as_str().unwrap_or_default(), is_secret, &variables)
}

fn render(host: &dyn Host, name: &str, source: &str, is_secret: bool, variables: &Value) -> Result {
    require_mapping(variables, 1)?;
    let fields = variables.as_fields().unwrap_or_default();
    if let Some(key) = fields.keys().iter().find(|key| !is_identifier(key)) {
        return Err(Fault::new("a key is not a valid variable name").quoting(key).at(1));
    }
    Ok(host.render_template(name, without_byte_order_mark(source), is_secret, fields)?)
}
