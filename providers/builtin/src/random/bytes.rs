//! The resources that are random bytes in some notation.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use dashu_int::UBig;
use esker_provider::{Object, Result, SchemaBuilder, Type, map, string};
use rand::TryRng;
use rand::rngs::SysRng;

use super::{argument, count, schema};
use crate::logical::{Logical, bad_id, generated};

fn random_bytes(length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    SysRng.try_fill_bytes(&mut bytes)?;
    Ok(bytes)
}

pub(super) struct Bytes;

impl Logical for Bytes {
    fn schema() -> SchemaBuilder {
        // Here even a new null entry replaces, as no old release had this resource.
        let keepers = argument(map(Type::STRING).optional(), "Arbitrary values.");
        SchemaBuilder::new("Random bytes for a key or another secret.")
            .attr("keepers", keepers)
            .attr("length", argument(count(1).required(), "The number of bytes."))
            .attr("base64", generated(string().sensitive(), "The bytes in base64."))
            .attr("hex", generated(string().sensitive(), "The bytes in lowercase hexadecimal."))
    }

    fn create(planned: Object) -> Result<Object> {
        let bytes = random_bytes(planned.get("length")?)?;
        Self::holding(planned, &bytes)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let bytes = BASE64_STANDARD.decode(id).map_err(|_| bad_id("the bytes in base64"))?;
        Self::holding(blank.with("length", bytes.len())?, &bytes)
    }
}

impl Bytes {
    fn holding(object: Object, bytes: &[u8]) -> Result<Object> {
        object.with("base64", BASE64_STANDARD.encode(bytes))?.with("hex", hex::encode(bytes))
    }
}

pub(super) struct Id;

impl Logical for Id {
    const IS_SLOW: bool = true;

    fn schema() -> SchemaBuilder {
        schema("Random bytes for a unique name.")
            .attr("byte_length", argument(count(0).required(), "The number of bytes."))
            .attr(
                "prefix",
                argument(
                    string().optional(),
                    "A prefix for each of the result attributes except `id`.",
                ),
            )
            .attr("id", generated(string(), "The bytes in unpadded URL-safe base64."))
            .attr("b64_url", generated(string(), "The bytes in unpadded URL-safe base64."))
            .attr("b64_std", generated(string(), "The bytes in base64."))
            .attr("hex", generated(string(), "The bytes in lowercase hexadecimal."))
            .attr("dec", generated(string(), "The bytes as one decimal number."))
    }

    fn create(planned: Object) -> Result<Object> {
        let bytes = random_bytes(planned.get("byte_length")?)?;
        Self::holding(planned, &bytes)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let (prefix, encoded) = id.rsplit_once(',').unwrap_or(("", id));
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded);
        let bytes =
            bytes.map_err(|_| bad_id("BYTES or PREFIX,BYTES, in unpadded URL-safe base64"))?;
        let object = if prefix.is_empty() { blank } else { blank.with("prefix", prefix)? };
        Self::holding(object.with("byte_length", bytes.len())?, &bytes)
    }
}

impl Id {
    fn holding(object: Object, bytes: &[u8]) -> Result<Object> {
        let prefix = object.get::<Option<String>>("prefix")?.unwrap_or_default();
        let id = BASE64_URL_SAFE_NO_PAD.encode(bytes);
        object
            .with("b64_url", format!("{prefix}{id}"))?
            .with("b64_std", format!("{prefix}{}", BASE64_STANDARD.encode(bytes)))?
            .with("hex", format!("{prefix}{}", hex::encode(bytes)))?
            .with("dec", format!("{prefix}{}", UBig::from_be_bytes(bytes)))?
            .with("id", id)
    }
}

/// A UUID of version 4 or 7. Version 0 stands for one in which all 128 bits are random.
pub(super) struct Uuid<const VERSION: u8>;

impl<const VERSION: u8> Logical for Uuid<VERSION> {
    fn schema() -> SchemaBuilder {
        let description = match VERSION {
            0 => "Sixteen random bytes, written as a UUID.".to_owned(),
            _ => format!("A UUID of version {VERSION}."),
        };
        schema(&description)
            .attr("id", generated(string(), "The same as `result`."))
            .attr("result", generated(string(), "The UUID."))
    }

    fn create(planned: Object) -> Result<Object> {
        let uuid = match VERSION {
            4 => uuid::Uuid::new_v4(),
            7 => uuid::Uuid::now_v7(),
            _ => uuid::Uuid::from_slice(&random_bytes(16)?)?,
        };
        with_uuid(planned, uuid)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        with_uuid(blank, id.parse().map_err(|_| bad_id("a UUID"))?)
    }
}

fn with_uuid(object: Object, uuid: uuid::Uuid) -> Result<Object> {
    object.with("id", uuid.to_string())?.with("result", uuid.to_string())
}
