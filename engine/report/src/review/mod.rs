//! A plan for a reviewer: what it does, by risk, with like changes together and each with its cause.
//!
//! `study` traces the causes, `items`, `grouping` and `groups` build the [`Review`], and `markdown`
//! and `page` lay it out.

mod blanks;
mod chain;
mod drift;
mod effects;
mod gate;
mod grouping;
mod groups;
mod headings;
mod items;
mod joining;
mod markdown;
mod model;
mod names;
mod outputs;
mod page;
mod phrasing;
mod policy;
mod roots;
mod sentence;
mod sorting;
mod study;
mod upstream;

pub use chain::write_why;
use esker_plan::{Action, RulingLevel, Rulings, Suggestion};
use esker_value::{Diagnostic, Diagnostics, HIDDEN, Quoted, Search, SecretFinder, Value};
use items::Item;
pub use model::{Context, Input, Kind, Links, Review};
use model::{FORMAT, Graph, Problem};
pub use policy::rulings_as_problems;
pub use roots::{RootPart, Twin};
use sentence::{Sentence, code, say};
use study::Study;
pub use study::{BaseEvidence, Evidence};
pub use upstream::{OutputCauses, Upstream};

/// The key of the instance that an offline plan takes for all of a block's.
const TYPICAL_KEY: &str = "[\"(each)\"]";
const MOST_SUGGESTIONS: usize = 10;

impl Review {
    pub fn new(
        mut context: Context,
        evidence: &Evidence<'_>,
        problems: &Diagnostics,
        policy: Option<Rulings>,
    ) -> Self {
        let study = Study::new(evidence);
        let policy = policy.map(|it| policy::without_secrets(it, &study.secrets));
        // What is denied, or could not be judged, must not be applied on merge.
        if problems.has_errors()
            || policy.as_ref().is_some_and(|it| it.count(RulingLevel::Deny) > 0)
        {
            (context.digest, context.digest_parts) = (None, None);
        }
        Self { policy, ..Self::of(context, &study, study.items(), notes(&study), problems) }
    }

    fn of(
        context: Context,
        study: &Study<'_>,
        items: Vec<Item>,
        notes: Vec<Sentence>,
        problems: &Diagnostics,
    ) -> Self {
        let clusters = grouping::cluster(items);
        let relations = study.relations(&clusters);
        let effects: Vec<_> =
            (0..clusters.len()).map(|at| study.effects(&clusters, &relations, at)).collect();
        let mut ranked: Vec<_> =
            clusters.into_iter().zip(effects).zip(relations.is_follower).collect();
        // What sets others off comes first, and then what is rare.
        ranked.sort_by_cached_key(|((cluster, _), is_follower)| {
            (cluster.first().traits.class.rank(), *is_follower, cluster.count())
        });
        let mut review = Self::empty(context, problems, &study.secrets);
        review.graph = study.graph(ranked.iter().map(|((cluster, _), _)| cluster));
        review.groups = ranked
            .into_iter()
            .map(|((cluster, effects), _)| study.group(cluster, effects))
            .collect();
        review.notes = notes;
        review.edit_names(|name| shown_name(name, study));
        review.recount();
        review
    }

    /// For a root module in which there is nothing to plan.
    pub fn of_nothing(context: Context) -> Self {
        Self::failed(context, &Diagnostics::new(), &[])
    }

    /// Of a plan that could not be made.
    pub fn failed(context: Context, problems: &Diagnostics, secrets: &[Value]) -> Self {
        let secrets = crate::copies::secrets_of([], secrets).finder(Search::Anywhere);
        let mut review = Self::empty(Context { digest: None, ..context }, problems, &secrets);
        review.recount();
        review
    }

    /// `None` if the text is some other JSON. Anyone may have written it, so it approves no plan.
    pub fn from_json(text: &str) -> Option<Result<Self, Diagnostic>> {
        #[derive(serde::Deserialize)]
        struct Header {
            esker_review: u32,
        }
        if serde_json::from_str::<Header>(text).ok()?.esker_review != FORMAT {
            return Some(Err(Diagnostic::error(
                "This review was saved by a newer version of Esker",
            )));
        }
        let damaged = |error: serde_json::Error| {
            Diagnostic::error(format!(
                "The saved review is damaged at line {}, column {}",
                error.line(),
                error.column()
            ))
        };
        Some(serde_json::from_str(text).map_err(damaged).map(|mut review: Self| {
            review.context.digest = None;
            review.recount();
            review
        }))
    }

