//! The words and lines that Markdown and HTML share.

use esker_plan::Location;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::model::{Class, Context, Group, Input, Kind, ListedObject, Origin, Problem, Review};
use super::sentence::{Piece, Sentence, code, say};
use crate::diff::{Edit, FlatLine};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// `count` of a group's `total` objects.
pub(super) fn subject(label: &str, count: usize, total: usize) -> Sentence {
    match label {
        _ if total == 1 => code(label),
        "" => say(&format!("{count} objects")),
        _ => say(&format!("{count} × ")).code(label),
    }
}

/// Names the plan, if the review is of several.
pub(super) fn in_plan(plan: Option<&str>) -> Sentence {
    plan.map_or_else(Sentence::default, |it| code(it).say(": "))
}

fn short(commit: &str) -> Sentence {
    code(commit.chars().take(7).collect::<String>())
}

impl Review {
    pub(super) fn sign(&self) -> &'static str {
        match () {
            () if self.has_failed() || self.denials() > 0 => "❌ ",
            () if self.context.input == Input::Drift && self.has_new_drift() => "⚠️ ",
            () if self.groups.iter().any(|it| it.is_dangerous()) => "⚠️ ",
            () if self.groups.iter().all(|it| it.class.kind == Kind::Refresh) => "✅ ",
            () => "",
        }
    }

    pub(super) fn title(&self) -> Sentence {
        let Context { folder, workspace, .. } = &self.context;
        let workspace = if self.roots.is_some() { "default" } else { workspace };
        let place = match (folder.as_str(), workspace) {
            (".", "default") => return self.summary(),
            (".", _) => say("Workspace ").code(workspace),
            (_, "default") => code(folder),
            _ => code(folder).say(", workspace ").code(workspace),
        };
        place.say(": ").then(self.summary())
    }

    pub(super) fn summary(&self) -> Sentence {
        let basis = match self.context.input {
            Input::Drift if self.has_failed() => return say("The drift check failed"),
            _ if self.has_failed() => return say("The review failed"),
            _ if self.roots.as_ref().is_some_and(Vec::is_empty) => {
                return say("No root module is affected");
            }
            Input::Offline => " (offline, with no state)",
            _ if !self.context.has_state => " (planned with no state)",
            _ => "",
        };
        let extent = self.roots.as_ref().map(|all| match (self.root_rows().0.len(), all.len()) {
            (_, 1) => " in 1 root".to_owned(),
            (changed, all) if changed == 0 || changed == all => format!(" in {all} roots"),
            (changed, all) => format!(" in {changed} of {all} roots"),
        });
        self.verdict().say(&extent.unwrap_or_default()).say(basis)
    }

    pub(super) fn verdict(&self) -> Sentence {
        let nothing = if self.context.input == Input::Drift { "No drift" } else { "No changes" };
        let (counts, denial) =
            (self.counts_text(), if self.denials() > 0 { "Denied by a policy: " } else { "" });
        say(denial).say(if counts.is_empty() { nothing } else { &counts })
    }

    fn counts_text(&self) -> String {
        let at_stake: usize = self.groups.iter().map(|it| it.at_stake.len()).sum();
        let both = Kind::ALL.into_iter().flat_map(|kind| [(kind, true), (kind, false)]);
        let said = both.filter_map(|(kind, is_certain)| {
            let count =
                *if is_certain { &self.counts } else { &self.uncertain_counts }.get(&kind)?;
            let outputs = if count == 1 { "output" } else { "outputs" };
            Some(match kind {
                _ if count == 0 || kind == Kind::Refresh => return None,
                Kind::Output if is_certain => format!("{count} {outputs} to change"),
                Kind::Output => format!("{count} {outputs} may change"),
                Kind::Defer if at_stake > 0 => {
                    let objects = if at_stake == 1 { "object" } else { "objects" };
                    format!("{count} deferred (may destroy {at_stake} {objects})")
                }
                Kind::Defer | Kind::Drift => format!("{count} {}", kind.participle()),
                _ if is_certain => format!("{count} to {}", kind.name()),
                _ => format!("{count} may be {}", kind.participle()),
            })
        });
        said.collect::<Vec<_>>().join(", ")
    }

    /// It leaves out a digest of more than `longest_digest` characters.
    pub(super) fn footer(&self, longest_digest: usize) -> Sentence {
        let Context { workspace, commit, has_edits, base, input, digest, .. } = &self.context;
        let mut said = say(match input {
            Input::Fresh => "Planned",
            Input::Drift => "Checked",
            Input::Joined => return say("From several plans."),
            Input::Offline => "Planned offline",
            Input::SavedPlan => "From a saved plan",
            Input::PlanJson => {
                return say(
                    "From a plan's JSON, which has no files, lines, locals or old values of variables.",
                );
            }
        });
        if let Some(commit) = commit {
            said = said.say(" at ").then(short(commit)).say(if *has_edits {
                " with uncommitted edits"
            } else {
                ""
            });
        }
        if let Some(base) = base {
            let is_offline = *input == Input::Offline;
            said = said.say(" against ").then(short(base)).say(
                match (is_offline, self.roots.is_some()) {
                    (false, _) => "",
                    (true, false) => " as if that were applied,",
                    (true, true) => " as if that were applied",
                },
            );
        }
        if self.roots.is_none() {
            said = said.say(" in workspace ").code(workspace);
        }
        digest
            .iter()
            .filter(|it| it.len() <= longest_digest)
            .fold(said.say("."), |said, digest| said.say(" Digest ").code(digest).say("."))
    }
}

