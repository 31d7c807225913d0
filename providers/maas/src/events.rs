//! A machine's event log, which tells one allocation from the next where no agent's name does.

use serde::Deserialize;

use crate::api::{Api, Called};

/// The most that MAAS gives at once.
const PAGE: usize = 1000;
/// The API names a type of event only by this description.
const ALLOCATION: &str = "User acquiring node";

#[derive(Deserialize)]
struct Event {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Page {
    events: Vec<Event>,
}

/// The id of the machine's newest event.
pub(crate) async fn newest(api: &Api, machine: &str) -> Called<Option<u64>> {
    let page: Page = api.events(machine, None, 1).await?.json()?;
    Ok(page.events.first().map(|event| event.id))
}

pub(crate) async fn is_allocated_after(api: &Api, machine: &str, mut after: u64) -> Called<bool> {
    loop {
        // These are the oldest events that follow, with the newest of them first.
        let Page { events } = api.events(machine, Some(after), PAGE).await?.json()?;
        if events.iter().any(|event| event.kind == ALLOCATION) {
            return Ok(true);
        }
        if events.len() < PAGE {
            return Ok(false);
        }
        after = events[0].id;
    }
}
