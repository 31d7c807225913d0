//! No failure leaves a machine allocated and unrecorded.

use std::time::Duration;

use esker_simulator::maas::{Status, USER_KEY};
use esker_simulator::{Fault, Response};

use super::{Site, instance};

const BUSY: &str = "deploy_hostname = \"web\"\ndeploy_tags = [\"web\"]";
const CREATE_STEPS: [&str; 7] = [
    "POST op=allocate",
    "PUT machines/",
    "GET tags/web",
    "POST tags/",
    "POST op=update_nodes",
    "POST op=deploy",
    "GET machines/sys",
];

fn each_step(steps: &[&str], fault: &Fault, times: usize, check: impl Fn(&Site, &str) + Sync) {
    std::thread::scope(|scope| {
        for step in steps {
            scope.spawn(|| {
                let site = Site::new(&format!("{BUSY}\ntimeouts {{ create = \"5s\" }}"));
                site.server.inject(step, times, fault.clone());
                check(&site, step);
                site.assert_converges();
            });
        }
    });
}

#[test]
fn a_busy_server_is_waited_for_at_every_step() {
    for status in [409, 429, 503] {
        let busy = Fault::Refuse(Response::text(status, "busy").header("Retry-After", 0));
        each_step(&CREATE_STEPS, &busy, 2, |site, step| {
            site.project.apply("");
            assert_eq!(site.server.clear_faults(), 0, "{step}");
        });
    }
}

#[test]
fn a_lost_answer_is_made_up_for_at_every_step() {
    for fault in [Fault::DropAnswer, Fault::Garble(Response::text(502, "Bad Gateway"))] {
        each_step(&CREATE_STEPS, &fault, 1, |site, step| {
            site.project.apply("");
            let once = |call| site.writes().iter().filter(|it| it.contains(call)).count() <= 1;
            assert!(
                once(if step.contains("allocate") { "op=allocate" } else { "op=deploy" }),
                "{step}"
            );
        });
    }
}

#[test]
fn a_failure_before_the_deploy_releases_the_machine_unerased() {
    for fault in [Fault::DropRequest, Fault::Refuse(Response::text(500, "the database is down"))] {
        each_step(&CREATE_STEPS[1..6], &fault, 4, |site, step| {
            let (method, _) = step.split_once(' ').unwrap();
            site.project.run("apply -auto-approve").error(&["maas_instance.web", "MAAS", method]);
            assert_eq!((site.in_use(), site.machine(1).erasures), (vec![], vec!["none"]), "{step}");
            assert!(site.stored().is_null(), "{step}");
        });
    }
}

#[test]
fn a_refusal_is_reported_in_the_services_words() {
    let site = Site::new("distro_series = \"warty\"");
    site.project.run("apply -auto-approve").error(&[
        "400",
        "op=deploy",
        "distro_series: 'warty' is no known series.",
    ]);
    site.configure("cpu_count = 999");
    site.project.run("apply -auto-approve").error(&["409", "op=allocate", "No available machine"]);
    assert!(site.stored().is_null() && site.in_use().is_empty());

    let site = Site::with_key(&instance(BUSY), USER_KEY);
    site.project.run("apply -auto-approve").error(&["403", "PUT"]);
    assert!(site.stored().is_null() && site.in_use().is_empty());
}

#[test]
fn a_failed_cleanup_reports_both_errors_and_keeps_the_machine() {
    let site = Site::new(BUSY);
    site.server.inject("POST op=deploy", 1, Fault::Refuse(Response::text(503, "no free address")));
    site.server.inject("POST op=release", 1, Fault::Refuse(Response::text(403, "it is locked")));
    site.project.run("apply -auto-approve").error(&["no free address", "it is locked"]);
    assert_eq!(
        (&site.stored()["values"]["id"], &site.stored()["tainted"]),
        (&"sys001".into(), &true.into())
    );
    site.assert_converges();
}

#[test]
fn an_allocation_that_nobody_saw_is_found_later() {
    let site = Site::new(BUSY);
    site.server.inject("POST op=allocate", 1, Fault::DropAnswer);
    site.server.inject("GET agent_name", 99, Fault::DropRequest);
    site.project.run("apply -auto-approve").error(&["may have been allocated"]);
    assert_eq!(site.in_use(), [Status::Allocated]);
    site.assert_converges();
}

