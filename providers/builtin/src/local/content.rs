//! Reading content, and the checksums that describe it.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_provider::{Environment, Object, Result, SchemaBuilder, string};
use md5::Md5;
use sha1::{Digest, Sha1};
use sha2::{Sha256, Sha512};

/// The most bytes that become an attribute's text.
pub(super) const TEXT_LIMIT: u64 = 64 << 20;
/// The most bytes in a file that is only copied or compared.
pub(super) const FILE_LIMIT: u64 = 1 << 30;

/// Each attribute and what it holds, in the order of `with_checksums`.
const CHECKSUMS: [(&str, &str); 7] = [
    ("id", "SHA-1, in hexadecimal"),
    ("content_md5", "MD5, in hexadecimal"),
    ("content_sha1", "SHA-1, in hexadecimal"),
    ("content_sha256", "SHA-256, in hexadecimal"),
    ("content_sha512", "SHA-512, in hexadecimal"),
    ("content_base64sha256", "SHA-256, in base64"),
    ("content_base64sha512", "SHA-512, in base64"),
];

pub(super) fn schema_with_checksums(description: &str) -> SchemaBuilder {
    CHECKSUMS.iter().fold(SchemaBuilder::new(description), |schema, (name, kind)| {
        schema.attr(*name, string().computed().description(format!("The content's {kind}.")))
    })
}

pub(super) fn id_of(content: &[u8]) -> String {
    hex::encode(Sha1::digest(content))
}

pub(super) fn with_checksums(object: Object, content: &[u8]) -> Result<Object> {
    let (sha1, sha256, sha512) = (id_of(content), Sha256::digest(content), Sha512::digest(content));
    let sums = [
        sha1.clone(),
        hex::encode(Md5::digest(content)),
        sha1,
        hex::encode(sha256),
        hex::encode(sha512),
        BASE64_STANDARD.encode(sha256),
        BASE64_STANDARD.encode(sha512),
    ];
    CHECKSUMS.iter().zip(sums).try_fold(object, |object, ((name, _), sum)| object.with(name, sum))
}

pub(super) fn read(environment: &Environment, path: &str, limit: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(environment.resolve(path))?.take(limit + 1).read_to_end(&mut content)?;
    within(limit, content)
}

pub(super) fn within(limit: u64, content: Vec<u8>) -> io::Result<Vec<u8>> {
    if content.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "the content is larger than the limit of {} MiB",
            limit >> 20
        )));
    }
    Ok(content)
}
