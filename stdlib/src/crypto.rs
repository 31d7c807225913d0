//! Hashes, UUIDs and RSA.

use std::io::{BufRead, BufReader};

use esker_value::function::{FileUse, Host};
use esker_value::{Environment, Text};
use md5::Md5;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use crate::call::{Fault, Library, Rest, Result};
use crate::encoding::{decoded_text, from_base64, to_base64};
use crate::file;
use crate::time::is_live;

const BCRYPT_DEFAULT_COST: i64 = 10;
/// Each step doubles the time, and this one takes about a minute.
const BCRYPT_HIGHEST_COST: i64 = 20;
const BCRYPT_LONGEST_TEXT: usize = 72;

type Spelling = fn(&[u8]) -> Result<String>;

pub fn register(library: &mut Library) {
    let to_hex: Spelling = |bytes| Ok(hex::encode(bytes));
    add_hash::<Md5>(library, "md5", "filemd5", to_hex);
    add_hash::<Sha1>(library, "sha1", "filesha1", to_hex);
    add_hash::<Sha256>(library, "sha256", "filesha256", to_hex);
    add_hash::<Sha512>(library, "sha512", "filesha512", to_hex);
    add_hash::<Sha256>(library, "base64sha256", "filebase64sha256", to_base64);
    add_hash::<Sha512>(library, "base64sha512", "filebase64sha512", to_base64);
    library.add("bcrypt", &["text", "cost"], bcrypt).volatile();
    library.add("rsadecrypt", &["ciphertext", "key"], rsadecrypt);
    library.add("uuid", &[], uuid).volatile();
    library.add("uuidv5", &["namespace", "name"], uuidv5);
}

fn add_hash<D: Digest>(
    library: &mut Library,
    of_text: &'static str,
    of_file: &'static str,
    spell: Spelling,
) {
    library.add(of_text, &["text"], move |text: Text| spell(&D::digest(text.as_bytes())));
    let hash =
        move |host: &dyn Host, path: Text| spell(&hash_file::<D>(host.environment(), &path)?);
    library.add(of_file, &["path"], hash).reads_files(FileUse::InResult);
}

/// Reads in pieces, so the limit on a file's size does not apply.
fn hash_file<D: Digest>(environment: &Environment, path: &str) -> Result<Vec<u8>> {
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 16, file::open(environment, path)?), D::new());
    loop {
        let piece = reader.fill_buf().map_err(|error| file::unreadable(path, &error))?;
        let length = piece.len();
        if length == 0 {
            return Ok(hasher.finalize().to_vec());
        }
        hasher.update(piece);
        reader.consume(length);
    }
}

fn bcrypt(host: &dyn Host, text: Text, Rest(cost): Rest<i64, 0, 1>) -> Result<Option<String>> {
    if !is_live(host) {
        return Ok(None);
    }
    // Go takes a cost below the algorithm's least as none.
    let cost = cost.first().copied().filter(|cost| *cost >= 4).unwrap_or(BCRYPT_DEFAULT_COST);
    if cost > BCRYPT_HIGHEST_COST {
        return Err(
            Fault::limit(format!("the cost is past the limit of {BCRYPT_HIGHEST_COST}")).at(1)
        );
    }
    if text.len() > BCRYPT_LONGEST_TEXT {
        return Err(Fault::new(format!("bcrypt accepts at most {BCRYPT_LONGEST_TEXT} bytes")).at(0));
    }
    let hash = bcrypt::hash_with_result(text.as_bytes(), cost as u32)
        .map_err(|error| Fault::new("the text cannot be hashed").detail(error))?;
    Ok(Some(hash.format_for_version(bcrypt::Version::TwoA)))
}

fn uuid(host: &dyn Host) -> Option<String> {
    is_live(host).then(|| Uuid::new_v4().to_string())
}

fn uuidv5(namespace: Text, name: Text) -> Result<String> {
    let namespace = match &*namespace {
        "dns" => Uuid::NAMESPACE_DNS,
        "oid" => Uuid::NAMESPACE_OID,
        "url" => Uuid::NAMESPACE_URL,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other).map_err(|_| {
            Fault::new("the namespace must be `dns`, `url`, `oid`, `x500` or a UUID")
                .quoting(other)
                .at(0)
        })?,
    };
    Ok(Uuid::new_v5(&namespace, name.as_bytes()).to_string())
}

/// Its errors quote nothing, as a key is a secret whether it is marked or not.
fn rsadecrypt(ciphertext: Text, key: Text) -> Result<String> {
    let ciphertext = from_base64(&ciphertext)?;
    let key = private_key(&key).ok_or_else(|| {
        let forms = "PKCS #1, PKCS #8 or OpenSSH form";
        Fault::new(format!("an RSA private key is required, with no passphrase, in {forms}")).at(1)
    })?;
    let plain = key.pkcs1v15_decrypt(&ciphertext);
    decoded_text(plain.map_err(|_| Fault::new("the key does not decrypt the ciphertext"))?)
}

/// Reads the first PEM block, whatever surrounds it and however long its lines are.
fn private_key(pem: &str) -> Option<rsa::PrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body: String = rest.split_once("-----END ")?.0.split_whitespace().collect();
    let bytes = from_base64(&body).ok()?;
    match label {
        "RSA PRIVATE KEY" => rsa::PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => rsa::PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            ssh_key::PrivateKey::from_bytes(&bytes).ok()?.key_data().rsa()?.try_into().ok()
        }
        _ => None,
    }
}
