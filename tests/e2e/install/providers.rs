//! Providers. `fixtures/install` has a release that GnuPG signed with a subkey.

use std::path::Path;

use esker_simulator::registry::Registry;
use esker_simulator::{Fault, Server};

use super::downloads;
use crate::project::Project;

const LOCK: &str = ".terraform.lock.hcl";
/// As OpenTofu computes it for `unix.zip`.
const CONTENT_HASH: &str = "h1:ZkSFlLuwPtd1fPFsuO/uCrCmkyJfNBQd1a8MPNCH8Sk=";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/install").join(name))
        .unwrap()
}

fn registry() -> Server<Registry> {
    let text = |name| String::from_utf8(fixture(name)).unwrap();
    let mut registry =
        Registry { keys: vec![text("other-key.asc"), text("key.asc")], ..Registry::default() };
    registry.versions = ["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc1"].map(String::from).into();
    registry.files.extend(["SUMS", "SUMS.sig"].map(|name| (name.into(), fixture(name))));
    for (sum, name) in text("SUMS").lines().filter_map(|line| line.split_once("  ")) {
        let zip = fixture(if name.starts_with("windows") { "windows.zip" } else { "unix.zip" });
        registry.files.insert(name.into(), zip);
        registry.sums.insert(name.into(), sum.into());
    }
    Server::start(registry)
}

fn requiring(source: &str, version: &str) -> String {
    format!(
        "terraform {{\nrequired_providers {{\ndemo = {{ source = {source:?}, version = {version:?} }}\n}}\n}}\n"
    )
}

fn project(registry: &Server<Registry>) -> Project {
    super::project(&requiring("acme/demo", "~> 1.1"), registry, "")
}

#[test]
fn the_newest_allowed_release_is_verified_locked_and_kept() {
    let registry = registry();
    let project = project(&registry);
    project
        .run("init")
        .success()
        .says(&["downloading", "acme/demo 1.10.0 is installed, signed with the key"]);
    let lock = project.read(LOCK);
    assert!(lock.contains("version     = \"1.10.0\"\n  constraints = \"~> 1.1\""), "{lock}");
    assert!(lock.contains(CONTENT_HASH) && lock.matches("zh:").count() == 2, "{lock}");
    assert_eq!(
        project.run("version -json").json()["provider_selections"]["registry.opentofu.org/acme/demo"],
        "1.10.0"
    );

    registry.with(|it| it.versions.push("1.11.0".into()));
    registry.take_requests();
    project.run("init").success();
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.run("init -lockfile=readonly").success();
    assert_eq!((registry.take_requests().len(), project.read(LOCK)), (0, lock));
    project.run("init -upgrade").success().says(&["1.11.0"]);

    project.write("main.tf", requiring("acme/demo", ">= 2"));
    project.run("validate").error(&["1.11.0 does not match the version constraint \">= 2.0.0\""]);
    project.run("init").error(&["esker init -upgrade"]);
    project.run("init -upgrade -lockfile=readonly").error(&["would change the lock file"]);
    project.run("init -upgrade").success().says(&["2.0.0"]);
}

#[test]
fn a_release_that_cannot_be_trusted_is_refused() {
    type Tampering = fn(&mut Registry);
    let cases: [(Tampering, &str); 5] = [
        (|it| it.files.get_mut("SUMS").unwrap().push(b'\n'), "not signed by any key"),
        (|it| it.keys.truncate(1), "not signed by any key"),
        (|it| it.keys.clear(), "no signature or no signing key"),
        (|it| it.sums.values_mut().for_each(|sum| *sum = "0".repeat(64)), "list of checksums"),
        (
            |it| it.sums.keys().for_each(|name| it.files.get_mut(name).unwrap().push(0)),
            "does not match the checksum",
        ),
    ];
    for (tamper, error) in cases {
        let registry = registry();
        registry.with(tamper);
        let project = super::project(&requiring("example.com/acme/demo", "2.0.0"), &registry, "");
        project.run("init").error(&[error]);
        assert!(!project.path(LOCK).exists() && !project.path(".terraform").exists());
    }
}

