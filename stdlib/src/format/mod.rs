//! `format` and `formatlist`.

mod number;
mod verb;

use esker_value::{Refinement, Text, Type, Value, View, convert};

use crate::call::{Buffer, Fault, Library, Loose, Rest, Result, check_weight};
use crate::collection::is_sequence;
use crate::json;
use crate::string::{character_count, split_characters};
use verb::Verb;

pub fn register(library: &mut Library) {
    library.add("format", &["format", "values"], format).typed(|_| Ok(Type::STRING));
    library
        .add("formatlist", &["format", "values"], formatlist)
        .typed(|_| Ok(Type::list(Type::STRING)));
}

fn format(format: Text, Rest(values): Rest<Loose>) -> Result {
    let values: Vec<&Value> = values.iter().map(|Loose(value)| value).collect();
    if values.iter().any(|value| value.has_unknown()) {
        let start = format.split_once('%').map_or("", |(start, _)| start);
        return Ok(Value::refined(Type::STRING, Refinement::starting_with(start)));
    }
    render(&format, &values)
}

fn formatlist(format: Text, Rest(values): Rest<Loose>) -> Result {
    let is_column = |value: &Value| is_sequence(value.ty()) && !value.is_null();
    let (mut rows, mut is_open) = (None, false);
    for (at, Loose(value)) in values.iter().enumerate() {
        match value.known_length().filter(|_| is_column(value)) {
            Some(length) if *rows.get_or_insert(length) != length => {
                return Err(Fault::new("all lists must have the same length").at(at + 1));
            }
            Some(_) => {}
            None => is_open |= is_column(value) || (value.is_unknown() && value.ty().is_dynamic()),
        }
    }
    if is_open {
        return Ok(Value::unknown(Type::list(Type::STRING)));
    }
    let (mut lines, mut weight) = (Vec::new(), 0);
    for row in 0..rows.unwrap_or(1) {
        let cells = values
            .iter()
            .map(|Loose(value)| if is_column(value) { &value.items()[row] } else { value });
        let cells: Vec<&Value> = cells.collect();
        let line = match cells.iter().any(|cell| cell.has_unknown()) {
            true => Value::unknown_not_null(Type::STRING),
            false => render(&format, &cells)?,
        };
        weight += line.weight();
        check_weight(weight)?;
        lines.push(line);
    }
    Ok(Value::list(Type::STRING, lines))
}

fn render(format: &str, values: &[&Value]) -> Result {
    let (mut out, mut rest) = (Buffer::default(), format);
    let (mut next, mut used) = (0, 0);
    while let Some((text, after)) = rest.split_once('%') {
        out.push(text)?;
        if let Some(after) = after.strip_prefix('%') {
            out.push("%")?;
            rest = after;
            continue;
        }
        let verb;
        (verb, rest) = Verb::parse(after).ok_or_else(|| {
            let fault = Fault::new(
                "a `%` is not followed by a valid verb (write `%%` for a literal percent sign)",
            );
            fault.quoting(&format[format.len() - after.len() - 1..]).at(0)
        })?;
        let at = verb.index.unwrap_or(next);
        let value = values.get(at).ok_or_else(|| Fault::new("the format needs more values"))?;
        write(&mut out, &verb, value).map_err(|fault| fault.at(at + 1))?;
        next = at + 1;
        used = used.max(next);
    }
    if used < values.len() {
        return Err(Fault::new("the format has no verb for this value").at(used + 1));
    }
    out.push(rest)?;
    Ok(out.finish().into())
}

fn write(out: &mut Buffer, verb: &Verb, value: &Value) -> Result<()> {
    let ty = match verb.letter {
        'v' => Type::DYNAMIC,
        't' => Type::BOOL,
        's' | 'q' => Type::STRING,
        _ => Type::NUMBER,
    };
    let value = convert(value, ty)?;
    match (verb.letter, value.view()) {
        ('v', View::String(text)) if !verb.has('#') => pad(out, verb, text),
        ('v', View::Number(number)) if !verb.has('#') => pad(out, verb, &number::plain(number)?),
        ('v', _) => pad(out, verb, &json::encode(&value)?),
        (_, View::Bool(value)) => out.push(if value { "true" } else { "false" }),
        (_, View::Number(number)) => number::write(out, verb, number),
        (letter, View::String(text)) => {
            let kept = verb.precision.filter(|kept| *kept > 0);
            let text = kept.map_or(&**text, |kept| split_characters(text, kept).0);
            match letter {
                'q' => pad(out, verb, &json::encode(&text.into())?),
                _ => pad(out, verb, text),
            }
        }
        _ => Err(Fault::new("only `%v` can format null")),
    }
}

fn pad(out: &mut Buffer, verb: &Verb, text: &str) -> Result<()> {
    let missing =
        if verb.width == 0 { 0 } else { verb.width.saturating_sub(character_count(text)) };
    let filler = if verb.has('0') { '0' } else { ' ' };
    let (before, after) = if verb.has('-') { (0, missing) } else { (missing, 0) };
    out.fill(filler, before)?;
    out.push(text)?;
    out.fill(filler, after)
}
