//! What `validate` refuses, and what it lets pass.

use super::*;

fn named(name: &str) -> String {
    cloudspace("").replace("\"a\"", &format!("{name:?}"))
}

fn scaling(bounds: &str) -> String {
    pool(&format!("bid_price = 0.01\nautoscaling = {{ {bounds} }}"))
}

fn filter(ty: &str, name: &str, value: &str) -> String {
    format!("data spot_{ty} a {{ filters = [{{ name = {name:?}, values = [{value}] }}] }}")
}

fn webhook(path: &str) -> String {
    cloudspace(&format!("preemption_webhook = \"http://{path}\""))
}

#[test]
fn each_validator_refuses_with_the_attributes_name() {
    let on_demand = |more| pool(more).replace("spotnode", "ondemandnode");
    let cases = [
        (named(""), "`name` must have between 1 and 63"),
        (named(&"a".repeat(64)), "`name` must have between 1 and 63"),
        (named("a-"), "`name` must match"),
        (named("a_b").replace("name", "cloudspace_name"), "`cloudspace_name` must match"),
        (cloudspace("").replace("\"a\"", "null"), "At least one of `name` and `cloudspace_name`"),
        (cloudspace(r#"cloudspace_name = "b""#), "must be the same"),
        (webhook(""), "`preemption_webhook` must match"),
        (webhook(&"a".repeat(249)), "between 1 and 255"),
        (webhook(&"é".repeat(125)), "at most 255 bytes"),
        (cloudspace(r#"deployment_type = "gen1""#), "`deployment_type` must be"),
        (cloudspace(r#"cni = "Calico""#), "`cni` must be one of"),
        (cloudspace(r#"timeouts = { create = "10" }"#), "`timeouts.create` must be a duration"),
        (cloudspace(r#"timeouts = { create = "-1m" }"#), "`timeouts.create` must be a duration"),
        (small_pool("").replace("\"a\"", "\"a.b\""), "`cloudspace_name` must match"),
        (pool("bid_price = 0"), "`bid_price` must be at least 0.001"),
        (pool("bid_price = 0.0125"), "`bid_price` must have at most 3 digits"),
        (pool("bid_price = 1\ndesired_server_count = 0"), "must be at least 1"),
        (pool("bid_price = 1\ndesired_server_count = 1.5"), "must be a whole number"),
        (small_pool("autoscaling = { min_nodes = 1, max_nodes = 1 }"), "cannot be set with"),
        (scaling(""), "`autoscaling` also requires"),
        (scaling("min_nodes = 1"), "`autoscaling` also requires"),
        (scaling("min_nodes = 0, max_nodes = 1"), "`autoscaling.min_nodes` must be at least 1"),
        (scaling("min_nodes = 3, max_nodes = 2"), "they are 3 and 2"),
        (
            small_pool(r#"taints = [{ key = "k", effect = "No" }]"#),
            "`taints[0].effect` must be one",
        ),
        (small_pool("taints = [null]"), "`taints` must not contain null"),
        (on_demand(""), "desired_server_count"),
        (on_demand("desired_server_count = 0"), "`desired_server_count` must be at least 1"),
        ("data spot_cloudspace a {}".into(), "At least one of"),
        ("data spot_kubeconfig a {}".into(), "At least one of"),
        ("data spot_spotnodepool a {}".into(), "At least one of"),
        ("data spot_ondemandnodepool a {}".into(), "`name` must be set"),
        (r#"data spot_kubeconfig a { cloudspace_name = "-" }"#.into(), "must match"),
        (filter("regions", "tags:a", r#""b""#), "`filters[0].name` must be one of"),
        (filter("serverclasses", "resources.memory", r#"">8Gi""#), "\">8Gi\" is not a number"),
        (filter("serverclasses", "resources.cpu", r#""4GB""#), "\"4GB\" is not a number"),
        (filter("serverclasses", "status.capacity", r#""<inf""#), "is not a number"),
    ];
    let (spot, project) = start("");
    for (hcl, phrase) in cases {
        project.write("main.tf", hcl);
        project.run("validate").error(&[phrase]);
    }
    assert_eq!(spot.take_requests().len(), 0);
}

#[test]
fn limits_and_unknown_values_pass() {
    let cases = [
        named(&"a".repeat(63)),
        cloudspace("cloudspace_name = \"a\"\ntimeouts = { create = \"1.5h30m\" }"),
        cloudspace("cloudspace_name = var.unknown"),
        webhook(&"a".repeat(248)),
        pool("bid_price = 0.001"),
        pool("bid_price = 0.0100"),
        scaling("min_nodes = 2, max_nodes = 2"),
        scaling("min_nodes = var.unknown, max_nodes = 1"),
        filter("serverclasses", "resources.cpu", "var.unknown"),
    ];
    let (_spot, project) = start("variable unknown {}");
    for hcl in cases {
        project.write("case.tf", hcl);
        project.run("validate").success().never_says("Warning");
    }
}

#[test]
fn capitals_and_a_deprecated_setting_warn() {
    let (_spot, project) =
        start(&cloudspace(r#"deployment_type = "gen2""#).replace("\"a\"", "\"A\""));
    project
        .run("validate")
        .success()
        .says(&["no uppercase letters", "`deployment_type` is deprecated"]);
}
