//! What cannot be recorded: random results, files, programs and clocks.

use esker_value::Environment;
use serde_json::{Value as Json, json};

use crate::bench::{shown, sound};
use crate::*;

fn created(name: &str, config: Json, attribute: &str) -> String {
    resource(name).apply(config)[attribute].as_str().unwrap().to_owned()
}

#[test]
fn terraform_data_repeats_its_input() {
    let mut bench = resource("terraform_data");
    let id = bench.apply(json!({"input": [1, "a"]}))["id"].clone();
    let planned = bench.planned(json!({"input": ["?", "a"]}));
    assert_eq!(planned, json!({"id": id, "input": ["?", "a"], "output": "?"}));
    assert_eq!(bench.apply(json!({"input": 2})), json!({"id": id, "input": 2, "output": 2}));
    assert_eq!(bench.apply(json!({})), json!({"id": id}));
}

#[test]
fn a_string_has_its_minimums_and_only_allowed_characters() {
    let config = json!({"length": 9, "upper": false, "lower": false, "min_special": 4, "min_numeric": 5, "override_special": "é"});
    let result = created("random_string", config, "result");
    assert_eq!(result.matches('é').count(), 4);
    assert_eq!(result.matches(|it: char| it.is_ascii_digit()).count(), 5);
}

#[test]
fn generated_values_have_their_forms() {
    let id = resource("random_id").apply(json!({"byte_length": 8, "prefix": "p-"}));
    let number = u64::from_str_radix(&id["hex"].as_str().unwrap()[2..], 16).unwrap();
    assert_eq!(id["dec"], format!("p-{number}"));
    assert_eq!(created("random_bytes", json!({"length": 3}), "hex").len(), 6);
    assert_eq!(&created("random_uuid7", json!({}), "result")[14..15], "7");
    for length in 1..5 {
        let pet =
            created("random_pet", json!({"length": length, "prefix": "P", "separator": "."}), "id");
        assert!(pet.starts_with("P.") && pet.split('.').count() == length + 1, "{pet}");
    }
    let widest = json!({"min": i64::MIN, "max": i64::MAX, "seed": "s"});
    assert!(created("random_integer", widest, "id").parse::<i64>().is_ok());
}

#[test]
fn old_states_load_with_no_change() {
    let old = json!({"id": "none", "result": "abcd", "number": false});
    let config = json!({"length": 4, "numeric": false});
    let mut bench = resource("random_string");
    bench.load(1, old.clone()).unwrap();
    assert!(bench.is_settled(config.clone()));

    let mut bench = resource("random_password");
    let upgraded = bench.load(0, old).unwrap();
    assert!(bench.is_settled(config));
    assert!(upgraded["bcrypt_hash"].as_str().unwrap().starts_with("$2a$10$"));
    assert_eq!(bench.load(2, upgraded.clone()).unwrap(), upgraded);
}

#[test]
fn bad_arguments_are_refused() {
    for (name, config, words) in [
        ("random_string", json!({"length": 2, "min_upper": 3}), "sum of the minimums"),
        ("random_string", json!({"length": 2, "number": true, "numeric": false}), "must be equal"),
        ("random_password", json!({"length": 1e12}), "between 1 and 1048576"),
        (
            "random_password",
            json!({"length": 1, "numeric": false, "upper": false, "lower": false, "special": false}),
            "one kind",
        ),
        ("local_file", json!({"filename": "a"}), "Exactly one"),
        ("local_file", json!({"filename": "a", "content": "", "file_permission": "0999"}), "octal"),
        ("time_static", json!({"rfc3339": "2020-02-30T00:00:00Z"}), "RFC 3339"),
        ("time_static", json!({"rfc3339": "2020-02-03T00:00:00+0é00"}), "RFC 3339"),
        ("time_offset", json!({}), "At least one"),
        ("time_sleep", json!({"create_duration": "1m30s"}), "units"),
    ] {
        let found = resource(name).validate(config).to_string();
        assert!(found.contains(words), "{name}: {found}");
    }
    let far = resource("time_offset").try_apply(json!({"offset_days": i64::MAX}));
    assert!(far.diagnostics.to_string().contains("9999"));
}

