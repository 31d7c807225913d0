//! The JSON of other engines' plans. `fixtures/review` says how it was made.

use insta::assert_snapshot;

use super::masked;
use crate::project::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/review");

#[test]
fn the_peers_plans_read_alike_and_their_chains_end_where_the_json_does() {
    let project = Project::empty();
    let [tofu, terraform] =
        ["tofu", "terraform"].map(|peer| project.review(&format!("{FIXTURES}/{peer}.json")));
    assert_eq!(tofu, terraform);
    assert!(!tofu.contains("hunter"));
    assert_snapshot!(
        tofu + &masked(
            &project.run(&format!("why 'terraform_data.pool[0]' {FIXTURES}/tofu.json")).success()
        )
    );
    project.run(&format!("review {FIXTURES}/tofu.json -fail-on=destroy")).exits(3);
}

#[test]
fn json_as_powershell_saves_it_is_read() {
    let (project, text) =
        (Project::empty(), std::fs::read_to_string(format!("{FIXTURES}/tofu.json")).unwrap());
    project.write("plain.json", &text);
    project.write(
        "wide.json",
        format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(project.review("wide.json"), project.review("plain.json"));
}

#[test]
fn other_files_get_an_error_that_quotes_nothing() {
    let project = Project::empty();
    for (content, phrase) in [
        ("PK\x03\x04", "show -json"),
        ("{\"version\": 4}", "JSON, but not a plan"),
        ("{\"format_version\": \"2.0\", \"planned_values\": {}}", "format_version"),
        ("{\"resource_changes\": \"hunter2\"}", "line 1"),
        (
            "{\"format_version\": \"1.2\", \"planned_values\": {}, \"errored\": true}",
            "Planning failed",
        ),
    ] {
        project.write("given", content);
        project
            .run("review given")
            .exits(1)
            .says(&["The review failed", phrase])
            .never_says("hunter2");
    }
}
