//! The twin's record on the chain, which only an apply may change.

use super::{Site, everything, network};

const OTHERS: &str = "relay.example.com_relay.02.example.com";

fn set_relays(site: &Site, relays: &str) {
    site.grid.with(|world| world.set_record(42, Some(relays), world.record(42).1));
}

#[test]
fn no_plan_review_or_import_writes_anything() {
    let site = Site::applied(&(everything() + "resource \"threefold_scheduler\" \"s\" {}\n"));
    site.project.write(".gitignore", "esker.db*\n");
    for line in ["init -b main", "add --all", "commit -m base", "switch -c change"] {
        site.project.git(line);
    }
    let (gateway, contracts) =
        (site.stored("gateway_fqdn")["contract_id"].take(), site.contracts());
    let assert_writes_nothing = || {
        site.take_writes();
        for command in [
            "plan",
            "plan -refresh=false",
            "plan -refresh-only",
            "plan -destroy",
            "review -base=main",
        ] {
            site.project.run(command).success();
        }
        assert_eq!(site.take_writes(), [""; 0]);
    };
    assert_writes_nothing();

    set_relays(&site, OTHERS);
    site.project.assert_no_changes("");
    site.project.run("state rm threefold_gateway_fqdn.www").success();
    site.project.run(&format!("import threefold_gateway_fqdn.www {gateway}")).success();
    assert_eq!(site.take_writes(), [""; 0]);

    site.configure(&site.project.read("main.tf").replace("size = 1 ", "size = 2 "));
    site.grid.with(|world| {
        world.node(11).set_state("web", "error");
        world.node(11).set_state("job", "deleted");
        world.cancel(contracts[1]);
    });
    assert_writes_nothing();
    site.grid.with(|world| world.set_record(42, None, None));
    assert_writes_nothing();
}

#[test]
fn an_apply_adds_its_relay_and_keeps_the_others() {
    let site = Site::new(&network("11", ""));
    set_relays(&site, OTHERS);
    site.change(&["network create"]);
    let relays = || site.grid.with(|world| world.record(42).0.unwrap());
    assert_eq!(relays(), format!("{OTHERS}_127.0.0.1"));

    site.take_writes();
    site.configure(&network("11, 12", "")).project.apply("");
    assert!(!site.take_writes().contains(&"update_twin".into()));
    set_relays(&site, OTHERS);
    site.destroy();
    assert_eq!(relays(), OTHERS);
}

#[test]
fn a_record_that_keeps_nodes_from_answering_is_completed_by_a_planned_update() {
    let site = Site::applied(&network("11", ""));
    let (whole, before) = (site.grid.with(|world| world.record(42)), site.stored("network"));
    let anothers = site.grid.with(|world| world.record(111).1);
    site.settings("rmb_timeout = \"3\"");
    site.grid.with(|world| world.node(11).is_on_this_relay = false);
    for (relays, key, words) in [
        (None, whole.1.clone(), "is missing the relay in use"),
        (Some("127.0.0.1"), None, "is missing the mnemonic's encryption key"),
        (Some("127.0.0.1"), anothers, "is missing the mnemonic's encryption key"),
    ] {
        site.grid.with(|world| world.set_record(42, relays, key));
        site.take_writes();
        site.project.run("plan -out=saved.plan -detailed-exitcode").exits(2).says(&[words]);
        assert_eq!(site.take_writes(), [""; 0]);
        site.project.run("apply saved.plan").success();
        assert_eq!(site.take_writes(), ["update_twin"]);
        assert_eq!(site.grid.with(|world| world.record(42)), whole);
        site.project.assert_no_changes("-refresh=false");
    }
    assert_eq!(site.stored("network"), before);
    site.assert_accounted_for();

    site.grid.with(|world| world.set_record(42, None, None));
    site.project.run("state rm threefold_network.net").success();
    let import = format!("import threefold_network.net {}", site.contracts()[0]);
    site.project.run(&import).error(&["encryption key", "a new `threefold_scheduler`"]);
    site.project.write("more.tf", "resource \"threefold_scheduler\" \"s\" {}");
    site.project.apply("-target=threefold_scheduler.s");
    site.project.run(&import).success();
    site.project.assert_no_changes("");
}
