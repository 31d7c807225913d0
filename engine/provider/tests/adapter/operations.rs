//! What an author's methods can do, and what their failures leave behind.

use std::time::Duration;

use crate::bench::{shown, sound};
use crate::*;

/// Does what its `script` says, word by word. The client is the provider's `region`.
struct Actor;

async fn act(op: &mut Op<'_>, script: &Value) -> Result<Object> {
    for word in script.as_str().unwrap_or_default().split(' ') {
        match word {
            "save" => op.save_id("saved").await?,
            "private" => op.set_private("data"),
            "incomplete" => op.mark_incomplete(),
            "warn" => op.warn(Diagnostic::error("careful")),
            "sleep" => op.sleep(Duration::from_secs(3_600)).await?,
            "misread" => drop(op.inputs().get::<u8>("secret")?),
            "fail" => return Err(Diagnostic::error("failed")),
            "panic" => panic!("oops"),
            _ => {}
        }
    }
    op.planned()
        .fill_from(&json!({"secret": op.inputs().get::<Option<String>>("secret")?, "stray": 1}))
}

#[async_trait]
impl Resource for Actor {
    type Client = String;

    fn schema() -> SchemaBuilder {
        with([
            ("id", id()),
            ("script", string().optional()),
            ("on_delete", string().optional()),
            ("secret", hashed(string().optional())),
            ("region", string().computed().modifier(RequiresReplace)),
        ])
    }

    async fn create(_: &String, op: &mut Op<'_>) -> Result<Object> {
        act(op, &op.planned()["script"]).await
    }

    async fn read(_: &String, _: &mut Op<'_>, _: &Object) -> Result<Option<Object>> {
        Ok(None)
    }

    async fn update(region: &String, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        Self::create(region, op).await
    }

    async fn delete(_: &String, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        act(op, &prior["on_delete"]).await.map(drop)
    }

    async fn plan(region: Option<&String>, plan: &mut Plan<'_>) -> Result<()> {
        match plan.config()["script"].as_str() {
            Some("meddle") => plan.set("script", "other"),
            Some("renew") => plan.require_replace("script", "It asks for it."),
            Some("panic in plan") => panic!("oops"),
            _ => plan.set("region", region.map_or(Value::UNKNOWN, |it| it.as_str().into())),
        }
    }
}

#[async_trait]
impl DataSource for Actor {
    type Client = String;

    fn schema() -> SchemaBuilder {
        with([("limit", number().default(5)), ("region", string().computed())])
    }

    async fn read(region: &String, op: &mut Op<'_>) -> Result<Object> {
        op.planned().with("region", region.as_str())
    }
}

fn actor_in(mode: Mode, region: Option<&str>) -> Bench {
    let provider = ProviderBuilder::new("acme/test", |settings| settings.get("region"))
        .settings(|| with([("region", string().default("north"))]))
        .resource::<Actor>("actor")
        .data_source::<Actor>("actor");
    Bench::new(provider.build(), mode, "actor", json!({"region": region}))
}

fn actor() -> Bench {
    actor_in(Mode::Managed, None)
}

#[test]
fn an_applied_object_has_no_unknown_and_no_real_value() {
    let mut bench = actor();
    let answer = sound(bench.try_apply(json!({"script": "warn private", "secret": "s"})));
    let expected = json!({"region": "north", "script": "warn private", "secret": "h(s)"});
    assert_eq!(shown(&answer.object.value), expected);
    assert_eq!(answer.diagnostics.to_string(), "careful\n");
    bench.apply(json!({}));
    assert_eq!(bench.state.private, b"data");
    assert!(sound(bench.read()).object.value.is_null());
}

#[test]
fn a_failed_create_returns_what_was_saved() {
    for (script, id, incomplete) in [
        ("fail", None, false),
        ("incomplete panic", None, false),
        ("save fail", Some("saved"), false),
        ("save panic", Some("saved"), false),
        ("save incomplete fail", Some("saved"), true),
    ] {
        let mut bench = actor();
        let answer = bench.try_apply(json!({"script": script}));
        assert!(answer.diagnostics.has_errors());
        assert_eq!(answer.object.value.get("id").and_then(Value::as_str), id, "{script}");
        assert_eq!(answer.incomplete, incomplete, "{script}");
        assert_eq!(bench.disk.0.lock().unwrap().last(), id.and(Some(&answer.object)));
    }
}

#[test]
fn a_failed_update_or_delete_returns_the_prior_object_unless_one_was_saved() {
    let mut bench = actor();
    let prior = bench.apply(json!({"on_delete": "panic"}));
    for answer in [bench.try_apply(json!({"script": "fail"})), bench.destroy()] {
        assert!(answer.diagnostics.has_errors());
        assert_eq!(shown(&answer.object.value), prior);
    }
    assert_eq!(shown(&bench.try_apply(json!({"script": "save fail"})).object.value)["id"], "saved");
    assert_eq!(
        Vec::from_iter(bench.disk.0.lock().unwrap().iter().map(|it| shown(&it.value)["id"].take())),
        ["saved"]
    );
}

#[test]
fn a_wait_ends_on_cancellation() {
    let mut bench = actor();
    bench.cancel.cancel();
    let answer = bench.try_apply(json!({"script": "save sleep"}));
    assert!(answer.diagnostics.to_string().contains("cancelled"));
    assert!(!answer.object.value.is_null());
}

#[test]
fn serde_errors_quote_no_value() {
    let answer = actor().try_apply(json!({"script": "misread", "secret": "hunter2"}));
    assert_eq!(
        answer.diagnostics.to_string(),
        "The provider cannot read `secret`; it expects u8\n"
    );
}

#[test]
fn the_hook_runs_before_replacement_is_decided_and_is_checked() {
    let mut bench = actor();
    bench.apply(json!({}));
    assert_eq!(bench.replaces(json!({"script": "renew"})), ["script"]);
    for (script, words) in [("meddle", "differs from the configuration"), ("panic in plan", "oops")]
    {
        assert!(bench.plan(json!({"script": script})).diagnostics.to_string().contains(words));
    }
    let mut renewing = actor();
    sound(renewing.try_apply(json!({"script": "renew"})));
    assert_eq!(renewing.replaces(json!({"script": "renew"})), ["script"]);
    bench.connection = actor_in(Mode::Managed, Some("south")).connection;
    assert_eq!(bench.replaces(json!({})), ["region"]);
}

#[test]
fn an_unknown_setting_allows_a_plan_but_no_read() {
    let bench = actor_in(Mode::Managed, Some("?"));
    assert_eq!(bench.planned(json!({}))["region"], "?");
    for answer in [bench.read(), actor_in(Mode::Data, Some("?")).read_data(json!({}))] {
        assert!(answer.diagnostics.to_string().contains("without `region`"));
    }
}

#[test]
fn a_data_source_gets_defaults_and_the_client() {
    let answer = sound(actor_in(Mode::Data, None).read_data(json!({})));
    assert_eq!(shown(&answer.object.value), json!({"limit": 5, "region": "north"}));
}

#[test]
fn a_bad_source_is_reported_on_first_use() {
    let provider = ProviderBuilder::new("test", |_| Ok(())).build();
    assert!(
        bench::run(provider.settings_schema()).unwrap_err().to_string().contains("namespace/name")
    );
}
