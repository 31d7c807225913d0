//! Why one root module's outputs change, kept for the reviews of the roots that read them.

use std::sync::Arc;

use esker_plan::{End, Source};
use esker_value::{Address, Path, Step};

use super::sentence::{Sentence, code, say};

/// It holds no secret.
pub struct OutputCauses {
    pub(super) root: String,
    pub(super) parts: Vec<OutputCause>,
}

pub(super) struct OutputCause {
    /// It starts with the output's name.
    pub path: Path,
    /// What happens to the object that it comes from, if it comes from one.
    pub change: Option<Sentence>,
    /// Where its chains end, each with whether that is certain.
    pub ends: Vec<(Sentence, bool)>,
}

/// A `terraform_remote_state` that was given another root's planned outputs.
pub struct Upstream {
    pub data_source: Address,
    pub causes: Arc<OutputCauses>,
    /// From the reader's folder to that root's.
    pub way: String,
}

impl Upstream {
    /// The one at which a way ends, with the part of its outputs that is read.
    pub(super) fn behind<'a>(all: &'a [Self], source: &'a Source) -> Option<(&'a Self, &'a Path)> {
        let End::Foreseen(address, part) = &source.end else { return None };
        Some((all.iter().find(|it| it.data_source == *address)?, part))
    }

    fn causes_of(&self, part: &Path) -> impl Iterator<Item = &OutputCause> {
        let is_same = |steps| match steps {
            (&(Step::Attr(ref a) | Step::Key(ref a)), &(Step::Attr(ref b) | Step::Key(ref b))) => {
                a == b
            }
            (a, b) => a == b,
        };
        self.causes.parts.iter().filter(move |it| it.path.iter().zip(part.iter()).all(is_same))
    }

    /// It reads on from "which changes".
    pub(super) fn place(&self, part: &Path) -> Sentence {
        let change = self.causes_of(part).find_map(|it| it.change.clone());
        let place = say("in the root ").then(code(&self.causes.root));
        change.into_iter().fold(place, |place, change| place.say(", where ").then(change))
    }

    /// Their places start at the reader's folder.
    pub(super) fn ends(&self, part: &Path) -> Vec<(Sentence, bool)> {
        let mut ends = Vec::from_iter(self.causes_of(part).flat_map(|it| it.ends.clone()));
        ends.iter_mut().for_each(|(end, _)| end.put_places_below(&self.way));
        ends
    }
}
