//! `esker test`.

use std::fs;
use std::path::Path;

use crate::project::{Project, files_in};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/tests");

fn with_test(module: &str, test: &str) -> Project {
    let project = Project::new(module);
    project.write("tests/main.tftest.hcl", test);
    project
}

fn states_left(project: &Project) -> Vec<String> {
    let names = fs::read_dir(project.path("")).unwrap().map(|it| it.unwrap().file_name());
    names.map(|it| it.into_string().unwrap()).filter(|it| it.starts_with("esker.db")).collect()
}

#[test]
fn the_verdicts_are_those_of_terraform() {
    let project = Project::empty();
    for file in files_in(Path::new(FIXTURE)) {
        project
            .write(file.strip_prefix(FIXTURE).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    let run = project.run("test -json").exits(1);
    let lines =
        run.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let verdicts = lines.filter(|it| it["type"] == "test_run").map(|it| {
        ["path", "run", "status"].map(|field| it["test_run"][field].as_str().unwrap()).join(" ")
    });
    let expected = project.read("verdicts.txt");
    assert_eq!(verdicts.collect::<Vec<_>>(), expected.lines().collect::<Vec<_>>(), "{run}");
    assert_eq!(states_left(&project), [""; 0]);
    project
        .run("test -filter=./tests/mocks.tftest.hcl")
        .success()
        .says(&["Success! 3 passed, 0 failed."]);
}

const FILE: &str = r#"
variable "text" { sensitive = true }
resource "local_file" "note" {
  filename = "note.txt"
  content  = var.text
}
"#;

#[test]
fn a_failure_shows_the_value_unless_it_is_secret_and_all_is_destroyed() {
    let project = with_test(
        FILE,
        r#"
run "writes" {
  assert {
    condition     = local_file.note.filename == "other.txt"
    error_message = "Wrong name."
  }
  assert {
    condition     = local_file.note.content == "other"
    error_message = "Wrong text: ${var.text}."
  }
}
"#,
    );
    project
        .run("test -var text=hunter2")
        .never_says("hunter2")
        .says(&["run \"writes\"... fail", "Failure! 0 passed, 1 failed."])
        .error(&[
            "tests/main.tftest.hcl:4",
            "the left side is \"note.txt\"",
            "Wrong name.",
            "the left side is (sensitive value)",
        ]);
    project
        .run("test -verbose -var text=hunter2")
        .says(&["# local_file.note:"])
        .never_says("hunter2");
    assert!(!project.path("note.txt").exists());
}

#[test]
fn a_test_leaves_the_real_state_alone_and_a_mock_calls_nothing() {
    let project =
        with_test(FILE, "mock_provider \"local\" {}\nvariables { text = \"b\" }\nrun \"a\" {}");
    project.apply("-var text=a");
    project.run("test").success();
    assert_eq!(project.read("note.txt"), "a");
    project.assert_no_changes("-var text=a");
}

#[test]
fn what_cannot_be_destroyed_stays_on_record() {
    let module = "resource \"terraform_data\" \"kept\" {\n lifecycle { prevent_destroy = true }\n}";
    let project = with_test(module, "run \"a\" {}");
    project.run("test").error(&["left objects behind", "terraform_data.kept"]);
    let [folder] = &states_left(&project)[..] else { panic!("one state is left") };
    project.run(&format!("-chdir={folder} show")).says(&["terraform_data.kept"]);
    project.write("tests/main.tftest.hcl", "");
    project.run("test").success().says(&["An earlier test may have left objects behind", folder]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_skips_the_rest_and_still_cleans_up() {
    let interrupt = "resource \"terraform_data\" \"stop\" {\n depends_on = [local_file.note]\n \
        provisioner \"local-exec\" { command = \"kill -INT $PPID; sleep 0.5\" }\n}";
    let project = with_test(&format!("{FILE}{interrupt}"), "run \"a\" {}\nrun \"b\" {}");
    project.run("test -var text=a").exits(1).says(&["run \"b\"... skip"]);
    assert!(!project.path("note.txt").exists());
    assert_eq!(states_left(&project), [""; 0]);
}

#[test]
fn a_faulty_test_file_is_refused_by_test_and_validate_and_not_by_init() {
    let project = with_test("", "run \"a\" {\n  comand = plan\n}\n");
    project.run("test").error(&["tests/main.tftest.hcl:2", "did you mean `command`?"]);
    project.run("validate").error(&["tests/main.tftest.hcl:2"]);
    project.run("validate -no-tests").success();
    project.run("init").success().says(&["The tests cannot be run"]);
}

#[test]
fn a_provider_is_set_up_from_an_earlier_run() {
    let project = Project::lab("resource \"lab_thing\" \"a\" { name = \"a\" }");
    project.write("setup/main.tf", "output \"region\" { value = \"far\" }");
    project.write(
        "main.tftest.hcl",
        "provider \"lab\" { region = run.setup.region }\n\
         run \"setup\" {\n module { source = \"./setup\" }\n}\nrun \"main\" {}",
    );
    project.run("test").success().says(&["2 passed"]);
    assert!(project.path("service/far").exists());
}

#[test]
fn a_file_for_opentofu_knows_mocked_values_in_a_plan_and_may_repeat_a_name() {
    let project = Project::new("resource \"random_pet\" \"a\" {}");
    let run = "run \"same\" {\ncommand = plan\nassert {\ncondition = random_pet.a.id != \"\"\nerror_message = \"No.\"\n}\n}\n";
    let test = format!("mock_provider \"random\" {{}}\n{run}{run}");
    project.write("main.tftest.hcl", &test);
    project.run("test").error(&["is not known", "override_during = plan"]);
    project.write("main.tofutest.hcl", &test);
    project.run("test").success().says(&["2 passed"]);
}

#[test]
fn a_check_that_a_plan_cannot_decide_fails_the_run() {
    let module = "resource \"terraform_data\" \"a\" {}\ncheck \"c\" {\nassert {\ncondition = terraform_data.a.id != \"\"\nerror_message = \"No.\"\n}\n}";
    with_test(module, "run \"a\" { command = plan }").run("test").error(&["check.c"]);
    with_test(module, "run \"a\" {}").run("test").success();
}

#[test]
fn a_junit_report_keeps_text_as_text_and_has_no_secret() {
    let failing = "assert {\ncondition = local_file.note.content == \"a\"\nerror_message = \"Not <b> & ]]> \\u0001\"\n}";
    let project = with_test(FILE, &format!("run \"good\" {{}}\nrun \"bad\" {{\n{failing}\n}}"));
    project.run("test -var text=hunter2 -junit-xml=report.xml").exits(1);
    let report = project.read("report.xml");
    for part in [
        "<testsuite name=\"tests/main.tftest.hcl\"",
        "failures=\"1\"",
        "<testcase name=\"good\"",
        "Not &lt;b&gt; &amp; ]]&gt;",
    ] {
        assert!(report.contains(part), "{part}: {report}");
    }
    assert!(!report.contains("hunter2") && !report.contains('\u{1}'), "{report}");
}
