//! The hidden first line of a comment, which says what the comment is about.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The bytes of a comment that are kept for its marker.
pub(super) const ROOM: usize = 2_048;
/// Also `-`, of which two may end an HTML comment.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_');

#[derive(Debug, PartialEq)]
pub(super) struct Marker {
    pub folder: String,
    pub workspace: String,
    pub commit: String,
    pub run: u64,
    pub digest: Option<String>,
    pub digest_parts: Option<String>,
    pub share: Option<String>,
}

impl Marker {
    /// Fields that a later version may add are passed over.
    pub fn read(body: &str) -> Option<Self> {
        let line = body.lines().next()?.strip_prefix("<!-- esker-review ")?.strip_suffix(" -->")?;
        let mut words = line.split(' ');
        let (folder, workspace) = (decode(words.next()?)?, decode(words.next()?)?);
        let field = |name| decode(words.clone().find_map(|word| word.strip_prefix(name))?);
        Some(Self {
            folder,
            workspace,
            commit: field("commit=")?,
            run: field("run=")?.parse().ok()?,
            digest: field("digest="),
            digest_parts: field("parts="),
            share: field("share="),
        })
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [folder, workspace, commit] =
            [&self.folder, &self.workspace, &self.commit].map(|text| encode(text));
        write!(f, "<!-- esker-review {folder} {workspace} commit={commit} run={}", self.run)?;
        for (name, value) in
            [("share", &self.share), ("parts", &self.digest_parts), ("digest", &self.digest)]
        {
            value.iter().try_for_each(|value| write!(f, " {name}={}", encode(value)))?;
        }
        f.write_str(" -->")
    }
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn decode(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}
