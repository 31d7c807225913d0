//! Comparing two values, and choosing the form in which their difference shows.

use std::mem::discriminant;

use esker_plan::{Cause, OutputChange};
use esker_value::schema::{Block, Nested, Nesting};
use esker_value::{Marks, Schema, Value, View, json};

use super::forcing::Forcing;
use super::secrets::{Mask, has_same_sensitivity, mark_object};
use super::{Body, Diff, Edit, Note, lines, yaml};

#[derive(Clone, Copy)]
pub(crate) struct Differ {
    pub(super) reveals: bool,
    /// JSON inside JSON or YAML stays a string, which bounds the depth of the tree.
    decodes: bool,
}

/// One part, before and after. It is absent on at most one side.
#[derive(Clone)]
pub(super) struct Pair {
    pub old: Option<Value>,
    pub new: Option<Value>,
}

/// What the schema and the causes say about one part.
#[derive(Clone, Copy, Default)]
pub(super) struct Guide<'a> {
    pub shape: Shape<'a>,
    pub forcing: Forcing<'a>,
    /// It is a changed element of a set, which only its whole value tells from the others.
    pub is_edited_element: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Shape<'a> {
    #[default]
    Plain,
    /// An object with declared attributes, though their schema may be missing.
    Declared(Option<&'a Block>),
    /// A collection of such objects.
    Collection(&'a Block),
}

impl<'a> Shape<'a> {
    pub fn of(nested: &'a Nested) -> Self {
        match nested.nesting {
            Nesting::Single => Self::Declared(Some(&nested.block)),
            _ => Self::Collection(&nested.block),
        }
    }

    pub fn element(self) -> Self {
        match self {
            Self::Collection(block) => Self::Declared(Some(block)),
            _ => Self::Plain,
        }
    }
}

impl Pair {
    pub fn new(old: Option<&Value>, new: Option<&Value>) -> Self {
        Self { old: old.cloned(), new: new.cloned() }
    }

    pub fn sides(&self) -> impl Iterator<Item = &Value> {
        self.old.iter().chain(&self.new)
    }

    pub fn map(self, change: impl Fn(Value) -> Value) -> Self {
        Self { old: self.old.map(&change), new: self.new.map(&change) }
    }

    pub fn is_null(&self) -> bool {
        self.sides().all(Value::is_null)
    }

    pub fn is_secret(&self) -> bool {
        self.sides().any(|side| side.marks().is_secret())
    }

    pub fn edit(&self) -> Edit {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old == new && has_same_sensitivity(old, new) => Edit::Keep,
            (Some(_), Some(_)) => Edit::Change,
            (Some(_), None) => Edit::Remove,
            (None, _) => Edit::Add,
        }
    }

    /// Takes a null beside another value as absent. A secret null still hides that value.
    pub fn without_null(self) -> Self {
        if self.is_null() {
            return self;
        }
        let pair =
            if self.is_secret() { self.map(|it| it.with_marks(Marks::CONCEALED)) } else { self };
        Self { old: pair.old.filter(|it| !it.is_null()), new: pair.new.filter(|it| !it.is_null()) }
    }
}

impl Differ {
    pub fn new(reveals: bool) -> Self {
        Self { reveals, decodes: true }
    }

    /// The change to a resource's object, with its unchanged attributes folded.
    pub fn change(
        self,
        [old, new]: [&Value; 2],
        schema: Option<&Schema>,
        causes: &[Cause],
    ) -> Diff {
        let mut paths: Vec<_> = causes.iter().filter(|it| it.replaces).map(|it| &it.path).collect();
        let pair = Pair::new(Some(old), Some(new)).map(|it| mark_object(it, schema)).without_null();
        self.root(&pair, schema, Forcing::new(&mut paths), true)
    }

    /// A resource's object in full.
    pub fn stored(self, value: Value, schema: Option<&Schema>) -> Diff {
        let value = mark_object(value, schema);
        self.root(&Pair::new(Some(&value), Some(&value)), schema, Forcing::default(), false)
    }

    pub fn output(self, change: &OutputChange) -> Diff {
        let pair = Pair::new(Some(&change.before), Some(&change.after));
        self.compare(&pair.without_null(), Guide::default())
    }

    fn root(self, pair: &Pair, schema: Option<&Schema>, forcing: Forcing<'_>, folds: bool) -> Diff {
        let guide = Guide {
            shape: Shape::Declared(schema.map(|it| &it.block)),
            forcing,
            is_edited_element: false,
        };
        if pair.sides().any(|side| side.as_fields().is_none()) {
            return self.compare(pair, guide);
        }
        forcing.mark(Diff::new(pair.edit(), Body::Object(self.object(pair, guide, folds))))
    }

    pub(super) fn compare(self, pair: &Pair, guide: Guide<'_>) -> Diff {
        let edit = pair.edit();
        let is_hidden = pair.is_secret() && !self.reveals;
        let body = if is_hidden { Body::Secret } else { self.body(pair, edit, guide) };
        let mut diff = Diff::new(edit, body);
        if let (Edit::Change, Some(old), Some(new)) = (edit, &pair.old, &pair.new) {
            diff.note = sensitivity_note(old, new).or_else(|| value_note(old, new, &diff));
        }
        guide.forcing.mark(diff)
    }

