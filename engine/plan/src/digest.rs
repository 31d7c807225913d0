//! A short name for what a plan does, by which an apply can tell that it is the reviewed one.

use std::collections::HashMap;
use std::fmt::Display;

use argon2::{Algorithm, Argon2, Params, Version};
use esker_value::{Value, View};
use sha2::{Digest as _, Sha256};

use crate::{Action, Change, Goal, Plan};

type Hash = [u8; 32];

const PART_BYTES: usize = 4;
/// Fixed here, as the library's defaults may change and a digest must not.
const KIBIBYTES: u32 = 19 * 1024;
const PASSES: u32 = 2;
/// The hash of a collection this large is kept, as each instance of a block may use it.
const LARGE: usize = 32;
const MOST_KEPT: usize = 64;
/// What a refusal calls each part of a digest.
const PARTS: [&str; 5] = [
    "which objects change, how, or in what order",
    "the values that change",
    "how the values that are known only after apply are computed",
    "the provisioners",
    "the providers' settings",
];

/// It covers nothing of when or where the plan was made. If a secret is among what it covers, it is
/// salted with the state's lineage and slow to compute, so that it cannot be used to try guesses.
#[derive(Clone, Debug)]
pub struct Digest {
    pub whole: String,
    /// A shorter hash of each part, which only serves to say what differs.
    pub parts: String,
}

/// What the configuration tells an apply to do, beyond the actions and values that its plan shows.
#[derive(Default)]
pub struct Instructions {
    pub order: Fingerprint,
    pub later_values: Fingerprint,
    pub provisioners: Fingerprint,
    pub provider_settings: Fingerprint,
}

/// A hash of words and values, which is the same on every machine.
#[derive(Default)]
pub struct Fingerprint {
    hasher: Sha256,
    has_secret: bool,
    /// By the address of its items, which the value beside it keeps from being used again.
    kept: HashMap<usize, (Value, Hash)>,
}

impl Digest {
    pub const LENGTH: usize = 16;

    pub fn new(plan: &Plan, instructions: Instructions) -> Result<Self, argon2::Error> {
        let Instructions { order: mut actions, later_values, provisioners, provider_settings } =
            instructions;
        let mut values = Fingerprint::default();
        actions.word(format_args!("{:?} {}", plan.goal, plan.prior.version.workspace));
        let drift = plan.drift.iter().filter(|_| plan.goal == Goal::Refresh);
        for change in plan.shown_changes().chain(drift) {
            actions.action(change);
            values.sides(change);
        }
        for (name, output) in plan.outputs.iter().filter(|(_, it)| it.action != Action::NoOp) {
            actions.word(format_args!("output {name} {:?}", output.action));
            values.value(&output.after);
        }
        for deferral in &plan.deferred {
            actions.word(format_args!("deferred {}", deferral.label));
        }
        let salt = format!("esker plan {}", plan.prior.version.lineage);
        let (mut whole, mut parts) = (Sha256::new(), String::new());
        for part in [actions, values, later_values, provisioners, provider_settings] {
            let hash = part.finish(&salt)?;
            whole.update(hash);
            parts += &hex::encode(&hash[..PART_BYTES]);
        }
        Ok(Self { whole: hex::encode(&whole.finalize()[..Self::LENGTH / 2]), parts })
    }

    /// The names of the parts in which another digest differs, given its `parts`.
    pub fn differences(&self, parts: &str) -> Vec<&'static str> {
        let [own, other] = [&self.parts, parts].map(|it| it.as_bytes().chunks(2 * PART_BYTES));
        own.zip(other).zip(PARTS).filter(|((a, b), _)| a != b).map(|(_, name)| name).collect()
    }
}

impl Plan {
    /// A hash of the configuration's text, and of the variables that are not secret.
    pub fn inputs_hash(&self) -> String {
        let mut inputs = Fingerprint::default();
        self.sources.files().flat_map(<[_; 2]>::from).for_each(|text| inputs.word(text));
        for (name, variable) in
            self.variables.iter().filter(|it| !it.1.value.deep_marks().is_secret())
        {
            inputs.word(name);
            inputs.value(&variable.value);
        }
        hex::encode(inputs.hasher.finalize())
    }
}

impl Fingerprint {
    pub fn word(&mut self, word: impl Display) {
        write(&mut self.hasher, &word.to_string());
    }

    pub fn value(&mut self, value: &Value) {
        self.has_secret |= value.deep_marks().is_secret();
        let mut hasher = std::mem::take(&mut self.hasher);
        self.write_value(&mut hasher, value);
        self.hasher = hasher;
    }

    /// For a secret that has no mark.
    pub fn note_secret(&mut self) {
        self.has_secret = true;
    }

    fn write_value(&mut self, hasher: &mut Sha256, value: &Value) {
        let kind = match value.view() {
            View::List(_) => "list",
            View::Set(_) => "set",
            View::Tuple(_) => "tuple",
            View::Map(_) => "map",
            View::Object(_) => "object",
            _ => return write(hasher, &value.unmarked_deep().to_string()),
        };
        write(hasher, &format!("{kind} {}", value.items().len()));
        if value.items().len() < LARGE {
            return self.write_items(hasher, value);
        }
        let address = value.items().as_ptr().addr();
        if !self.kept.contains_key(&address) {
            let mut own = Sha256::new();
            self.write_items(&mut own, value);
            if self.kept.len() == MOST_KEPT {
                self.kept.clear();
            }
            self.kept.insert(address, (value.clone(), own.finalize().into()));
        }
        hasher.update(self.kept[&address].1);
    }

    fn write_items(&mut self, hasher: &mut Sha256, collection: &Value) {
        collection.as_fields().unwrap_or_default().keys().iter().for_each(|key| write(hasher, key));
        collection.items().iter().for_each(|item| self.write_value(hasher, item));
    }

    fn action(&mut self, change: &Change) {
        let (Change { key, action, provider, .. }, creates_first) =
            (change, change.creates_first());
        let (source, alias) = (&provider.source, provider.alias.as_deref());
        self.word(format_args!("{key} {action:?} {creates_first} {}", change.destroys()));
        // Terraform's and OpenTofu's registries serve the same providers, so the host is left out.
        self.word(format_args!(
            "{} {}/{} {alias:?}",
            provider.module, source.namespace, source.name
        ));
        self.word(change.previous_address.as_ref().map(ToString::to_string).unwrap_or_default());
    }

    fn sides(&mut self, Change { key, action, before, after, import_id, .. }: &Change) {
        self.word(key);
        self.value(import_id.as_ref().unwrap_or(&Value::NULL));
        // Which object it is matters, but not its other values, which may come and go.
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

    fn finish(self, salt: &str) -> Result<Hash, argon2::Error> {
        let mut hash: Hash = self.hasher.finalize().into();
        if self.has_secret {
            let params = Params::new(KIBIBYTES, PASSES, 1, None)?;
            let slow = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
            slow.hash_password_into(&hash.clone(), salt.as_bytes(), &mut hash)?;
        }
        Ok(hash)
    }
}

fn write(hasher: &mut Sha256, word: &str) {
    hasher.update((word.len() as u64).to_le_bytes());
    hasher.update(word);
}
