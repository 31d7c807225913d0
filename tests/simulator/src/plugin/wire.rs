//! Protobuf by field number, and msgpack as JSON in which `"?"` is unknown.

use prost::encoding::{decode_varint, encode_varint};
use rmpv::Value as Packed;
use serde_json::Value as Json;

pub const UNKNOWN: &str = "?";

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn parse(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub fn number(mut self, field: u64, number: u64) -> Self {
        [field << 3, number].into_iter().for_each(|it| encode_varint(it, &mut self.0));
        self
    }

    pub fn bytes(mut self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        [field << 3 | 2, bytes.len() as u64]
            .into_iter()
            .for_each(|it| encode_varint(it, &mut self.0));
        self.0.extend(bytes);
        self
    }

    pub fn value(self, field: u64, json: &Json) -> Self {
        let mut packed = Vec::new();
        rmpv::encode::write_value(&mut packed, &pack(json)).unwrap();
        self.bytes(field, Self::default().bytes(1, packed))
    }

    /// A field's number, or its length and its bytes. One that is absent is zero and empty.
    pub fn get(&self, field: u64) -> (u64, Self) {
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let [key, number] = [(); 2].map(|()| decode_varint(&mut rest).unwrap());
            let bytes = rest.split_off(..if key & 7 == 2 { number as usize } else { 0 }).unwrap();
            if key >> 3 == field {
                return (number, Self::parse(bytes));
            }
        }
        Default::default()
    }

    pub fn text(&self, field: u64) -> String {
        String::from_utf8(self.get(field).1.0).unwrap()
    }

    pub fn json(&self, field: u64) -> Json {
        let packed = self.get(field).1.get(1).1.0;
        rmpv::decode::read_value(&mut &packed[..]).map_or(Json::Null, |it| unpack(&it))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn pack(json: &Json) -> Packed {
    match json {
        Json::String(text) if text == UNKNOWN => Packed::Ext(0, vec![0]),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(pack).collect(),
        Json::Object(fields) => {
            Packed::Map(fields.iter().map(|(key, it)| (key.as_str().into(), pack(it))).collect())
        }
        other => other.as_i64().map_or(Packed::Nil, Into::into),
    }
}

fn unpack(packed: &Packed) -> Json {
    match packed {
        Packed::Ext(..) => UNKNOWN.into(),
        Packed::String(text) => text.as_str().into(),
        Packed::Array(items) => items.iter().map(unpack).collect(),
        Packed::Map(fields) => {
            fields.iter().map(|(key, it)| (key.as_str().unwrap(), unpack(it))).collect()
        }
        other => other.as_i64().into(),
    }
}
