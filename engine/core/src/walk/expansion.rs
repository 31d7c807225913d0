//! `count` and `for_each`: from one block to its instances, and from their values back to one.

use std::hash::Hash;
use std::ops::Range;

use esker_lang::{Expr, ModuleId, Repetition};
use esker_value::function::Phase;
use esker_value::{
    Diagnostic, Diagnostics, InstanceKey, Marks, Symbol, Type, TypeKind, Value, View, convert,
};

use petgraph::graph::NodeIndex;

use super::{Block, Manner, Visited, Walk};

/// The instances within one module instance, if they are known.
type Members = Result<Option<Vec<Member>>, Diagnostic>;

/// The instances of a block, in every instance of the module that it stands in.
#[derive(Default)]
pub(crate) struct Expansion {
    pub members: Vec<Member>,
    /// For each module instance, its members, sorted by key.
    groups: Vec<Range<usize>>,
}

/// One instance of a block.
pub(crate) struct Member {
    /// The module instance that it is in.
    pub copy: usize,
    pub key: InstanceKey,
    /// `each.value`.
    pub value: Value,
    /// It stands for all the instances of a block whose repetition is not known.
    pub is_stand_in: bool,
    /// In an offline plan: it is planned in place of the instances that this placeholder gives.
    pub symbol: Option<Symbol>,
}

impl Member {
    pub fn new(copy: usize, key: InstanceKey) -> Self {
        Self { copy, key, value: Value::UNKNOWN, is_stand_in: false, symbol: None }
    }

    fn typical(copy: usize, argument: &str, repetition: &Value) -> Self {
        let symbol = Symbol::of((argument, repetition));
        let key = if argument == "enabled" {
            InstanceKey::None
        } else {
            InstanceKey::Key("(each)".into())
        };
        let value = Value::unknown(repetition.ty().element().unwrap_or(Type::DYNAMIC));
        let value = value.with_symbol(symbol.and("value")).with_marks(repetition.deep_marks());
        Self { value, symbol: Some(symbol), ..Self::new(copy, key) }
    }

    /// `count.index` or `each.key`.
    pub fn key_value(&self, ty: Type) -> Value {
        let unknown = || Value::unknown_not_null(ty);
        match self.symbol {
            Some(symbol) => unknown().with_symbol(symbol.and("key")),
            None => self.key.to_value().unwrap_or_else(unknown),
        }
    }

    pub fn stand_in(copy: usize) -> Self {
        Self { is_stand_in: true, ..Self::new(copy, InstanceKey::None) }
    }
}

impl Expansion {
    pub(super) fn of_root() -> Self {
        let mut root = Self::default();
        root.add_group([Member::new(0, InstanceKey::None)]);
        root
    }

    fn add_group(&mut self, members: impl IntoIterator<Item = Member>) {
        let start = self.members.len();
        self.members.extend(members);
        self.groups.push(start..self.members.len());
    }

    /// Whether the instances within one module instance are known.
    pub fn is_known(&self, copy: usize) -> bool {
        !self.members[self.groups[copy].clone()].first().is_some_and(|member| member.is_stand_in)
    }

    /// The placeholder for what `reader` takes from all instances within one module instance, if a
    /// typical member stands for them. `value_of` gives that from the member at a position.
    pub fn summary(
        &self,
        copy: usize,
        reader: impl Hash,
        value_of: impl Fn(usize) -> Value,
    ) -> Option<Value> {
        let at = self.groups[copy].clone().next()?;
        let (symbol, value) = (self.members[at].symbol?, value_of(at));
        let symbol = symbol.and((reader, &value));
        Some(Value::UNKNOWN.with_symbol(symbol).with_marks(value.deep_marks() & Marks::CONCEALED))
    }

    /// The positions of the members within one module instance.
    pub fn group(&self, copy: usize) -> Range<usize> {
        self.groups[copy].clone()
    }

