//! What Spot offers: regions and server classes.

mod filter;
mod listings;

use std::marker::PhantomData;

use esker_provider::{
    DataSource, Diagnostic, Object, Op, Plan, Result, SchemaBuilder, Type, async_trait, list,
    string,
};
use serde_json::{Value as Json, json};

use crate::api::{Api, Kind, Manifest};
use filter::{Comparison, Filter};
pub(crate) use listings::{Region, ServerClass};

pub(crate) trait Listing: Send + 'static {
    const KIND: Kind;
    /// The names that a filter may have.
    const FILTERS: &[(&str, Comparison)];

    /// Every attribute but `name`.
    fn schema() -> SchemaBuilder;

    /// The attributes, and whatever else a filter can name.
    fn attributes(manifest: &Manifest) -> Json;
}

/// The data source for one entry.
pub(crate) struct Entry<L>(PhantomData<L>);

#[async_trait]
impl<L: Listing> DataSource for Entry<L> {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        let about = format!("The {} to look up.", L::KIND.noun());
        L::schema().attr("name", string().required().description(about))
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let manifest = api.get(L::KIND, &op.inputs().get::<String>("name")?).await?;
        op.planned().fill_from(&L::attributes(&manifest))
    }
}

/// The data source for the names of the entries that pass its filters.
pub(crate) struct Entries<L>(PhantomData<L>);

#[async_trait]
impl<L: Listing> DataSource for Entries<L> {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        SchemaBuilder::new(format!(
            "Lists the name of each {} that matches the filters.",
            L::KIND.noun()
        ))
        .attr(
            "id",
            string().optional().description("Keeps its configured value, and has no effect."),
        )
        .attr("filters", filter::declare(L::FILTERS))
        .attr("names", list(Type::STRING).computed().description("The names, in order."))
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let filters = op.inputs()["filters"].items().iter().map(|it| Filter::of(L::FILTERS, it));
        let filters: Vec<Filter> = filters.collect::<Result<_>>()?;
        let passing = api.catalog(L::KIND).await?.iter().filter(|entry| {
            let attributes = L::attributes(entry);
            filters.iter().all(|filter| filter.passes(&attributes))
        });
        let names: Vec<&String> = passing.map(|entry| &entry.metadata.name).collect();
        op.planned().fill_from(&json!({ "names": names }))
    }
}

/// Refuses a new value that Spot does not list, before a replacement destroys anything for it.
pub(crate) async fn check_choice(
    api: Option<&Api>,
    plan: &mut Plan<'_>,
    attribute: &str,
    kind: Kind,
) -> Result<()> {
    let chosen = plan.planned()[attribute].clone();
    let is_new = plan.prior().is_none_or(|prior| prior[attribute] != chosen);
    let api = api.filter(|api| is_new && plan.refreshes() && !api.lacks_token());
    let Some((api, name)) = api.zip(chosen.as_str()) else { return Ok(()) };
    let choices: Vec<&str> = match api.catalog(kind).await {
        Ok(entries) => entries.iter().map(|entry| entry.metadata.name.as_str()).collect(),
        Err(error) => {
            let warning = Diagnostic::warning(format!("`{attribute}` could not be checked"));
            plan.warn(warning.detail(error.to_string()).on(attribute));
            return Ok(());
        }
    };
    if choices.contains(&name) {
        return Ok(());
    }
    let listed = format!("The choices are: {}", choices.join(", "));
    Err(kind.missing(name).detail(listed).suggest(name, choices).on(attribute))
}
