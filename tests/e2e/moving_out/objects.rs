//! What goes along with the objects.

use serde_json::{Value as Json, json};

use super::{KEPT, LOCAL, MOVE, Roots};

#[test]
fn objects_move_between_all_kinds_of_state_and_stay_sensitive() {
    for kinds in [["", ""], ["", LOCAL], [LOCAL, ""], [LOCAL, LOCAL]] {
        let roots = Roots::new(kinds);
        let ids = roots.ids("app", "db");
        roots.app(MOVE).success().says(&["Successfully moved 1 object(s)."]);
        roots.assert_moved(&ids);
        roots.data("state show terraform_data.main[0]").success().never_says("hunter2");
        roots.data("state check").success();
    }
}

fn resource(module: &str, name: &str, provider: &str, instances: Json) -> Json {
    json!({
        "module": module, "mode": "managed", "type": "null_resource", "name": name,
        "provider": provider, "instances": instances,
    })
}

fn object(id: &str, dependencies: &[&str]) -> Json {
    json!({ "schema_version": 0, "attributes": { "id": id }, "dependencies": dependencies })
}

fn with_states(app: &[Json], data: &[Json]) -> Roots {
    let roots = Roots::unapplied([LOCAL, LOCAL]);
    for (name, resources) in [("app", app), ("data", data)] {
        let file = json!({ "version": 4, "serial": 1, "lineage": name, "resources": resources });
        roots.0.write(&format!("{name}/terraform.tfstate"), file.to_string());
        roots.0.write(&format!("{name}/main.tf"), KEPT);
    }
    roots
}

const NULL: &str = r#"provider["registry.opentofu.org/hashicorp/null"]"#;

#[test]
fn a_module_takes_its_deposed_objects_its_order_and_its_provider_along() {
    let mut deposed = object("old", &[]);
    deposed["deposed"] = "00ff00ff".into();
    let inner = format!("module.db.{NULL}.inner");
    let roots = with_states(
        &[
            resource("module.db", "disk", &inner, json!([object("disk", &[]), deposed])),
            resource("", "link", NULL, json!([object("link", &["module.db.null_resource.disk"])])),
            resource("module.db", "host", NULL, json!([object("host", &["null_resource.link"])])),
        ],
        &[resource(
            "",
            "link",
            &NULL.replace("opentofu.org", "terraform.io"),
            json!([object("other", &[])]),
        )],
    );
    roots.app("state mv -to=../data module.db module.store").success().says(&["depends on"]);
    assert_eq!(roots.app("state list").stdout, "null_resource.link\n");
    let state = roots.data("state pull").json();
    let [_, disk, host] = &state["resources"].as_array().unwrap()[..] else { panic!("{state}") };
    assert_eq!(disk["instances"][1]["deposed"], "00ff00ff");
    assert_eq!(
        disk["provider"],
        r#"module.store.provider["registry.terraform.io/hashicorp/null"].inner"#
    );
    // The `link` here is another object, but the order that went through the old one holds.
    assert_eq!(host["instances"][0]["dependencies"], json!(["module.store.null_resource.disk"]));
}

#[test]
fn only_the_very_same_object_counts_as_there_already() {
    let with = |attributes: Json| {
        [resource("", "a", NULL, json!([{ "schema_version": 0, "attributes": attributes }]))]
    };
    let ours = with(json!({ "id": "a", "triggers": { "zone": "north" } }));
    let command = "state mv -to=../data null_resource.a null_resource.a";
    let roots = with_states(&ours, &with(json!({ "id": "a", "triggers": { "zone": "south" } })));
    roots.app(command).error(&["already a resource instance at that address"]);
    roots.app("plan").success();

    let roots = with_states(&ours, &ours);
    roots.app(command).success();
    assert_eq!((roots.ids("app", "a"), roots.ids("data", "a")), (vec![], vec![json!("a")]));
}

#[test]
fn an_interrupted_operation_is_still_named_after_the_move() {
    let roots = with_states(&[resource("", "a", NULL, json!([object("a", &[])]))], &[]);
    let mut file: Json = serde_json::from_str(&roots.0.read("app/terraform.tfstate")).unwrap();
    file["esker_interrupted"] = json!([{ "address": "null_resource.a", "operation": "update" }]);
    roots.0.write("app/terraform.tfstate", file.to_string());
    roots.app("state mv -to=../data null_resource.a null_resource.b").success();
    assert_eq!(
        roots.data("state pull").json()["esker_interrupted"][0]["address"],
        "null_resource.b"
    );
    roots.app("state pull").never_says("esker_interrupted");
}
