//! Reports on plans and objects that are built by hand.

mod plans;
mod schemas;
mod secrets;
mod state;
mod values;

use std::sync::Arc;
use std::time::SystemTime;

use esker_plan::{Action, Cause, Change, Goal, OutputChange, Plan};
use esker_report::{Style, write_plan};
use esker_value::schema::{Attribute, Block, Nested, Nesting, Shape, Syntax};
use esker_value::{Address, Marks, Path, ProviderAddress, Schema, Type, Value, json};

const REVEALING: Style = Style { color: false, show_sensitive: true, is_for_tools: false };

fn value(text: &str) -> Value {
    json::decode_untyped(text).unwrap()
}

fn secret(value: impl Into<Value>) -> Value {
    value.into().with_marks(Marks::SENSITIVE)
}

fn provider() -> Arc<ProviderAddress> {
    Arc::new(r#"provider["example.com/test/box"]"#.parse().unwrap())
}

fn change(address: &str, action: Action, before: Value, after: Value) -> Change {
    let key = address.parse::<Address>().unwrap().into();
    Change::new(key, provider(), action, before, after)
}

fn update(before: Value, after: Value) -> Change {
    change("box.a", Action::Update, before, after)
}

fn replace(before: Value, after: Value, paths: &[Path]) -> Change {
    let rule = Some("Changing it replaces the object.".to_owned());
    let causes =
        paths.iter().map(|path| Cause { path: path.clone(), rule: rule.clone(), replaces: true });
    Change { causes: causes.collect(), ..change("box.a", Action::Replace, before, after) }
}

fn plan(changes: impl IntoIterator<Item = Change>) -> Plan {
    Plan {
        address_flags: Vec::new(),
        is_errored: false,
        goal: Goal::Converge,
        time: SystemTime::UNIX_EPOCH,
        sources: Default::default(),
        variables: Default::default(),
        prior: Default::default(),
        state_edits: Vec::new(),
        drift: Vec::new(),
        changes: changes.into_iter().collect(),
        unchanged: Vec::new(),
        unread: None,
        is_targeted: false,
        deferred: Vec::new(),
        checks: Vec::new(),
        pending_triggers: Vec::new(),
        suggestions: Vec::new(),
        outputs: Default::default(),
        feeds: Default::default(),
        schemas: Default::default(),
    }
}

fn with_schema(mut plan: Plan, block: Block) -> Plan {
    plan.schemas.insert("box".into(), Arc::new(Schema::new(block)));
    plan
}

fn with_output(mut plan: Plan, name: &str, action: Action, before: Value, after: Value) -> Plan {
    plan.outputs.insert(name.into(), OutputChange { action, before, after });
    plan
}

fn block<const N: usize>(attributes: [(&str, Attribute); N]) -> Block {
    Block::new(attributes.map(|(name, attribute)| (name.into(), attribute)))
}

fn plain(ty: Type) -> Attribute {
    Attribute::new(Shape::Plain(ty))
}

fn sensitive(ty: Type) -> Attribute {
    let mut attribute = plain(ty);
    attribute.sensitive = true;
    attribute
}

fn nested(nesting: Nesting, syntax: Syntax, block: Block) -> Attribute {
    Attribute::new(Shape::Nested(Nested { nesting, syntax, block }))
}

fn styled(plan: &Plan, style: Style) -> String {
    let mut out = Vec::new();
    write_plan(&mut out, plan, style).unwrap();
    String::from_utf8(out).unwrap()
}

fn text(plan: &Plan) -> String {
    styled(plan, Style::default())
}

/// The changes, without the legend and the summary.
fn actions(plan: &Plan) -> String {
    let text = text(plan);
    let rest = text.split_once("actions:\n\n").unwrap().1;
    rest.rsplit_once("\nPlan: ").unwrap().0.to_owned()
}
