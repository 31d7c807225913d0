//! Attributes, indexes and splats.

use esker_value::{
    Code, Diagnostic, Number, Quoted, Refinement, Span, Text, Type, TypeKind, Value, View, convert,
};

use super::Evaluator;
use super::faults::Mark;
use super::memo::Site;
use crate::NO_SUCH_ATTRIBUTE;
use crate::syntax::{Access, AccessKind};

impl Evaluator<'_> {
    /// `before` is the moment before `value` was evaluated.
    pub(super) fn access(&mut self, mut value: Value, steps: &[Access], before: Mark) -> Value {
        for Access { kind, span } in steps {
            let start = self.inputs.len();
            let part = match kind {
                AccessKind::Attribute(name) => self.attribute(&value, name, *span),
                AccessKind::Index(key) => {
                    let key = self.eval(key);
                    self.index(&value, &key, *span)
                }
                AccessKind::Splat(_) if self.faults.any_since(before) => Value::UNKNOWN,
                AccessKind::Splat(each) => match Self::splat_key(&value, each) {
                    Some(key) => self.reusing(key, Site::of(kind, *span), |this| {
                        let part = this.splat(value.clone(), each, *span);
                        // A result that is reused brings no inputs, and must get the same name.
                        this.inputs.truncate(start);
                        part
                    }),
                    None => self.splat(value.clone(), each, *span),
                },
            };
            value = self.name_part(part, &value, kind, start);
        }
        value
    }

    fn attribute(&mut self, value: &Value, name: &Text, span: Span) -> Value {
        let help = match value.ty().kind() {
            _ if value.is_null() => "test for null first, or give a fallback with `try`",
            TypeKind::Dynamic => return Value::UNKNOWN.with_marks(value.marks()),
            TypeKind::Object(_) | TypeKind::Map(_) => {
                return self.field(value, name, span.source().is_quotable(), span);
            }
            TypeKind::List(_) | TypeKind::Tuple(_) => {
                "take one element with `[0]`, or all with `[*]`"
            }
            TypeKind::Set(_) => "take the attribute of all elements with `[*]`",
            _ => "only an object or a map has attributes",
        };
        self.fail(span, || {
            Diagnostic::error(format!("Cannot take an attribute of {}", describe(value))).help(help)
        })
    }

    /// An attribute of an object, or an entry of a map.
    fn field(&mut self, value: &Value, name: &Text, may_show_name: bool, span: Span) -> Value {
        let ty = value.ty();
        let found = match ty.as_object() {
            _ if !value.is_unknown() => value.get(name).cloned(),
            Some(object) => object.get(name).map(Value::unknown),
            None => ty.element().map(Value::unknown),
        };
        if let Some(found) = found {
            return found.with_marks(value.marks());
        }
        let may_show_keys = self.may_show(value);
        self.fail(span, || {
            let (summary, shown, keys) = match ty.as_object() {
                Some(object) => (
                    NO_SUCH_ATTRIBUTE,
                    format!("`{}`", name.escape_debug()),
                    object.names().as_slice(),
                ),
                None => {
                    let keys = value.as_fields().unwrap_or_default().keys();
                    ("The map has no such key", Quoted(name).to_string(), keys)
                }
            };
            let mut error = match may_show_name {
                true => Diagnostic::error(format!("{summary}: {shown}")),
                false => Diagnostic::error(summary),
            };
            error.code = ty.as_object().map(|_| Code::NoSuchAttribute);
            if may_show_name && may_show_keys { error.suggest_nearby(name, keys) } else { error }
        })
    }

    fn index(&mut self, collection: &Value, key: &Value, span: Span) -> Value {
        let ty = collection.ty();
        let unknown = |ty| Value::unknown(ty).with_marks(collection.marks());
        let key_type = match ty.kind() {
            _ if collection.is_null() => return self.not_indexable(collection, span),
            _ if !key.is_null() && (ty.is_dynamic() || key.ty().is_dynamic()) => {
                return unknown(Type::DYNAMIC);
            }
            TypeKind::List(_) | TypeKind::Tuple(_) | TypeKind::Dynamic => Type::NUMBER,
            TypeKind::Map(_) | TypeKind::Object(_) => Type::STRING,
            _ => return self.not_indexable(collection, span),
        };
        let Some(key) = self.require(key, key_type, "index", span) else { return Value::UNKNOWN };
        let found = match key.view() {
            View::String(name) => self.field(collection, name, self.may_show(&key), span),
            View::Number(number) => self.element(collection, number, self.may_show(&key), span),
            _ => return unknown(ty.element().unwrap_or(Type::DYNAMIC)),
        };
        // As in OpenTofu, the key of an object passes on no marks.
        if ty.as_object().is_some() || collection.is_unknown() {
            found
        } else {
            found.with_marks(key.marks())
        }
    }

    fn not_indexable(&mut self, value: &Value, span: Span) -> Value {
        self.fail(span, || {
            let error = Diagnostic::error(format!("Cannot index {}", describe(value)));
            match value.ty().kind() {
                TypeKind::Set(_) if !value.is_null() => {
                    error.help("a set has no order; loop over it, or use `tolist` or `one`")
                }
                _ => error,
            }
        })
    }

    fn element(&mut self, list: &Value, index: &Number, may_show_index: bool, span: Span) -> Value {
        let position = index.to_i64().and_then(|index| usize::try_from(index).ok());
        let types = list.ty().children();
        let (found, length) = match list.ty().element() {
            _ if !list.is_unknown() => {
                (position.and_then(|at| list.items().get(at).cloned()), list.items().len())
            }
            Some(element) => (Some(Value::unknown(element)), 0),
            None => {
                (position.and_then(|at| types.get(at).copied()).map(Value::unknown), types.len())
            }
        };
        if let Some(found) = found {
            return found.with_marks(list.marks());
        }
        let may_show = may_show_index && self.may_show(list);
        self.fail(span, || {
            Diagnostic::error(match position {
                None => "Invalid index: it must be a non-negative whole number".into(),
                Some(_) if !may_show => "Invalid index: it is past the last element".into(),
                Some(at) => {
                    format!("Invalid index: there is no element {at} in a list of {length}")
                }
            })
        })
    }

    fn splat(&mut self, source: Value, each: &[Access], span: Span) -> Value {
        let (source, marks) = source.unmark();
        let was_discreet = self.discreet;
        self.discreet |= marks.is_secret();
        let result = match source.ty().kind() {
            TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) if source.is_null() => {
                self.fail(span, || Diagnostic::error("Cannot apply a splat to a null list"))
            }
            _ if source.is_null() => Value::tuple([]),
            TypeKind::Dynamic => Value::UNKNOWN,
            TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) if source.is_unknown() => {
                self.splat_unknown(&source, each)
            }
            TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_) => {
                self.splat_known(&source, each, span)
            }
            _ => {
                let may_be_empty = !source.refinement().not_null;
                let result = self.splat_known(&Value::tuple([source]), each, span);
                if may_be_empty { Value::UNKNOWN } else { result }
            }
        };
        self.discreet = was_discreet;
        self.within_limits(result.with_marks(marks), span)
    }

    /// The type of a splat's result.
    fn splat_type(&mut self, source: Type, each: &[Access]) -> Type {
        let mut taken = |ty: Type| self.access(Value::unknown(ty), each, self.faults.mark()).ty();
        match source.element() {
            Some(element) => Type::list(taken(element)),
            None => Type::tuple(&source.children().iter().copied().map(taken).collect::<Vec<_>>()),
        }
    }

    fn splat_unknown(&mut self, source: &Value, each: &[Access]) -> Value {
        let Refinement { min_length, max_length, .. } = source.refinement();
        let refinement = Refinement { min_length, max_length, ..Refinement::not_null() };
        Value::refined(self.splat_type(source.ty(), each), refinement)
    }

    fn splat_known(&mut self, source: &Value, each: &[Access], span: Span) -> Value {
        let before = self.faults.mark();
        let mut items = Vec::with_capacity(source.items().len());
        for item in source.items() {
            items.push(self.access(item.clone(), each, self.faults.mark()));
        }
        if self.faults.any_since(before) {
            return Value::unknown(self.splat_type(source.ty(), each));
        }
        if source.ty().element().is_none() {
            return Value::tuple(items);
        }
        let mut types = items.iter().map(Value::ty).filter(|ty| !ty.is_dynamic());
        let Some(element) = types.next() else {
            let ty =
                if items.is_empty() { self.splat_type(source.ty(), each).element() } else { None };
            return Value::list(ty.unwrap_or(Type::DYNAMIC), items);
        };
        if types.any(|ty| ty != element) {
            return self.fail(span, || {
                Diagnostic::error("The results of this splat have different types")
                    .help("use a `for` expression")
            });
        }
        let typed = |item: Value| convert(&item, element).unwrap_or(item);
        Value::list(element, items.into_iter().map(typed))
    }
}

/// What a value is, for an error.
pub(super) fn describe(value: &Value) -> String {
    if value.is_null() {
        "null".into()
    } else {
        format!("a value of type {}", value.ty().describe())
    }
}
