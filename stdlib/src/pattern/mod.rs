//! Regular expressions, in Go's syntax.

mod replace;
mod translate;

use std::cell::RefCell;
use std::rc::Rc;

use esker_value::{Text, Type, Value};
use regex::{Captures, Regex, RegexBuilder};

use crate::call::{Fault, Library, Result, check_length, check_weight};

const CACHED_PATTERNS: usize = 256;
const COMPILED_BYTES: usize = 32 << 20;
const PATTERN_BYTES: usize = 1 << 20;

pub fn register(library: &mut Library) {
    library.add("regex", &["pattern", "text"], regex).typed(match_type);
    library
        .add("regexall", &["pattern", "text"], regexall)
        .typed(|arguments| match_type(arguments).map(Type::list));
    library.add("replace", &["text", "search", "replacement"], replace::replace);
}

pub struct Pattern {
    pub regex: Regex,
    /// The name of each group that captures, if it has one.
    names: Vec<Option<Text>>,
}

impl Pattern {
    /// Compiles a pattern, or finds it among those that this thread used lately.
    pub fn get(source: &str) -> Result<Rc<Self>> {
        thread_local! {
            static CACHE: RefCell<foldhash::HashMap<String, Rc<Pattern>>> = RefCell::default();
        }
        CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.get(source) {
                return Ok(Rc::clone(pattern));
            }
            if cache.len() == CACHED_PATTERNS {
                cache.clear();
            }
            let pattern = Rc::new(Self::compile(source)?);
            cache.insert(source.to_owned(), Rc::clone(&pattern));
            Ok(pattern)
        })
    }

    fn compile(source: &str) -> Result<Self> {
        let too_large = |bytes: usize, state: &str| {
            Fault::limit(format!("the pattern is past the limit of {} MiB {state}", bytes >> 20))
        };
        let invalid = |problem: &str| {
            Fault::relayed(format!("the pattern is invalid: {problem}")).quoting(source)
        };
        if source.len() > PATTERN_BYTES {
            return Err(too_large(PATTERN_BYTES, "as written"));
        }
        let (translated, names) = translate::translate(source).map_err(invalid)?;
        match RegexBuilder::new(&translated).size_limit(COMPILED_BYTES).build() {
            Ok(regex) => Ok(Self { regex, names }),
            Err(regex::Error::CompiledTooBig(_)) => Err(too_large(COMPILED_BYTES, "once compiled")),
            Err(_) => Err(invalid("it uses a character class that does not exist")),
        }
    }

    /// The type of one match: a string, a tuple of groups, or an object of named groups.
    fn match_type(&self) -> Result<Type> {
        match self.names.iter().flatten().count() {
            0 if self.names.is_empty() => Ok(Type::STRING),
            0 => Ok(Type::tuple(&vec![Type::STRING; self.names.len()])),
            named if named == self.names.len() => {
                Ok(Type::object(self.names.iter().flatten().map(|name| (name, Type::STRING))))
            }
            _ => Err(Fault::new("named and unnamed groups cannot be mixed").at(0)),
        }
    }

    fn match_value(&self, found: &Captures) -> Value {
        let groups = found.iter().skip(1);
        let groups = groups
            .map(|group| group.map_or(Value::null(Type::STRING), |group| group.as_str().into()));
        match self.names.first() {
            None => found[0].into(),
            Some(None) => Value::tuple(groups),
            Some(Some(_)) => Value::object(self.names.iter().flatten().zip(groups)),
        }
    }
}

/// The pattern that is the first argument, and the type of its matches.
fn typed_pattern(source: &str) -> Result<(Rc<Pattern>, Type)> {
    let pattern = Pattern::get(source).map_err(|fault| fault.at(0))?;
    let ty = pattern.match_type()?;
    Ok((pattern, ty))
}

fn match_type(arguments: &[Value]) -> Result<Type> {
    arguments[0].as_str().map_or(Ok(Type::DYNAMIC), |source| Ok(typed_pattern(source)?.1))
}

fn regex(source: Text, text: Text) -> Result {
    let (pattern, _) = typed_pattern(&source)?;
    let found = pattern.regex.captures(&text);
    let found =
        found.ok_or_else(|| Fault::new("the pattern does not match the text").quoting(&text))?;
    Ok(pattern.match_value(&found))
}

fn regexall(source: Text, text: Text) -> Result {
    let (pattern, ty) = typed_pattern(&source)?;
    let (mut matches, mut weight) = (Vec::new(), 0);
    for found in pattern.regex.captures_iter(&text) {
        weight += matches.push_mut(pattern.match_value(&found)).weight();
        check_weight(weight)?;
        check_length(matches.len())?;
    }
    Ok(Value::list(ty, matches))
}