    fn body(self, pair: &Pair, edit: Edit, guide: Guide<'_>) -> Body {
        let all = |test: fn(View<'_>) -> bool| pair.sides().all(|side| test(side.view()));
        if pair.sides().all(|side| side.as_sequence().is_some()) {
            let is_set = all(|view| matches!(view, View::Set(_)));
            Body::Sequence {
                items: self.sequence(pair, guide, is_set, edit == Edit::Change),
                is_set,
            }
        } else if all(|view| matches!(view, View::Map(_))) {
            Body::Map(self.map(pair, guide, edit == Edit::Change))
        } else if all(|view| matches!(view, View::Map(_) | View::Object(_))) {
            Body::Object(self.object(pair, guide, edit == Edit::Change && !guide.is_edited_element))
        } else if let Some(body) = self.text(pair, edit) {
            body
        } else {
            match (&pair.old, &pair.new) {
                (Some(old), Some(new)) if old != new && !pair.is_null() => {
                    self.swap(old, new, guide)
                }
                _ => Body::Scalar(pair.sides().last().map_or(Value::NULL, Value::unmarked_deep)),
            }
        }
    }

    /// Strings that hold JSON, YAML or several lines.
    fn text(self, pair: &Pair, edit: Edit) -> Option<Body> {
        let texts: Vec<&str> = pair.sides().map(Value::as_str).collect::<Option<_>>()?;
        let decoded = self.decodes.then(|| decoded(pair)).flatten();
        if let Some((format, decoded)) = decoded.filter(|(_, decoded)| decoded.edit() == edit) {
            let inner = Self { decodes: false, ..self }.compare(&decoded, Guide::default());
            return Some(Body::Encoded(format, Box::new(inner)));
        }
        texts.iter().any(|text| text.contains('\n')).then(|| match texts[..] {
            [old, new] if old != new => Body::Lines(lines::compare(old, new)),
            _ => Body::Lines(lines::whole(texts[0])),
        })
    }

    fn swap(self, old: &Value, new: &Value, guide: Guide<'_>) -> Body {
        let guide = Guide { forcing: Forcing::default(), ..guide };
        let removed = Pair { old: Some(Mask::of([new]).apply(old.clone())), new: None };
        let added = Pair { old: None, new: Some(Mask::of([old]).apply(new.clone())) };
        // Two strings that were not compared as JSON may differ in its spelling alone.
        let differ = Self { decodes: self.decodes && old.ty() != new.ty(), ..self };
        Body::Swap(Box::new([removed, added].map(|side| differ.compare(&side, guide))))
    }
}

/// The format and the values of strings that hold JSON, or of two different ones that hold YAML.
fn decoded(pair: &Pair) -> Option<(&'static str, Pair)> {
    let both = |decode: fn(&str) -> Option<Value>| {
        let side = |side: &Option<Value>| {
            side.as_ref().map_or(Some(None), |it| decode(it.as_str()?).map(Some))
        };
        Some(Pair { old: side(&pair.old)?, new: side(&pair.new)? })
    };
    let as_json = |text: &str| {
        text.trim_start().starts_with(['{', '[']).then(|| json::decode_untyped(text).ok())?
    };
    both(as_json).map(|it| ("json", it)).or_else(|| {
        let (old, new) = (pair.old.as_ref()?.as_str()?, pair.new.as_ref()?.as_str()?);
        let is_fit =
            old != new && new.contains('\n') && yaml::comments(old).eq(yaml::comments(new));
        Some(("yaml", is_fit.then(|| both(yaml::decode))??))
    })
}

fn sensitivity_note(old: &Value, new: &Value) -> Option<Note> {
    let is_sensitive = new.marks().is_sensitive();
    (old.marks().is_sensitive() != is_sensitive)
        .then(|| Note::Sensitivity { is_sensitive, is_same_value: old == new })
}

fn value_note(old: &Value, new: &Value, diff: &Diff) -> Option<Note> {
    let is_retyped = match diff.body {
        Body::Secret | Body::Encoded(..) => return None,
        Body::Swap(_) | Body::Lines(_)
            if decoded(&Pair::new(Some(old), Some(new)))
                .is_some_and(|(_, it)| it.edit() == Edit::Keep) =>
        {
            return Some(Note::Formatting);
        }
        Body::Swap(_) | Body::Lines(_) => {
            let letters = |text| str::chars(text).filter(|c| !c.is_whitespace());
            return letters(old.as_str()?).eq(letters(new.as_str()?)).then_some(Note::WhiteSpace);
        }
        _ if discriminant(&old.ty().kind()) != discriminant(&new.ty().kind()) => true,
        _ => old.ty() != new.ty() && !diff.has_child(|child| child.edit != Edit::Keep),
    };
    is_retyped.then(|| Note::Type { old: old.ty().describe(), new: new.ty().describe() })
}