    fn empty(context: Context, problems: &Diagnostics, secrets: &SecretFinder) -> Self {
        let [errors, warnings] = [true, false].map(|is_error| {
            let chosen = problems.iter().filter(|it| it.is_error() == is_error);
            let same = sorting::buckets(chosen, |it| {
                (&it.summary, &it.detail, it.span.map(esker_plan::Location::from))
            });
            Vec::from_iter(same.into_iter().map(|same| problem(&same, secrets)))
        });
        let (counts, uncertain_counts, notes, groups) = Default::default();
        Self {
            esker_review: FORMAT,
            context,
            counts,
            uncertain_counts,
            policy: None,
            roots: None,
            errors,
            warnings,
            notes,
            groups,
            graph: Graph::default(),
        }
    }

    fn edit_names(&mut self, edit: impl Fn(&str) -> String) {
        self.notes.iter_mut().for_each(|it| it.edit_code(&edit));
        for group in &mut self.groups {
            let sentences =
                [&mut group.why, &mut group.remarks, &mut group.effects].into_iter().flatten();
            sentences.chain([&mut group.root]).for_each(|it| it.edit_code(&edit));
            let members = group.variants.iter_mut().flat_map(|it| &mut it.objects);
            let names =
                members.flat_map(|it| it.previous_address.iter_mut().chain([&mut it.address]));
            names
                .chain(&mut group.at_stake)
                .chain([&mut group.label])
                .for_each(|name| *name = edit(name));
        }
    }
}

fn shown_name(name: &str, study: &Study<'_>) -> String {
    let name = without_secret_keys(name, &study.secrets);
    if study.is_offline() { name.replace(TYPICAL_KEY, "[*]") } else { name }
}

/// `name` is an address or a reference.
fn without_secret_keys(name: &str, secrets: &SecretFinder) -> String {
    names::edit_keys(name, |key| match key.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(text) if secrets.is_in(text) => Quoted(HIDDEN).to_string(),
        _ => key.into(),
    })
}

/// It quotes no source line, which may hold a secret.
fn problem(same: &[&Diagnostic], secrets: &SecretFinder) -> Problem {
    let (first, hide) = (same[0], |text: &String| secrets.hide(text));
    let mut addresses = sorting::distinct(
        same.iter().filter_map(|it| Some(without_secret_keys(it.address.as_ref()?, secrets))),
    );
    addresses.sort();
    Problem {
        summary: hide(&first.summary),
        detail: first.detail.as_ref().map(hide),
        help: first.help.as_ref().map(hide),
        location: first.span.map(Into::into),
        addresses,
        plan: None,
    }
}

fn notes(study: &Study<'_>) -> Vec<Sentence> {
    let plan = study.plan;
    let suggestions =
        plan.suggestions.iter().take(MOST_SUGGESTIONS).map(|Suggestion { from, to }| {
            say("If it was only renamed, a `moved` block with ")
                .code(format_args!("from = {from}"))
                .say(" and ")
                .code(format_args!("to = {to}"))
                .say(" would keep the object")
        });
    let mut notes: Vec<_> = suggestions.collect();
    let pending = study.pending().into_iter().flat_map(|it| it.shown_changes());
    let acting = plan.shown_changes().filter(|it| it.action != Action::NoOp);
    let met: foldhash::HashSet<_> =
        acting.filter_map(|it| Some(&study.pending_change(it)?.key)).collect();
    let averted = pending.filter(|it| it.action != Action::NoOp && !met.contains(&it.key));
    let averted: Vec<_> = averted.map(|it| code(&it.key.address)).collect();
    if !averted.is_empty() {
        notes.push(
            say("This branch cancels changes that are pending on the base for ")
                .list(averted, "and", 5),
        );
    }
    notes.extend(plan.unread.map(|count| {
        say("With ")
            .code("-refresh=changed")
            .say(&format!(", {}", crate::reasons::unread_objects(count)))
    }));
    notes
}
