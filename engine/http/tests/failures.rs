//! The HTTP layer against a server that fails in each way.

use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use esker_http::{Endpoint, Error, Http, Method, Request, Service};
use esker_simulator::{Fault, Response, Server};
use esker_value::Diagnostic;
use serde_json::json;

/// Its token is `token-1`, and then `token-2` and so on.
#[derive(Default)]
struct Shop(AtomicU32);

#[async_trait]
impl Service for Shop {
    fn name(&self) -> &'static str {
        "Shop"
    }

    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic> {
        Ok(request.bearer(&format!("token-{}", self.0.load(Ordering::Relaxed) + 1)))
    }

    async fn renew(&self, _: &Request) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed);
        true
    }
}

fn request(url: &str, method: Method) -> Request {
    Endpoint::parse(url, "the address").unwrap().request(method, &["orders"])
}

/// The outcome of one call that meets a fault `times` times, and how many requests it took.
async fn call(method: Method, times: usize, fault: Fault) -> (Result<(), Error>, usize) {
    let server = Server::start(|_: &esker_simulator::Request| Response::empty(204));
    server.inject("*", times, fault);
    let result = Http::new(&esker_value::Environment::new("/", []))
        .send(&Shop::default(), &request(&server.url(), method))
        .await;
    (result.map(drop), server.take_requests().len())
}

#[tokio::test]
async fn a_read_is_sent_again_after_any_failure() {
    for fault in [Fault::DropAnswer, Fault::DropRequest, Fault::Refuse(Response::empty(502))] {
        assert!(matches!(call(Method::GET, 2, fault).await, (Ok(()), 3)));
    }
    assert!(matches!(call(Method::GET, 99, Fault::DropAnswer).await, (Err(_), 4)));
}

#[tokio::test]
async fn a_create_that_may_have_acted_is_never_sent_again() {
    for fault in [
        Fault::DropAnswer,
        Fault::Garble(Response::empty(500)),
        Fault::Garble(Response::empty(503)),
    ] {
        let (result, requests) = call(Method::POST, 1, fault).await;
        assert!(result.unwrap_err().may_have_acted());
        assert_eq!(requests, 1);
    }
}

#[tokio::test]
async fn a_create_that_was_turned_away_is_sent_again_when_the_service_says() {
    for (status, wait) in [(429, "0"), (503, "0"), (429, "Sun, 06 Nov 1994 08:49:37 GMT")] {
        let busy = Response::empty(status).header("Retry-After", wait);
        assert!(matches!(call(Method::POST, 3, Fault::Refuse(busy)).await, (Ok(()), 4)));
    }
}

#[tokio::test]
async fn a_pause_of_hours_is_a_refusal() {
    let closed = Response::empty(429).header("Retry-After", 7200);
    let (result, requests) = call(Method::POST, 1, Fault::Refuse(closed)).await;
    let error = result.unwrap_err();
    assert_eq!((error.may_have_acted(), requests), (false, 1));
    assert!(Diagnostic::from(error).to_string().contains("7200 s"));
}

#[tokio::test]
async fn credentials_are_renewed_once_and_never_shown() {
    let refusal = Response::text(401, "token-2 has expired");
    let (result, requests) = call(Method::POST, 9, Fault::Refuse(refusal)).await;
    let shown = Diagnostic::from(result.unwrap_err()).to_string();
    assert_eq!(requests, 2);
    assert!(
        shown.starts_with("Shop answered 401 Unauthorized to POST http://127.0.0.1:"),
        "{shown}"
    );
    assert!(shown.ends_with("/orders; (sensitive value) has expired"), "{shown}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let moved = Response::empty(307).header("Location", "/elsewhere");
    let (result, requests) = call(Method::GET, 1, Fault::Refuse(moved)).await;
    assert_eq!((result.unwrap_err().status(), requests), (Some(307), 1));
}

#[tokio::test]
async fn pages_are_followed_but_not_in_a_circle() {
    let server = Server::start(|request: &esker_simulator::Request| {
        Response::json(
            200,
            &json!(request.parameter("page").map_or(1, |page| page.parse().unwrap())),
        )
    });
    let (http, shop) = (Http::new(&esker_value::Environment::new("/", [])), Shop::default());
    let list = |after: fn(u32) -> Option<u32>| {
        http.pages(&shop, request(&server.url(), Method::GET), move |request, response| {
            let page: u32 = response.json()?;
            Ok((
                vec![page],
                after(page).map(|next| request.clone().query("page", &next.to_string())),
            ))
        })
    };
    assert_eq!(list(|page| (page < 3).then_some(page + 1)).await.unwrap(), [1, 2, 3]);
    assert!(format!("{:?}", list(|_| Some(2)).await.unwrap_err()).contains("never end"));
}
