//! Finding secrets where they recur without their marks, as when a provider repeats an argument in
//! an id or in an error.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use foldhash::HashSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Digest;

use crate::{Diagnostic, Marks, Quoted, Value};

/// What is shown in place of a secret.
pub const HIDDEN: &str = "(sensitive value)";
/// Only this much of a longer secret is searched for.
const LONGEST: usize = 4096;
/// This many characters of a hash are enough to tell it from any other text.
const HASH_START: usize = 16;
/// A shorter secret has too common an encoding, and a shorter line is too common itself.
const SHORTEST_FRAGMENT: usize = 8;
const ESCAPED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A backend's setting holds a credential if its name has one of these.
const CREDENTIALS: [&str; 14] = [
    "access_key",
    "client_certificate",
    "client_key",
    "conn_str",
    "credentials",
    "customer_key",
    "encryption_key",
    "headers",
    "http_auth",
    "password",
    "_secret",
    "token",
    "secret_key",
    "private_key",
];

/// Whether a backend's setting of this name holds a credential.
pub fn names_credential(setting: &str) -> bool {
    CREDENTIALS.iter().any(|it| setting.contains(it))
}

/// The texts of secret values.
#[derive(Clone, Default)]
pub struct Secrets(HashSet<String>);

/// Where a [`SecretFinder`] looks, which decides how readily it takes a text for a short secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Values that may have nothing to do with the secrets. A secret of under four characters
    /// counts only as a whole value.
    Anywhere,
    /// The values of an object that holds the secrets. A secret of under three characters counts
    /// only as a word of its own.
    SameObject,
    /// What a provider or a command says. It is like `SameObject`, and also finds single lines.
    Messages,
}

pub struct SecretFinder {
    search: Search,
    /// The secrets that are too short to count within other words.
    short: HashSet<String>,
    spellings: Vec<Spelling>,
    /// `None` if there are too many to search for, and then every text counts as a secret.
    automaton: Option<AhoCorasick>,
}

#[derive(PartialEq, Eq, Hash)]
struct Spelling {
    text: String,
    rest: Rest,
}

/// What more of the secret may lie around a spelling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rest {
    Nothing,
    /// The other characters of an encoding or a hash.
    Encoded,
    /// All that follows, as the secret was too long to search for in full.
    Tail,
}