    pub fn position(&self, copy: usize, key: &InstanceKey) -> Option<usize> {
        let group = self.groups.get(copy)?.clone();
        let found = self.members[group.clone()].binary_search_by(|member| member.key.cmp(key));
        found.ok().map(|at| group.start + at)
    }

    /// For each module instance, the block as expressions see it. `values` are the members'.
    pub(super) fn collect(&self, repetition: &Repetition, values: &[Value]) -> Vec<Value> {
        let collect = |(copy, group): (usize, &Range<usize>)| {
            if let Some(summary) = self.summary(copy, (), |at| values[at].clone()) {
                return summary;
            }
            let (members, values) = (&self.members[group.clone()], &values[group.clone()]);
            match repetition {
                _ if !self.is_known(copy) => Value::UNKNOWN,
                Repetition::Single => values[0].clone(),
                Repetition::Enabled(_) => values.first().cloned().unwrap_or(Value::NULL),
                Repetition::Count(_) => Value::tuple(values.iter().cloned()),
                Repetition::ForEach(_) => {
                    Value::object(members.iter().zip(values).filter_map(|(member, value)| {
                        match &member.key {
                            InstanceKey::Key(key) => Some((key, value.clone())),
                            _ => None,
                        }
                    }))
                }
            }
        };
        self.groups.iter().enumerate().map(collect).collect()
    }
}

impl Walk {
    pub fn expand(&self, block: &Block) -> Visited<Expansion> {
        self.expand_in(block.node, block.module, &block.resource.repetition)
    }

    /// Evaluates a node's repetition in each instance of the module that its block stands in.
    pub(super) fn expand_in(
        &self,
        node: NodeIndex,
        module: ModuleId,
        repetition: &Repetition,
    ) -> Visited<Expansion> {
        let (mut expansion, mut problems) = (Expansion::default(), Diagnostics::new());
        for (copy, address) in self.copies(module).iter().enumerate() {
            let members = match repetition {
                _ if self.is_held_up(node, address) => Ok(None),
                Repetition::Single => self
                    .count_instances(1)
                    .map(|()| Some(vec![Member::new(copy, InstanceKey::None)]))
                    .map_err(Into::into),
                Repetition::Count(expr) => self.repeat(module, copy, "count", expr, Self::counted),
                Repetition::Enabled(expr) => {
                    self.repeat(module, copy, "enabled", expr, Self::switched)
                }
                Repetition::ForEach(expr) => {
                    self.repeat(module, copy, "for_each", expr, Self::keyed)
                }
            };
            let members =
                problems.keep(members.map_err(|errors| super::blocks::within(address, errors)));
            expansion.add_group(members.flatten().unwrap_or_else(|| vec![Member::stand_in(copy)]));
        }
        if self.manner != Manner::Tolerant {
            return problems.or_ok(expansion);
        }
        self.report(problems);
        Ok(expansion)
    }

    /// `None` if the instances are not known, or need not be because this only validates.
    fn repeat(
        &self,
        module: ModuleId,
        copy: usize,
        argument: &str,
        expr: &Expr,
        members: fn(&Self, usize, &Value) -> Members,
    ) -> Visited<Option<Vec<Member>>> {
        let value = self.place(module, copy).evaluate(expr)?;
        if value.marks().is_ephemeral() {
            return Err(Diagnostic::error(format!("`{argument}` must not be ephemeral"))
                .detail("The instances are stored, and an apply must find those that were planned.")
                .at(expr.span())
                .into());
        }
        let members = members(self, copy, &value).map_err(|error| error.at(expr.span()))?;
        let is_placeholder = || value.has_unknown() && !value.has_pending();
        Ok(members
            .or_else(|| is_placeholder().then(|| vec![Member::typical(copy, argument, &value)])))
    }

    /// Whether to make members, having counted them against the limit.
    fn admits(&self, members: usize) -> Result<bool, Diagnostic> {
        if self.runtime.phase == Phase::Validate {
            Ok(false)
        } else {
            self.count_instances(members).map(|()| true)
        }
    }

