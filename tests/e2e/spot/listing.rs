//! `esker query`.

use serde_json::json;

use super::{CLOUDSPACES, Cluster, cloudspace, requests, small_pool, start};

const TYPES: &str = "spot_cloudspace spot_spotnodepool spot_ondemandnodepool";

/// With these, each collection has more than the two objects of a page.
const OTHERS: &str = r#"
    resource spot_cloudspace other {
      count           = 2
      name            = "other-${count.index}"
      region          = "uk-lon-1"
      hacontrol_plane = true
      cni             = "cilium"
    }
    resource spot_spotnodepool other {
      count                = 2
      cloudspace_name      = spot_cloudspace.other[count.index].name
      server_class         = "gp.vs1.medium-lon"
      bid_price            = 0.025
      desired_server_count = count.index == 0 ? 2 : null
      autoscaling          = count.index == 0 ? null : { min_nodes = 1, max_nodes = 3 }
      labels               = { team = "web" }
    }
    resource spot_ondemandnodepool other {
      count                = 2
      cloudspace_name      = spot_cloudspace.other[count.index].name
      server_class         = "gp.vs1.medium-lon"
      desired_server_count = 2
    }
"#;

const ON_DEMAND: &str = r#"
    resource spot_ondemandnodepool a {
      cloudspace_name      = spot_cloudspace.a.name
      server_class         = "gp.vs1.medium-lon"
      desired_server_count = 1
    }
"#;

#[test]
fn every_page_is_listed_and_the_rest_is_imported_with_no_change() {
    let managed = cloudspace("") + &small_pool("depends_on = [spot_cloudspace.a]") + ON_DEMAND;
    let (spot, project) = start(&format!("{managed}{OTHERS}"));
    project.apply("");
    project.run(&format!("state rm {}.other", TYPES.replace(' ', ".other "))).success();
    project.write("main.tf", managed);

    spot.take_requests();
    project.run(&format!("query {TYPES}")).success().says(&[
        "name=a a managed as spot_cloudspace.a",
        "a/gp.vs1.medium-lon managed as spot_spotnodepool.a",
        "a/gp.vs1.medium-lon managed as spot_ondemandnodepool.a",
        "name=other-1 other-1 unmanaged",
        "3 managed, 6 unmanaged",
    ]);
    assert_eq!(requests(&spot, ["continue="]), [3]);

    project.run(&format!("query -generate-config-out=new.tf {TYPES}")).success();
    project.run("plan").success().says(&["6 to import, 0 to add, 0 to change, 0 to destroy"]);
    project.apply("");
    project.run(&format!("query {TYPES}")).success().says(&["9 managed, 0 unmanaged"]);

    let deleting = json!({ "metadata": { "deletionTimestamp": "2026-01-02T03:04:05Z" } });
    spot.edit(CLOUDSPACES, "other-1", &deleting);
    project.run("query spot_cloudspace").success().says(&["other-0"]).never_says("other-1");
}
