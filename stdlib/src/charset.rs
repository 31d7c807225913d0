//! Text in other encodings than UTF-8, by their IANA names.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, WINDOWS_1254};
use esker_value::Text;

use crate::call::{Fault, Library, Result};
use crate::encoding::{from_base64, to_base64};

const ASCII_NAMES: [&str; 10] = [
    "us-ascii",
    "us",
    "csascii",
    "iso646-us",
    "iso-ir-6",
    "ansi_x3.4-1968",
    "ansi_x3.4-1986",
    "iso_646.irv:1991",
    "ibm367",
    "cp367",
];
/// Labels that browsers take, and that OpenTofu does not or would read otherwise.
const REFUSED_NAMES: [&str; 9] = [
    "ascii",
    "utf8",
    "cp1252",
    "x-cp1252",
    "cp1254",
    "x-cp1254",
    "gb2312",
    "iso-8859-11",
    "tis-620",
];

pub fn register(library: &mut Library) {
    library.add("textdecodebase64", &["text", "encoding"], textdecodebase64);
    library.add("textencodebase64", &["text", "encoding"], textencodebase64);
}

/// `encoding_rs` follows the web's rules, which differ from IANA's for all but the last.
#[derive(Clone, Copy)]
enum Charset {
    Ascii,
    /// Big-endian unless a byte order mark says otherwise, and written with the mark.
    Utf16,
    Utf16Be,
    Utf16Le,
    /// A Windows code page, but with control characters from 0x80 to 0x9f.
    Iso(&'static Encoding),
    Web(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Result<Self> {
        let label = name.trim().to_ascii_lowercase();
        let charset = match label.as_str() {
            "utf-16" | "csutf16" => Some(Self::Utf16),
            "utf-16be" | "csutf16be" => Some(Self::Utf16Be),
            "utf-16le" | "csutf16le" => Some(Self::Utf16Le),
            "csutf8" => Some(Self::Web(UTF_8)),
            label if ASCII_NAMES.contains(&label) => Some(Self::Ascii),
            label if REFUSED_NAMES.contains(&label) => None,
            label => Encoding::for_label(label.as_bytes())
                .filter(|encoding| encoding.output_encoding() == *encoding)
                .map(|encoding| {
                    let replaces_iso = [WINDOWS_1252, WINDOWS_1254].contains(&encoding)
                        && label != encoding.name();
                    if replaces_iso { Self::Iso(encoding) } else { Self::Web(encoding) }
                }),
        };
        charset.ok_or_else(|| Fault::new("the encoding is not supported").quoting(name).at(1))
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Ascii => text.is_ascii().then(|| text.into()),
            Self::Utf16 => Self::Utf16Be.encode(&format!("\u{feff}{text}")),
            Self::Utf16Be => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Self::Utf16Le => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Self::Iso(page) => {
                let bytes: foldhash::HashMap<char, u8> =
                    iso_table(page).into_iter().zip(0..=255).collect();
                text.chars().map(|c| bytes.get(&c).copied()).collect()
            }
            Self::Web(encoding) => {
                let (bytes, _, had_errors) = encoding.encode(text);
                (!had_errors && !text.contains(|c| is_gap(encoding, c))).then(|| bytes.into_owned())
            }
        }
    }

    /// What cannot be decoded becomes U+FFFD.
    fn decode(self, bytes: &[u8]) -> String {
        let with = |encoding: &'static Encoding| {
            encoding.decode_without_bom_handling(bytes).0.into_owned()
        };
        match self {
            Self::Ascii => with(UTF_8).replace(|c: char| !c.is_ascii(), "\u{fffd}"),
            Self::Utf16 => UTF_16BE.decode(bytes).0.into_owned(),
            Self::Utf16Be => with(UTF_16BE),
            Self::Utf16Le => with(UTF_16LE),
            Self::Iso(page) => {
                let table = iso_table(page);
                bytes.iter().map(|byte| table[usize::from(*byte)]).collect()
            }
            Self::Web(encoding) => with(encoding).replace(|c| is_gap(encoding, c), "\u{fffd}"),
        }
    }
}

/// The web fills the gaps in Windows code pages with control characters.
fn is_gap(encoding: &'static Encoding, c: char) -> bool {
    ('\u{80}'..'\u{a0}').contains(&c) && encoding.name().starts_with("windows-")
}

/// The character for each byte.
fn iso_table(page: &'static Encoding) -> Vec<char> {
    let upper: Vec<u8> = (0xa0..=0xff).collect();
    ('\0'..'\u{a0}').chain(page.decode_without_bom_handling(&upper).0.chars()).collect()
}

fn textencodebase64(text: Text, encoding: Text) -> Result<String> {
    let bytes = Charset::named(&encoding)?.encode(&text);
    to_base64(&bytes.ok_or_else(|| {
        Fault::new("the text has a character that the encoding cannot represent").at(0)
    })?)
}

fn textdecodebase64(text: Text, encoding: Text) -> Result<String> {
    let decoded = Charset::named(&encoding)?.decode(&from_base64(&text)?);
    if decoded.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Fault::new("the bytes are not valid in this encoding").at(0));
    }
    Ok(decoded)
}
