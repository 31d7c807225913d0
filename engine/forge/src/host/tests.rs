use std::fs;

use esker_simulator::forge::{
    BOT, Change, Forge, Job, Kind, NUMBER, READ_ONLY_TOKEN, TOKEN, Trigger,
};
use esker_simulator::{Fault, Request, Response, Server};
use tempfile::TempDir;

use super::*;

struct World {
    server: Server<Forge>,
    runner: TempDir,
}

impl World {
    fn new(kind: Kind) -> Self {
        Self { server: Server::start(Forge::new(kind, &id('a'))), runner: TempDir::new().unwrap() }
    }

    fn job(&self, trigger: Trigger) -> Job {
        self.server.job(trigger, self.runner.path())
    }

    fn post(&self, markdown: &str) -> Result<Posted, Diagnostic> {
        post(&self.job(Trigger::Request), markdown)
    }

    fn edit(&self, edit: impl FnOnce(&mut Change)) {
        self.server.with(|forge| edit(&mut forge.changes[0]));
    }

    /// The comments, each without its first line.
    fn texts(&self) -> Vec<String> {
        let comments = self.server.with(|forge| forge.comments.clone());
        comments.iter().map(|it| it.body.split_once('\n').unwrap_or_default().1.into()).collect()
    }

    fn digest(&self, trigger: Trigger) -> Result<String, String> {
        let host = host(&self.job(trigger));
        wait(host.reviewed(".", "default"))
            .map(|mut all| all.remove(0).digest)
            .map_err(|error| error.summary.clone())
    }
}

fn both() -> [World; 2] {
    [Kind::GitHub, Kind::GitLab].map(World::new)
}

fn id(digit: char) -> String {
    digit.to_string().repeat(40)
}

fn host(job: &Job) -> Host {
    detect(job).unwrap()
}

fn detect(job: &Job) -> Result<Host, Diagnostic> {
    let environment =
        Environment::new("/", job.iter().map(|(name, text)| (name.into(), text.into())));
    Host::detect(&environment.with_variable("ESKER_POLL_INTERVAL", "0.01"))
}

fn wait<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// Its digest is its text, cut short.
fn comment<'a>(host: &'a Host, markdown: &'a str) -> Comment<'a> {
    let digest = markdown.get(..markdown.len().min(12));
    Comment {
        folder: ".",
        workspace: "default",
        commit: host.commit(),
        digest,
        digest_parts: None,
        share: None,
        markdown,
    }
}

fn post(job: &Job, markdown: &str) -> Result<Posted, Diagnostic> {
    let host = host(job);
    wait(host.post(comment(&host, markdown)))
}

/// More than a page of comments, from an account that was deleted.
fn chat(forge: &mut Forge) {
    for _ in 0..130 {
        forge.add_comment(NUMBER, "", "hi");
    }
}

fn with_token(mut job: Job, token: &str) -> Job {
    job.extend(["GITHUB_TOKEN", "GITLAB_TOKEN"].map(|name| (name, token.into())));
    job
}

#[track_caller]
fn assert_skipped(posted: Result<Posted, Diagnostic>, reason: &str) {
    let posted = posted.unwrap();
    assert!(posted.on.is_none() && posted.warnings[0].summary.contains(reason), "{posted:?}");
    assert!(!posted.warnings[0].is_error());
}

#[test]
fn the_commit_is_the_head_and_needs_no_token() {
    for (world, path) in both().iter().zip(["blob", "-/blob"]) {
        for trigger in [Trigger::Request, Trigger::Target] {
            let host = host(&with_token(world.job(trigger), ""));
            assert_eq!(host.commit(), id('a'));
            assert_eq!(
                host.files_url("abc"),
                format!("{}/acme/infra/{path}/abc/", world.server.url())
            );
        }
        assert!(world.server.take_requests().is_empty());
    }
}

#[test]
fn a_missing_variable_is_named() {
    let mut job = World::new(Kind::GitLab).job(Trigger::Request);
    for name in ["CI_API_V4_URL", "CI_PIPELINE_ID", "GITLAB_CI"] {
        job.remove(name);
        let error = detect(&job).err().unwrap();
        assert!(format!("{error:?}").contains(name), "{error}");
    }
}

