//! Maps, objects and nested blocks.

use esker_value::schema::{Attribute, Nested, Nesting, Syntax};
use esker_value::{Fields, Text, Value};

use super::compare::{Guide, Pair, Shape};
use super::forcing::PlainStep;
use super::secrets::Mask;
use super::{Body, Diff, Differ, Edit, Entry, Forces, NestedBlock, Object};

/// Attributes that tell which object this is, and so are shown though unchanged.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

impl Differ {
    pub(super) fn map(self, pair: &Pair, guide: Guide<'_>, folds: bool) -> Vec<Entry> {
        let entry = |(key, pair): (&Text, Pair)| {
            let guide = Guide {
                shape: guide.shape.element(),
                forcing: guide.forcing.at(PlainStep::Name(key)),
                is_edited_element: false,
            };
            Entry { key: key.clone(), diff: self.compare_or_fold(&pair, guide, folds) }
        };
        by_key(pair).map(entry).collect()
    }

    pub(super) fn object(self, whole: &Pair, guide: Guide<'_>, folds: bool) -> Object {
        let (is_declared, block) = match guide.shape {
            Shape::Declared(block) => (true, block),
            _ => (false, None),
        };
        let mut object = Object {
            is_declared,
            is_edited_element: guide.is_edited_element,
            attributes: Vec::new(),
            blocks: Vec::new(),
        };
        for (key, mut pair) in by_key(whole) {
            if is_declared {
                if pair.is_null() && pair.edit() != Edit::Change {
                    continue;
                }
                pair = pair.without_null();
            }
            let attribute = block.and_then(|block| block.get(key));
            if let Some(original) = attribute.and_then(|it| it.copy_of.as_ref()) {
                let mask = Mask::of(whole.sides().filter_map(|side| side.get(original)));
                pair = pair.map(|side| mask.apply(side));
            }
            let nested = attribute.and_then(Attribute::nested);
            let shape = nested.map_or(Shape::Plain, Shape::of);
            let guide = Guide {
                shape,
                forcing: guide.forcing.at(PlainStep::Name(key)),
                is_edited_element: false,
            };
            let folds = folds && !IDENTIFYING.contains(&key.as_str());
            let diff = self.compare_or_fold(&pair, guide, folds);
            match nested.filter(|nested| is_written_as_blocks(nested, &pair, &diff)) {
                Some(nested) => object.blocks.extend(into_blocks(key, nested, &pair, diff)),
                None => object.attributes.push(Entry { key: key.clone(), diff }),
            }
        }
        object
    }

    fn compare_or_fold(self, pair: &Pair, guide: Guide<'_>, folds: bool) -> Diff {
        match folds && guide.forcing.is_empty() && pair.edit() == Edit::Keep {
            true => Diff::FOLDED,
            false => self.compare(pair, guide),
        }
    }
}

/// Merges the sorted keys of both sides.
fn by_key(pair: &Pair) -> impl Iterator<Item = (&Text, Pair)> {
    let [mut old, mut new] = [&pair.old, &pair.new].map(|side| {
        let fields: Fields<'_> = side.as_ref().and_then(Value::as_fields).unwrap_or_default();
        fields.iter().peekable()
    });
    std::iter::from_fn(move || {
        let key = [old.peek(), new.peek()].into_iter().flatten().map(|entry| entry.0).min()?;
        let [old, new] =
            [&mut old, &mut new].map(|side| side.next_if(|it| it.0 == key).map(|it| it.1));
        Some((key, Pair::new(old, new)))
    })
}

/// Blocks have no way to say that they are secret, unknown, or empty rather than null. An
/// attribute has.
fn is_written_as_blocks(nested: &Nested, pair: &Pair, diff: &Diff) -> bool {
    let is_block = |diff: &Diff| matches!(diff.body, Body::Object(_) | Body::Folded);
    let fits = match &diff.body {
        Body::Folded => !pair.is_secret(),
        _ if nested.nesting == Nesting::Single => is_block(diff),
        Body::Sequence { .. } | Body::Map(_) if diff.note.is_none() => {
            let is_empty = !diff.has_child(|_| true);
            !diff.has_child(|it| !is_block(it)) && (!is_empty || nested.syntax == Syntax::Blocks)
        }
        _ => false,
    };
    fits && nested.syntax != Syntax::Attribute
}

fn into_blocks(name: &Text, nested: &Nested, pair: &Pair, whole: Diff) -> Vec<NestedBlock> {
    let (edit, forces) = (whole.edit, whole.forces);
    // The collection has no line of its own, so its changed blocks speak for it. In a set, those
    // are the added and edited ones, or failing that the removed ones.
    let rank = |diff: &Diff| match (diff.edit, &diff.body) {
        (Edit::Keep, _) => 0,
        _ if nested.nesting != Nesting::Set => 1,
        (Edit::Change, Body::Object(object)) if !object.is_edited_element => 1,
        (Edit::Remove, _) => 2,
        _ => 3,
    };
    let telling = (2..=3).rev().find(|it| whole.has_child(|child| rank(child) == *it)).unwrap_or(1);
    let block = |label, mut diff: Diff| {
        let tells = rank(&diff) == telling || edit == Edit::Keep;
        if forces == Forces::Here && tells {
            diff.forces = Forces::Here;
        } else if edit == Edit::Change && diff.edit == Edit::Keep && diff.forces == Forces::No {
            diff = Diff::FOLDED;
        }
        NestedBlock { name: name.clone(), label, nesting: nested.nesting, diff }
    };
    match whole.body {
        Body::Sequence { items, .. } => items.into_iter().map(|item| block(None, item)).collect(),
        Body::Map(entries) => entries.into_iter().map(|it| block(Some(it.key), it.diff)).collect(),
        Body::Folded if nested.nesting != Nesting::Single => {
            pair.new.iter().flat_map(Value::items).map(|_| block(None, Diff::FOLDED)).collect()
        }
        _ => vec![block(None, whole)],
    }
}
