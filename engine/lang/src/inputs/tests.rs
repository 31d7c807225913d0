use super::*;
use crate::testing::{folder, load};

const VARIABLES: &str = "variable \"a\" {}\nvariable \"list\" { type = list(string) }\n";

/// The values, and then the diagnostics.
fn gathered(files: &[(&str, &str)], environment: &[(&str, &str)], flags: &[&str]) -> String {
    let root = folder(&[files, &[("main.tf", VARIABLES)]].concat());
    let config = load(root.path()).config.unwrap();
    let environment =
        Environment::new(root.path(), environment.iter().map(|(k, v)| (k.into(), v.into())));
    let flag = |text: &&str| match text.strip_prefix('@') {
        Some(name) => InputFlag::File(name.into()),
        None => InputFlag::Var(text.to_string()),
    };
    let flags: Vec<_> = flags.iter().map(flag).collect();
    let (inputs, errors) = gather_inputs(&config.modules[0].module, &environment, &flags);
    let values = inputs.iter().map(|(name, it)| format!("{name}={} from {};", it.value, it.origin));
    values.collect::<String>() + &errors.to_string()
}

#[test]
fn each_source_beats_those_before_it() {
    let files = [
        ("terraform.tfvars", "\u{feff}a = 1\r\n"),
        ("terraform.tfvars.json", r#"{"a": 2}"#),
        (".auto.tfvars", "a = 3"),
        ("a.auto.tfvars.json", r#"{"a": 4}"#),
        ("b.auto.tfvars", "a = 5"),
    ];
    let environment = [("TF_VAR_a", "0")];
    assert_eq!(gathered(&[], &environment, &[]), "a=\"0\" from TF_VAR_a;");
    for (at, (name, _)) in files.iter().enumerate() {
        assert_eq!(
            gathered(&files[..=at], &environment, &[]),
            format!("a={} from {name}:1;", at + 1)
        );
    }
    assert_eq!(gathered(&files, &[], &["@b.auto.tfvars", "a=x=y"]), "a=\"x=y\" from -var a;");
    assert_eq!(
        gathered(&files, &[], &["a=x", "@terraform.tfvars"]),
        "a=1 from terraform.tfvars:1;"
    );
    let unread = [("._b.auto.tfvars", "\0\x05\x16\x07"), ("dev.tfvars", "a = 1")];
    assert_eq!(gathered(&unread, &[], &[]), "");
    let lookalike = [("._b.auto.tfvars", "a = 1")];
    assert_eq!(gathered(&lookalike, &[], &[]), "a=1 from ._b.auto.tfvars:1;");
}

#[test]
fn only_the_last_value_is_read() {
    let got =
        gathered(&[("terraform.tfvars", "list = oops")], &[("TF_VAR_list", "[")], &["list=[1]"]);
    assert_eq!(got, "list=[1] from -var list;");
}

#[test]
fn an_undeclared_variable_is_judged_by_its_source() {
    assert_eq!(gathered(&[], &[("TF_VAR_lst", "1")], &[]), "");
    assert!(gathered(&[], &[], &["lst=1"]).contains("`-var` sets `lst`"));
    assert!(
        gathered(&[("terraform.tfvars", "lst = 1")], &[], &[]).contains("did you mean `list`?")
    );
}

#[test]
fn no_error_quotes_a_value() {
    for got in [
        gathered(&[], &[], &["hunter2"]),
        gathered(&[], &[], &["list=[hunter2]"]),
        gathered(&[("terraform.tfvars", "a = hunter2(1)")], &[], &[]),
        gathered(&[("terraform.tfvars", "a = \"hunter2")], &[], &[]),
        gathered(&[("terraform.tfvars", "a = {}[\"hunter2\"]")], &[], &[]),
        gathered(&[("terraform.tfvars", "a = {}.hunter2")], &[], &[]),
        gathered(&[("terraform.tfvars", "a = 1.hunter2")], &[], &[]),
        gathered(&[("terraform.tfvars.json", "{\"a\": hunter2}")], &[], &[]),
    ] {
        assert!(got.ends_with('\n') && !got.contains("hunter2"), "{got}");
    }
}