#[test]
fn each_folder_and_workspace_keeps_one_comment() {
    let places =
        [("a b", "c"), ("a", "b c"), ("a%20b", "c"), ("--> @é\n/close", "run=1"), ("", "")];
    for world in both() {
        for markdown in ["first", "second"] {
            let host = host(&world.job(Trigger::Request));
            for (folder, workspace) in places {
                let posted =
                    wait(host.post(Comment { folder, workspace, ..comment(&host, markdown) }));
                assert!(posted.unwrap().on.unwrap().ends_with("request 7"));
            }
        }
        assert_eq!(world.texts(), ["second"; 5]);
        for comment in world.server.with(|forge| forge.comments.clone()) {
            assert_eq!(comment.body.matches("--").count(), 2, "{}", comment.body);
        }
    }
}

#[test]
fn it_finds_its_own_among_many_and_touches_no_other() {
    for world in both() {
        world.server.with(chat);
        world.post("first").unwrap();
        let before = world.server.with(|forge| {
            let own = forge.comments[130].body.clone();
            forge.comments[0].body = own.replace("run=", "run=9");
            forge.comments[0].author = "visitor".into();
            forge.add_comment(NUMBER, BOT, &format!("Another tool quotes:\n{own}"));
            chat(forge);
            forge.comments.clone()
        });
        world.post("second").unwrap();
        let after = world.server.with(|forge| forge.comments.clone());
        let edited: Vec<_> =
            (0..after.len()).filter(|at| before.get(*at) != after.get(*at)).collect();
        assert_eq!((edited, after.len()), (vec![130], before.len()));
    }
}

#[test]
fn a_system_note_is_not_a_comment() {
    let world = World::new(Kind::GitLab);
    world.post("first").unwrap();
    world.server.with(|forge| forge.comments[0].is_system = true);
    world.post("second").unwrap();
    assert_eq!(world.texts(), ["first", "second"]);
}

#[test]
fn an_older_run_never_overwrites_a_newer_one() {
    for world in both() {
        let (oldest, old) = (world.job(Trigger::Request), world.job(Trigger::Request));
        post(&old, "old").unwrap();
        post(&old, "run again").unwrap();
        assert_skipped(post(&oldest, "oldest"), "a later run has reviewed aaaaaaa");
        world.edit(|change| change.head = id('b'));
        assert_skipped(post(&old, "slow"), "moved on from aaaaaaa to bbbbbbb");
        assert_eq!(world.texts(), ["run again"]);
        world.post("new").unwrap();
        assert_skipped(post(&old, "late"), "moved on");
        assert_eq!(world.texts(), ["new"]);

        world.edit(|change| change.head = id('a'));
        post(&old, "pushed back").unwrap();
        assert_eq!(world.texts(), ["pushed back"]);
    }
}

#[test]
fn it_waits_out_a_rate_limit_and_then_looks_again() {
    for world in both() {
        world.server.with(|forge| forge.limits_next = Some("POST"));
        world.server.with(|forge| forge.meanwhile = Some(|it| it.changes[0].head = id('b')));
        assert_skipped(world.post("slow"), "moved on");
        for method in ["POST", "GET"] {
            world.server.with(|forge| forge.limits_next = Some(method));
            world.post(method).unwrap();
            assert_eq!(world.texts(), [method]);
        }
        assert_eq!(world.server.with(|forge| (forge.impatient, forge.limits_next)), (0, None));
    }
}

#[test]
fn a_spent_quota_is_no_lack_of_rights() {
    let world = World::new(Kind::GitHub);
    let spent = |reset: u64| {
        let refusal = Response::text(403, "").header("x-ratelimit-remaining", 0);
        Fault::Refuse(refusal.header("x-ratelimit-reset", reset))
    };
    world.server.inject("POST /comments", 1, spent(1));
    world.post("after the reset").unwrap();
    world.server.inject("PATCH", 1, spent(u64::MAX));
    assert!(world.post("much later").unwrap_err().summary.contains("403"));
    assert_eq!(world.texts(), ["after the reset"]);
}

#[test]
fn a_lost_answer_makes_no_second_comment() {
    for fault in [Fault::DropAnswer, Fault::DropRequest, Fault::Garble(Response::empty(502))] {
        for world in both() {
            world.server.inject("POST /7/", 1, fault.clone());
            assert!(world.post("once").unwrap().on.is_some());
            assert_eq!((world.texts(), world.server.clear_faults()), (vec!["once".into()], 0));
        }
    }
}

#[test]
fn twins_from_a_race_become_one() {
    for world in both() {
        world.post("first").unwrap();
        world.server.with(|forge| {
            let body = forge.comments[0].body.clone();
            forge.add_comment(NUMBER, BOT, &body);
        });
        world.post("second").unwrap();
        assert_eq!(world.texts(), ["second"]);
    }
}

