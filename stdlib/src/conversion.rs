//! Explicit conversions.

use esker_value::{Type, Value, convert, converted_type};

use crate::call::{Fault, Library, Raw, Rest, Result};

pub fn register(library: &mut Library) {
    let mut add = |name, ty: fn() -> Type| {
        library.add(name, &["value"], move |Raw(value): Raw| to(&value, ty())).maybe_null();
    };
    add("tobool", || Type::BOOL);
    add("tolist", || Type::list(Type::DYNAMIC));
    add("tomap", || Type::map(Type::DYNAMIC));
    add("tonumber", || Type::NUMBER);
    add("toset", || Type::set(Type::DYNAMIC));
    add("tostring", || Type::STRING);
    library.add("list", &["values"], |_: Rest<Raw>| retired("list", "tolist([a, b])"));
    library.add("map", &["values"], |_: Rest<Raw>| retired("map", "tomap({ a = b })"));
}

fn to(value: &Value, ty: Type) -> Result {
    let converted = match value.is_unknown() {
        // OpenTofu forgets the element type and the refinements here.
        true => {
            converted_type(value.ty(), ty).map(|_| Value::unknown(ty).with_marks(value.marks()))
        }
        false => convert(value, ty),
    };
    converted.map_err(|error| match value.as_str() {
        Some(text) => Fault::from(error).quoting(text).at(0),
        None => Fault::from(error).at(0),
    })
}

fn retired(name: &str, replacement: &str) -> Result {
    Err(Fault::new(format!("`{name}` was removed from the language; write `{replacement}`")))
}