impl Secrets {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut secrets = Self::default();
        values.into_iter().for_each(|value| secrets.add(value));
        secrets
    }

    /// Adds the secret parts of a value. Within a collection that is secret as a whole, a text of
    /// one or two characters is more likely a name or a count, and is left out.
    pub fn add(&mut self, value: &Value) {
        self.collect(value, false, |text, part| text.len() >= 3 || part.marks().is_secret());
    }

    /// Like [`add`](Self::add), but leaves out a text of under four characters and a number of
    /// under five digits. Those are more likely to recur by chance.
    pub fn add_distinctive(&mut self, value: &Value) {
        self.collect(value, false, |text, part| text.len() >= 4 && !is_small_number(part));
    }

    /// Adds every secret text, however short, but no number of under five digits.
    pub fn add_but_small_numbers(&mut self, value: &Value) {
        self.collect(value, false, |_, part| !is_small_number(part));
    }

    fn collect(&mut self, value: &Value, is_in_secret: bool, counts: fn(&str, &Value) -> bool) {
        let is_secret = is_in_secret || value.marks().is_secret();
        if is_secret || value.deep_marks().is_secret() {
            let text = text_of(value).filter(|text| !text.trim().is_empty());
            self.0.extend(text.filter(|text| counts(text.trim(), value)));
            value.items().iter().for_each(|item| self.collect(item, is_secret, counts));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finder(&self, search: Search) -> SecretFinder {
        let shortest = if search == Search::Anywhere { 4 } else { 3 };
        let (mut short, mut spellings) = (HashSet::default(), HashSet::default());
        for secret in &self.0 {
            let trimmed = secret.trim();
            spellings.extend(hashes(secret));
            if trimmed.len() < shortest {
                short.extend([trimmed.into(), base64::prelude::BASE64_STANDARD.encode(trimmed)]);
                continue;
            }
            spellings.extend(spelled(trimmed));
            if search == Search::Messages {
                let lines = trimmed.lines().map(str::trim);
                let lines = lines.filter(|line| (SHORTEST_FRAGMENT..LONGEST).contains(&line.len()));
                spellings.extend(lines.map(|line| Rest::Nothing.around(line.into())));
            }
        }
        let spellings = Vec::from_iter(spellings);
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            // The quickest to build, as one is built for each object that holds a secret.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .dense_depth(1)
            .prefilter(false)
            .build(spellings.iter().map(|it| &it.text));
        SecretFinder { search, short, spellings, automaton: automaton.ok() }
    }
}

impl SecretFinder {
    pub fn is_in(&self, text: &str) -> bool {
        let is_short = match self.search {
            Search::Anywhere => self.short.contains(text),
            _ => self.short_words(text).next().is_some(),
        };
        is_short || self.automaton.as_ref().is_none_or(|it| it.is_match(text))
    }

    /// Conceals each part of a value that has a secret in it, or in one of its keys.
    pub fn conceal(&self, value: &Value) -> Value {
        if self.spellings.is_empty() || value.marks().is_secret() {
            return value.clone();
        }
        let text =
            text_of(value).filter(|_| self.search != Search::Anywhere || !is_small_number(value));
        let mut keys = value.as_fields().unwrap_or_default().keys().iter();
        match text.is_some_and(|text| self.is_in(&text)) || keys.any(|key| self.is_in(key)) {
            true => value.clone().with_marks(Marks::CONCEALED),
            false => self.conceal_within(value),
        }
    }

    /// Like [`conceal`](Self::conceal), for an object whose keys are the names of attributes.
    pub fn conceal_within(&self, object: &Value) -> Value {
        match self.spellings.is_empty() || object.items().is_empty() {
            true => object.clone(),
            false => object.with_items(object.items().iter().map(|it| self.conceal(it)).collect()),
        }
    }

    /// The text with a placeholder for each secret.
    pub fn hide(&self, text: &str) -> String {
        let Some(automaton) = &self.automaton else { return HIDDEN.into() };
        let found = automaton
            .find_iter(text)
            .map(|found| self.spellings[found.pattern()].rest.widen(text, found.range()));
        let mut ranges: Vec<_> = found.collect();
        if self.search != Search::Anywhere {
            ranges.extend(self.short_words(text));
        }
        // What is hidden already stays whole, whatever secret its words resemble.
        ranges.extend(text.match_indices(HIDDEN).map(|(at, _)| at..at + HIDDEN.len()));
        ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        let (mut hidden, mut done) = (String::new(), 0);
        for range in ranges {
            if range.start >= done {
                hidden.extend([&text[done..range.start], HIDDEN]);
            }
            done = done.max(range.end);
        }
        hidden + &text[done..]
    }

    /// Hides the secrets in each text of a problem, and its source lines if one stands there.
    pub fn hide_in(&self, mut problem: Diagnostic) -> Diagnostic {
        let report = &mut *problem;
        let texts = [&mut report.detail, &mut report.help, &mut report.label].into_iter().flatten();
        for text in texts.chain([&mut report.summary]) {
            *text = self.hide(text);
        }
        self.hide_source_of(problem)
    }

    pub fn hide_source_of(&self, mut problem: Diagnostic) -> Diagnostic {
        let mut spans = problem.span.into_iter().chain(problem.related.iter().map(|it| it.0));
        let holds_one =
            spans.any(|span| self.automaton.as_ref().is_none_or(|it| it.is_match(span.lines())));
        problem.hides_source |= holds_one;
        problem
    }

    fn short_words(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let found = self.short.iter().flat_map(move |secret| text.match_indices(secret.as_str()));
        found.map(|(at, secret)| at..at + secret.len()).filter(|range| {
            !text[..range.start].ends_with(char::is_alphanumeric)
                && !text[range.end..].starts_with(char::is_alphanumeric)
        })
    }
}

impl Rest {
    fn around(self, text: String) -> Spelling {
        Spelling { text, rest: self }
    }

    fn widen(self, text: &str, Range { start, end }: Range<usize>) -> Range<usize> {
        let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/-_".contains(c);
        match self {
            Self::Nothing => start..end,
            Self::Tail => start..text.len(),
            Self::Encoded => {
                let after = text[end..].trim_start_matches(is_encoded).trim_start_matches('=');
                text[..start].trim_end_matches(is_encoded).len()..text.len() - after.len()
            }
        }
    }
}

/// Such a number is more likely a count or a port than a copy of a secret.
fn is_small_number(value: &Value) -> bool {
    value.as_number().is_some_and(|number| number.to_string().len() < 5)
}

fn text_of(value: &Value) -> Option<String> {
    value.as_number().map(ToString::to_string).or_else(|| value.as_str().map(Into::into))
}

/// The secret as it is, as it stands within a quoted string or a URL, and in base64 and hex.
fn spelled(secret: &str) -> impl Iterator<Item = Spelling> {
    let start = &secret[..secret.floor_char_boundary(LONGEST)];
    let rest = if start.len() < secret.len() { Rest::Tail } else { Rest::Nothing };
    let quoted = [Quoted(start).to_string(), serde_json::Value::from(start).to_string()];
    let [hcl, json] = quoted.map(|it| it[1..it.len() - 1].to_owned());
    let go_json = crate::json::escaped_for_html(&json).collect();
    let in_path = utf8_percent_encode(start, ESCAPED_IN_URLS).to_string();
    let in_query = in_path.replace("%20", "+");
    let plain = [start.into(), hcl, json, go_json, in_path, in_query];

    // Within a longer text, the secret may start at any place in a group of three bytes.
    let bytes = start.as_bytes();
    let skips = if bytes.len() < SHORTEST_FRAGMENT { 0..1 } else { 0..3 };
    let encoded = skips.flat_map(move |skip| {
        let tail = &bytes[skip..];
        let groups =
            if bytes.len() < SHORTEST_FRAGMENT { tail } else { &tail[..tail.len() / 3 * 3] };
        [BASE64_STANDARD_NO_PAD.encode(groups), BASE64_URL_SAFE_NO_PAD.encode(groups)]
    });
    let encoded = encoded.chain([hex::encode(bytes)]).map(|text| Rest::Encoded.around(text));
    plain.map(|text| rest.around(text)).into_iter().chain(encoded)
}

/// Providers put these in ids and checksums, and guesses could be tried against one.
fn hashes(secret: &str) -> impl Iterator<Item = Spelling> {
    let digests = [
        md5::Md5::digest(secret).to_vec(),
        sha1::Sha1::digest(secret).to_vec(),
        sha2::Sha256::digest(secret).to_vec(),
        sha2::Sha512::digest(secret).to_vec(),
    ];
    let texts =
        digests.into_iter().flat_map(|it| [hex::encode(&it), BASE64_STANDARD_NO_PAD.encode(it)]);
    texts.map(|text| Rest::Encoded.around(text[..HASH_START].into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finder(secret: &str, search: Search) -> SecretFinder {
        Secrets::of([&Value::from(secret).with_marks(Marks::SENSITIVE)]).finder(search)
    }

    #[test]
    fn a_secret_is_hidden_however_it_is_spelled() {
        let finder = finder("hunter \"2\" & co", Search::Messages);
        for spelling in [
            "hunter \"2\" & co",
            "HUNTER \"2\" & CO",
            "hunter \\\"2\\\" \\u0026 co",
            "hunter+%222%22+%26+co",
            "aHVudGVyICIyIiAmIGNv",
            // The base64 of `ada:` and the secret, as in a header.
            "YWRhOmh1bnRlciAiMiIgJiBjbw==",
            "68756e74657220223222202620636f",
            &hex::encode(sha2::Sha256::digest("hunter \"2\" & co")),
        ] {
            assert_eq!(finder.hide(&format!("got {spelling}.")), "got (sensitive value).");
        }
    }

    #[test]
    fn a_short_secret_counts_as_a_word_nearby_and_as_a_whole_value_elsewhere() {
        let hidden = finder("42", Search::Messages).hide("pin 42 is not 1423");
        assert_eq!(hidden, "pin (sensitive value) is not 1423");
        assert!(finder("911", Search::SameObject).is_in("911abc"));
        let anywhere = finder("911", Search::Anywhere);
        assert!(anywhere.is_in("911") && !anywhere.is_in("flight 911"));
    }

    #[test]
    fn no_line_or_tail_of_a_long_secret_shows() {
        let lines = finder("-- key --\nfirst-line-of-it\nsecond-line-of-it\n", Search::Messages);
        assert_eq!(lines.hide("bad: second-line-of-it"), "bad: (sensitive value)");
        let long = "ab".repeat(LONGEST) + "end";
        assert_eq!(
            finder(&long, Search::Messages).hide(&format!("x {long}")),
            "x (sensitive value)"
        );
    }

    #[test]
    fn hiding_twice_changes_nothing() {
        let finder = finder("value", Search::Messages);
        assert_eq!(finder.hide(&finder.hide("a value")), "a (sensitive value)");
    }
}
