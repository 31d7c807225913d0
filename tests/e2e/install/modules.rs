//! Modules from git, from archives and from a registry.

use esker_simulator::registry::Registry;
use esker_simulator::{Request, Response, Server};
use sha2::{Digest, Sha512};

use super::{downloads, project};
use crate::project::Project;

/// A repository with the tags `v1` and `v2`. Its module `inner` takes its release from `../shared`.
struct Upstream(Project);

impl Upstream {
    fn new() -> Self {
        let upstream = Self(Project::empty());
        upstream.0.git("init --quiet");
        let inner = "module \"shared\" { source = \"../shared\" }\n\
                     output \"about\" { value = \"${module.shared.release} in ${path.module}\" }";
        upstream.0.write("inner/main.tf", inner);
        for tag in ["v1", "v2"] {
            upstream
                .0
                .write("shared/main.tf", format!("output \"release\" {{ value = \"{tag}\" }}"));
            upstream.0.git("add .");
            upstream.0.git("commit --quiet -m Release");
            upstream.0.git(&format!("tag {tag}"));
        }
        upstream
    }

    fn archive(&self, arguments: &str) -> Vec<u8> {
        self.0.git(&format!("archive --output=archive {arguments}"));
        std::fs::read(self.0.path("archive")).unwrap()
    }

    fn url(&self) -> String {
        format!("git::file://{}", self.0.path("inner").parent().unwrap().display())
    }

    fn registry(&self) -> Server<Registry> {
        let mut registry = Registry::default();
        registry.files.insert("v1.zip".into(), self.archive("--format=zip v1"));
        registry.files.insert("v2".into(), self.archive("--format=tar.gz --prefix=demo-2/ v2"));
        registry.modules.insert("1.0.0".into(), format!("{}?ref=v1", self.url()));
        registry.modules.insert("v2.0.0".into(), "/files/v2//*?archive=tar.gz".into());
        Server::start(registry)
    }
}

fn calling(source: &str, more: &str) -> String {
    format!(
        "module \"a\" {{\nsource = \"{source}\"\n{more}\n}}\noutput \"about\" {{ value = module.a.about }}\n"
    )
}

#[test]
fn each_kind_of_source_gives_its_subfolder() {
    let upstream = Upstream::new();
    let (registry, git) = (upstream.registry(), upstream.url());
    let (files, short_id) = (registry.url() + "/files", upstream.0.git("rev-parse --short v1"));
    let project = project("", &registry, "");
    for (source, about) in [
        (format!("{git}//inner"), "v2 in .terraform/modules/a/inner"),
        (format!("{git}//inner?ref=v1&depth=1"), "v1 in .terraform/modules/a/inner"),
        (format!("{files}/v2//*/inner?archive=tar.gz"), "v2 in .terraform/modules/a/demo-2/inner"),
        (format!("{git}//inner?ref={short_id}"), "v1 in .terraform/modules/a/inner"),
        ("acme/demo/any//inner".into(), "v2 in .terraform/modules/a/demo-2/inner"),
        (format!("{files}/v1.zip//inner"), "v1 in .terraform/modules/a/inner"),
    ] {
        project.write("main.tf", calling(&source, ""));
        project.run("plan").error(&["`module.a` is not installed", "esker init"]);
        project.run("init").success();
        project.run("plan").success().says(&[about]);
    }
}

#[test]
fn a_registry_module_stays_until_it_is_upgraded_and_a_saved_plan_holds_it() {
    let upstream = Upstream::new();
    let registry = upstream.registry();
    registry.with(|it| it.answers_in_json = true);
    let project = project(&calling("acme/demo/any//inner", "version = \"~> 1.0\""), &registry, "");
    project.run("init -get=false").error(&["is not installed"]);
    project.run("init").success().says(&["acme/demo/any 1.0.0"]);
    project.write("main.tf", calling("acme/demo/any//inner", "version = \">= 1\""));
    project.run("init").success().never_says("downloading");
    project.run("plan").success().says(&["v1 in"]);

    project.write("twin.tf", "module \"b\" { source = \"acme/demo/any//inner\" }");
    project.run("init -upgrade").success();
    assert_eq!(downloads(&registry), 1);
    project.run("plan -out=saved.plan").success();
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.run("apply saved.plan").success().says(&["v2 in .terraform/modules/a/demo-2/inner"]);
}

