//! `hashicorp/time`.

mod moment;
mod sleep;
mod stamps;

use esker_provider::{Attr, Provider, RequiresReplace, Type, map};

use crate::logical::InState;

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/time")
        .resource::<InState<stamps::Offset>>("time_offset")
        .resource::<InState<stamps::Rotating>>("time_rotating")
        .resource::<sleep::Sleep>("time_sleep")
        .resource::<InState<stamps::Static>>("time_static")
        .build()
}

fn triggers() -> Attr {
    map(Type::STRING).optional().modifier(RequiresReplace).description("Any values.")
}
