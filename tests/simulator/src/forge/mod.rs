//! GitHub and GitLab: one repository, its requests and their comments, and the variables that
//! their CIs give a job.

mod github;
mod gitlab;
mod job;

use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::{Request, Response, Service};
pub use job::{Job, Trigger};

pub const TOKEN: &str = "simulated-writing-token";
pub const READ_ONLY_TOKEN: &str = "simulated-reading-token";
/// The account behind both tokens.
pub const BOT: &str = "github-actions[bot]";
pub const REPOSITORY: &str = "acme/infra";
/// That of the request which is open from the start.
pub const NUMBER: u64 = 7;

type Answer<T = Response> = Result<T, Response>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    GitHub,
    GitLab,
}

/// A pull or merge request.
#[derive(Clone, Debug)]
pub struct Change {
    pub number: u64,
    /// Where its branch is.
    pub repository: String,
    pub branch: String,
    pub head: String,
    /// The target branch's commit after the merge.
    pub merged_as: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: u64,
    pub number: u64,
    pub author: String,
    pub body: String,
    /// GitLab's own record of what an account did.
    pub is_system: bool,
}

pub struct Forge {
    kind: Kind,
    serial: u64,
    blocked_until: Option<Instant>,
    pub changes: Vec<Change>,
    /// Oldest first.
    pub comments: Vec<Comment>,
    /// The lines that GitLab took for commands, such as `/close`.
    pub quick_actions: Vec<String>,
    /// Where `Link` headers point, if not at the host that was asked.
    pub link_origin: Option<String>,
    /// The next request with this method, or for `GRAPHQL` the next query, starts a rate limit of one second.
    pub limits_next: Option<&'static str>,
    /// How many requests came while they had been told to wait.
    pub impatient: usize,
    /// So many questions about a commit's requests still get an empty answer, as just after a merge.
    pub lag: usize,
    /// GitLab has rebased while it merged, so it shows no commit that the merge made.
    pub rebases: bool,
    /// Happens when a rate limit starts.
    pub meanwhile: Option<fn(&mut Self)>,
}

impl Forge {
    /// With one open request, at this commit.
    pub fn new(kind: Kind, head: &str) -> Self {
        let change = Change {
            number: NUMBER,
            repository: REPOSITORY.into(),
            branch: "change".into(),
            head: head.into(),
            merged_as: None,
        };
        Self {
            kind,
            // Ids have outgrown 32 bits.
            serial: 5_000_000_000,
            blocked_until: None,
            changes: vec![change],
            comments: Vec::new(),
            quick_actions: Vec::new(),
            link_origin: None,
            limits_next: None,
            impatient: 0,
            lag: 0,
            rebases: false,
            meanwhile: None,
        }
    }

    pub fn add_comment(&mut self, number: u64, author: &str, body: &str) -> &mut Comment {
        self.serial += 1;
        let (author, body) = (author.into(), body.into());
        self.comments.push_mut(Comment { id: self.serial, number, author, body, is_system: false })
    }

    fn change(&self, number: &str) -> Option<&Change> {
        self.changes.iter().find(|change| change.number.to_string() == number)
    }

    fn comments_on(&self, number: &str) -> Option<impl DoubleEndedIterator<Item = &Comment>> {
        let number = self.change(number)?.number;
        Some(self.comments.iter().filter(move |comment| comment.number == number))
    }

    /// Both hosts let a maintainer's token change anyone's comment.
    fn position(&self, id: &str) -> Option<usize> {
        self.comments.iter().position(|comment| comment.id.to_string() == id)
    }

    fn is_lagging(&mut self) -> bool {
        self.lag.checked_sub(1).map(|left| self.lag = left).is_some()
    }

    fn is_limited(&mut self, request: &Request) -> bool {
        if self.blocked_until.is_some_and(|until| Instant::now() < until) {
            self.impatient += 1;
            return true;
        }
        let kind = if request.path() == "/api/graphql" { "GRAPHQL" } else { &request.method };
        let starts = self.limits_next.take_if(|method| *method == kind).is_some();
        if starts {
            self.blocked_until = Some(Instant::now() + Duration::from_secs(1));
            self.meanwhile.take().into_iter().for_each(|happen| happen(self));
        }
        starts
    }

    fn page(&self, request: &Request, usual_size: usize, items: Vec<Json>) -> Response {
        let number = |name| request.parameter(name)?.parse().ok().filter(|number| *number > 0);
        let size: usize = number("per_page").unwrap_or(usual_size).min(100);
        let (page, last) = (number("page").unwrap_or(1), items.len().div_ceil(size));
        let own = format!("http://{}", request.header("Host").unwrap_or_default());
        let origin = self.link_origin.as_ref().unwrap_or(&own);
        let link = |(relation, page): (&str, usize)| {
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(request.query().iter().filter(|(name, _)| name != "page"));
            let query = query.append_pair("page", &page.to_string()).finish();
            format!("<{origin}{}?{query}>; rel=\"{relation}\"", request.path())
        };
        let links = [("prev", page - 1), ("next", page + 1), ("last", last), ("first", 1)];
        let links = links.into_iter().filter(|(_, to)| *to != page && (1..=last).contains(to));
        let links = links.map(link).collect::<Vec<_>>().join(", ");
        let response =
            Response::json(200, &items.into_iter().skip((page - 1) * size).take(size).collect());
        if links.is_empty() { response } else { response.header("Link", links) }
    }
}

/// The field `body` of a JSON request, unless it is blank.
fn body_of(request: &Request) -> Option<String> {
    request.header("Content-Type").filter(|kind| kind.starts_with("application/json"))?;
    request.json()?["body"].as_str().filter(|body| !body.trim().is_empty()).map(Into::into)
}

impl Service for Forge {
    fn handle(&mut self, request: &Request) -> Response {
        let segments = request.segments();
        let path: Vec<_> = segments.iter().map(String::as_str).collect();
        let answer = match self.kind {
            Kind::GitHub => github::answer(self, request, &path),
            Kind::GitLab => gitlab::answer(self, request, &path),
        };
        answer.unwrap_or_else(|refusal| refusal)
    }
}
