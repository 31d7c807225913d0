//! Where names, numbers and comments end.

pub(in crate::syntax) fn continues_name(c: char) -> bool {
    c == '-' || unicode_ident::is_xid_continue(c)
}

/// The name that `text` starts with, which may be empty.
pub(in crate::syntax) fn leading_name(text: &str) -> &str {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return "";
    }
    &text[..text.find(|c| !continues_name(c)).unwrap_or(text.len())]
}

/// The length of the comment that `text` starts with, without the line break after it.
pub(super) fn comment_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => {
            // A lone carriage return ends it, and is then refused. Otherwise a file with such line
            // ends would be one long comment, and its plan would destroy everything.
            let end = text.find(['\n', '\r']).unwrap_or(text.len());
            Some(end + usize::from(text[end..].starts_with("\r\n")))
        }
        [b'/', b'*', ..] => text[2..].find("*/").map(|length| length + 4),
        _ => None,
    }
}

/// The first name in `text`, if only spaces and comments come before it.
pub(super) fn next_name(mut text: &str) -> &str {
    while let Some(length) = comment_length(text.trim_ascii_start()) {
        text = &text.trim_ascii_start()[length..];
    }
    leading_name(text.trim_ascii_start())
}

pub(super) fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn exponent_length(text: &[u8]) -> usize {
    match text {
        [b'e' | b'E', b'0'..=b'9', rest @ ..] => 2 + digits(rest),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', rest @ ..] => 3 + digits(rest),
        _ => 0,
    }
}

pub(super) fn number_length(text: &[u8]) -> usize {
    let mut length = digits(text);
    if let [b'.', fraction @ ..] = &text[length..]
        && digits(fraction) + exponent_length(fraction) > 0
    {
        length += 1 + digits(fraction);
    }
    length + exponent_length(&text[length..])
}
