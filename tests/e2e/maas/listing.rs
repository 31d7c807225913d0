//! `esker query`.

use esker_simulator::maas::Status;

use super::Site;

#[test]
fn the_users_deployed_machines_are_listed_and_imported_with_no_change() {
    let site = Site::new("deploy_hostname = \"web\"");
    site.project.apply("");
    let hand_out = |number: usize, user: &str, status: Status| {
        site.server.with(|maas| {
            let machine = &mut maas.machines[number - 1];
            machine.allocate(user);
            (machine.status, machine.series) = (status, "noble".into());
        });
    };
    hand_out(2, "user", Status::Deployed);
    hand_out(3, "admin", Status::Allocated);
    let query = || site.project.run("query maas_instance").success();
    query().says(&["id=sys001 web managed as maas_instance.web", "1 managed, 0 unmanaged"]);

    hand_out(3, "admin", Status::Deployed);
    query().says(&["id=sys003 node-3 unmanaged", "1 managed, 1 unmanaged"]);
    site.writes();
    site.project.run("query -generate-config-out=new.tf maas_instance").success();
    site.project.run("plan").success().says(&["1 to import, 0 to add, 0 to change, 0 to destroy"]);
    site.project.apply("");
    query().says(&["managed as maas_instance.node_3", "2 managed, 0 unmanaged"]);
    assert_eq!(site.writes(), [""; 0]);
}
