//! Base64, gzip and URL encoding.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use esker_value::Text;
use esker_value::limits::STRING_BYTES;
use flate2::read::MultiGzDecoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::call::{Buffer, Fault, Library, Result, check_text_size};
use crate::gzip;

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
const ESCAPED_IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub fn register(library: &mut Library) {
    library.add("base64decode", &["text"], |text: Text| decoded_text(from_base64(&text)?));
    library.add("base64encode", &["text"], |text: Text| to_base64(text.as_bytes()));
    library.add("base64gunzip", &["text"], base64gunzip);
    library.add("base64gzip", &["text"], |text: Text| to_base64(&gzip::compress(text.as_bytes())));
    library.add("urldecode", &["text"], urldecode);
    library.add("urlencode", &["text"], urlencode);
}

pub fn to_base64(bytes: &[u8]) -> Result<String> {
    check_text_size(bytes.len().div_ceil(3) * 4)?;
    Ok(BASE64.encode(bytes))
}

/// Decodes the first argument, which may be broken into lines.
pub fn from_base64(text: &str) -> Result<Vec<u8>> {
    let decoded = BASE64.decode(text.replace(['\r', '\n'], ""));
    decoded.map_err(|_| Fault::new("the text is not valid Base64").at(0))
}

pub fn decoded_text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| Fault::new("the decoded bytes are not UTF-8 text").at(0))
}

fn base64gunzip(text: Text) -> Result<String> {
    let (packed, mut bytes) = (from_base64(&text)?, Vec::new());
    let mut decoder = MultiGzDecoder::new(&packed[..]).take(STRING_BYTES as u64 + 1);
    decoder.read_to_end(&mut bytes).map_err(|_| Fault::new("the data is not valid gzip").at(0))?;
    check_text_size(bytes.len())?;
    decoded_text(bytes)
}

fn urlencode(text: Text) -> Result<String> {
    let mut encoded = Buffer::default();
    utf8_percent_encode(&text, ESCAPED_IN_QUERY).try_for_each(|piece| encoded.push(piece))?;
    Ok(encoded.finish().replace(' ', "+"))
}

fn urldecode(text: Text) -> Result<String> {
    let is_escape = |after: &str| after.get(..2).is_some_and(|digits| hex::decode(digits).is_ok());
    if !text.split('%').skip(1).all(is_escape) {
        return Err(Fault::new("a `%` must be followed by two hexadecimal digits").at(0));
    }
    decoded_text(percent_decode_str(&text.replace('+', " ")).collect())
}