/// `fixtures/install/keys` has one key at several points in its life, and its subkey's signature.
#[test]
fn a_revoked_key_is_refused_and_an_expired_one_gets_a_warning() {
    let init = |names: &[&str], enforces_expiry: &str| {
        let registry = registry();
        let key = |name| String::from_utf8(fixture(&format!("keys/{name}.asc"))).unwrap();
        registry.with(|it| {
            it.keys = names.iter().map(key).collect();
            it.files.insert("SUMS.sig".into(), fixture("keys/SUMS.sig"));
        });
        project(&registry).env("OPENTOFU_ENFORCE_GPG_EXPIRATION", enforces_expiry).run("init")
    };
    init(&["valid"], "true").success().never_says("expired");
    init(&["revoked"], "").error(&["has been revoked"]);
    init(&["valid", "revoked-subkey"], "").error(&["has been revoked"]);
    init(&["expired-subkey"], "").success().says(&["has expired"]);
    init(&["expired-subkey"], "true").error(&["has expired"]);
    init(&["expired-subkey", "valid"], "true").success();
}

#[test]
fn a_short_version_counts_and_an_invalid_one_gets_a_warning() {
    let registry = registry();
    registry.with(|it| it.versions.extend(["1.11", "newest"].map(String::from)));
    project(&registry).run("init").success().says(&["1.11.0 is installed", "\"newest\" of"]);
}

#[test]
fn only_what_the_lock_file_knows_is_run() {
    let registry = registry();
    let project = project(&registry);
    project.write("more.tf", "provider \"demo\" {}");
    project.run("validate").error(&["acme/demo is not installed", "esker init"]);
    project.run("init").success();
    project.run("validate").error(&["`demo` failed to start", "I am only a script"]);

    let record: serde_json::Value =
        serde_json::from_str(&project.read(".terraform/esker-providers.json")).unwrap();
    project.write(record["registry.opentofu.org/acme/demo"]["path"].as_str().unwrap(), "damaged");
    project.run("validate").error(&["has been changed or deleted"]);
    project.run("init").success().says(&["downloading"]);

    project.write(LOCK, project.read(LOCK).replace("h1:", "h1:0").replace("zh:", "zh:0"));
    project.run("validate").error(&["matches none of the lock file's checksums"]);
    project.run("init").error(&["matches none of the lock file's checksums"]);
}

#[test]
fn runs_that_share_a_cache_download_once() {
    let (registry, cache) = (registry(), tempfile::tempdir().unwrap());
    let projects = [(); 4]
        .map(|()| project(&registry).env("TF_PLUGIN_CACHE_DIR", cache.path().to_str().unwrap()));
    let running = projects.each_ref().map(|project| project.command("init").spawn().unwrap());
    for (project, child) in projects.iter().zip(running) {
        project.collect(child.wait_with_output().unwrap()).success();
    }
    assert_eq!(downloads(&registry), 1);
}

#[test]
fn a_broken_download_starts_again_and_errors_show_no_secret() {
    let registry = registry();
    registry.inject("GET .zip?signature", 1, Fault::Refuse(esker_simulator::Response::empty(403)));
    let project = project(&registry);
    project.run("init").error(&["403", "/storage/"]).never_says("secret");
    project.run("init").success();
    registry.inject("GET .zip?signature", 2, Fault::DropAnswer);
    project.write("main.tf", requiring("acme/demo", "2.0.0"));
    project.run("init -upgrade").success();

    let project = self::project(&registry).env("TF_TOKEN_registry_opentofu_org", "wrong");
    project.run("init").error(&["401", "TF_TOKEN_"]).never_says("wrong");
}

#[test]
fn mirrors_serve_what_their_patterns_include() {
    let registry = registry();
    let methods = format!(
        "provider_installation {{\nfilesystem_mirror {{\npath = \"zips\"\ninclude = [\"example.com/*/*\"]\n}}\n\
         network_mirror {{\nurl = \"{}/mirror/\"\nexclude = [\"example.com/*/*\"]\n}}\n}}",
        registry.url()
    );
    let project = super::project(&requiring("acme/demo", ""), &registry, &methods);
    project.run("init").success().says(&["2.0.0"]);
    assert!(registry.take_requests().iter().all(|it| !it.path().starts_with("/p/")));

    project.write("main.tf", requiring("example.com/acme/demo", ""));
    project.run("init").error(&["no such provider", "Esker looked in `zips`."]);
    let platform = project.run("version -json").json()["platform"].as_str().unwrap().to_owned();
    project.write(
        &format!("zips/example.com/acme/demo/terraform-provider-demo_0.5.0_{platform}.zip"),
        fixture("unix.zip"),
    );
    project.run("init").success();
    let lock = project.read(LOCK);
    assert!(lock.contains(CONTENT_HASH) && !lock.contains("opentofu"), "{lock}");
}

