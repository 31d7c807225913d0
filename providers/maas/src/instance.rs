//! `maas_instance`.

use esker_provider::{
    Diagnostic, Found, Object, Op, Plan, Resource, Result, SchemaBuilder, async_trait,
};

use crate::api::{Api, Form};
use crate::lease::{Lease, Standing};
use crate::machine::{self, BROKEN, DEPLOYED, FAILED_DEPLOYMENT, Machine};
use crate::{create, release, schema};

/// The replacing inputs that MAAS cannot give back.
const UNREADABLE: [&str; 10] = [
    "architecture",
    "cpu_count",
    "deploy_hostname",
    "deploy_tags",
    "distro_series",
    "hwe_kernel",
    "memory",
    "not_tags",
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
        let mut lease = Lease::of(op.private(), prior);
        let standing = lease.standing(api, prior["id"].as_str()).await?;
        if let Some(warning) = report(&standing, &lease, prior) {
            op.warn(warning);
        }
        lease.is_released = matches!(standing, Standing::Released(_));
        if let Standing::Ours(machine) = &standing {
            lease.note_event(api, machine).await;
        }
        lease.store(op)?;
        let machine = match standing {
            Standing::Ours(machine) => machine,
            // A plan must not write, so the object stays until a delete has cleaned the machine.
            Standing::Released(machine) if !lease.traces_left(&machine, prior).is_empty() => {
                machine
            }
            _ => return Ok(None),
        };
        machine.fill(prior.clone(), &lease.configured_facts).map(Some)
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
        let limit = schema::timeout(prior, "delete");
        if lease.is_released {
            api.unrestored.lock().await.extend(prior["id"].as_str().map(str::to_owned));
        }
        match lease.standing(api, prior["id"].as_str()).await? {
            Standing::Ours(machine) => {
                if matches!(machine.status, BROKEN | FAILED_DEPLOYMENT) {
                    let mut faulty = api.faulty.lock().await;
                    faulty
                        .extend(lease.faulty_machines.iter().chain([&machine.system_id]).cloned());
                }
                // Nobody owns it, so it may have been released before it was marked broken.
                if machine.status == BROKEN && machine.owner.is_none() {
                    let warning =
                        Diagnostic::warning(format!("The machine {}", machine.describe()));
                    op.warn(
                        warning.detail("The machine has no owner, so it stays broken and its disks are not erased."),
                    );
                    let traces = lease.traces_left(&machine, prior);
                    return release::remove_traces(api, op, &machine.system_id, traces).await;
                }
                release::run(api, op, (&lease, &machine), release::erasing(prior), limit).await
            }
            Standing::Released(machine) => {
                let id = &machine.system_id;
                release::remove_traces(api, op, id, lease.traces_left(&machine, prior)).await?;
                api.unrestored.lock().await.remove(id);
                // A replacement may need this very machine.
                machine::wait(api, op, id, limit, Machine::is_being_released).await.map(drop)
            }
            Standing::Taken(_) | Standing::Hidden => Ok(()),
        }
    }

    async fn import(api: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        let lease = Lease { is_imported: true, ..Lease::default() };
        let found = lease.find(api, Some(id).filter(|id| !id.is_empty())).await?;
        let Some(machine) = found.filter(|machine| machine.owner.is_some()) else {
            let error = Diagnostic::error(format!(
                "The MAAS user {} has no machine {id:?}",
                api.username().await?
            ));
            return Err(error.help("use the system id of a machine that this user has deployed"));
        };
        if machine.status != DEPLOYED {
            return Err(Diagnostic::error("Only a deployed machine can be imported")
                .detail(machine.describe()));
        }
        lease.store(op)?;
        op.planned().with("id", id)?.with("system_id", id)?.with("hostname", machine.hostname)
    }

    /// MAAS gives all machines in one answer. An administrator's has other users' machines too.
    async fn list(api: &Api, op: &mut Op<'_>) -> Result<Vec<Found>> {
        let user = op.cancellable(api.username()).await??;
        let mut machines = op.cancellable(api.machines(&Form::new())).await??;
        machines.retain(|it| it.status == DEPLOYED && it.owner.as_deref() == Some(user));
        Ok(machines.into_iter().map(|it| Found::new(it.system_id).named(it.hostname)).collect())
    }

    async fn plan(_: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
        let Some(prior) = plan.prior().cloned() else { return Ok(()) };
        let (planned, lease) = (plan.planned().clone(), Lease::of(plan.private(), &prior));
        if lease.is_released {
            return plan.require_replace("status", "The machine was released outside of Esker.");
        }
        let is_changed = |name: &&str| planned[name] != prior[name];
        let mut recorded: Vec<&str> = SPENT.into_iter().filter(is_changed).collect();
        if lease.is_imported {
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
            let warning = Diagnostic::warning(format!(
                "The update changes {} only in the state",
                names.join(", ")
            ));
            plan.warn(
                warning
                    .detail("The machine itself does not change until it is next replaced.")
                    .on(first),
            );
        }
        Ok(())
    }
}

/// What a refresh says about a machine, unless it is ours and Deployed.
fn report(standing: &Standing, lease: &Lease, instance: &Object) -> Option<Diagnostic> {
    let (machine, consequence) = match standing {
        Standing::Ours(machine) if machine.status == DEPLOYED => return None,
        Standing::Ours(machine) => (
            machine,
            "The machine still belongs to this resource. Repair it in MAAS, or replace the resource.",
        ),
        Standing::Released(machine) => (machine, "The machine has been released."),
        Standing::Taken(machine) if lease.traces_left(machine, instance).is_empty() => (
            machine,
            "The machine has been released and allocated again, so Esker does not change it.",
        ),
        Standing::Taken(machine) => (
            machine,
            "The machine has been released and allocated again, so Esker does not change it. \
             It still has `deploy_hostname` or `deploy_tags`, which its new user should change \
             in MAAS.",
        ),
        Standing::Hidden => {
            let id = instance["id"].as_str()?;
            return Some(Diagnostic::warning(format!(
                "The machine {id} has been deleted, or belongs to another user"
            )));
        }
    };
    Some(Diagnostic::warning(format!("The machine {}", machine.describe())).detail(consequence))
}
