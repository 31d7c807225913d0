//! `maas_instance`.

use esker_provider::{Diagnostic, Object, Op, Plan, Resource, Result, SchemaBuilder, async_trait};

use crate::api::Api;
use crate::lease::Lease;
use crate::machine::DEPLOYED;
use crate::{create, release, schema};

/// The replacing inputs that MAAS cannot give back.
const UNREADABLE: [&str; 9] = [
    "architecture",
    "cpu_count",
    "deploy_hostname",
    "deploy_tags",
    "distro_series",
    "hwe_kernel",
    "memory",
    "tags",
    "user_data",
];
/// The inputs that change in place, and matter only to a deploy.
const SPENT: [&str; 4] = ["comment", "install_kvm", "install_rackd", "zone"];

pub(crate) struct Instance;

#[async_trait]
impl Resource for Instance {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        schema::instance()
    }

    async fn create(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        create::run(api, op).await
    }

    async fn read(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let lease = Lease::of(op.private(), prior);
        lease.store(op)?;
        let machine = lease.find(api, prior["id"].as_str()).await?;
        machine.map(|machine| machine.fill(prior.clone(), &lease.configured_facts)).transpose()
    }

    /// Makes no request.
    async fn update(_: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        let mut lease = Lease::of(op.private(), prior);
        lease.note_configuration(op.config());
        lease.store(op)?;
        Ok(op.planned())
    }

    async fn delete(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let lease = Lease::of(op.private(), prior);
        let Some(machine) = lease.find(api, prior["id"].as_str()).await? else { return Ok(()) };
        release::run(
            api,
            op,
            (&lease, &machine),
            release::erasing(prior),
            schema::timeout(prior, "delete"),
        )
        .await
    }

    async fn import(api: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        let lease = Lease { is_imported: true, ..Lease::default() };
        let Some(machine) = lease.find(api, Some(id).filter(|id| !id.is_empty())).await? else {
            let error = Diagnostic::error(format!(
                "The MAAS user {} has no machine {id:?}",
                api.username().await?
            ));
            return Err(error.help("give the system id of a machine that this user has deployed"));
        };
        if machine.status != DEPLOYED {
            return Err(Diagnostic::error("Only a deployed machine can be imported")
                .detail(machine.describe()));
        }
        lease.store(op)?;
        op.planned().with("id", id)?.with("system_id", id)?.with("hostname", machine.hostname)
    }

    async fn plan(_: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
        let Some(prior) = plan.prior().cloned() else { return Ok(()) };
        let planned = plan.planned().clone();
        let is_changed = |name: &&str| planned[name] != prior[name];
        let mut recorded: Vec<&str> = SPENT.into_iter().filter(is_changed).collect();
        if Lease::of(plan.private(), &prior).is_imported {
            let is_first_value = |name: &&str| prior[name].is_null();
            recorded.extend(
                UNREADABLE
                    .into_iter()
                    .chain(schema::FACTS)
                    .filter(is_first_value)
                    .filter(is_changed),
            );
            // The import saw the name that the machine has while deployed, not its own.
            if prior["deploy_hostname"].is_null() && planned["deploy_hostname"] == prior["hostname"]
            {
                recorded.extend(Some("hostname").filter(is_changed));
            }
        }
        recorded.iter().try_for_each(|name| plan.keep_in_place(name))?;
        if let [first, ..] = recorded[..] {
            let names: Vec<String> = recorded.iter().map(|name| format!("`{name}`")).collect();
            let warning =
                Diagnostic::warning(format!("An update only records {}", names.join(", ")));
            plan.warn(
                warning.detail("The machine stays as it is, until it is next replaced.").on(first),
            );
        }
        Ok(())
    }
}