#[test]
fn a_kill_during_the_allocation_loses_no_machine() {
    let site = Site::new(BUSY);
    site.server.inject("POST op=allocate", 1, Fault::Delay(Duration::from_secs(60)));
    let mut child = site.project.command("apply -auto-approve").spawn().unwrap();
    let is_allocated = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !site.in_use().is_empty()
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(is_allocated);
    site.project.run("plan").success().says(&["interrupted", "sys001", "tainted"]);
    site.assert_converges();
}

#[test]
fn a_failed_deploy_stays_for_inspection() {
    let site = Site::new(BUSY);
    site.server.with(|maas| maas.next_deploy_failure = Some("the disk is too small".into()));
    site.project
        .run("apply -auto-approve")
        .error(&["sys001 is Failed deployment: the disk is too small"]);
    assert_eq!(
        (site.in_use(), &site.stored()["tainted"]),
        (vec![Status::FailedDeployment], &true.into())
    );
    site.assert_converges();
}

#[test]
fn a_deploy_that_takes_too_long_is_recorded() {
    let site = Site::new("timeouts { create = \"50ms\" }");
    site.server.with(|maas| maas.looks_per_step = u32::MAX);
    site.project.run("apply -auto-approve").error(&["sys001 is Deploying", "`timeouts`"]);
    site.server.with(|maas| maas.looks_per_step = 0);
    site.configure("");
    site.assert_converges();
}

#[test]
fn an_outage_does_not_end_the_wait_for_a_deploy() {
    let site = Site::new("");
    site.server.inject(
        "GET machines/sys",
        6,
        Fault::Refuse(Response::text(503, "restarting").header("Retry-After", 0)),
    );
    site.project.apply("");
    assert_eq!(site.server.clear_faults(), 0);
}

#[test]
fn a_server_that_cannot_be_read_is_never_taken_for_a_deletion() {
    let site = Site::new("");
    site.project.apply("");
    for fault in [
        Fault::DropRequest,
        Fault::Refuse(Response::text(404, "no such site")),
        Fault::Garble(Response::text(200, "<html>")),
    ] {
        site.server.inject("*", 99, fault);
        site.project.run("plan").error(&["maas_instance.web", "GET"]);
        site.server.clear_faults();
    }
}

#[test]
fn a_release_is_sent_again_only_if_it_did_nothing() {
    for fault in [Fault::DropAnswer, Fault::DropRequest] {
        let site = Site::new("");
        site.project.apply("");
        site.server.inject("POST op=release", 1, fault);
        site.project.run("destroy -auto-approve").success();
        assert_eq!((site.in_use(), site.machine(1).erasures), (vec![], vec!["full"]));
    }
}

#[test]
fn a_failed_erase_keeps_the_machine_in_the_state() {
    let site = Site::new("");
    site.project.apply("");
    site.server.with(|maas| maas.next_erase_fails = true);
    site.project.run("destroy -auto-approve").error(&["sys001 is Failed disk erasing"]);
    site.project.run("destroy -auto-approve").success().says(&["1 destroyed"]);
    assert_eq!(site.in_use(), []);
}

#[test]
fn an_answer_that_never_comes_is_a_time_out() {
    let site = Site::new("");
    site.project.apply("");
    site.server.inject("GET", 99, Fault::Delay(Duration::from_secs(60)));
    let mut plan = site.project.command("plan");
    site.project.finish(plan.env("ESKER_HTTP_TIMEOUT", "0.2")).error(&["MAAS", "GET"]);
    site.project.finish(plan.env("ESKER_HTTP_TIMEOUT", "soon")).error(&["ESKER_HTTP_TIMEOUT"]);
}

#[test]
fn requests_go_through_the_proxy_that_the_environment_names() {
    // The simulator stands in for the proxy, and nothing listens at the address behind it.
    // That address is this machine too, but is not loopback, which no proxy serves.
    let site = Site::new("");
    let mut apply = site.project.command("apply -auto-approve");
    apply.env("MAAS_API_URL", "http://0.0.0.0:1/MAAS").env("HTTP_PROXY", site.server.url());
    site.project.finish(&mut apply).success();
    assert_eq!(site.server.take_requests()[0].header("Host"), Some("0.0.0.0:1"));
    site.project.finish(apply.env("NO_PROXY", "0.0.0.0")).error(&["Cannot reach MAAS"]);
}
