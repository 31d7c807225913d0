//! What a provider's author gets from the public API: the HTTP client, and tests in process.

use std::collections::HashMap;

use esker::provider::http::{Endpoint, Http, Method, Request, Service};
use esker::provider::validator::length;
use esker::provider::{
    Object, Op, Provider, ProviderBuilder, RequiresReplace, Resource, Result, SchemaBuilder,
    async_trait, string,
};
use esker::testing::{Action, Sandbox};
use esker_simulator::{Fault, Response, Server};

const TOKEN: &str = "board-token";
const NOTE: &str = "board_note.a";

/// It trims what it is given, which the provider below does not expect.
#[derive(Default)]
struct Board(HashMap<String, String>);

impl esker_simulator::Service for Board {
    fn handle(&mut self, request: &esker_simulator::Request) -> Response {
        let (name, given) = (request.segments().remove(0), request.header("Authorization"));
        if given != Some(&format!("Bearer {TOKEN}")) {
            return Response::text(401, format!("{given:?} is wrong"));
        }
        let text = String::from_utf8_lossy(&request.body).trim().to_owned();
        let before = match &*request.method {
            "PUT" => self.0.insert(name, text).or(Some(String::new())),
            "DELETE" => self.0.remove(&name),
            _ => self.0.get(&name).cloned(),
        };
        before.map_or(Response::empty(404), |text| Response::text(200, text))
    }
}

struct Api {
    http: Http,
    endpoint: Endpoint,
    token: String,
}

#[async_trait]
impl Service for Api {
    fn name(&self) -> &'static str {
        "The board"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(request.bearer(&self.token))
    }
}

impl Api {
    fn request(&self, method: Method, note: &Object) -> Result<Request> {
        Ok(self.endpoint.request(method, &[&note.get::<String>("name")?]))
    }
}

struct Note;

#[async_trait]
impl Resource for Note {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        SchemaBuilder::new("A note.")
            .attr("name", string().required().modifier(RequiresReplace))
            .attr("text", string().required().sensitive().validator(length(..=9)))
            .attr("pinned", string().optional().deprecated("leave it out"))
    }

    async fn create(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let text = op.inputs().get::<String>("text")?.into_bytes();
        api.http.send(api, &api.request(Method::PUT, &op.planned())?.bytes(text)).await?;
        Ok(op.planned())
    }

    async fn read(api: &Api, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        match api.http.send(api, &api.request(Method::GET, prior)?).await {
            Err(error) if error.status() == Some(404) => Ok(None),
            answer => prior.clone().with("text", answer?.text()).map(Some),
        }
    }

    async fn update(api: &Api, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        Self::create(api, op).await
    }

    async fn delete(api: &Api, _: &mut Op<'_>, prior: &Object) -> Result<()> {
        api.http.send(api, &api.request(Method::DELETE, prior)?).await?;
        Ok(())
    }

    async fn import(_: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        op.planned().with("name", id)
    }
}

fn provider() -> Provider {
    ProviderBuilder::with_environment("example/board", |_, environment| {
        assert_eq!(environment.text("PATH"), None);
        let text = |name| environment.text(name).unwrap_or_default();
        let endpoint = Endpoint::parse(text("BOARD_URL"), "BOARD_URL")?;
        Ok(Api { http: Http::new(environment), endpoint, token: text("BOARD_TOKEN").into() })
    })
    .resource::<Note>("board_note")
    .build()
}

fn start() -> (Server<Board>, Sandbox) {
    let board = Server::start(Board::default());
    let sandbox = Sandbox::new(provider()).unwrap().with_variable("BOARD_URL", board.url());
    (board, sandbox.with_variable("BOARD_TOKEN", TOKEN))
}

fn note(name: &str, text: &str) -> String {
    format!("resource \"board_note\" \"a\" {{\nname = {name:?}\ntext = {text:?}\n}}")
}

#[test]
fn a_resource_goes_through_its_life() -> Result<()> {
    let (board, sandbox) = start();
    let action_for = |name, text| {
        sandbox.configure(&note(name, text))?;
        sandbox.plan().map(|plan| plan.action(NOTE))
    };
    assert_eq!(action_for("a/b", "one")?, Some(Action::Create));
    board.inject("*", 1, Fault::DropAnswer);
    sandbox.apply()?;
    assert_eq!(sandbox.attributes(NOTE)?["text"], "one");
    assert_eq!(action_for("a/b", "one")?, Some(Action::NoOp));
    assert_eq!(action_for("a/b", "two")?, Some(Action::Update));
    assert_eq!(action_for("c", "one")?, Some(Action::Replace));
    assert_eq!(sandbox.plan()?.action("board_note.other"), None);
    assert_eq!(board.with(|it| it.0["a/b"].clone()), "one");

    sandbox.destroy()?;
    assert!(board.with(|it| it.0.is_empty()) && sandbox.attributes(NOTE).is_err());
    Ok(())
}

#[test]
fn an_apply_that_does_not_settle_is_an_error_that_shows_the_plan() {
    let (_board, sandbox) = start();
    sandbox.configure(&note("a", " padded ")).unwrap();
    let error = sandbox.apply().unwrap_err().to_string();
    assert!(error.contains("board_note.a will be updated") && !error.contains("padded"), "{error}");
}

#[test]
fn errors_and_warnings_reach_the_test_and_a_token_does_not() {
    let (_board, sandbox) = start();
    sandbox.configure(&note("a", "far too long")).unwrap();
    assert!(sandbox.plan().unwrap_err().to_string().contains("main.hcl:3"));

    sandbox.configure(&note("a", "one").replace('}', "pinned = \"yes\"\n}")).unwrap();
    let sandbox = sandbox.with_variable("BOARD_TOKEN", "stolen-token");
    let error = sandbox.apply().unwrap_err().to_string();
    assert!(error.contains("401") && !error.contains("stolen-token"), "{error}");
    assert!(sandbox.take_warnings().concat().contains("leave it out"));
    assert_eq!(sandbox.take_warnings(), [""; 0]);
}

#[test]
fn an_object_is_imported_from_within_an_async_test() {
    let (board, sandbox) = start();
    board.with(|it| it.0.insert("old".into(), "kept".into()));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        sandbox.configure(&note("old", "kept")).unwrap();
        sandbox.import(NOTE, "old").unwrap();
        assert!(!sandbox.plan().unwrap().has_changes());
    });
}
