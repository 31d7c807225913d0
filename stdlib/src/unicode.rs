//! Characters and their case, as Terraform sees them: by the rules of Unicode 15.0.

use unicode_segmentation::UnicodeSegmentation;

const JOINER: char = '\u{200d}';

/// The grapheme clusters of a text.
pub fn characters(text: &str) -> impl Iterator<Item = &str> {
    let mut clusters = text.grapheme_indices(true).peekable();
    std::iter::from_fn(move || {
        let (start, first) = clusters.next()?;
        let mut end = start + first.len();
        while text[..end].ends_with(JOINER)
            && first.chars().any(joins_emoji)
            && let Some((at, next)) = clusters.next_if(|(_, next)| next.starts_with(is_emoji))
        {
            end = at + next.len();
        }
        Some(&text[start..end])
    })
}

/// Unicode lets a joiner attach an emoji only to another one. Terraform also attaches it to a flag
/// or to a Korean syllable.
fn joins_emoji(c: char) -> bool {
    matches!(c, '🇦'..='🇿' | '\u{1100}'..='\u{11ff}' | '\u{a960}'..='\u{a97c}' | '\u{ac00}'..='\u{d7fb}')
        || is_emoji(c)
}

/// The crate does not export this property, but shows it in what a joiner binds.
fn is_emoji(c: char) -> bool {
    String::from_iter([c, JOINER, '😀']).graphemes(true).count() == 1
}

/// The other case of `c`, unless one of the two letters came after Unicode 15.0.
fn mapped(c: char, other: Option<char>) -> char {
    let is_new = |c: char| {
        matches!(
            u32::from(c),
            0x1c89..=0x1c8a | 0xa7cb..=0xa7cf | 0xa7d2 | 0xa7d4 | 0xa7da..=0xa7dc | 0x1_0d40..=0x1_0d8f | 0x1_6ea0..=0x1_6edf
        )
    };
    other.filter(|other| !is_new(c) && !is_new(*other)).unwrap_or(c)
}

/// One character for one, as in Go: `ß` stays as it is.
pub fn upper_case(c: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        // Greek with a subscript iota, whose full mapping is two letters.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if c.to_uppercase().len() == 1 => mapped(c, c.to_uppercase().next()),
        _ => c,
    }
}

pub fn lower_case(c: char) -> char {
    mapped(c, c.to_lowercase().next())
}

pub fn title_case(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => c,
        _ => upper_case(c),
    }
}
