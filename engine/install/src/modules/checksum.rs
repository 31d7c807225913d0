//! The `checksum` of an archive's address.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use url::Url;

/// Each with the number of its digits.
const KINDS: [(&str, usize); 4] = [("md5", 32), ("sha1", 40), ("sha256", 64), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq)]
pub enum Checksum {
    /// Their number says which hash they are of.
    Digits(String),
    /// A list such as `sha256sum` writes.
    Listed(Url),
}

impl Checksum {
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, digits) = text.split_once(':').unwrap_or(("", text));
        if kind == "file" {
            return digits.parse().ok().map(Self::Listed);
        }
        let fits = KINDS
            .iter()
            .any(|(name, length)| digits.len() == *length && (kind.is_empty() || kind == *name));
        (fits && hex::decode(digits).is_ok()).then(|| Self::Digits(digits.to_lowercase()))
    }
}

/// The digits for a file, in a list in the style of GNU or of BSD.
pub fn find_in_list(list: &str, file: &str) -> Option<String> {
    list.lines().find_map(|line| {
        let (digits, name) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [digits] => (digits, file),
            [digits, name] | [_, name, "=", digits] => (digits, name.trim_matches(['*', '(', ')'])),
            _ => return None,
        };
        (name.rsplit('/').next() == Some(file)).then(|| digits.to_lowercase())
    })
}

pub fn matches(path: &Path, digits: &str) -> io::Result<bool> {
    fn digest<D: Digest>(path: &Path) -> io::Result<String> {
        let (mut hash, mut file) = (D::new(), BufReader::new(File::open(path)?));
        while let chunk @ [_, ..] = file.fill_buf()? {
            let length = chunk.len();
            hash.update(chunk);
            file.consume(length);
        }
        Ok(hex::encode(hash.finalize()))
    }
    let digest = match digits.len() {
        32 => digest::<Md5>,
        40 => digest::<Sha1>,
        64 => digest::<Sha256>,
        _ => digest::<Sha512>,
    };
    Ok(digest(path)? == digits)
}
