//! Machines that are released or marked broken outside of Esker.

use std::time::Duration;

use esker_simulator::Fault;
use esker_simulator::maas::{Machine, Status};

use super::Site;
use crate::read_only::assert_plans_only_read;

const PINNED: &str = "hostname = \"node-1\"\ndeploy_hostname = \"db\"\ndeploy_tags = [\"db\"]";

/// Deploys the first machine, and then changes it behind Esker's back.
fn deployed_then(arguments: &str, change: impl FnOnce(&mut Machine)) -> Site {
    let site = Site::new(arguments);
    site.project.apply("");
    site.server.with(|maas| change(&mut maas.machines[0]));
    site.writes();
    site
}

#[test]
fn a_released_machine_gets_its_name_back_before_it_is_deployed_again() {
    let releases: [fn(&mut Machine); 3] = [
        Machine::make_ready,
        |machine| machine.begin(Status::Releasing, 20),
        |machine| machine.begin(Status::DiskErasing, 20),
    ];
    for release in releases {
        let site = deployed_then(PINNED, release);
        site.project.run("plan").success().says(&["sys001 is", "has been released", "1 to add"]);
        site.assert_converges();
        assert_eq!(site.machine(1).erasures, ["full"]);
    }
}

#[test]
fn a_new_instance_does_not_take_a_released_machine_before_it_has_its_name_back() {
    let site = deployed_then(PINNED, Machine::make_ready);
    site.project.write("more.tf", "resource maas_instance other {}");
    site.server.inject("POST op=update_nodes", 1, Fault::Delay(Duration::from_millis(300)));
    site.project.apply("").says(&["2 added"]);
    site.project.assert_no_changes("");
    assert_eq!((site.machine(1).hostname, site.machine(2).status), ("db".into(), Status::Deployed));
}

#[test]
fn a_destroy_cleans_a_released_machine_and_does_not_release_it() {
    for options in ["", "-refresh=false"] {
        let site = deployed_then(PINNED, Machine::make_ready);
        site.project.run(&format!("destroy -auto-approve {options}")).success();
        assert_eq!(
            site.writes(),
            ["POST tags/db/?op=update_nodes remove=sys001", "PUT machines/sys001/ hostname=node-1"]
        );
    }
}

#[test]
fn a_released_machine_that_someone_has_renamed_keeps_that_name() {
    let site = deployed_then("deploy_hostname = \"db\"", |machine| {
        machine.make_ready();
        machine.hostname = "spare".into();
    });
    assert_eq!(site.actions(""), "[create]");
    site.project.run("destroy -auto-approve -refresh=false").success();
    assert_eq!(site.writes(), [""; 0]);
}

#[test]
fn a_machine_that_is_allocated_again_is_reported_and_left_alone() {
    for owner in ["admin", "user"] {
        let site = deployed_then(PINNED, |machine| {
            machine.make_ready();
            machine.allocate(owner);
        });
        site.project.run("plan").success().says(&["sys001 is Allocated", "allocated again"]);
        site.project.run("destroy -auto-approve -refresh=false").success();
        assert_eq!(site.writes(), [""; 0]);
    }
}

/// Releases the machine, and deploys it for someone who has the same key.
fn use_again(machine: &mut Machine) {
    machine.make_ready();
    machine.events.extend(["Node changed status"; 1500]);
    machine.allocate("admin");
    (machine.status, machine.is_powered, machine.series) = (Status::Deployed, true, "noble".into());
}

#[test]
fn a_machine_that_breaks_in_its_next_use_is_left_alone() {
    for (is_powered, is_fixed) in [(true, false), (true, true), (false, true)] {
        let site = deployed_then(PINNED, |machine| {
            use_again(machine);
            machine.is_powered = is_powered;
            machine.mark_broken("");
            if is_fixed {
                machine.mark_fixed();
            }
        });
        site.project.run("plan").success().says(&["allocated again"]);
        site.project.run("destroy -auto-approve -refresh=false").success();
        assert_eq!(site.writes(), [""; 0]);
    }
}

#[test]
fn an_imported_machine_is_left_alone_in_its_next_use() {
    let site = Site::new("");
    site.server.with(|maas| use_again(&mut maas.machines[0]));
    site.project.run("import maas_instance.web sys001").success();
    site.project.run("plan").success().never_says("allocated again");
    site.server.with(|maas| use_again(&mut maas.machines[0]));
    site.project.run("destroy -auto-approve -refresh=false").success();
    assert_eq!(site.writes(), [""; 0]);
}

#[test]
fn a_machine_that_is_marked_broken_and_fixed_is_not_deployed_twice() {
    for is_powered in [true, false] {
        let site = deployed_then(PINNED, |machine| {
            machine.is_powered = is_powered;
            machine.mark_broken("a fan has stopped");
        });
        site.project.apply("").says(&["sys001 is Broken: a fan has stopped", "0 added"]);
        assert_eq!(site.stored()["values"]["status"], 8);
        site.server.with(|maas| maas.machines[0].mark_fixed());
        site.project.apply("").never_says("Warning");
        assert_eq!((site.writes(), &site.stored()["values"]["status"]), (vec![], &6.into()));
        site.assert_converges();
    }
}

#[test]
fn the_replacement_of_a_broken_machine_is_another_with_its_name() {
    for (is_powered, status) in [(true, Status::Ready), (false, Status::Broken)] {
        let site = deployed_then("deploy_hostname = \"db\"", |machine| {
            machine.is_powered = is_powered;
            machine.mark_broken("");
        });
        site.project.apply("-replace=maas_instance.web");
        assert_eq!((site.machine(1).hostname, site.machine(1).status), ("node-1".into(), status));
        assert_eq!(site.machine(2).hostname, "db");
    }
}

/// Every request is signed with the key, so there is no sign-in call to leave out.
#[test]
fn a_plan_or_a_review_writes_nothing() {
    let site =
        Site::new("count = 2\ndeploy_hostname = \"db${count.index}\"\ndeploy_tags = [\"db\"]");
    site.project.apply("");
    site.server.with(|maas| {
        maas.machines[0].make_ready();
        maas.machines[1].mark_broken("");
        (maas.machines[2].status, maas.machines[2].owner) =
            (Status::Deployed, Some("admin".into()));
    });
    let more = r#"
        data "maas_machines" "all" {}
        resource "maas_instance" "new" { deploy_tags = ["new"] }
        resource "maas_instance" "old" {}
        import {
          to = maas_instance.old
          id = "sys003"
        }"#;
    site.project.write("more.tf", more);
    assert_plans_only_read(&site.project, &site.server, &[]);
}
