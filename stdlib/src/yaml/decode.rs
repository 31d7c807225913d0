//! YAML events to a value. An alias shares its anchor's value, so it costs nothing to expand.

use esker_value::limits::VALUE_DEPTH;
use esker_value::{Text, Type, Value, View, convert};
use granit_parser::{ErrorKind, Event, Options, Parser, StrInput, Tag};

use super::scalar;
use crate::call::{Fault, Result, check_length};

pub fn decode(text: &str) -> Result {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    let parser = Parser::new_from_str_with_options(text, options);
    let mut decoder =
        Decoder { parser, anchors: foldhash::HashMap::default(), line: 1, elements: 0 };
    let mut document = None;
    loop {
        match decoder.next()? {
            Event::StreamStart { .. } | Event::DocumentEnd { .. } => {}
            Event::DocumentStart { .. } if document.is_none() => {}
            Event::DocumentStart { .. } => {
                return Err(decoder.fault("a second document starts; only one is allowed"));
            }
            Event::StreamEnd { .. } => {
                return document.ok_or_else(|| Fault::new("the text contains no YAML document"));
            }
            event => document = Some(decoder.node(event, 0)?),
        }
    }
}

struct Decoder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: foldhash::HashMap<usize, Value>,
    line: usize,
    /// How many have been built or merged so far, in all collections.
    elements: usize,
}

impl<'a> Decoder<'a> {
    fn fault(&self, problem: &str) -> Fault {
        Fault::new(format!("on line {} of the YAML, {problem}", self.line))
    }

    fn next(&mut self) -> Result<Event<'a>> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(too_deep())
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(self.fault("the syntax is invalid").detail(error.info()))
            }
            None => Err(self.fault("the text ends unexpectedly")),
        }
    }

    fn count(&mut self, elements: usize) -> Result<()> {
        self.elements += elements;
        check_length(self.elements)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result {
        if depth > VALUE_DEPTH {
            return Err(too_deep());
        }
        self.count(1)?;
        let value = match &event {
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(anchor_id).cloned();
                return value.ok_or_else(|| self.fault("an alias is used inside its own anchor"));
            }
            Event::Scalar { value, style, tag, .. } => {
                let tag = self.tag_name(tag.as_deref(), &scalar::TAGS)?;
                scalar::resolve(value, style.kind(), &tag)?.ok_or_else(|| {
                    self.fault("a value cannot be read as its type").quoting(value)
                })?
            }
            Event::SequenceStart { tag, .. } => {
                self.tag_name(tag.as_deref(), &["seq"])?;
                self.sequence(depth + 1)?
            }
            Event::MappingStart { tag, .. } => {
                self.tag_name(tag.as_deref(), &["map"])?;
                self.mapping(depth + 1)?
            }
            _ => return Err(self.fault("a value is missing")),
        };
        value.check_limits().map_err(Fault::limit)?;
        self.anchors.extend(event.anchor_id().map(|id| (id, value.clone())));
        Ok(value)
    }

    /// The name after `!!`, which must be among `allowed`. It is empty where there is no tag.
    fn tag_name(&self, tag: Option<&Tag>, allowed: &[&str]) -> Result<String> {
        let Some(tag) = tag else { return Ok(String::new()) };
        match tag.suffix_in_namespace("tag:yaml.org,2002:") {
            Some(name) if allowed.contains(&&*name) => Ok(name.into_owned()),
            _ => Err(self.fault("a tag is not supported").quoting(&tag.original())),
        }
    }

    fn sequence(&mut self, depth: usize) -> Result {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::tuple(items)),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    /// Of two entries with one key the later counts, even if it was merged in.
    fn mapping(&mut self, depth: usize) -> Result {
        let mut entries = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(Value::object(entries)),
                Event::Scalar { value, tag: None, .. } if value == "<<" => None,
                event => Some(self.key(event, depth)?),
            };
            let event = self.next()?;
            let value = self.node(event, depth)?;
            match (key, value.view()) {
                (Some(key), _) => entries.push((key, value)),
                (None, View::Tuple(sources)) => {
                    sources.iter().try_for_each(|source| self.merge(source, &mut entries))?;
                }
                (None, _) => self.merge(&value, &mut entries)?,
            }
        }
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<Text> {
        let key = convert(&self.node(event, depth)?, Type::STRING).ok();
        let key = key.and_then(|key| key.as_text().cloned());
        key.ok_or_else(|| self.fault("a key is not a string, a number or a bool"))
    }

    fn merge(&mut self, source: &Value, entries: &mut Vec<(Text, Value)>) -> Result<()> {
        let fields =
            source.as_fields().ok_or_else(|| self.fault("`<<` can merge only mappings"))?;
        self.count(fields.len() + 1)?;
        entries.extend(fields.iter().map(|(key, value)| (key.clone(), value.clone())));
        Ok(())
    }
}

fn too_deep() -> Fault {
    Fault::limit(format!("the YAML is nested deeper than the limit of {VALUE_DEPTH} levels"))
}
