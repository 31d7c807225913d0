//! The command line as history records it.

use std::ffi::OsString;

use esker_value::is_identifier;

const HIDDEN: &str = "...";

/// The command with nothing that may be a secret. In `words`, each flag is `--name=value`.
/// The id of an import is hidden too, since that of a password is the password.
pub(super) fn command_line(words: &[OsString], import_id: Option<&str>) -> String {
    let shown = words.iter().map(|word| word.to_string_lossy()).map(|word| {
        if Some(&*word) == import_id {
            return HIDDEN.to_owned();
        }
        let word = word
            .strip_prefix('-')
            .filter(|it| it.len() > 1 && it.starts_with('-'))
            .unwrap_or(&word);
        match word.split_once('=') {
            Some((flag @ ("-var" | "-backend-config" | "-to-env"), setting)) => {
                match setting.split_once('=').filter(|(name, _)| is_identifier(name)) {
                    Some((name, _)) => format!("{flag}={name}={HIDDEN}"),
                    None => format!("{flag}={HIDDEN}"),
                }
            }
            _ if word.chars().all(|c| c.is_alphanumeric() || "-_=./:,".contains(c)) => word.into(),
            _ => shlex::try_quote(word).unwrap_or_default().into_owned(),
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}
