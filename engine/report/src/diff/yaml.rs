//! YAML as a value, only if that loses nothing that a reviewer should see.

use esker_value::limits::VALUE_DEPTH;
use esker_value::{Number, Text, Value};
use granit_parser::{Event, Parser, ScalarKind, StrInput};

/// A mapping or a sequence, or several such documents as a tuple. There is none for tags, anchors
/// or repeated keys.
pub(super) fn decode(text: &str) -> Option<Value> {
    let (mut reader, mut documents) = (Reader(Parser::new_from_str(text)), Vec::new());
    loop {
        match reader.next()? {
            Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. } => {
            }
            Event::StreamEnd { .. } if documents.len() > 1 => return Some(Value::tuple(documents)),
            Event::StreamEnd { .. } => return documents.pop(),
            event => documents.push(reader.node(event, 0).filter(|it| !it.items().is_empty())?),
        }
    }
}

/// All that may be a comment. The structure does not show those, and `#cloud-config` matters.
pub(super) fn comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| Some(line[line.find('#')?..].trim_end()))
}

struct Reader<'a>(Parser<'a, StrInput<'a>>);

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<Event<'a>> {
        self.0.next_event()?.ok().map(|(event, _)| event)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Option<Value> {
        if depth > VALUE_DEPTH / 2 || event.anchor_id().is_some() {
            return None;
        }
        match event {
            Event::Scalar { value, style, tag: None, .. } if style.kind() == ScalarKind::Plain => {
                Some(plain(&value))
            }
            Event::Scalar { value, tag: None, .. } => Some((*value).into()),
            Event::SequenceStart { tag: None, .. } => self.items(depth).map(Value::tuple),
            Event::MappingStart { tag: None, .. } => {
                let items = self.items(depth)?;
                let entries = items.chunks_exact(2).map(|it| Some((key(&it[0])?, it[1].clone())));
                let mapping = Value::object(entries.collect::<Option<Vec<_>>>()?);
                (mapping.items().len() * 2 == items.len()).then_some(mapping)
            }
            _ => None,
        }
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Some(items),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }
}

/// A key with a space in it is more likely a line of a script, such as `echo Note: done`.
fn key(value: &Value) -> Option<Text> {
    let text = value
        .as_text()
        .cloned()
        .or_else(|| value.items().is_empty().then(|| value.to_string().into()));
    text.filter(|text| !text.contains(' '))
}

/// Only the usual spelling of a number counts as one, so that `1.10` and `1.1` differ.
fn plain(text: &str) -> Value {
    match text {
        "true" | "false" => (text == "true").into(),
        "null" => Value::NULL,
        _ if text.len() < 20
            && !text.contains(['e', 'E'])
            && let Ok(number) = text.parse::<Number>()
            && number.to_string() == text =>
        {
            number.into()
        }
        _ => text.into(),
    }
}
