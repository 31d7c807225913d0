//! A line with a type, and then a value as a provider binary sends it.
#![no_main]

use esker_plugin::{DynamicValue, decode, encode};
use esker_value::Type;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| esker_fuzz::on_large_stack(|| {
    let (first, rest) = bytes.split_at(bytes.iter().take_while(|byte| **byte != b'\n').count());
    let ty = str::from_utf8(first).ok().and_then(|text| Type::from_json(text).ok());
    let (ty, rest) = (ty.unwrap_or(Type::DYNAMIC).without_optional(), rest.get(1..));
    let rest = rest.unwrap_or_default().to_vec();
    let as_json = DynamicValue { msgpack: Vec::new(), json: rest.clone() };
    for sent in [as_json, DynamicValue { msgpack: rest, json: Vec::new() }] {
        if let Ok(value) = decode(Some(sent), ty) {
            assert!(value.ty().conforms_to(ty), "{value} is no {ty}");
            assert_eq!(decode(encode(&value, ty), ty).ok(), Some(value));
        }
    }
}));