#[test]
fn a_source_that_leads_nowhere_is_an_error_at_its_line() {
    let upstream = Upstream::new();
    let (registry, git) = (upstream.registry(), upstream.url());
    let project = project("", &registry, "");
    for (source, more, error) in [
        (
            "acme/demo/any",
            "version = \"3.0.0\"",
            "No release matches the version constraint \"3.0.0\"",
        ),
        ("acme/other/any", "", "no such module"),
        ("acme/demo/any//missing", "", "no folder"),
        ("acme/demo/any//../..", "", "leads outside the package"),
        ("modules/a", "", "a local path starts with `./`"),
        (&git, "version = \"1.0.0\"", "Only a module from a registry can have a `version`"),
        (&format!("{git}?ref=v9"), "", "`git fetch` failed"),
        (
            &format!("{}/files/v1.zip?checksum=sha256:{}", registry.url(), "0".repeat(64)),
            "",
            "does not match",
        ),
    ] {
        project.write("main.tf", calling(source, more));
        project.run("init").error(&[error, "main.tf:2"]);
        assert!(!project.path(".terraform/modules/a").exists());
    }
}

#[test]
fn the_base_of_a_review_borrows_a_module_or_fetches_its_own_version() {
    let upstream = Upstream::new();
    let registry = upstream.registry();
    let using = |version: &str| {
        calling("acme/demo/any//inner", &format!("version = \"{version}\""))
            + "resource \"terraform_data\" \"a\" { triggers_replace = module.a.about }"
    };
    let project = project(&using("1.0.0"), &registry, "");
    project.run("init").success();
    project.git("init --quiet");
    project.write(".gitignore", ".terraform/");
    project.git("add main.tf");
    project.git("commit -m base");
    let replaced = || {
        project.run("review -base=HEAD -offline -format=json").success().json()["counts"]["replace"]
            .clone()
    };
    registry.take_requests();
    assert_eq!((replaced(), registry.take_requests().len()), (0.into(), 0));

    project.write("main.tf", using("2.0.0"));
    project.run("init").success();
    assert_eq!(replaced(), 1);
    project.run("plan").success().says(&["v2 in"]);
}

#[test]
fn every_spelling_of_a_version_counts() {
    let upstream = Upstream::new();
    let registry = upstream.registry();
    for name in ["2.1", "v3", "3.0.0.1", "03.2+build"] {
        registry.with(|it| it.modules.insert(name.into(), "/files/v1.zip".into()));
        let project = project(&calling("acme/demo/any//inner", ""), &registry, "");
        project.run("init").success().says(&[&format!("acme/demo/any {name} for")]);
        project.write("main.tf", calling("acme/demo/any//inner", "version = \"< 2\""));
        project.run("plan").error(&["`version` constraint does not allow"]);
    }
}

/// The paths are those that OpenTofu 1.11.5 and Terraform 1.15.5 give.
#[test]
fn an_absolute_source_has_the_peers_paths_and_is_never_outdated() {
    let shared = Project::new(
        "module \"sub\" { source = \"./sub\" }\n\
         output \"about\" { value = \"${path.module} ${module.sub.about}\" }",
    );
    let about = "output \"about\" { value = \"${path.module} ${file(\"${path.module}/note\")}\" }";
    shared.write("sub/main.tf", about);
    shared.write("sub/note", "old");
    let folder = shared.path("sub").parent().unwrap().display().to_string();
    let project = Project::new(&format!(
        "module \"a\" {{ source = \"{folder}\" }}\nmodule \"b\" {{ source = \"{folder}\" }}\n\
         module \"c\" {{ source = \"{folder}//sub\" }}\n\
         output \"all\" {{ value = [module.a.about, module.b.about, module.c.about] }}"
    ));
    project.run("plan").error(&["`module.a` is not installed", "esker init"]);
    project.run("init").success();
    project.run("init -upgrade").success();
    shared.write("sub/note", "new");
    project.run("plan -out=saved.plan").success();
    project.run("apply saved.plan").success().says(&[
        &format!("\".terraform/modules/a {folder}/sub new\""),
        "\".terraform/modules/b .terraform/modules/b/sub new\"",
        "\".terraform/modules/c/sub new\"",
    ]);
}