    fn switched(&self, copy: usize, value: &Value) -> Members {
        let Some(is_enabled) = plain_switch("enabled", value)? else { return Ok(None) };
        let member = is_enabled.then(|| Member::new(copy, InstanceKey::None));
        Ok(self.admits(1)?.then(|| member.into_iter().collect()))
    }

    fn counted(&self, copy: usize, value: &Value) -> Members {
        let invalid = |detail: String| {
            Diagnostic::error("`count` must be a whole number, zero or more").detail(detail)
        };
        let number = convert(value, Type::NUMBER)
            .map_err(|_| invalid(format!("It is {}.", with_article(value))))?;
        let count = match number.view() {
            View::Unknown => return Ok(None),
            View::Number(count) if count.is_integer() && !count.is_negative() => count.to_i64(),
            _ => return Err(invalid(format!("It is {number}."))),
        };
        let count = count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
        let member = |index| Member::new(copy, InstanceKey::Index(index as u64));
        Ok(self.admits(count)?.then(|| (0..count).map(member).collect()))
    }

    fn keyed(&self, copy: usize, value: &Value) -> Members {
        let invalid = |detail: String| {
            Diagnostic::error("`for_each` must be a map, or a set of strings").detail(detail)
        };
        if value.marks().is_sensitive() {
            return Err(Diagnostic::error("`for_each` must not be sensitive")
                .detail(
                    "Its keys become part of addresses, which are shown and stored in the clear.",
                )
                .help("if only the values are secret, use `nonsensitive(toset(keys(…)))`"));
        }
        match value.ty().kind() {
            _ if value.is_null() => return Err(invalid("It is null.".into())),
            TypeKind::Dynamic | TypeKind::Map(_) | TypeKind::Object(_) => {}
            TypeKind::Set(element) if element == Type::STRING || element.is_dynamic() => {}
            TypeKind::Set(_) if value.items().is_empty() => {}
            TypeKind::List(_) | TypeKind::Tuple(_) => {
                let error = invalid(format!("It is {}.", with_article(value)));
                return Err(error.help("wrap a list of strings in `toset(…)`"));
            }
            _ => return Err(invalid(format!("It is {}.", with_article(value)))),
        }
        let keys = match value.view() {
            View::Map(fields) | View::Object(fields) => fields.keys().to_vec(),
            View::Set(items) if !value.has_unknown() => {
                let keys: Option<Vec<_>> =
                    items.iter().map(|item| item.as_text().cloned()).collect();
                keys.ok_or_else(|| {
                    invalid("The set holds a null.".into()).help("`compact(…)` drops nulls")
                })?
            }
            _ => return Ok(None),
        };
        let member = |(key, item): (_, &Value)| Member {
            value: item.clone().with_marks(value.marks()),
            ..Member::new(copy, InstanceKey::Key(key))
        };
        Ok(self
            .admits(keys.len())?
            .then(|| keys.into_iter().zip(value.items()).map(member).collect()))
    }
}

/// A setting that is on or off, unless it is unknown. Its effect shows, so it cannot be secret.
pub(super) fn plain_switch(name: &str, value: &Value) -> Result<Option<bool>, Diagnostic> {
    if value.marks().is_sensitive() || value.marks().is_ephemeral() {
        return Err(Diagnostic::error(format!("`{name}` must not be sensitive or ephemeral"))
            .detail("The plan and the state would give its value away."));
    }
    let invalid = |kind: String| {
        Diagnostic::error(format!("`{name}` must be true or false"))
            .detail(format!("It is {kind}."))
    };
    match convert(value, Type::BOOL) {
        Ok(switch) if switch.is_null() => Err(invalid("null".into())),
        Ok(switch) => Ok(switch.as_bool()),
        Err(_) => Err(invalid(with_article(value))),
    }
}

fn with_article(value: &Value) -> String {
    let name = value.ty().describe();
    format!("{} {name}", if name.starts_with(['a', 'o']) { "an" } else { "a" })
}
