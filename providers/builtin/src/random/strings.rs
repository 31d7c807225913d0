//! `random_string` and `random_password`.

use esker_provider::{
    Diagnostic, Object, Plan, RequiresReplaceIf, Result, SchemaBuilder, StoredAttributes, Value,
    boolean, rule, string,
};
use rand::rand_core::UnwrapErr;
use rand::rngs::SysRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{argument, count, schema};
use crate::logical::{Logical, generated};

/// A kind of character: the attribute that allows it, the one with its minimum, and its members.
pub(super) const CLASSES: [(&str, &str, &str); 4] = [
    ("upper", "min_upper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("lower", "min_lower", "abcdefghijklmnopqrstuvwxyz"),
    ("numeric", "min_numeric", "0123456789"),
    ("special", "min_special", "!@#$%&*()-_=+[]{}<>:?"),
];

fn string_schema(description: &str) -> SchemaBuilder {
    let digits = || argument(boolean().optional().computed(), "Allows digits. Defaults to true.");
    // Old releases stored an empty string where it was not set.
    let specials = string().optional().description("The special characters to use.").modifier(
        RequiresReplaceIf::new(
            "Changing it replaces the object, except for a change from empty to null.",
            |old, new| !(old.as_str() == Some("") && new.is_null()),
        ),
    );
    let schema = CLASSES.iter().fold(schema(description), |schema, (_, minimum, members)| {
        let description = format!("The minimum number of characters from `{members}`.");
        schema.attr(*minimum, argument(count(0).default(0), &description))
    });
    schema
        .attr("length", argument(count(1).required(), "The number of characters."))
        .attr("upper", argument(boolean().default(true), "Allows uppercase letters."))
        .attr("lower", argument(boolean().default(true), "Allows lowercase letters."))
        .attr("special", argument(boolean().default(true), "Allows special characters."))
        .attr("numeric", digits())
        .attr("number", digits().deprecated("use `numeric`"))
        .attr("override_special", specials)
        .rule(room_for_minimums())
        .rule(rule::custom(["numeric", "number"], "must be equal if both are set", |values| {
            holds(values[0] == values[1] || values.iter().any(Value::is_null))
        }))
        .rule(rule::custom(
            ["numeric", "number", "upper", "lower", "special"],
            "must allow at least one kind of character",
            |values| {
                let any_is_true = values.iter().any(|value| value.as_bool() == Some(true));
                holds(any_is_true || values[..2].iter().all(Value::is_null))
            },
        ))
}

pub(super) fn room_for_minimums() -> rule::Rule {
    rule::custom(
        ["length"].into_iter().chain(CLASSES.map(|(_, minimum, _)| minimum)),
        "must be consistent: the length must be at least the sum of the minimums",
        |values| {
            let numbers = values.iter().map(|it| i128::from(it.as_i64().unwrap_or(0)));
            holds(values[0].is_null() || numbers.reduce(|left, used| left - used) >= Some(0))
        },
    )
}

fn holds(condition: bool) -> Result<(), String> {
    condition.then_some(()).ok_or_else(String::new)
}

/// `number` is the old name of `numeric`, and state holds both.
fn plan_digits(plan: &mut Plan<'_>) -> Result<()> {
    const NAMES: [&str; 2] = ["numeric", "number"];
    let configured = NAMES.map(|name| plan.config()[name].clone());
    let value = configured.iter().find(|it| !it.is_null()).cloned().unwrap_or(true.into());
    for (name, configured) in NAMES.into_iter().zip(configured) {
        if configured.is_null() && plan.planned()[name] != value {
            plan.set(name, value.clone())?;
        }
    }
    Ok(())
}

pub(super) fn generate(planned: &Object) -> Result<String> {
    let mut rng = UnwrapErr(SysRng);
    let own_specials = planned["override_special"].as_str().filter(|it| !it.is_empty());
    let (mut allowed, mut result) = (Vec::new(), Vec::<char>::new());
    for (switch, minimum, members) in CLASSES {
        let members = own_specials.filter(|_| switch == "special").unwrap_or(members);
        let members: Vec<char> = members.chars().collect();
        result.extend((0..planned.get::<usize>(minimum)?).filter_map(|_| members.choose(&mut rng)));
        if planned.get(switch)? {
            allowed.extend(members);
        }
    }
    for _ in result.len()..planned.get("length")? {
        let character = allowed.choose(&mut rng);
        result.push(
            *character.ok_or_else(|| Diagnostic::error("Every kind of character is disabled"))?,
        );
    }
    result.shuffle(&mut rng);
    Ok(result.into_iter().collect())
}

/// An imported text is taken to have the default arguments, and a length in bytes.
fn imported(blank: Object, text: &str) -> Result<Object> {
    blank
        .with("length", text.len())?
        .with("number", true)?
        .with("numeric", true)?
        .with("result", text)
}

fn stored_text(stored: &StoredAttributes, name: &str) -> String {
    stored.get(name).and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// Old releases left arguments null in an imported object, and had no `numeric`.
fn fill_arguments(stored: &mut StoredAttributes) -> Result<()> {
    let length = stored_text(stored, "result").len();
    let mut fill = |name: &str, value: Value| {
        let slot = stored.entry(name.into()).or_insert(Value::NULL);
        *slot = if slot.is_null() { value } else { slot.clone() };
        slot.clone()
    };
    fill("length", length.into());
    let digits = fill("number", true.into());
    for (switch, minimum, _) in CLASSES {
        fill(switch, true.into());
        fill(minimum, 0.into());
    }
    stored.insert("numeric".into(), digits);
    Ok(())
}

pub(super) struct Plain;

impl Logical for Plain {
    const IS_SLOW: bool = true;

    fn schema() -> SchemaBuilder {
        string_schema("A random string that is not sensitive.")
            .attr("id", generated(string(), "The same as `result`."))
            .attr("result", generated(string(), "The string."))
            .version(2)
            .upgrader(1, fill_arguments)
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        plan_digits(plan)
    }

    fn create(planned: Object) -> Result<Object> {
        let result = generate(&planned)?;
        planned.with("id", result.as_str())?.with("result", result)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        imported(blank, id)?.with("id", id)
    }
}

pub(super) struct Password;

impl Logical for Password {
    const IS_SLOW: bool = true;

    fn schema() -> SchemaBuilder {
        let hash =
            generated(string().sensitive(), "The bcrypt hash of the password's first 72 bytes.");
        string_schema("A random string that is sensitive.")
            .attr("id", generated(string(), "Always `none`."))
            .attr("result", generated(string().sensitive(), "The password."))
            .attr("bcrypt_hash", hash)
            .version(3)
            // The last step supplies all that the earlier versions lack.
            .upgrader(0, |_| Ok(()))
            .upgrader(1, |_| Ok(()))
            .upgrader(2, |stored| fill_arguments(stored).and_then(|()| repair_hash(stored)))
    }

    fn plan(plan: &mut Plan<'_>) -> Result<()> {
        plan_digits(plan)
    }

    fn create(planned: Object) -> Result<Object> {
        let result = generate(&planned)?;
        with_hash(planned.with("result", result)?)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        with_hash(imported(blank, id)?)
    }
}

/// Hashes the stored form, as a value's text is normalized.
fn with_hash(password: Object) -> Result<Object> {
    let hash = hash(password["result"].as_str().unwrap_or_default())?;
    password.with("id", "none")?.with("bcrypt_hash", hash)
}

pub(super) fn hash(password: &str) -> Result<String> {
    const COST: u32 = 10;
    Ok(bcrypt::hash_with_result(password, COST)?.format_for_version(bcrypt::Version::TwoA))
}

/// Version 0 had no hash, and some releases that wrote version 2 hashed the wrong text.
fn repair_hash(stored: &mut StoredAttributes) -> Result<()> {
    let password = stored_text(stored, "result");
    if !bcrypt::verify(&password, &stored_text(stored, "bcrypt_hash")).unwrap_or(false) {
        stored.insert("bcrypt_hash".into(), hash(&password)?.into());
    }
    Ok(())
}
