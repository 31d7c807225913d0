//! Prose in which our words stand apart from users' text, so that each format can keep that inert.

use std::fmt;

use esker_plan::Location;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Spelled", from = "Spelled")]
pub(super) struct Sentence(pub Vec<Piece>);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Piece {
    Words(String),
    Code(String),
    Place(Location),
    /// A place in the base revision.
    BasePlace(Location),
}

/// Scripts want the text, and reading a review back needs the parts.
#[derive(Serialize, Deserialize)]
struct Spelled {
    #[serde(skip_deserializing)]
    text: String,
    parts: Vec<Piece>,
}

impl From<Sentence> for Spelled {
    fn from(sentence: Sentence) -> Self {
        Self { text: sentence.to_string(), parts: sentence.0 }
    }
}

impl From<Spelled> for Sentence {
    fn from(spelled: Spelled) -> Self {
        Self(spelled.parts)
    }
}

/// `words` are ours, and what they have in backticks is code.
pub(super) fn say(words: &str) -> Sentence {
    Sentence::default().say(words)
}

pub(super) fn code(text: impl fmt::Display) -> Sentence {
    Sentence::default().code(text)
}

impl Sentence {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn say(self, words: &str) -> Self {
        let parts = words.split('`').enumerate().filter(|(_, part)| !part.is_empty());
        parts.fold(self, |sentence, (at, part)| match at % 2 {
            0 => sentence.piece(Piece::Words(part.into())),
            _ => sentence.code(part),
        })
    }

    pub fn code(self, text: impl fmt::Display) -> Self {
        self.piece(Piece::Code(text.to_string()))
    }

    /// Adds `lead` and the place, if there is one.
    pub fn at(self, lead: &str, location: Option<&Location>) -> Self {
        location.into_iter().fold(self, |it, place| it.say(lead).piece(Piece::Place(place.clone())))
    }

    pub fn then(self, rest: Self) -> Self {
        rest.0.into_iter().fold(self, Self::piece)
    }

    pub fn piece(mut self, piece: Piece) -> Self {
        match (self.0.last_mut(), piece) {
            (Some(Piece::Words(last)), Piece::Words(more)) => last.push_str(&more),
            (_, piece) => self.0.push(piece),
        }
        self
    }

    /// Adds "a, b and c", with the items past `most` only counted.
    pub fn list(mut self, mut items: Vec<Self>, conjunction: &str, most: usize) -> Self {
        if items.len() > most {
            let rest = items.drain(most..).count();
            items.push(say(&format!("{rest} more")));
        }
        let last = items.len().saturating_sub(1);
        for (at, item) in items.into_iter().enumerate() {
            self = match at {
                0 => self,
                _ if at == last => self.say(&format!(" {conjunction} ")),
                _ => self.say(", "),
            }
            .then(item);
        }
        self
    }

    /// Makes its places start at a folder from which `way` leads to where they start now.
    pub fn put_places_below(&mut self, way: &str) {
        for piece in &mut self.0 {
            if let Piece::Place(place) | Piece::BasePlace(place) = piece {
                place.put_below(way);
            }
        }
    }

    pub fn edit_code(&mut self, edit: impl Fn(&str) -> String) {
        for piece in &mut self.0 {
            if let Piece::Code(text) = piece {
                *text = edit(text);
            }
        }
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Words(words) => f.write_str(words),
            Piece::Code(text) => write!(f, "`{text}`"),
            Piece::Place(place) | Piece::BasePlace(place) => write!(f, "{place}"),
        })
    }
}
