//! The library, called as a configuration calls it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_lang::{Runtime, Scope, Target, evaluate, parse_expression};
use esker_value::function::Phase;
use esker_value::{Diagnostic, Environment, Marks, Quoted, Source, Span, Value};
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::pkcs8::{EncodePrivateKey, LineEnding};

/// Every reference stands for this value.
struct Only(Value);

impl Scope for Only {
    fn resolve(&self, _: &Target, _: Span) -> Result<Value, Diagnostic> {
        Ok(self.0.clone())
    }
}

fn run_with(phase: Phase, local: Value, text: &str) -> Result<Value, String> {
    let environment =
        Environment::new(env!("CARGO_MANIFEST_DIR"), []).with_variable("HOME", "/home/user");
    run_in(environment, phase, local, text)
}

fn run_in(
    environment: Environment,
    phase: Phase,
    local: Value,
    text: &str,
) -> Result<Value, String> {
    let plan_time = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400);
    let runtime = Runtime::new(Arc::new(esker_stdlib::functions()), environment, phase, plan_time);
    let expr = parse_expression(Source::new("test", text)).expect(text);
    evaluate(&expr, &runtime, &Only(local)).map_err(|errors| errors[0].to_string())
}

fn run(text: &str) -> Result<Value, String> {
    run_with(Phase::Apply, Value::NULL, text)
}

fn shown(text: &str) -> String {
    run(text).expect(text).to_string()
}

#[test]
fn answers_are_opentofus() {
    let ty = run(include_str!("../../fixtures/expressions/local-u.expr")).unwrap().ty();
    for line in include_str!("answers.txt").lines().filter(|line| !line.starts_with('#')) {
        let (text, wanted) = line.rsplit_once(" => ").expect(line);
        let got = match run_with(Phase::Plan, Value::unknown(ty), text) {
            Ok(value) if wanted.contains(" :: ") => format!("{value} :: {}", value.ty()),
            Ok(value) => value.to_string(),
            Err(_) => "error".to_owned(),
        };
        assert_eq!(got, wanted, "{text}");
    }
}

#[test]
fn arguments_of_undecided_type_are_never_at_fault() {
    let functions = esker_stdlib::functions();
    for name in functions.names().filter(|name| !["list", "map"].contains(name)) {
        let calls = (0..4).map(|count| format!("{name}({})", vec!["local.u"; count].join(", ")));
        let results = calls.map(|call| run_with(Phase::Validate, Value::UNKNOWN, &call));
        let errors: Vec<String> = results.filter_map(Result::err).collect();
        assert!(errors.len() < 4, "{name}: {errors:?}");
        assert!(errors.iter().all(|error| error.contains(" arguments for ")), "{errors:?}");
    }
}

