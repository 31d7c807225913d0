//! Values as the plugin protocol carries them. The schema's type drives both directions.

use esker_provider::Result;
use esker_value::{Diagnostic, Number, Text, Type, TypeKind, Value, View, convert, json};
use rmpv::Value as Packed;

use crate::wire::DynamicValue;

/// Marks and refinements are left out.
pub fn encode(value: &Value, ty: Type) -> Option<DynamicValue> {
    let mut msgpack = Vec::new();
    rmpv::encode::write_value(&mut msgpack, &pack(value, ty)).expect("a vector takes all bytes");
    Some(DynamicValue { msgpack, json: Vec::new() })
}

/// A value that is absent is null.
pub fn decode(encoded: Option<DynamicValue>, ty: Type) -> Result<Value> {
    decode_with(encoded, ty, stored_number)
}

/// The result of a function. It is never stored, so its numbers keep the precision of their form.
pub fn decode_result(encoded: Option<DynamicValue>, ty: Type) -> Result<Value> {
    decode_with(encoded, ty, exact_number)
}

type ReadNumber = fn(&Packed) -> Option<Number>;

fn decode_with(encoded: Option<DynamicValue>, ty: Type, number: ReadNumber) -> Result<Value> {
    let DynamicValue { msgpack, json } = encoded.unwrap_or_default();
    let value = || match (&msgpack[..], &json[..]) {
        ([], []) => Ok(Value::null(ty)),
        ([], json) => Ok(json::decode(str::from_utf8(json)?, ty)?),
        (mut bytes, _) => {
            unpack(rmpv::decode::read_value(&mut bytes)?, ty.without_optional(), number)
        }
    };
    value().map_err(|cause: Diagnostic| {
        Diagnostic::error("The provider returned a value that does not match its schema")
            .detail(&cause.summary)
            .help("this is a bug in the provider; please report it")
    })
}

fn pack(value: &Value, ty: Type) -> Packed {
    let own = value.ty();
    if ty.is_dynamic() && !own.is_dynamic() {
        return Packed::Array(vec![Packed::Binary(own.to_json().into()), pack(value, own)]);
    }
    let item = |(at, item)| {
        let declared = ty.element().or(ty.children().get(at).copied());
        pack(item, declared.unwrap_or(Type::DYNAMIC))
    };
    let items = value.items().iter().enumerate().map(item);
    match value.view() {
        View::Null => Packed::Nil,
        View::Unknown => Packed::Ext(0, vec![0]),
        View::Bool(flag) => flag.into(),
        View::String(text) => text.as_str().into(),
        View::Number(number) => match number.to_i64() {
            Some(whole) => whole.into(),
            None if number.is_infinite() => number.to_f64().into(),
            None => number.to_string().into(),
        },
        View::List(_) | View::Set(_) | View::Tuple(_) => Packed::Array(items.collect()),
        View::Map(fields) | View::Object(fields) => {
            Packed::Map(fields.keys().iter().map(|key| key.as_str().into()).zip(items).collect())
        }
    }
}