#[test]
fn the_token_goes_to_no_other_server() {
    let other = Server::start(|_: &Request| Response::text(200, "[]"));
    for world in both() {
        world.server.with(|forge| {
            forge.link_origin = Some(other.url());
            chat(forge);
        });
        world.post("first").unwrap();
        world.post("second").unwrap();
        assert_eq!(world.texts()[130..], ["second"]);
        let moved = Response::text(307, TOKEN).header("Location", other.url());
        world.server.inject("GET", 1, Fault::Refuse(moved));
        let error = format!("{:?}", world.post("third").unwrap_err());
        assert!(error.contains("does not follow redirects") && !error.contains(TOKEN), "{error}");
    }
    assert!(other.take_requests().is_empty());
}

#[test]
fn a_weak_token_gets_a_warning_and_a_wrong_one_an_error() {
    for world in both() {
        let attempt = |token| post(&with_token(world.job(Trigger::Request), token), "text");
        assert_skipped(attempt(""), "_TOKEN is not set");
        assert_skipped(attempt(READ_ONLY_TOKEN), "_TOKEN is not allowed to comment");
        assert!(attempt("expired").unwrap_err().summary.contains("401"));
        assert!(world.texts().is_empty());
    }
}

#[test]
fn what_fits_the_limit_is_accepted() {
    for world in both() {
        let host = host(&world.job(Trigger::Request));
        let (text, folder) = ("x".repeat(host.size_limit()), "é".repeat(300));
        wait(host.post(Comment { folder: &folder, ..comment(&host, &text) })).unwrap();
        assert!(world.post(&format!("{text}x")).is_err());
        assert!(wait(host.post(Comment { folder: &text, ..comment(&host, "text") })).is_err());
        assert!(world.texts() == [text]);
    }
}

#[test]
fn the_summary_is_written_without_a_comment_and_within_its_limit() {
    let world = World::new(Kind::GitHub);
    let job = with_token(world.job(Trigger::Request), READ_ONLY_TOKEN);
    let path = &job["GITHUB_STEP_SUMMARY"];
    post(&job, "one").unwrap();
    post(&job, "two\n").unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), "\none\n\ntwo\n");
    fs::write(path, vec![b'x'; (1 << 20) - 4]).unwrap();
    assert_skipped(post(&job, "three"), "not added to the job summary");
    assert_eq!(fs::metadata(path).unwrap().len(), (1 << 20) - 4);
}

#[test]
fn a_forks_request_is_found_by_its_branch_and_commit() {
    let world = World::new(Kind::GitHub);
    world.server.with(|forge| {
        forge.changes[0].repository = "visitor/infra".into();
        forge.changes[0].branch = "a&state=all#".into();
        let other =
            Change { number: 8, repository: "visitor/copy".into(), ..forge.changes[0].clone() };
        forge.changes.push(other);
    });
    let job = world.job(Trigger::AfterRun);
    assert_eq!(post(&job, "text").unwrap().on.unwrap(), "pull request 7");
    world.edit(|change| change.head = id('b'));
    assert_skipped(post(&job, "late"), "no single open pull request is at commit aaaaaaa");

    let world = World::new(Kind::GitLab);
    world.edit(|change| change.repository = "visitor/infra".into());
    assert_eq!(world.post("text").unwrap().on.unwrap(), "merge request 7");
}

#[test]
fn the_digest_is_that_of_the_last_commit_of_the_merged_request() {
    for world in both() {
        let refusal = |trigger| world.digest(trigger).unwrap_err();
        world.post("d-1").unwrap();
        assert!(refusal(Trigger::Request).contains("is not merged"));
        assert!(refusal(Trigger::Push).contains("is not the merge of exactly one"));
        for merged_as in ['a', 'c'] {
            world.edit(|change| change.merged_as = Some(id(merged_as)));
            assert_skipped(post(&world.job(Trigger::Push), "d-2"), "does not run for a");
            assert_eq!(world.digest(Trigger::Push).unwrap(), "d-1");
        }
        world.edit(|change| change.head = id('b'));
        assert!(refusal(Trigger::Push).contains("is for commit aaaaaaa"));

        assert_skipped(world.post("d-3"), "is already merged");

        world.edit(|change| change.merged_as = None);
        let host = host(&world.job(Trigger::Request));
        wait(host.post(Comment { digest: None, ..comment(&host, "failed") })).unwrap();
        world.edit(|change| change.merged_as = Some(id('c')));
        assert!(refusal(Trigger::Push).contains("has no digest"));
        world.server.with(|forge| forge.comments[0].author = "visitor".into());
        assert!(refusal(Trigger::Push).contains("has no review"));
    }
}