#[test]
fn a_mirror_that_was_set_up_for_terraform_is_not_bypassed() {
    let registry = registry();
    let project = project(&registry);
    let platform = project.run("version -json").json()["platform"].as_str().unwrap().to_owned();
    let folder = ".terraform.d/plugins/registry.terraform.io/acme/demo";
    project.write(
        &format!("{folder}/terraform-provider-demo_1.5_{platform}.zip"),
        fixture("unix.zip"),
    );
    project.run("init").success().says(&["registry.terraform.io/acme/demo 1.5.0 is installed"]);
    project.run("init").success().says(&["already installed"]);
    assert_eq!(registry.take_requests().len(), 0);
}

#[test]
fn the_lock_file_keeps_its_host_and_its_built_in_providers() {
    let registry = registry();
    let project = project(&registry);
    let theirs = "# Theirs.\n\nprovider \"registry.terraform.io/hashicorp/random\" {\n  version = \"3.9.0\"\n  hashes = [\n    \"h1:a\",\n  ]\n}\n";
    project.write(LOCK, theirs);
    project.run("init").success();
    let lock = project.read(LOCK);
    assert!(
        lock.starts_with("# Theirs.\n\nprovider \"registry.terraform.io/acme/demo\""),
        "{lock}"
    );
    assert!(lock.ends_with(&theirs["# Theirs.\n".len()..]), "{lock}");

    project.run("providers lock -platform=windows_amd64 acme/demo").success();
    assert_eq!(project.read(LOCK).matches("h1:").count(), 3);
    project
        .run("providers lock -platform=plan9_arm acme/demo")
        .error(&["no package of 1.10.0 for plan9_arm"]);
}

#[test]
fn a_built_in_provider_needs_its_binary_only_when_it_is_switched_off() {
    let project =
        Project::new("resource \"random_pet\" \"a\" {}\nresource \"terraform_data\" \"a\" {}");
    project.run("init").success();
    assert!(!project.path(LOCK).exists());
    let project = project.env("ESKER_BUILTIN_PROVIDERS", "off");
    project
        .run("init")
        .error(&["Cannot install the provider registry.opentofu.org/hashicorp/random"])
        .never_says("builtin");
    project.run("plan").error(&["hashicorp/random is not installed"]);
}

#[test]
fn a_mirror_that_esker_fills_serves_an_init_with_no_registry() {
    let registry = registry();
    let project = project(&registry);
    project.run("providers mirror packages").success();
    let index = project.read("packages/registry.opentofu.org/acme/demo/1.10.0.json");
    assert!(index.contains(CONTENT_HASH), "{index}");
    registry.take_requests();
    project.run("init -plugin-dir=packages").success().says(&["demo 1.10.0"]);
    assert_eq!(registry.take_requests().len(), 0);
    project
        .run("providers")
        .success()
        .says(&["└── provider[registry.opentofu.org/acme/demo] ~> 1.1"]);
}

#[test]
fn roots_that_install_together_ask_and_download_once() {
    let registry = registry();
    let project = project(&registry);
    std::fs::remove_file(project.path("main.tf")).unwrap();
    for root in ["a", "b", "c", "d"] {
        project.write(
            &format!("{root}/main.tf"),
            requiring("acme/demo", "~> 1.1") + "output \"a\" { value = 1 }",
        );
    }
    project.run("init -all -root-parallelism=4").success();
    let lines = Vec::from_iter(registry.take_requests().iter().map(|it| it.line()));
    assert!(
        lines.iter().all(|line| lines.iter().filter(|it| *it == line).count() == 1),
        "{lines:?}"
    );
    assert!(project.read("a/.terraform.lock.hcl").contains(CONTENT_HASH));
    assert_eq!(project.read("a/.terraform.lock.hcl"), project.read("d/.terraform.lock.hcl"));
    let files = crate::project::files_in(&project.path(""));
    let is_provider =
        |it: &&std::path::PathBuf| it.to_string_lossy().contains("terraform-provider-demo");
    assert_eq!(files.iter().filter(is_provider).count(), 1);

    // What one root has checked does not get past the lock file of another.
    let lock = regex::Regex::new("(h1|zh):.")
        .unwrap()
        .replace_all(&project.read("d/.terraform.lock.hcl"), "$1:_")
        .into_owned();
    project.write("d/.terraform.lock.hcl", lock);
    project.run("init -all -upgrade").error(&["matches none of the lock file's checksums"]);
}