fn unpack(packed: Packed, ty: Type, number: ReadNumber) -> Result<Value> {
    let misfit =
        || Diagnostic::error(format!("Part of the value is not a valid {}.", ty.describe()));
    let loose = match (packed, ty.kind()) {
        (Packed::Nil, _) => return Ok(Value::null(ty)),
        (Packed::Ext(..), _) => return Ok(Value::unknown(ty)),
        (Packed::Boolean(flag), TypeKind::Bool) => return Ok(flag.into()),
        (Packed::String(text), TypeKind::String) => return Ok(lossy(&text).into()),
        (packed, TypeKind::Number) => return Ok(number(&packed).ok_or_else(misfit)?.into()),
        (Packed::Array(pair), TypeKind::Dynamic) => {
            let [own, value] = <[Packed; 2]>::try_from(pair).map_err(|_| misfit())?;
            let own = Type::from_json(str::from_utf8(own.as_slice().ok_or_else(misfit)?)?)?;
            return unpack(value, own.without_optional(), number);
        }
        (Packed::Array(items), TypeKind::Tuple(types)) if items.len() == types.len() => {
            let items = items.into_iter().zip(types).map(|(item, ty)| unpack(item, *ty, number));
            return Ok(Value::tuple(items.collect::<Result<Vec<_>>>()?));
        }
        (Packed::Array(items), TypeKind::List(element) | TypeKind::Set(element)) => {
            let items = items.into_iter().map(|item| unpack(item, element, number));
            let items = items.collect::<Result<Vec<_>>>()?;
            match ty.kind() {
                _ if element.has_dynamic() => Value::tuple(items),
                TypeKind::Set(_) => return Ok(Value::set(element, items)),
                _ => return Ok(Value::list(element, items)),
            }
        }
        (Packed::Map(entries), TypeKind::Object(object)) => {
            let mut items: Vec<Value> = object.types().iter().map(|ty| Value::null(*ty)).collect();
            for (name, item) in entries {
                let at = name.as_str().and_then(|name| object.names().position(name));
                let at = at.ok_or_else(misfit)?;
                items[at] = unpack(item, object.types()[at], number)?;
            }
            return Ok(Value::object_of(object.names(), items));
        }
        (Packed::Map(entries), TypeKind::Map(element)) => {
            let entries = entries.into_iter().map(|entry| match entry {
                (Packed::String(key), item) => Ok((lossy(&key), unpack(item, element, number)?)),
                _ => Err(misfit()),
            });
            let entries = entries.collect::<Result<Vec<_>>>()?;
            if !element.has_dynamic() {
                return Ok(Value::map(element, entries));
            }
            Value::object(entries)
        }
        _ => return Err(misfit()),
    };
    convert(&loose, ty).map_err(|_| misfit())
}

/// Go's strings may hold any bytes, such as those of a binary file.
fn lossy(text: &rmpv::Utf8String) -> Text {
    Text::from(&*String::from_utf8_lossy(text.as_bytes()))
}

fn exact_number(packed: &Packed) -> Option<Number> {
    match packed {
        Packed::Integer(_) => Number::from_integer(stored_number(packed)?.to_integer()?).ok(),
        Packed::String(_) => stored_number(packed),
        float => Number::from_f64_exactly(float.as_f64()?).ok(),
    }
}

fn stored_number(packed: &Packed) -> Option<Number> {
    match packed {
        Packed::Integer(whole) => whole.as_i64().map(Into::into).or(whole.as_u64().map(Into::into)),
        Packed::String(digits) => digits.as_str()?.parse().ok(),
        float => Number::from_f64(float.as_f64()?).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknowns_and_nulls_are_encoded_as_providers_do() {
        let value = Value::object([
            ("id", Value::unknown(Type::STRING)),
            ("max", 100.into()),
            ("seed", Value::null(Type::STRING)),
        ]);
        let encoded = encode(&value, value.ty()).unwrap().msgpack;
        assert_eq!(encoded, b"\x83\xa2id\xd4\x00\x00\xa3max\x64\xa4seed\xc0");
    }

    #[test]
    fn values_come_back_with_their_types() {
        let tenth: Number = "0.1".parse().unwrap();
        let value = Value::object([
            ("any", Value::set(Type::NUMBER, [tenth.into(), u64::MAX.into()])),
            ("none", Value::NULL),
            ("typed", Value::unknown(Type::BOOL)),
        ]);
        let ty = Type::object(["any", "none", "typed"].map(|name| (name, Type::DYNAMIC)));
        assert_eq!(decode(encode(&value, ty), ty).unwrap(), value);
    }

    #[test]
    fn only_the_result_of_a_function_keeps_the_precision_of_an_integer() {
        let third = |decode: fn(Option<DynamicValue>, Type) -> Result<Value>| {
            let one = decode(encode(&1.into(), Type::NUMBER), Type::NUMBER).unwrap();
            one.as_number().unwrap().divided_by(&Number::count(3)).unwrap().to_string()
        };
        assert_eq!(third(decode_result), "0.33333333333333333334");
        assert!(third(decode).len() > 150);
    }

    #[test]
    fn a_refined_unknown_is_unknown_and_a_misfit_an_error() {
        let read = |bytes: &[u8]| {
            decode(Some(DynamicValue { msgpack: bytes.into(), json: Vec::new() }), Type::NUMBER)
        };
        assert!(read(b"\xc7\x07\x0c\x82\x01\xc2\x03\x92\x05\xc3").unwrap().is_unknown());
        assert!(read(b"\xc3").is_err() && read(b"\x92\x01").is_err());
    }
}
