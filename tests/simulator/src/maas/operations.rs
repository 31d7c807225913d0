//! What each call does.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::{Form, Handled, Maas, Machine, Status, User, forbidden, invalid, not_found, ok, tag};
use crate::Response;

const CONSTRAINTS: [&str; 7] = ["arch", "cpu_count", "mem", "tags", "not_tags", "zone", "pool"];
const SERIES: [&str; 2] = ["jammy", "noble"];
const KERNELS: [&str; 3] = ["ga-22.04", "hwe-22.04", "ga-24.04"];

impl Maas {
    pub(super) fn list(&self, user: User, filters: &Form) -> Handled {
        filters.only(&[&CONSTRAINTS[..], &["id", "hostname", "agent_name"]].concat())?;
        let fits = self.constraints(filters)?;
        let listed = self.machines.iter().filter(|machine| {
            user.may_see(machine)
                && fits(machine)
                && filters.admits("id", &machine.system_id)
                && filters.admits("hostname", &machine.hostname)
                && filters.admits("agent_name", &machine.agent_name)
        });
        Ok(ok(listed.map(Machine::to_json).collect()))
    }

    /// Checks the fields that a list and an allocation share, and gives their test of a machine.
    fn constraints<'a>(&self, form: &'a Form) -> Handled<impl Fn(&Machine) -> bool + use<'a>> {
        let least = |name| {
            form.get(name)
                .unwrap_or("0")
                .parse::<u64>()
                .map_err(|_| invalid(name, "Give a number."))
        };
        let (cpu_count, memory) = (least("cpu_count")?, least("mem")?);
        if let Some(tag) = form.all("tags").find(|tag| !self.tags.contains(*tag)) {
            return Err(invalid("tags", &format!("There is no tag '{tag}'.")));
        }
        if !self.machines.iter().any(|machine| form.admits("zone", &machine.zone)) {
            return Err(invalid("zone", "There is no such zone."));
        }
        if !self.machines.iter().any(|machine| form.admits("pool", &machine.pool)) {
            return Err(invalid("pool", "There is no such pool."));
        }
        if form.get("arch").is_some_and(|arch| !["amd64", "amd64/generic"].contains(&arch)) {
            return Err(invalid("arch", "There is no such architecture."));
        }
        Ok(move |machine: &Machine| {
            form.admits("zone", &machine.zone)
                && form.admits("pool", &machine.pool)
                && machine.cpu_count >= cpu_count
                && machine.memory >= memory
                && form.all("tags").all(|tag| machine.tags.contains(tag))
                && !form.all("not_tags").any(|tag| machine.tags.contains(tag))
        })
    }

    pub(super) fn events(&self, filters: &Form) -> Handled {
        filters.only(&["op", "id", "level", "limit", "after"])?;
        let number = |name| {
            let parsed = filters.get(name).map(str::parse::<usize>).transpose();
            parsed.map_err(|_| invalid(name, "Give a number."))
        };
        let (limit, after) = (number("limit")?.unwrap_or(100), number("after")?);
        if limit > 1000 {
            return Err(Response::text(400, "That is more events than the limit."));
        }
        let machines = self.machines.iter().filter(|it| filters.admits("id", &it.system_id));
        let mut log: Vec<_> = machines.flat_map(Machine::log).collect();
        log.retain(|(id, _)| filters.get("level") == Some("DEBUG") && Some(*id) > after);
        log.sort_by_key(|(id, _)| *id);
        if after.is_some() {
            log.truncate(limit);
        }
        let events: Vec<_> = log.into_iter().rev().take(limit).map(|(_, event)| event).collect();
        Ok(ok(json!({"count": events.len(), "events": events})))
    }

    pub(super) fn look(&mut self, user: User, id: &str) -> Handled {
        let looks_per_step = self.looks_per_step;
        let machine = self.machine(user, id)?;
        machine.advance(looks_per_step);
        Ok(ok(machine.to_json()))
    }

    pub(super) fn rename(&mut self, user: User, id: &str, form: &Form) -> Handled {
        user.must_be_admin().and(form.only(&["hostname"]))?;
        let name = form.get("hostname").unwrap_or_default();
        if !is_word(name, "-.") || name.starts_with('-') || name.ends_with('-') {
            return Err(invalid("hostname", "That is no host name."));
        }
        if self.machines.iter().any(|machine| machine.hostname == name && machine.system_id != id) {
            return Err(invalid("hostname", "A node with this name exists."));
        }
        let machine = self.machine(user, id)?;
        machine.hostname = name.to_owned();
        Ok(ok(machine.to_json()))
    }

    pub(super) fn allocate(&mut self, user: User, form: &Form) -> Handled {
        form.only(&[&CONSTRAINTS[..], &["name", "system_id", "agent_name"]].concat())?;
        let fits = self.constraints(form)?;
        let free = self.machines.iter_mut().find(|machine| {
            machine.status == Status::Ready
                && form.admits("name", &machine.hostname)
                && form.admits("system_id", &machine.system_id)
                && fits(machine)
        });
        let machine = free
            .ok_or_else(|| Response::text(409, "No available machine matches the constraints."))?;
        machine.allocate(user.name);
        machine.agent_name = form.get("agent_name").unwrap_or_default().into();
        Ok(ok(machine.to_json()))
    }

    pub(super) fn deploy(&mut self, user: User, id: &str, form: &Form) -> Handled {
        form.only(&[
            "user_data",
            "distro_series",
            "hwe_kernel",
            "comment",
            "install_kvm",
            "install_rackd",
        ])?;
        if form.flag("install_rackd")? {
            return Err(Response::text(400, "Deploying a rack controller is no longer supported."));
        }
        if form.flag("install_kvm")? && self.is_version_4 {
            return Err(Response::text(400, "The parameter install_kvm is no longer supported."));
        }
        if form.flag("install_kvm")? && !user.is_admin {
            return Err(forbidden());
        }
        let series = form.get("distro_series").unwrap_or("noble").trim_start_matches("ubuntu/");
        if !SERIES.contains(&series) {
            return Err(invalid("distro_series", &format!("'{series}' is no known series.")));
        }
        if form.get("hwe_kernel").is_some_and(|kernel| !KERNELS.contains(&kernel)) {
            return Err(invalid("hwe_kernel", "There is no such kernel."));
        }
        let user_data = BASE64_STANDARD.decode(form.get("user_data").unwrap_or_default());
        let user_data = user_data.map_err(|_| invalid("user_data", "That is not base64."))?;
        let (looks, failure) = (self.looks_per_step, self.next_deploy_failure.take());
        let machine = self.machine(user, id)?;
        // A machine that is ready is allocated on the way, under no agent's name.
        if !matches!(machine.status, Status::Ready | Status::Allocated) {
            return Err(wrong_status(machine));
        }
        if machine.status == Status::Ready {
            machine.allocate(user.name);
        }
        machine.series = series.into();
        (machine.user_data, machine.failure) = (user_data, failure);
        machine.begin(Status::Deploying, looks);
        Ok(ok(machine.to_json()))
    }

    pub(super) fn release(&mut self, user: User, id: &str, form: &Form) -> Handled {
        form.only(&["erase", "secure_erase", "quick_erase"])?;
        let erasure =
            match (form.flag("erase")?, form.flag("secure_erase")?, form.flag("quick_erase")?) {
                (false, ..) => "none",
                (true, false, false) => "full",
                (true, true, false) => "secure",
                (true, false, true) => "quick",
                (true, true, true) => "secure+quick",
            };
        let (looks, fails) = (self.looks_per_step, std::mem::take(&mut self.next_erase_fails));
        let machine = self.machine(user, id)?;
        match machine.status {
            Status::Ready | Status::Releasing => {}
            Status::DiskErasing => return Err(wrong_status(machine)),
            _ => {
                machine.erasures.push(erasure);
                machine.failure = fails.then(|| "a disk does not answer".into());
                machine.begin(
                    if erasure == "none" { Status::Releasing } else { Status::DiskErasing },
                    looks,
                );
            }
        }
        Ok(ok(machine.to_json()))
    }

    pub(super) fn create_tag(&mut self, user: User, form: &Form) -> Handled {
        user.must_be_admin().and(form.only(&["name"]))?;
        let name = form
            .get("name")
            .filter(|name| is_word(name, "-_"))
            .ok_or_else(|| invalid("name", "That is no tag name."))?;
        if self.tags.insert(name.to_owned()) {
            Ok(tag(name))
        } else {
            Err(invalid("name", "A tag with this name exists."))
        }
    }

    pub(super) fn update_nodes(&mut self, user: User, tag: &str, form: &Form) -> Handled {
        user.must_be_admin().and(form.only(&["add", "remove"]))?;
        self.tags.get(tag).ok_or_else(not_found)?;
        for machine in &mut self.machines {
            if form.all("add").any(|id| id == machine.system_id) {
                machine.tags.insert(tag.to_owned());
            }
            if form.all("remove").any(|id| id == machine.system_id) {
                machine.tags.remove(tag);
            }
        }
        Ok(ok(json!({"added": form.all("add").count(), "removed": form.all("remove").count()})))
    }
}

fn wrong_status(machine: &Machine) -> Response {
    Response::text(
        409,
        format!("The machine cannot do that while it is {}.", machine.status.name()),
    )
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