#[test]
fn the_phase_decides_what_is_known() {
    let known = |phase| {
        ["timestamp()", "uuid()", r#"bcrypt("a", 4)"#, "plantimestamp()"]
            .map(|text| !run_with(phase, Value::NULL, text).unwrap().is_unknown())
    };
    assert_eq!(known(Phase::Validate), [false; 4]);
    assert_eq!(known(Phase::Plan), [false, false, false, true]);
    assert_eq!(known(Phase::Apply), [true; 4]);
    assert_eq!(known(Phase::Console), [true, true, true, false]);
    assert_eq!(shown("plantimestamp()"), r#""1970-01-02T00:00:00Z""#);
}

#[test]
fn every_mark_travels_alike() {
    let marks_of = |marks, text| {
        run_with(Phase::Plan, Value::from("a").with_marks(marks), text).unwrap().deep_marks()
    };
    for mark in Marks::all().iter() {
        assert_eq!(marks_of(mark, r#"join("", [local.u])"#), mark);
        assert_eq!(marks_of(mark, "nonsensitive(local.u)"), mark & Marks::EPHEMERAL);
    }
    let ephemeral = Value::from("a").with_marks(Marks::EPHEMERAL);
    let nulled = run_with(Phase::Plan, ephemeral, "ephemeralasnull([local.u, 1])").unwrap();
    assert_eq!((&*nulled.to_string(), nulled.deep_marks()), ("[null, 1]", Marks::empty()));
}

#[test]
fn errors_quote_an_argument_unless_it_is_marked() {
    for text in [
        "tonumber(local.u)",
        "file(local.u)",
        "cidrhost(local.u, 1)",
        "lookup({}, local.u)",
        r#"regex("x", local.u)"#,
        r#"timeadd(local.u, "1h")"#,
        r#"yamldecode("!${local.u} a")"#,
        r#"transpose({ (local.u) = null })"#,
        r#"templatestring("$${${local.u}}", {})"#,
        r#"templatestring("$${tonumber(a)}", { a = local.u })"#,
    ] {
        let error = |marks| {
            run_with(Phase::Plan, Value::from("hunter2").with_marks(marks), text).unwrap_err()
        };
        assert!(error(Marks::empty()).contains("hunter2"), "{text}");
        assert!(!error(Marks::SENSITIVE).contains("hunter2"), "{text}");
        assert!(!error(Marks::CONCEALED).contains("hunter2"), "{text}");
    }
}

#[test]
fn limits_are_named_and_not_caught() {
    let aliases = (1..50).map(|n| format!("v{n}: &v{n} [*v{0}, *v{0}]\\n", n - 1));
    for text in [
        r#"format("%10000000000s", "a")"#,
        r#"format("%.10000000000f", 1)"#,
        r#"format("%.10000000000d", 1)"#,
        r#"indent(10000000000, "a\nb")"#,
        r#"replace(format("%100000s", ""), " ", format("%100000s", ""))"#,
        r#"join(format("%1000000s", ""), range(100))"#,
        "setproduct(range(1000), range(1000), range(1000))",
        r#"parseint(format("1%050000d", 0), 2)"#,
        r#"bcrypt("a", 31)"#,
        r#"fileset(".", replace(format("%20s", ""), " ", "{a,b}"))"#,
        r#"regex(replace(format("%100s", ""), " ", "("), "")"#,
        r#"jsondecode(replace(format("%1000s", ""), " ", "["))"#,
        r#"yamldecode(replace(format("%1000s", ""), " ", "["))"#,
        r#"yamldecode(replace(format("%200s", ""), " ", "- "))"#,
        &format!(r#"yamldecode("v0: &v0 [1]\n{}")"#, aliases.collect::<String>()),
    ] {
        let error = run(&format!("try({text}, 0)")).expect_err(text);
        assert!(error.contains("limit of"), "{text}: {error}");
    }
}

#[test]
fn documents_may_have_a_byte_order_mark_and_crlf() {
    assert_eq!(shown(r#"jsondecode("\ufeff{\r\n\"a\": 1}\r\n")"#), "{a = 1}");
    assert_eq!(shown(r#"yamldecode("\ufeffa: 1\r\n")"#), "{a = 1}");
    assert_eq!(shown(r#"csvdecode("\ufeff\"a\"\r\n1\r\n")"#), r#"[{a = "1"}]"#);
}

#[test]
fn a_merge_key_takes_several_mappings() {
    assert_eq!(shown(r#"yamldecode("<<: [{a: 1}, {b: 2}]")"#), "{a = 1, b = 2}");
}

#[cfg(unix)]
#[test]
fn odd_files_end_in_an_answer_or_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |text| run_with(Phase::Plan, folder.path().to_str().unwrap().into(), text);
    std::fs::File::create(folder.path().join("large")).unwrap().set_len(1 << 30).unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("loop")).unwrap();
    let found = in_folder(r#"fileset(local.u, "**/large")"#).unwrap();
    assert_eq!(found.items()[..2], ["large".into(), "loop/large".into()]);
    assert!(in_folder(r#"fileset(local.u, "**")"#).unwrap_err().contains("cannot be read"));
    assert!(in_folder(r#"file("${local.u}/large")"#).unwrap_err().contains("limit of 64 MiB"));
    assert!(in_folder("file(local.u)").unwrap_err().contains("a directory"));
    assert!(run(r#"filemd5("/dev/zero")"#).unwrap_err().contains("a device"));
}

#[cfg(unix)]
#[test]
fn the_path_of_a_fileset_is_a_pattern_too() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["d[1]", "d1"] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        std::fs::write(folder.path().join(name).join("f"), "").unwrap();
    }
    for (arguments, wanted) in [
        (r#"d[1]", "*""#, r#"["../d1/f"]"#),
        (r#"d\\[1\\]", "*""#, r#"["../d[1]/f"]"#),
        (r#"d1", "{,x}/*""#, "[]"),
        (r#"d1/f", """#, r#"["."]"#),
    ] {
        let text = format!("fileset(\"${{local.u}}/{arguments})");
        let found = run_with(Phase::Plan, folder.path().to_str().unwrap().into(), &text);
        assert_eq!(found.unwrap().to_string(), wanted, "{text}");
    }
}

#[test]
fn rsadecrypt_reads_each_form_of_key() {
    let key = rsa::PrivateKey::new(&mut rand::rng(), 2048).unwrap();
    let ciphertext = BASE64_STANDARD.encode(key.to_public_key().pkcs1v15_encrypt(b"hi").unwrap());
    let decrypt = |pem: &str| run(&format!("rsadecrypt({}, {})", Quoted(&ciphertext), Quoted(pem)));
    let ssh = ssh_key::PrivateKey::from(ssh_key::private::RsaKeypair::try_from(&key).unwrap());
    for pem in [
        key.to_pkcs1_pem(LineEnding::LF).unwrap(),
        key.to_pkcs8_pem(LineEnding::CRLF).unwrap(),
        ssh.to_openssh(LineEnding::LF).unwrap(),
    ] {
        assert_eq!(decrypt(&pem), Ok("hi".into()));
    }
    assert!(decrypt("no key").unwrap_err().contains("RSA private key"));
}

#[cfg(unix)]
#[test]
fn files_come_from_the_environments_folder_and_revision() {
    let top = tempfile::tempdir().unwrap();
    let path = |name: &str| top.path().join(name);
    for (name, text) in [("repo/a[1]/x", "new"), ("repo/key", "own"), ("base/a[1]/x", "old")] {
        std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
        std::fs::write(path(name), text).unwrap();
    }
    let branch = Environment::new(path("repo/a[1]"), []).with_variable("HOME", path("repo"));
    let base = branch.at_revision(path("repo"), path("base"));
    let absolute = format!("{}", Quoted(path("repo/a[1]/x").to_str().unwrap()));
    for (text, on_branch, in_base) in [
        (r#"file("x")"#, r#""new""#, r#""old""#),
        (r#"file(abspath("x"))"#, r#""new""#, r#""old""#),
        (r#"templatefile("x", {})"#, r#""new""#, r#""old""#),
        (r#"filemd5("x") == md5("new")"#, "true", "false"),
        (r#"fileexists("../key")"#, "true", "false"),
        (r#"fileset("..", "**")"#, r#"["a[1]/x", "key"]"#, r#"["a[1]/x"]"#),
        (r#"fileset(".", "*")"#, r#"["x"]"#, r#"["x"]"#),
        (r#"file("~/key")"#, r#""own""#, r#""own""#),
        (r#"abspath("x")"#, &absolute, &absolute),
    ] {
        let shown = |it: &Environment| {
            run_in(it.clone(), Phase::Plan, Value::NULL, text).expect(text).to_string()
        };
        assert_eq!([shown(&branch), shown(&base)], [on_branch, in_base], "{text}");
    }
}

#[test]
fn each_function_that_reads_files_says_so() {
    let functions = esker_stdlib::functions();
    for name in functions.names() {
        assert_eq!(
            functions.get(name).unwrap().file_use().is_some(),
            name.contains("file"),
            "{name}"
        );
    }
}
