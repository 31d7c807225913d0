//! The sensitive variables that take the place of secrets in generated blocks.

use std::collections::BTreeMap;

use esker_emit::{Block, Expression, Identifiers};
use esker_plan::Variable;
use esker_value::{
    Marks, ResourceId, Search, SecretFinder, Secrets, Text, Type, TypeKind, Value, schema,
};
use foldhash::{HashMap, HashSet};

use crate::drafting::Draft;
use crate::walk::Walk;

/// Providers call values such as `production` sensitive. So another object's secret counts within a longer
/// text only if it has this many bytes, and as a whole value only if it has `SHORTEST_COPY`.
const SHORTEST_PART: usize = 12;
const SHORTEST_COPY: usize = 4;

pub(super) struct SecretVariables {
    names: Identifiers,
    /// Finds the secrets of variables and providers, and the long secrets of all objects.
    anywhere: SecretFinder,
    whole_values: HashSet<Text>,
    /// The variable that holds each value.
    shared: HashMap<Value, String>,
    declarations: Vec<String>,
    values: BTreeMap<Text, Variable>,
}

impl SecretVariables {
    pub fn new(walk: &Walk, drafts: &[Draft]) -> Self {
        let (prepared, mut secrets, mut whole_values) =
            (&walk.prepared, Secrets::default(), HashSet::default());
        walk.variables().values().for_each(|it| secrets.add_distinctive(&it.value));
        prepared.providers.resolved().iter().for_each(|it| secrets.add_distinctive(&it.settings()));
        let written = prepared
            .graph
            .nodes
            .node_indices()
            .filter(|node| prepared.graph.resource(*node).is_some_and(|it| !it.is_unwritten));
        written
            .filter_map(|node| walk.values(node))
            .flatten()
            .for_each(|it| marked_texts(it, false, &mut whole_values));
        drafts.iter().for_each(|it| {
            declared_texts(&it.block.ty.schema.block, &it.object, &mut whole_values)
        });
        let long = whole_values.iter().filter(|it| it.len() >= SHORTEST_PART);
        long.for_each(|text| secrets.add(&Value::from(text.clone()).with_marks(Marks::SENSITIVE)));

        let declared = prepared.config.modules[0].module.variables.keys().map(Text::as_str);
        let (anywhere, (shared, declarations, values)) =
            (secrets.finder(Search::Anywhere), Default::default());
        Self {
            names: Identifiers::besides(declared),
            anywhere,
            whole_values,
            shared,
            declarations,
            values,
        }
    }

    /// Finds the secrets of one object within its other arguments.
    pub fn finder_for(draft: &Draft) -> SecretFinder {
        let mut texts = HashSet::default();
        declared_texts(&draft.block.ty.schema.block, &draft.object, &mut texts);
        Secrets::of(
            [&Value::tuple(texts.into_iter().map(Value::from)).with_marks(Marks::SENSITIVE)],
        )
        .finder(Search::Anywhere)
    }

    /// Whether a text repeats a secret from anywhere in the configuration.
    pub fn is_secret(&self, text: &str) -> bool {
        self.whole_values.contains(text) || self.anywhere.is_in(text)
    }

    /// A reference to a variable that holds `value`, which is in `argument` of a resource.
    pub fn refer(
        &mut self,
        resource: &ResourceId,
        argument: &str,
        value: &Value,
        is_placeholder: bool,
    ) -> Expression {
        // Short values and placeholders are equal only by chance.
        let is_shared =
            !is_placeholder && value.as_str().is_some_and(|it| it.len() >= SHORTEST_COPY);
        let name = match self.shared.get(value).filter(|_| is_shared) {
            Some(name) => name.clone(),
            None => self.declare(resource, argument, value),
        };
        if is_shared {
            self.shared.insert(value.clone(), name.clone());
        }
        Expression::reference(["var", &name])
    }

    fn declare(&mut self, resource: &ResourceId, argument: &str, value: &Value) -> String {
        let name = self.names.take(&format!("{}_{argument}", resource.name));
        let arguments = vec![
            (
                "description".into(),
                Expression::Text(format!("The secret in `{argument}` of {resource}.")),
            ),
            ("type".into(), written_type(value.ty())),
            ("sensitive".into(), Expression::Bool(true)),
        ];
        self.declarations.push(Block::new("variable", [name.as_str()], arguments).to_string());
        let value = value.clone().with_marks(Marks::SENSITIVE);
        self.values.insert(name.as_str().into(), Variable { value, origin: None, span: None });
        name
    }

    /// The text of each `variable` block, and the values.
    pub fn finish(self) -> (Vec<String>, BTreeMap<Text, Variable>) {
        (self.declarations, self.values)
    }
}

fn marked_texts(value: &Value, is_in_secret: bool, texts: &mut HashSet<Text>) {
    let is_secret = is_in_secret || value.marks().is_secret();
    if is_secret || value.deep_marks().is_secret() {
        texts.extend(value.as_text().filter(|it| it.len() >= SHORTEST_COPY).cloned());
        value.items().iter().for_each(|item| marked_texts(item, is_secret, texts));
    }
}

/// The schema is more exact than the marks, since one secret marks a whole set.
fn declared_texts(block: &schema::Block, object: &Value, texts: &mut HashSet<Text>) {
    for ((_, attribute), value) in block.iter().zip(object.items()) {
        match attribute.nested() {
            _ if attribute.sensitive => marked_texts(value, true, texts),
            Some(nested) => {
                nested.objects(value).iter().for_each(|it| declared_texts(&nested.block, it, texts))
            }
            None => {}
        }
    }
}

/// The names in an object's type may be secret too, so that is `any`.
fn written_type(ty: Type) -> Expression {
    let around = |name, element: Type| match element.is_primitive() {
        true => Expression::Call(name, Box::new(written_type(element))),
        false => Expression::reference(["any"]),
    };
    match ty.kind() {
        TypeKind::List(element) => around("list", element),
        TypeKind::Set(element) => around("set", element),
        TypeKind::Map(element) => around("map", element),
        _ if ty.is_primitive() => Expression::reference([ty.to_string().as_str()]),
        _ => Expression::reference(["any"]),
    }
}
