//! The provider `fake`. The `quirk` of a `fake_thing` makes it misbehave.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::wire::{Message, UNKNOWN};
use super::{is_six, note, setting};

const REQUIRED: u64 = 4;
const OPTIONAL: u64 = 5;
const COMPUTED: u64 = 6;
const DEPRECATED: u64 = 9;
const GROUP: u64 = 5;
const STRING: &str = "\"string\"";

/// `None` until it is configured.
static TOKEN: Mutex<Option<Json>> = Mutex::new(None);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

fn new() -> Message {
    Message::default()
}

fn attribute(name: &str, ty: &str, role: u64) -> Message {
    new().bytes(1, name).bytes(2, ty).number(role, 1)
}

fn block(attributes: &[Message]) -> Message {
    attributes.iter().fold(new(), |block, attribute| block.bytes(2, attribute))
}

fn schemas() -> Message {
    let schema = |block: Message| new().bytes(2, block);
    let entry = |name: &str, value: Message| new().bytes(1, name).bytes(2, value);
    let text = |name, role| attribute(name, STRING, role);
    let disks = new()
        .bytes(1, "disk")
        .bytes(2, block(&[text("label", REQUIRED)]))
        .number(3, 2)
        .number(5, 2);
    let thing = block(&[
        text("id", COMPUTED),
        text("name", REQUIRED),
        text("quirk", OPTIONAL),
        text("password", OPTIONAL).number(if is_six() { 11 } else { 10 }, 1),
        attribute("size", "\"number\"", OPTIONAL),
        attribute("rule", r#"["list",["object",{"port":"number","note":"string"}]]"#, OPTIONAL),
    ]);
    let limits =
        new().bytes(1, "limits").bytes(2, block(&[text("most", OPTIONAL)])).number(3, GROUP);
    let quota = block(&[text("old", COMPUTED).number(DEPRECATED, 1)]).bytes(3, limits);
    let shout =
        new().bytes(1, new().bytes(1, "text").bytes(2, STRING)).bytes(3, new().bytes(1, STRING));
    new()
        .bytes(1, schema(block(&[text("token", OPTIONAL)])))
        .bytes(2, entry("fake_thing", schema(thing.bytes(3, disks)).number(1, 1)))
        .bytes(
            3,
            entry(
                "fake_caller",
                schema(block(&[text("token", COMPUTED), text("module", COMPUTED)])),
            ),
        )
        .bytes(3, entry("fake_quota", schema(quota)))
        .bytes(5, schema(block(&[text("module", OPTIONAL)])))
        .bytes(6, new().number(1, 1).number(2, 1).number(3, 1))
        .bytes(7, entry("shout", shout))
        .bytes(9, entry("fake_thing", schema(block(&[text("prefix", OPTIONAL)]))))
        .bytes(
            8,
            entry("fake_lease", schema(block(&[text("for", OPTIONAL), text("value", COMPUTED)]))),
        )
}

fn problem(severity: u64, summary: &str) -> Message {
    new().number(1, severity).bytes(2, summary)
}

fn path(name: &str) -> Message {
    new().bytes(1, new().bytes(1, name))
}

/// `None` if it is a provider from before identities.
fn identity_schemas() -> Option<Message> {
    let schema = new()
        .number(1, setting("FAKE_IDENTITY").parse().ok()?)
        .bytes(2, new().bytes(1, "key").bytes(2, STRING).number(3, 1));
    Some(new().bytes(1, new().bytes(1, "fake_thing").bytes(2, schema)))
}

fn with_identity(reply: Message, field: u64, key: &str) -> Message {
    match identity_schemas() {
        Some(_) => reply.bytes(field, new().value(1, &json!({ "key": key }))),
        None => reply,
    }
}

fn token() -> Json {
    TOKEN.lock().unwrap().clone().expect("the provider is configured")
}

/// `None` for a call that the protocol in use does not have.
pub async fn answer(call: &str, request: &Message) -> Option<Message> {
    let is = |five: &str, six: &str| call == if is_six() { six } else { five };
    note(call);
    Some(match call {
        _ if is("GetSchema", "GetProviderSchema") => schemas(),
        _ if is("Configure", "ConfigureProvider") => {
            *TOKEN.lock().unwrap() = Some(request.json(2)["token"].clone());
            if token() == "expired" {
                new().bytes(1, problem(1, "The token has expired"))
            } else {
                new()
            }
        }
        _ if is("ValidateResourceTypeConfig", "ValidateResourceConfig") => {
            match &request.json(2)["size"] {
                size if size.as_i64().is_some_and(|size| size < 0) => new()
                    .bytes(1, problem(1, &format!("{size} is too small")).bytes(4, path("size"))),
                _ => new(),
            }
        }
        _ if is("PrepareProviderConfig", "ValidateProviderConfig")
            || is("ValidateDataSourceConfig", "ValidateDataResourceConfig") =>
        {
            new()
        }
        _ if is("Stop", "StopProvider") => {
            IS_STOPPED.store(true, Ordering::SeqCst);
            new()
        }
        "ValidateListResourceConfig"
        | "ValidateEphemeralResourceConfig"
        | "RenewEphemeralResource"
        | "CloseEphemeralResource" => new(),
        "UpgradeResourceState" => new().value(1, &upgraded(request.get(2).0, &request.get(3).1)),
        "MoveResourceState" => new().value(1, &upgraded(0, &request.get(4).1)).bytes(3, "moved"),
        "GetResourceIdentitySchemas" => identity_schemas()?,
        "UpgradeResourceIdentity" => {
            let stored: Json = serde_json::from_str(&request.get(3).1.text(1)).unwrap();
            with_identity(new(), 1, &stored["key"].as_str()?.to_uppercase())
        }
        "ReadResource" => {
            let reply = new().value(1, &request.json(2)).bytes(3, request.text(3));
            match request.get(6).1.json(1)["key"].as_str() {
                Some(key) => with_identity(reply, 5, key),
                None => reply,
            }
        }
        "ReadDataSource" if request.text(1) == "fake_quota" => new().value(1, &request.json(2)),
        "ImportResourceState" => {
            let identity = request.get(4).1.json(1);
            assert_ne!(
                identity.is_null(),
                request.text(2).is_empty(),
                "either an id or an identity comes"
            );
            let name = identity["key"].as_str().map_or(request.text(2), Into::into);
            let object =
                new().bytes(1, "fake_thing").value(2, &json!({ "id": name, "name": name }));
            new().bytes(1, with_identity(object, 4, &name))
        }
        "ReadDataSource" => {
            new().value(1, &json!({ "token": token(), "module": request.json(3)["module"] }))
        }
        "PlanResourceChange" => plan(request),
        "ApplyResourceChange" => apply(request).await,
        "OpenEphemeralResource" => {
            let lease = json!({ "for": request.json(2)["for"], "value": "short-lived" });
            new().bytes(2, new().number(1, 1)).value(3, &lease)
        }
        "CallFunction" => match request.json(2).as_str()? {
            "" => new().bytes(2, new().bytes(1, "there is nothing to shout").number(2, 0)),
            text => new().value(1, &text.to_uppercase().into()),
        },
        _ => return None,
    })
}

/// The messages of the reply to `ListResource`. It has 150 things, and goes on past any limit.
pub fn listed(request: &Message) -> Vec<Message> {
    note("ListResource");
    let prefix = request.json(2)["prefix"].as_str().unwrap_or_default().to_owned();
    let names =
        (0..150).map(|number| format!("thing-{number}")).filter(|name| name.starts_with(&prefix));
    let events = names.map(|name| {
        let event = with_identity(new(), 1, &name).bytes(2, name.to_uppercase());
        match request.get(3).0 {
            0 => event,
            _ => event.value(3, &json!({ "id": name, "name": name, "disk": [] })),
        }
    });
    let first = match &*prefix {
        "thing-7" => Some(problem(2, "Sevens are slow")),
        "forbidden" => Some(problem(1, "That prefix is forbidden")),
        _ => None,
    };
    first.map(|it| new().bytes(4, it)).into_iter().chain(events).collect()
}

/// Version 0 called the name a title.
fn upgraded(version: u64, state: &Message) -> Json {
    let stored: Json = serde_json::from_str(&state.text(1)).unwrap();
    match version {
        0 => json!({ "id": stored["id"], "name": stored["title"], "disk": [] }),
        _ => stored,
    }
}

fn plan(request: &Message) -> Message {
    let (prior, mut thing) = (request.json(2), request.json(3));
    if thing.is_null() {
        let reply = new().value(1, &thing).bytes(3, "planned");
        return if prior["quirk"] == "precious" {
            reply.bytes(4, problem(1, "It is precious"))
        } else {
            reply
        };
    }
    thing["password"] = Json::Null;
    if prior.is_null() {
        thing["id"] = UNKNOWN.into();
    }
    let quirk = thing["quirk"].as_str().unwrap_or_default().to_owned();
    let refusal = match &*quirk {
        "crashes-planning" => std::process::exit(2),
        "calls-its-service" => {
            Some(format!("proxyconnect tcp: {}: connection refused", setting("HTTPS_PROXY")))
        }
        "reads-its-id" if prior["id"].as_str().is_some_and(|it| !it.starts_with("id-")) => {
            Some("The id is malformed".into())
        }
        "takes-no-unknown" if thing["size"] == UNKNOWN => Some("Something is missing".into()),
        _ => (thing["name"] == "forbidden").then(|| "That name is forbidden".into()),
    };
    if let Some(refusal) = refusal {
        return new().bytes(4, problem(1, &refusal));
    }
    if quirk == "needs-schema" && !std::path::Path::new("schema-installed").exists() {
        return match request.get(7).1.get(1).0 {
            1 => new().value(1, &thing).bytes(6, new().number(1, 3)),
            _ => new().bytes(4, problem(1, "The schema is not installed")),
        };
    }
    if quirk.ends_with("misplans") {
        thing["size"] = (thing["size"].as_i64().unwrap() + 1).into();
    }
    let reply =
        new().value(1, &thing).bytes(2, path("name")).bytes(2, path("id")).bytes(3, "planned");
    reply.number(5, quirk.starts_with("legacy").into())
}

async fn apply(request: &Message) -> Message {
    let mut thing = request.json(3);
    if thing.is_null() {
        note(&format!("delete with {}", token()));
        return new().value(1, &thing);
    }
    assert_eq!(request.text(5), "planned", "the plan's private data comes back");
    note(&format!("apply with {} and {}", token(), request.json(4)["password"]));
    thing["id"] = format!("id-{}", thing["name"].as_str().unwrap()).into();
    let quirk = thing["quirk"].as_str().unwrap_or_default().to_owned();
    match quirk.trim_start_matches("legacy-") {
        "crashes" => {
            eprintln!(
                "{{\"@message\":\"hunter2\"}}\npanic: the index is out of range\n\ngoroutine 1"
            );
            std::process::exit(2);
        }
        "dawdles" => tokio::time::sleep(Duration::from_millis(500)).await,
        "hangs" => std::future::pending().await,
        "waits" => {
            while !IS_STOPPED.load(Ordering::SeqCst) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            return new().value(1, &thing).bytes(3, problem(1, "The wait was cancelled"));
        }
        "strays" => thing["size"] = 99.into(),
        _ => {}
    }
    let reply =
        new().value(1, &thing).bytes(2, "applied").number(4, quirk.starts_with("legacy").into());
    with_identity(reply, 5, thing["name"].as_str().unwrap())
}