#[test]
fn a_remote_branch_a_pattern_and_any_checksum_are_taken() {
    let upstream = Upstream::new();
    let (registry, git) = (upstream.registry(), upstream.url());
    upstream.0.git("branch old v1");
    let files = registry.url() + "/files";
    let sum = registry.with(|it| hex::encode(Sha512::digest(&it.files["v1.zip"])));
    registry.with(|it| it.files.insert("SUMS".into(), format!("{sum}  v1.zip\n").into()));
    let page = format!("<html><head><META content='{files}/v1.zip' name=terraform-get></head>");
    let site = Server::start(move |_: &Request| Response::text(200, &page));
    for (source, about) in [
        (format!("{git}//inner?ref=origin/old"), "v1 in"),
        (format!("{files}/v2//demo-*/inner?archive=tar.gz"), "v2 in"),
        (format!("{files}/v1.zip//inner?checksum=sha512:{sum}"), "v1 in"),
        (format!("{files}/v1.zip//inner?checksum=file:{files}/SUMS"), "v1 in"),
        (format!("{}/page//inner", site.url()), "v1 in"),
    ] {
        // Loopback is never reached through a proxy.
        let project = Project::new(&calling(&source, "")).env("HTTP_PROXY", "http://127.0.0.1:1");
        project.run("get").success();
        project.run("plan").success().says(&[about]);
    }
}

#[test]
fn a_module_is_copied_into_an_empty_folder_and_over_nothing() {
    let (upstream, project) = (Upstream::new(), Project::empty());
    let copy = format!("init -from-module={}//shared?ref=v1", upstream.url());
    project.run(&copy).success();
    project.run("plan").success().says(&["release = \"v1\""]);
    project.write("main.tf", "# Mine.");
    project.run(&copy).exits(1);
    assert_eq!(project.read("main.tf"), "# Mine.");
}

#[test]
fn an_archive_behind_a_login_is_fetched_with_the_one_in_netrc() {
    let body = Upstream::new().archive("--format=zip v1");
    let site = Server::start(move |request: &Request| match request.header("Authorization") {
        Some("Basic YWRhOmh1bnRlcjI=") => Response { body: body.clone(), ..Response::empty(200) },
        _ => Response::empty(401),
    });
    let project = Project::new(&calling(&format!("{}/v1.zip//inner", site.url()), ""));
    project.write(".netrc", "machine example.com login ada password hunter2\n");
    project.run("init").error(&["401"]);
    project.write(".netrc", "\u{feff}machine 127.0.0.1\r\n\tlogin ada\r\n\tpassword hunter2\r\n");
    project.run("init").success().never_says("hunter2");
}

#[test]
fn roots_that_install_together_download_a_package_once_and_each_get_a_copy() {
    let upstream = Upstream::new();
    let registry = upstream.registry();
    let project = project("", &registry, "");
    std::fs::remove_file(project.path("main.tf")).unwrap();
    for root in ["a", "b", "c"] {
        let other = "module \"b\" { source = \"acme/demo/any//shared\" }";
        project.write(&format!("{root}/main.tf"), calling("acme/demo/any//inner", "") + other);
    }
    project.run("init -all -root-parallelism=3").success();
    assert_eq!(downloads(&registry), 1);
    std::fs::remove_dir_all(project.path("a")).unwrap();
    project
        .run("-chdir=c apply -auto-approve")
        .success()
        .says(&["v2 in .terraform/modules/a/demo-2/inner"]);
}