#[test]
fn a_file_is_written_read_and_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/file");
    let mut bench = resource("local_sensitive_file");
    let state = bench.apply(json!({"filename": path, "content_base64": "e\nA=="}));
    assert_eq!(state["id"], "11f6ad8ec52a2984abaafd7c3b516503785c2072");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o700);
    assert_eq!(sound(bench.read()).object, bench.state);

    let data = bench_for(Mode::Data, "local_file");
    let found = shown(&sound(data.read_data(json!({"filename": path}))).object.value);
    assert_eq!(found["content"], "x");
    assert_eq!(found["content_md5"], "9dd4e461268c8034f5c8564e155c67a6");

    std::fs::write(&path, "edited").unwrap();
    assert!(sound(bench.read()).object.value.is_null());
    sound(bench.destroy());
    assert!(data.read_data(json!({"filename": path})).diagnostics.has_errors());
}

#[cfg(unix)]
#[test]
fn files_and_commands_start_at_the_environments_folder() {
    let folder = tempfile::tempdir().unwrap();
    let environment = Environment::new(folder.path(), []).with_variable("ONLY_HERE", "yes");
    let bench =
        |kind| Bench::in_environment(&environment, crate::provider_of("local"), kind, json!({}));
    std::fs::write(folder.path().join("original"), "text").unwrap();

    let mut file = bench((Mode::Managed, "local_file"));
    let state = file.apply(json!({"filename": "out/file", "source": "original"}));
    assert_eq!(state["filename"], "out/file");
    assert_eq!(sound(file.read()).object, file.state);
    let read =
        |name, config| shown(&sound(bench((Mode::Data, name)).read_data(config)).object.value);
    assert_eq!(read("local_file", json!({"filename": "out/file"}))["content"], "text");

    // Cargo sets `CARGO` for the process of this test.
    let arguments = ["-c", "echo * $ONLY_HERE $CARGO"];
    let command = json!({"command": "/bin/sh", "arguments": arguments, "working_directory": "out"});
    assert_eq!(read("local_command", command)["stdout"], "file yes\n");

    sound(file.destroy());
    assert!(!folder.path().join("out/file").exists());
}

#[test]
fn a_command_gives_its_output_or_fails() {
    let bench = bench_for(Mode::Data, "local_command");
    let run = |config| shown(&sound(bench.read_data(config)).object.value);
    let stripped =
        run(json!({"command": "git", "arguments": ["stripspace", null], "stdin": "a  "}));
    assert_eq!((&stripped["stdout"], &stripped["stderr"]), (&json!("a\n"), &Json::Null));
    let mut failing = json!({"command": "git", "arguments": ["--no-such-flag"]});
    assert!(bench.read_data(failing.clone()).diagnostics.has_errors());
    failing["allow_non_zero_exit_code"] = json!(true);
    assert_eq!(run(failing)["exit_code"], 129);
}

#[test]
fn the_null_data_source_echoes() {
    let answer = bench_for(Mode::Data, "null_data_source").read_data(json!({"inputs": {"a": "b"}}));
    let found = shown(&sound(answer).object.value);
    assert_eq!(
        (&found["outputs"]["a"], &found["has_computed_default"]),
        (&json!("b"), &json!("default"))
    );
}

#[test]
fn an_expired_rotation_is_gone() {
    let mut bench = resource("time_rotating");
    bench.apply(json!({"rfc3339": "2020-01-01T00:00:00Z", "rotation_days": 1}));
    assert!(sound(bench.read()).object.value.is_null());
}

#[test]
fn an_unknown_offset_promises_no_time() {
    let mut bench = resource("time_offset");
    let base = bench.apply(json!({"offset_days": 1}))["base_rfc3339"].clone();
    let planned = bench.planned(json!({"offset_days": "?"}));
    assert_eq!((&planned["base_rfc3339"], &planned["rfc3339"]), (&base, &json!("?")));
}

#[test]
fn a_sleep_can_be_cancelled() {
    let mut bench = resource("time_sleep");
    bench.cancel.cancel();
    assert!(bench.try_apply(json!({"create_duration": "1h"})).diagnostics.has_errors());
}
