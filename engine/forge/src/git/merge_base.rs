//! Finding where a branch left another, or else what to fetch so that git can tell.

use esker_value::Diagnostic;

use super::program::{Git, is_commit_id};

pub(super) fn find(git: &Git, reference: &str) -> Result<String, Diagnostic> {
    let head = git.commit("HEAD").ok_or_else(|| {
        Diagnostic::error("This branch has no commit yet, so it has no merge base")
            .help("commit first")
    })?;
    let (remote, name) = on_remote(git, reference);
    let is_shallow = git.line(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true");
    let fetch = || fetch_command(git, &remote, name, is_shallow);
    let shown = reference.escape_debug();
    let too_shallow = |lacking: String| {
        Diagnostic::error(format!("This checkout is shallow, and does not include {lacking}"))
            .help(format!("run `{}`", fetch()))
    };

    let tip =
        git.commit(reference).or_else(|| git.commit(&format!("refs/remotes/{remote}/{name}")));
    let Some(tip) = tip else {
        return Err(if is_shallow {
            too_shallow(format!("`{shown}`"))
        } else {
            Diagnostic::error(format!("git cannot find the revision `{shown}`"))
                .help(format!("check the name, or run `{}`", fetch()))
        });
    };
    match git.line(&["merge-base", &tip, &head]) {
        Some(base) if !is_shallow || is_certain(git, &base, [&tip, &head]) => Ok(base),
        _ if is_shallow => {
            Err(too_shallow(format!("the history back to the merge base with `{shown}`")))
        }
        _ => Err(Diagnostic::error(format!("`{shown}` and HEAD have no commit in common"))
            .help(format!("check the name, or if its history was rewritten, run `{}`", fetch()))),
    }
}

/// Where history is cut off after `base`, a later common commit may lie behind the cut.
fn is_certain(git: &Git, base: &str, tips: [&str; 2]) -> bool {
    let cuts = ["rev-list", "--max-parents=0", tips[0], tips[1], "--not", base];
    tips.contains(&base) || git.line(&cuts).is_some_and(|cuts| cuts.is_empty())
}

/// The remote that a reference would come from, and its name there.
fn on_remote<'a>(git: &Git, reference: &'a str) -> (String, &'a str) {
    let remotes = git.line(&["remote"]).unwrap_or_default();
    let short = reference.strip_prefix("refs/remotes/").unwrap_or(reference);
    let named = remotes
        .lines()
        .find_map(|remote| Some((remote, short.strip_prefix(remote)?.strip_prefix('/')?)));
    let usual = remotes.lines().min_by_key(|remote| *remote != "origin").unwrap_or("origin");
    let (remote, name) =
        named.unwrap_or((usual, reference.strip_prefix("refs/heads/").unwrap_or(reference)));
    (remote.to_owned(), name)
}

/// A clone of one branch keeps another only if the fetch says where to put it.
fn fetch_command(git: &Git, remote: &str, name: &str, is_shallow: bool) -> String {
    let name = name.split(['~', '^']).next().unwrap_or(name);
    let branch = format!("refs/heads/{name}");
    let is_abbreviated = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let wanted = if is_commit_id(name) {
        Some(name.to_owned())
    } else if name == "HEAD" || git.status(&["check-ref-format", &branch]) != Some(0) {
        None
    } else if name.starts_with("refs/") {
        Some(format!("{name}:{name}"))
    } else if is_abbreviated {
        Some(format!("+refs/heads/*:refs/remotes/{remote}/*"))
    } else if git.commit(&format!("refs/tags/{name}")).is_some() {
        Some(format!("refs/tags/{name}"))
    } else {
        Some(format!("+{branch}:refs/remotes/{remote}/{name}"))
    };
    let words = [is_shallow.then_some("--unshallow"), Some(remote), wanted.as_deref()];
    let words = shlex::try_join(words.into_iter().flatten()).unwrap_or_default();
    format!("git fetch {words}")
}
