//! JSON.

use esker_value::json::{Plain, decode_untyped, escaped_for_html};
use esker_value::{Refinement, Text, Type, TypeKind, Value};

use crate::call::{Buffer, Fault, Library, Loose, Result, check_length, check_text_size};
use crate::string::without_byte_order_mark;

pub fn register(library: &mut Library) {
    library.add("jsondecode", &["text"], jsondecode).typed(decoded_type).maybe_null();
    library.add("jsonencode", &["value"], jsonencode);
}

fn jsonencode(Loose(value): Loose) -> Result {
    if !value.has_unknown() {
        return encode(&value).map(Value::from);
    }
    let start = match value.ty().kind() {
        _ if !value.refinement().not_null => "",
        TypeKind::String => "\"",
        TypeKind::Map(_) | TypeKind::Object(_) => "{",
        TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) => "[",
        _ => "",
    };
    Ok(Value::refined(Type::STRING, Refinement::starting_with(start)))
}

/// Encodes a known value.
pub fn encode(value: &Value) -> Result<String> {
    let mut json = Buffer::default();
    if let Err(error) = serde_json::to_writer(&mut json, &Plain(value)) {
        // Only a full buffer fails to write.
        check_text_size(if error.is_io() { usize::MAX } else { 0 })?;
        return Err(Fault::new(error.to_string()));
    }
    let mut escaped = Buffer::default();
    escaped_for_html(&json.finish()).try_for_each(|piece| escaped.push(piece))?;
    Ok(escaped.finish())
}

fn jsondecode(text: Text) -> Result {
    // There is a comma for nearly every element.
    check_length(text.matches(',').count())?;
    decode_untyped(without_byte_order_mark(&text))
        .map_err(|error| Fault::relayed(format!("the text cannot be read as JSON: {error}")).at(0))
}

/// The known start of an unknown document can tell its type.
fn decoded_type(arguments: &[Value]) -> Result<Type> {
    Ok(match arguments[0].refinement().prefix.trim_start().chars().next() {
        Some('"') => Type::STRING,
        Some('t' | 'f') => Type::BOOL,
        Some('-' | '.' | '0'..='9') => Type::NUMBER,
        None | Some('{' | '[' | 'n' | '\u{feff}') => Type::DYNAMIC,
        Some(_) => return Err(Fault::new("the text does not start with a JSON value").at(0)),
    })
}
