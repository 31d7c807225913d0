//! The language's strings: shared, immutable and always in Unicode normal form C.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::ops::Deref;

use arcstr::ArcStr;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A string in normal form C, cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text(ArcStr);

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        // Addresses share the names of their types and modules.
        if ArcStr::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.is_ascii() || is_nfc(text) {
            Self(text.into())
        } else {
            Self(text.nfc().collect::<String>().into())
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);
        Ok(Borrowed::deserialize(deserializer)?.0.as_ref().into())
    }
}

/// Displays text as a string literal of the language, which reads back as the same text and
/// holds nothing that a terminal would act on.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for (at, c) in self.0.char_indices() {
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{c}")?,
                '$' | '%' if self.0[at + 1..].starts_with('{') => write!(f, "{c}{c}")?,
                c if is_printable(c) => f.write_char(c)?,
                c if c <= '\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
                c => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        f.write_char('"')
    }
}

/// Appends text as Go's `%q` writes it, for the places where Terraform's spelling shows.
pub fn quote_as_go(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        let code = u32::from(c);
        let _ = match "\"\\\x07\x08\x0c\n\r\t\x0b".find(c) {
            Some(at) => write!(out, "\\{}", &"\"\\abfnrtv"[at..=at]),
            None if is_printable(c) => out.write_char(c),
            None if code < 0x80 => write!(out, "\\x{code:02x}"),
            None if code < 0x1_0000 => write!(out, "\\u{code:04x}"),
            None => write!(out, "\\U{code:08x}"),
        };
    }
    out.push('"');
}

/// The text on one line, and with nothing that a terminal would act on.
pub fn printable(text: &str) -> String {
    if text.chars().all(is_printable) { text.to_owned() } else { Quoted(text).to_string() }
}

/// Whether a character shows as itself: it is no control, format or unusual space character.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // The standard library's table of printable characters is reachable only through escaping,
    // which spares a combining mark unless it comes first.
    String::from_iter([' ', c]).escape_debug().count() == 2
}

/// Whether text can be written as a bare name.
pub fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|c| c == '_' || unicode_ident::is_xid_start(c))
        && chars.all(|c| c == '-' || unicode_ident::is_xid_continue(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_composed() {
        assert_eq!(Text::from("e\u{301}"), "é");
    }

    #[test]
    fn go_quoting_leaves_templates_alone() {
        let mut quoted = String::new();
        quote_as_go("${x}\x07\x1b é\u{202e}", &mut quoted);
        assert_eq!(quoted, r#""${x}\a\x1b é\u202e""#);
    }

    #[test]
    fn quoting_escapes_templates_and_controls() {
        let quoted = Quoted("a\"\\\n${x} %{y} $z \u{1b}[0m é\u{202e}").to_string();
        assert_eq!(quoted, r#""a\"\\\n$${x} %%{y} $z \u001b[0m é\u202e""#);
    }
}
