//! `time_sleep`.

use std::time::Duration;

use esker_provider::rule::at_least_one_of;
use esker_provider::validator::predicate;
use esker_provider::{Object, Op, Resource, Result, SchemaBuilder, Value, async_trait, string};

use super::moment::Moment;
use crate::logical::{bad_id, generated};

pub(super) struct Sleep;

#[async_trait]
impl Resource for Sleep {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let pause = |description: &str| {
            let requirement = "must be a number and one of the units ms, s, m and h, such as 30s";
            let is_valid = predicate(requirement, |value| duration(value).is_some());
            string().optional().description(description).validator(is_valid)
        };
        SchemaBuilder::new("Waits when it is created or destroyed.")
            .attr("create_duration", pause("How long to wait when the resource is created."))
            .attr("destroy_duration", pause("How long to wait when the resource is destroyed."))
            .attr("triggers", super::triggers())
            .attr("id", generated(string(), "The time at which creation finished."))
            .rule(at_least_one_of(["create_duration", "destroy_duration"]))
    }

    async fn create((): &(), op: &mut Op<'_>) -> Result<Object> {
        wait(op, &op.inputs()["create_duration"]).await?;
        op.planned().with("id", Moment::now())
    }

    async fn read((): &(), _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        Ok(Some(prior.clone()))
    }

    async fn update((): &(), op: &mut Op<'_>, _: &Object) -> Result<Object> {
        Ok(op.planned())
    }

    async fn delete((): &(), op: &mut Op<'_>, prior: &Object) -> Result<()> {
        wait(op, &prior["destroy_duration"]).await
    }

    async fn import((): &(), op: &mut Op<'_>, id: &str) -> Result<Object> {
        let invalid = || bad_id("CREATE_DURATION,DESTROY_DURATION, one of which may be empty");
        let pause = |text: &str| Some(Value::from(text)).filter(|it| duration(it).is_some());
        let parts: Vec<&str> = id.split(',').collect();
        let names = ["create_duration", "destroy_duration"];
        let object = super::imported(op.planned(), &names, &parts, pause)?.ok_or_else(invalid)?;
        object.with("id", Moment::now())
    }
}

async fn wait(op: &Op<'_>, pause: &Value) -> Result<()> {
    match duration(pause) {
        Some(duration) => op.sleep(duration).await,
        None => Ok(()),
    }
}

fn duration(value: &Value) -> Option<Duration> {
    const UNITS: [(&str, f64); 4] = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3_600.0)];
    let text = value.as_str()?;
    let (number, seconds) =
        UNITS.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))?;
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let number = Some(number).filter(|number| number.splitn(2, '.').all(is_digits))?;
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()
}