pub(super) fn heading(section: &[Group]) -> String {
    let Class { kind, origin, is_certain, creates_first, forgets_old } = section[0].class;
    let count: usize = section.iter().map(Group::count).sum();
    let what = match kind {
        Kind::Output if is_certain => format!("Outputs: {count}"),
        Kind::Output => format!("Outputs that may change: {count}"),
        Kind::Defer => format!("Deferred to a later plan: {count}"),
        Kind::Drift if origin == Origin::Earlier => {
            return format!("Drift that the earlier report has too: {count}");
        }
        Kind::Drift => return format!("Drift: {count} changed outside Esker"),
        Kind::Refresh => {
            return format!("Changed outside Esker, where no apply would touch it: {count}");
        }
        _ if !is_certain => format!("May be {}: {count}", kind.participle()),
        _ => format!("{}{} {count}", kind.name()[..1].to_uppercase(), &kind.name()[1..]),
    };
    let order = match kind {
        Kind::Replace if creates_first => " (created first)",
        Kind::Replace if forgets_old => " (the old object is left as it is, outside the state)",
        Kind::Replace => " (destroyed first)",
        Kind::Forget => " (left as it is, outside the state)",
        Kind::Read => " (during apply)",
        _ => "",
    };
    let origin = match origin {
        Origin::Change => "",
        Origin::Pending => ", already pending and not from this branch",
        Origin::Drift | Origin::Earlier => ", because of drift",
    };
    format!("{what}{order}{origin}")
}

impl ListedObject {
    /// With `block` left out of the address, if only a key follows it.
    pub(super) fn name(&self, block: &str) -> Sentence {
        let key = self
            .address
            .strip_prefix(block)
            .filter(|it| it.starts_with('[') && self.previous_address.is_none());
        let previous = self.previous_address.iter().map(|it| code(it).say(" → "));
        let named =
            previous.fold(Sentence::default(), Sentence::then).code(key.unwrap_or(&self.address));
        let named = self
            .deposed
            .iter()
            .fold(named, |it, key| it.say(" (deposed object ").code(key).say(")"));
        self.import_id.iter().fold(named, |it, id| {
            it.say(if id.starts_with('{') { " with identity " } else { " with id " }).code(id)
        })
    }
}

impl Group {
    /// The lines of all variants, without the values in which they differ.
    pub(super) fn common_lines(&self) -> Vec<FlatLine> {
        let Some((first, others)) = self.variants.split_first() else { return Vec::new() };
        let line = |(at, line): (usize, &FlatLine)| match others
            .iter()
            .all(|it| it.diff.get(at) == Some(line))
        {
            true => line.clone(),
            false => {
                FlatLine { text: format!("{} = (differs by object)", line.path()), ..line.clone() }
            }
        };
        let mut lines: Vec<_> = first.diff.iter().enumerate().map(line).collect();
        lines.dedup_by(|new, old| {
            let is_pair = (old.edit, new.edit) == (Edit::Remove, Edit::Add)
                && old.text == new.text
                && !others.is_empty();
            old.edit = if is_pair { Edit::Change } else { old.edit };
            is_pair
        });
        lines
    }

    /// Names the first of the objects that a later plan may destroy, if there are any.
    pub(super) fn objects_at_stake(&self, most: usize) -> Option<Sentence> {
        let names = Vec::from_iter(self.at_stake.iter().map(code));
        (!names.is_empty()).then(|| say("May be destroyed: ").list(names, "and", most))
    }

    pub(super) fn subject(&self) -> Sentence {
        in_plan(self.plan.as_deref()).then(match (self.count(), self.members().next()) {
            (1, Some(only)) => only.name(""),
            (count, _) => subject(&self.label, count, count),
        })
    }
}

impl Context {
    /// Where a place is on the host. What a hidden folder holds has been downloaded.
    pub(super) fn link(&self, piece: &Piece) -> Option<String> {
        let (start, Location { file, line }) = match piece {
            // Each plan has a folder of its own.
            _ if self.input == Input::Joined => return None,
            Piece::Place(place) => (self.links.commit.as_ref()?, place),
            Piece::BasePlace(place) => (self.links.base.as_ref()?, place),
            _ => return None,
        };
        let mut names = Vec::new();
        for name in self.folder.split('/').chain(file.split('/')) {
            match name {
                "." => {}
                ".." => _ = names.pop()?,
                "" | ".terraform" | ".esker" => return None,
                _ => names.push(utf8_percent_encode(name, ESCAPED_IN_PATH).to_string()),
            }
        }
        Some(format!("{start}{}#L{}", names.join("/"), (*line)?))
    }
}

impl Problem {
    pub(super) fn headline(&self) -> Sentence {
        let said =
            in_plan(self.plan.as_deref()).code(&self.summary).at(" at ", self.location.as_ref());
        let lead = if self.addresses.is_empty() { "" } else { ", for " };
        said.say(lead).list(self.addresses.iter().map(code).collect(), "and", 3)
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let detail = self.detail.iter().flat_map(|it| it.lines()).map(Into::into);
        detail.chain(self.help.iter().map(|help| format!("help: {help}")))
    }
}
