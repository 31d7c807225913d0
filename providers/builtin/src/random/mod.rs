//! `hashicorp/random`.

mod bytes;
mod dice;
mod draws;
mod ephemeral;
mod strings;

use esker_provider::validator::between;
use esker_provider::{Attr, Provider, RequiresReplace, SchemaBuilder, integer};

use crate::logical::{InState, keepers};

/// The most characters, bytes, words or elements that one resource generates.
const LONGEST: usize = 1 << 20;

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/random")
        .replacing_binary("3.9.0")
        .resource::<InState<bytes::Bytes>>("random_bytes")
        .resource::<InState<bytes::Id>>("random_id")
        .resource::<InState<draws::Integer>>("random_integer")
        .resource::<InState<strings::Password>>("random_password")
        .resource::<InState<draws::Pet>>("random_pet")
        .resource::<InState<draws::Shuffle>>("random_shuffle")
        .resource::<InState<strings::Plain>>("random_string")
        .resource::<InState<bytes::Uuid<0>>>("random_uuid")
        .resource::<InState<bytes::Uuid<4>>>("random_uuid4")
        .resource::<InState<bytes::Uuid<7>>>("random_uuid7")
        .ephemeral::<ephemeral::Bytes>("random_bytes")
        .ephemeral::<ephemeral::Password>("random_password")
        .build()
}

fn schema(description: &str) -> SchemaBuilder {
    SchemaBuilder::new(description).attr("keepers", keepers())
}

/// An argument that the result was drawn with.
fn argument(attr: Attr, description: &str) -> Attr {
    attr.modifier(RequiresReplace).description(description)
}

fn count(least: usize) -> Attr {
    integer().validator(between(least, LONGEST))
}
