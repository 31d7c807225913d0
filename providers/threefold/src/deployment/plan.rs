//! Which changes to a deployment's lists a node can follow. Elements are paired by name. One whose
//! name is not known yet counts as new: if it proves not to be, the apply stops before it harms it.

use esker_provider::{Object, Plan, Result, Value};

use crate::contracts::Ledger;
use crate::machine;
use crate::values::{attr, differs, namesake};

const LISTS: [&str; 4] = ["disks", "zdbs", "vms", "qsfs"];
const SENT_WITH_A_VM: [&str; 7] =
    ["description", "flist", "entrypoint", "rootfs_size", "env_vars", "gpus", "mounts"];

struct Change<'a> {
    prior: &'a Object,
    planned: Object,
    ledger: &'a Ledger,
    node: u32,
}

pub(super) fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
    let change =
        Change { prior, planned: plan.planned().clone(), ledger, node: prior.get("node_id")? };
    for list in LISTS {
        let mut elements = change.planned[list].items().iter();
        if let Some(reason) = elements.find_map(|new| change.obstacle(list, new)) {
            plan.require_replace(list, reason)?;
        }
    }
    if change.public_ips().is_some_and(|count| ledger.public_ips.get(&change.node) != Some(&count))
    {
        plan.require_replace("vms", "A contract's number of public IPv4 addresses cannot change.")?;
    }
    if let Some(list) = change.last_failed_store() {
        plan.require_replace(
            list,
            "Every disk and 0-db has failed, and a node cannot restart them.",
        )?;
    }
    // An import learns the network from a VM. With no VM, nothing that is sent names the network.
    if prior["network_name"].is_null() && !change.planned["network_name"].is_null() {
        plan.keep_in_place("network_name")?;
        plan.set("ip_range", Value::UNKNOWN)?;
    }
    // A VM that is made again may find its network with another subnet.
    if prior["vms"].items().iter().any(|vm| change.place("vms", vm).is_none()) {
        plan.set("ip_range", Value::UNKNOWN)?;
    }
    for list in ["vms", "zdbs", "qsfs"] {
        let new = &change.planned[list];
        let results = new
            .items()
            .iter()
            .map(|new| change.results(list, new).cloned().unwrap_or(Value::UNKNOWN));
        let results = if new.is_unknown() { Value::UNKNOWN } else { Value::tuple(results) };
        plan.set(&format!("{list}_computed"), results)?;
    }
    Ok(())
}

impl Change<'_> {
    /// The place in a prior list of the element with this one's name, if the node has that.
    fn place(&self, list: &str, new: &Value) -> Option<usize> {
        let name = attr(new, "name").as_str()?;
        namesake(&self.prior[list], new).filter(|_| self.ledger.has(self.node, name))
    }

    /// If a repair would lose all of the deployment's data, the list that it would make a store of
    /// again. That is planned as a replacement, which `prevent_destroy` can stop.
    fn last_failed_store(&self) -> Option<&'static str> {
        let has_failed = |store: &Value| {
            attr(store, "name").as_str().is_some_and(|name| self.ledger.has_failed(self.node, name))
        };
        let lists = ["disks", "zdbs"];
        let have_all_failed =
            lists.iter().all(|list| self.prior[list].items().iter().all(has_failed));
        lists
            .into_iter()
            .find(|list| have_all_failed && self.planned[list].items().iter().any(has_failed))
    }

    fn results(&self, list: &str, new: &Value) -> Option<&Value> {
        let results =
            self.prior[&format!("{list}_computed")].items().get(self.place(list, new)?)?;
        // An update that was cut short may not have learnt them.
        (!results.is_null() && !results.items().iter().any(Value::is_null)).then_some(results)
    }

    fn public_ips(&self) -> Option<u32> {
        let vms = &self.planned["vms"];
        let flags = vms.items().iter().map(|vm| attr(vm, "public_ip"));
        let count =
            flags.map(|it| (!it.is_unknown()).then(|| u32::from(it.as_bool() == Some(true))));
        count.sum::<Option<u32>>().filter(|_| !vms.is_unknown())
    }

    fn stays_mounted(&self, disk: &Value) -> bool {
        let mut vms = self.planned["vms"].items().iter();
        vms.any(|vm| {
            self.place("vms", vm).is_some() && namesake(attr(vm, "mounts"), disk).is_some()
        })
    }

    /// Whether an output that a prior log has goes to another VM now.
    fn moves_a_log(&self, vm: &Value) -> bool {
        let old_logs = || self.prior["vms"].items().iter().flat_map(|it| attr(it, "zlogs").items());
        attr(vm, "zlogs").items().iter().any(|new| {
            let old = old_logs().find(|old| attr(old, "output") == attr(new, "output"));
            old.is_some_and(|old| differs(attr(old, "zmachine"), attr(new, "zmachine")))
        })
    }

    /// Why a node cannot get from what it has to this element.
    fn obstacle(&self, list: &str, new: &Value) -> Option<&'static str> {
        if LISTS.iter().any(|other| *other != list && self.place(other, new).is_some()) {
            return Some("A workload cannot change its kind while it keeps the same name.");
        }
        if list == "vms" && self.moves_a_log(new) {
            return Some("A log cannot move to another VM while it keeps the same `output`.");
        }
        let at = self.place(list, new)?;
        let old = &self.prior[list].items()[at];
        let sizes = attr(old, "size").as_i64().zip(attr(new, "size").as_i64());
        match list {
            "disks" | "zdbs" if sizes.is_none_or(|(old, new)| new < old) => {
                Some("A disk or a 0-db cannot shrink.")
            }
            "disks" if sizes.is_some_and(|(old, new)| new > old) && self.stays_mounted(new) => {
                Some(
                    "A disk cannot grow while a VM has it mounted. To keep the disk, rename the VM in the same change.",
                )
            }
            "zdbs" if differs(attr(old, "mode"), attr(new, "mode")) => {
                Some("A 0-db cannot change its mode.")
            }
            "vms" => {
                let results = self.prior["vms_computed"].items().get(at).unwrap_or(old);
                machine::changes(old, results, new, &SENT_WITH_A_VM).then_some(
                    "A VM cannot be changed in place. To keep the disks, rename the VM in the same change.",
                )
            }
            _ => None,
        }
    }
}
