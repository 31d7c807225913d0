//! Strings. A character is what a reader sees as one: a grapheme cluster.

use esker_value::{Text, Value};

use crate::call::{
    AnyText, Buffer, Fault, Known, Library, Pending, Rest, Result, Strings, check_length,
};
use crate::unicode::{characters, lower_case, title_case, upper_case};

pub fn register(library: &mut Library) {
    library.add("chomp", &["text"], |text: Text| Text::from(text.trim_end_matches(['\r', '\n'])));
    library.add("endswith", &["text", "suffix"], |text: Text, end: Text| text.ends_with(&*end));
    library.add("indent", &["spaces", "text"], indent);
    library.add("join", &["separator", "lists"], join);
    library.add("lower", &["text"], |text: Text| String::from_iter(text.chars().map(lower_case)));
    library.add("split", &["separator", "text"], split);
    library.add("startswith", &["text", "prefix"], startswith);
    library
        .add("strcontains", &["text", "part"], |text: Text, part: Text| text.contains(&*part))
        .maybe_null();
    library.add("strrev", &["text"], |text: Text| {
        characters(&text).collect::<Vec<_>>().into_iter().rev().collect::<String>()
    });
    library.add("substr", &["text", "offset", "length"], substr);
    library.add("title", &["text"], title);
    library.add("trim", &["text", "characters"], trim);
    library.add("trimprefix", &["text", "prefix"], trimprefix);
    library.add("trimspace", &["text"], |text: Text| Text::from(text.trim()));
    library.add("trimsuffix", &["text", "suffix"], trimsuffix);
    library.add("upper", &["text"], |text: Text| String::from_iter(text.chars().map(upper_case)));
}

pub fn character_count(text: &str) -> usize {
    // In ASCII, only CR and LF join.
    if text.is_ascii() && !text.contains('\r') { text.len() } else { characters(text).count() }
}

/// Splits text after `count` characters.
pub fn split_characters(text: &str, count: usize) -> (&str, &str) {
    text.split_at(characters(text).take(count).map(str::len).sum())
}

pub fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The elements of a known list of strings, which is the argument at `position`.
pub fn texts(list: &Value, position: usize) -> Result<Vec<&Text>> {
    let null = |at| Fault::new("an element is null").detail(format!("see `[{at}]`")).at(position);
    list.items()
        .iter()
        .enumerate()
        .map(|(at, item)| item.as_text().ok_or_else(|| null(at)))
        .collect()
}

fn title(text: Text) -> String {
    let separates =
        |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    pairs.map(|(before, c)| if separates(before) { title_case(c) } else { c }).collect()
}

fn indent(spaces: usize, text: Text) -> Result<String> {
    let mut indented = Buffer::default();
    for line in text.split_inclusive('\n') {
        indented.push(line)?;
        if line.ends_with('\n') {
            indented.fill(' ', spaces)?;
        }
    }
    Ok(indented.finish())
}

fn join(separator: Text, Rest(lists): Rest<Known<Strings>, 1>) -> Result<String> {
    let (mut joined, mut between) = (Buffer::default(), "");
    for (at, Known(Strings(list))) in lists.iter().enumerate() {
        for text in texts(list, at + 1)? {
            joined.push(between)?;
            joined.push(text)?;
            between = &separator;
        }
    }
    Ok(joined.finish())
}

fn split(separator: Text, text: Text) -> Result<Vec<Text>> {
    // An empty separator also matches at both ends, where there is no piece.
    let pieces =
        || text.split(&*separator).filter(|piece| !piece.is_empty() || !separator.is_empty());
    check_length(pieces().count())?;
    Ok(pieces().map(Text::from).collect())
}

fn startswith(Pending(AnyText(text)): Pending<AnyText>, prefix: Text) -> Option<bool> {
    let start = text.refinement().prefix;
    (!text.is_unknown() || start.len() >= prefix.len()).then(|| start.starts_with(&*prefix))
}

fn substr(text: Text, offset: i64, length: i64) -> Text {
    let skipped = if offset < 0 { offset + character_count(&text) as i64 } else { offset };
    let (_, rest) = split_characters(&text, skipped.max(0) as usize);
    // OpenTofu also reads a length of zero after a negative offset as "to the end".
    if length < 0 || (length == 0 && offset < 0) {
        return rest.into();
    }
    split_characters(rest, length as usize).0.into()
}

fn trim(text: Text, characters: Text) -> Text {
    let characters: foldhash::HashSet<char> = characters.chars().collect();
    text.trim_matches(|c| characters.contains(&c)).into()
}

fn trimprefix(text: Text, prefix: Text) -> Text {
    text.strip_prefix(&*prefix).unwrap_or(&text).into()
}

fn trimsuffix(text: Text, suffix: Text) -> Text {
    text.strip_suffix(&*suffix).unwrap_or(&text).into()
}
