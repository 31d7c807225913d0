//! The resources that choose among given things.

use esker_provider::{
    Diagnostic, Object, Result, SchemaBuilder, Type, Value, integer, list, string,
};
use petname::Petnames;
use rand::seq::IndexedRandom;

use super::dice::Dice;
use super::{argument, count, schema};
use crate::logical::{Logical, bad_id, generated};

fn seeded_schema(description: &str) -> SchemaBuilder {
    let seed = argument(string().optional(), "A seed, which makes the result repeatable.");
    schema(description).attr("seed", seed)
}

pub(super) struct Integer;

impl Logical for Integer {
    fn schema() -> SchemaBuilder {
        seeded_schema("A random whole number.")
            .attr("min", argument(integer().required(), "The lowest possible result."))
            .attr("max", argument(integer().required(), "The highest possible result."))
            .attr("id", generated(string(), "The number, as a string."))
            .attr("result", generated(integer(), "The number."))
    }

    fn create(planned: Object) -> Result<Object> {
        let (min, max): (i64, i64) = (planned.get("min")?, planned.get("max")?);
        if max < min {
            return Err(Diagnostic::error("`max` must not be less than `min`").on("max"));
        }
        let step = Dice::new(planned["seed"].as_str()).up_to(max.abs_diff(min));
        let result = min.wrapping_add_unsigned(step);
        planned.with("id", result.to_string())?.with("result", result)
    }

    fn import(blank: Object, id: &str) -> Result<Object> {
        let invalid = || bad_id("RESULT,MIN,MAX or RESULT,MIN,MAX,SEED");
        let number = |text: &str| text.parse::<i64>().map_err(|_| invalid());
        let (object, [result, min, max]) = match id.split(',').collect::<Vec<_>>()[..] {
            [result, min, max] => (blank, [result, min, max]),
            [result, min, max, seed] => (blank.with("seed", seed)?, [result, min, max]),
            _ => return Err(invalid()),
        };
        object
            .with("id", result)?
            .with("result", number(result)?)?
            .with("min", number(min)?)?
            .with("max", number(max)?)
    }
}

pub(super) struct Shuffle;

impl Logical for Shuffle {
    fn schema() -> SchemaBuilder {
        let how_many = "The number of elements in the result. If it exceeds the length of `input`, elements are repeated.";
        seeded_schema("A list of strings in a random order.")
            .attr("input", argument(list(Type::STRING).required(), "The strings to shuffle."))
            .attr("result_count", argument(count(0).optional(), how_many))
            .attr("id", generated(string(), "Always `-`."))
            .attr("result", generated(list(Type::STRING), "The shuffled strings."))
    }

    fn create(planned: Object) -> Result<Object> {
        let input = planned["input"].items();
        let wanted = planned.get::<Option<usize>>("result_count")?.unwrap_or(input.len());
        let mut dice = Dice::new(planned["seed"].as_str());
        let rounds = std::iter::repeat_with(|| dice.permutation(input.len()));
        let order = rounds.take_while(|round| !round.is_empty()).flatten().take(wanted);
        let result = Value::list(Type::STRING, order.map(|at| input[at].clone()));
        planned.with("id", "-")?.with("result", result)
    }
}

pub(super) struct Pet;

impl Logical for Pet {
    fn schema() -> SchemaBuilder {
        schema("A random name that is easy to read, such as `brave-otter`.")
            .attr("length", argument(count(0).default(2), "The number of words."))
            .attr("prefix", argument(string().optional(), "A prefix to put before the first word."))
            .attr("separator", argument(string().default("-"), "The separator between words."))
            .attr("id", generated(string(), "The name."))
    }

    fn create(planned: Object) -> Result<Object> {
        let (length, separator): (usize, String) =
            (planned.get("length")?, planned.get("separator")?);
        let Petnames { adverbs, adjectives, nouns } = Petnames::small();
        // The original gives two words for a length of 0.
        let lists = std::iter::repeat_n(&adverbs, length.saturating_sub(2))
            .chain((length != 1).then_some(&adjectives))
            .chain([&nouns]);
        let words: Vec<&str> =
            lists.filter_map(|it| it.choose(&mut rand::rng()).copied()).collect();
        let name = words.join(&separator).to_lowercase();
        let id = match planned["prefix"].as_str().unwrap_or_default() {
            "" => name,
            prefix => format!("{prefix}{separator}{name}"),
        };
        planned.with("id", id)
    }
}
