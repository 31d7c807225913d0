//! A short name for what a plan does, by which an apply can tell that it is the reviewed one.

use std::fmt::Display;

use argon2::{Algorithm, Argon2, Params, Version};
use esker_value::{Value, View};
use sha2::{Digest, Sha256};

use crate::{Action, Change, Plan};

const BYTES: usize = 8;
/// Fixed here, as the library's defaults may change and a digest must not.
const KIBIBYTES: u32 = 19 * 1024;
const PASSES: u32 = 2;

impl Plan {
    pub const DIGEST_LENGTH: usize = 2 * BYTES;

    /// It covers each action, each value that changes and what that was before, and nothing of when
    /// or where the plan was made. If a secret is among those, it is salted with the state's
    /// lineage and slow to compute, so that it cannot be used to try guesses.
    pub fn digest(&self) -> Result<String, argon2::Error> {
        let mut writer = Writer::default();
        writer.word(format_args!("{:?} {}", self.goal, self.prior.version.workspace));
        self.shown_changes().for_each(|change| writer.change(change));
        if self.goal == crate::Goal::Refresh {
            self.drift.iter().for_each(|change| writer.change(change));
        }
        for (name, output) in self.outputs.iter().filter(|(_, it)| it.action != Action::NoOp) {
            writer.word(format_args!("output {name} {:?}", output.action));
            writer.value(&output.after);
        }
        self.deferred.iter().for_each(|it| writer.word(format_args!("deferred {}", it.label)));
        let mut hash: [u8; 32] = writer.hasher.finalize().into();
        if writer.has_secret {
            let slow = Argon2::new(
                Algorithm::Argon2id,
                Version::V0x13,
                Params::new(KIBIBYTES, PASSES, 1, None)?,
            );
            let salt = format!("esker plan {}", self.prior.version.lineage);
            slow.hash_password_into(&hash.clone(), salt.as_bytes(), &mut hash)?;
        }
        Ok(hex::encode(&hash[..BYTES]))
    }
}

#[derive(Default)]
struct Writer {
    hasher: Sha256,
    has_secret: bool,
}

impl Writer {
    fn word(&mut self, word: impl Display) {
        let word = word.to_string();
        self.hasher.update((word.len() as u64).to_le_bytes());
        self.hasher.update(word);
    }

    fn change(&mut self, change: &Change) {
        let Change { key, action, before, after, .. } = change;
        let (alias, provider) = (&change.provider.alias, &change.provider.source.name);
        self.word(format_args!(
            "{key} {action:?} {} {provider} {:?}",
            change.creates_first(),
            alias.as_deref()
        ));
        self.word(change.previous_address.as_ref().map(ToString::to_string).unwrap_or_default());
        self.value(change.import_id.as_ref().unwrap_or(&Value::NULL));
        // Which object it is matters, but not its other values, which may come and go.
        self.has_secret |= before.marks().is_secret();
        self.value(before.get("id").unwrap_or(&Value::NULL));
        for (name, new) in after.as_fields().unwrap_or_default().iter() {
            let old = before.get(name).filter(|_| !new.is_unknown());
            if old != Some(new) || *action == Action::Replace {
                self.word(name);
                [old.unwrap_or(&Value::NULL), new].into_iter().for_each(|side| self.value(side));
            }
        }
        self.has_secret |= (before.deep_marks() | after.deep_marks()).is_secret();
    }

    fn value(&mut self, value: &Value) {
        self.has_secret |= value.marks().is_secret();
        let length = value.items().len();
        match value.view() {
            View::Map(fields) | View::Object(fields) => {
                self.word(format_args!("{{{length}"));
                fields.keys().iter().for_each(|key| self.word(key));
            }
            View::List(_) | View::Set(_) | View::Tuple(_) => self.word(format_args!("[{length}")),
            _ => self.word(value.unmarked_deep()),
        }
        value.items().iter().for_each(|item| self.value(item));
    }
}
