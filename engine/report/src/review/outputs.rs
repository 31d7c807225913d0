//! Tracing the changes to a root module's outputs.

use esker_plan::{Action, Subject, Thread};
use esker_value::{Path, Step, Text};

use super::phrasing::fate;
use super::sentence::{Piece, Sentence, code};
use super::shown_name;
use super::sorting::distinct;
use super::study::{Evidence, Study};
use super::upstream::{OutputCause, OutputCauses};

/// Each root in a chain hands its ends on to the next.
const MOST_ENDS: usize = 12;

impl OutputCauses {
    pub fn new(root: &str, evidence: &Evidence<'_>) -> Self {
        let (study, plan) = (Study::new(evidence), evidence.plan);
        let changed = plan.outputs.iter().filter(|(_, it)| it.action != Action::NoOp);
        let changed = changed
            .flat_map(|(name, it)| it.differing_parts().into_iter().map(move |part| (name, part)));
        let deferred = plan.deferred.iter().filter_map(|it| match &it.subject {
            Subject::Output(name) => Some((name, Path::root())),
            _ => None,
        });
        let parts = changed.chain(deferred).filter_map(|(name, part)| cause(&study, name, &part));
        Self { root: root.into(), parts: parts.collect() }
    }
}

fn cause(study: &Study<'_>, name: &Text, part: &Path) -> Option<OutputCause> {
    let Thread { location, sources, .. } = study.output_thread(name, part)?;
    let written = location.map(|it| (Sentence::default().piece(Piece::Place(it)), true));
    let ends = sources.iter().flat_map(|source| match study.cause(source) {
        Some(change) => study.roots(change),
        None if source.via.is_empty() => Vec::from_iter(written.clone()),
        None => study.ends_of(source),
    });
    let mut ends = distinct(ends);
    ends.truncate(MOST_ENDS);
    let change = sources.iter().find_map(|it| study.cause(it)).map(|at| &study.plan.changes[at]);
    let mut change = change.map(|it| code(&it.key.address).say(" ").say(&fate(it)));
    let sentences = ends.iter_mut().map(|it| &mut it.0).chain(&mut change);
    sentences.for_each(|it| it.edit_code(|name| shown_name(name, study)));
    let path = [Step::Attr(name.clone())].into_iter().chain(part.iter().cloned()).collect();
    Some(OutputCause { path, change, ends })
}
