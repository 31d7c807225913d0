use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Repo(TempDir);

fn environment(folder: &Path) -> Environment {
    Environment::new(folder, []).with_variable("PATH", env!("PATH"))
}

impl Repo {
    /// With these files on `main`, and the branch `change` checked out.
    fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git("init -b main");
        repo.commit(files);
        repo.git("switch -c change");
        repo
    }

    fn cloned(&self, options: &str) -> Self {
        let clone = Self(TempDir::new().unwrap());
        clone.git(&format!("clone {options} file://{} .", self.path("").display()));
        clone
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for setting in ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always"] {
            git.args(["-c", setting]);
        }
        let output = git.args(shlex::split(line).unwrap()).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::write(self.path(name), text).unwrap();
        }
    }

    fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write(files);
        self.git("add --all");
        self.git("commit --allow-empty -m edit");
        self.git("rev-parse HEAD")
    }

    fn at(&self, folder: &str) -> Repository {
        Repository::discover(&environment(&self.path(folder))).unwrap()
    }

    /// Runs the command that the error gives.
    fn follow_advice(&self, reference: &str) -> Base {
        let error = self.at("").base(reference).unwrap_err();
        let command = error.help.as_ref().unwrap().split('`').nth(1).unwrap();
        self.git(command.strip_prefix("git ").unwrap());
        self.at("").base(reference).unwrap()
    }
}

fn read(base: &Base, path: &str) -> Option<String> {
    fs::read_to_string(base.root().join(path)).ok()
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => vec![(path, bytes)],
        Err(_) => contents(&path),
    };
    let mut files: Vec<_> = paths.flat_map(within).collect();
    files.sort();
    files
}

#[test]
fn a_repository_knows_its_folder_its_head_and_its_edits() {
    assert!(Repository::discover(&environment(TempDir::new().unwrap().path())).is_none());
    let repo = Repo::with(&[("a b/é/main.tf", "1")]);
    assert_eq!([repo.at("").folder(), repo.at("a b/é").folder()], [".", "a b/é"]);
    assert_eq!(repo.at("a b").root(), repo.path("").canonicalize().unwrap());
    assert_eq!(repo.at("").head(), Some(repo.git("rev-parse HEAD")));
    repo.write(&[("new.tf", "")]);
    assert!(!repo.at("").has_edits());
    repo.write(&[("a b/é/main.tf", "2")]);
    assert!(repo.at("").has_edits());
}

#[test]
fn the_base_is_the_whole_merge_base_and_leaves_no_trace() {
    let repo = Repo::with(&[("a/main.tf", "old"), (".gitattributes", "*.tf export-ignore")]);
    let fork = repo.git("rev-parse HEAD");
    repo.git("switch main");
    repo.commit(&[("a/main.tf", "later")]);
    repo.git("switch change");
    repo.commit(&[("a/main.tf", "new"), ("b/c/main.tf", "new")]);
    repo.git("config core.splitIndex true");
    repo.write(&[("b/c/main.tf", "new")]);

    let before = contents(&repo.path(""));
    let base = repo.at("b/c").base("main").unwrap();
    assert!(!repo.at("").has_edits());
    assert_eq!(base.commit, fork);
    assert_eq!(read(&base, "a/main.tf").unwrap(), "old");
    assert_eq!(base.folder(), base.root().join("b/c"));
    assert_eq!(contents(&base.folder()), []);
    let root = base.root().to_owned();
    drop(base);
    assert!(!root.exists());
    assert!(before == contents(&repo.path("")));
}

#[test]
fn only_other_files_than_configuration_count_as_differing() {
    let differs = |edit: &dyn Fn(&Repo)| {
        let repo = Repo::with(&[("main.tf", ""), ("boot.sh", "1"), (".gitignore", "*.log")]);
        edit(&repo);
        repo.at("").base("main").unwrap().other_files_differ
    };
    let plain = [("main.tf", "1"), ("a.tofu.json", ""), ("README.md", ""), ("a.log", "")];
    assert!(!differs(&|repo| drop(repo.commit(&plain))));
    assert!(!differs(&|repo| repo.write(&[("boot.sh", "1"), ("a.tfvars", "")])));
    assert!(differs(&|repo| repo.write(&[("boot.sh", "2")])));
    assert!(differs(&|repo| repo.write(&[("policy.json", "")])));
    assert!(differs(&|repo| drop(repo.commit(&[("policy.json", "")]))));
    assert!(differs(&|repo| drop(repo.git("mv boot.sh boot.md"))));
}

#[test]
fn both_sides_see_ignored_files_and_untracked_variables() {
    let repo = Repo::with(&[("keys/old", "base's")]);
    repo.git("rm --cached keys/old");
    repo.commit(&[(".gitignore", "keys/\n.terraform/"), ("a/tracked.tfvars", "")]);
    let shared = ["keys/new", "a/.terraform/modules/m.tf", "a/x.tfvars", "b/y.tfvars.json"];
    repo.write(&shared.map(|path| (path, "shared")));
    repo.write(&[("keys/old", "edited"), ("a/new.tf", "")]);
    let base = repo.at("a").base("main").unwrap();
    for path in shared {
        assert_eq!(read(&base, path).as_deref(), Some("shared"), "{path}");
    }
    assert_eq!(read(&base, "keys/old").unwrap(), "base's");
    assert_eq!([read(&base, "a/new.tf"), read(&base, "a/tracked.tfvars")], [None, None]);
    drop(base);
    assert!(shared.iter().all(|path| repo.path(path).exists()));
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link_of_the_base() {
    let (repo, outside) = (Repo::with(&[]), TempDir::new().unwrap());
    for name in ["a", "b"] {
        std::os::unix::fs::symlink(outside.path(), repo.path(name)).unwrap();
    }
    let linked = repo.commit(&[]);
    repo.git("rm a b");
    repo.commit(&[("a/c/main.tf", ""), ("b/main.tf", "")]);
    repo.write(&[("a/c/x.tfvars", ""), ("b/x.tfvars", "")]);
    let base = repo.at("a/c").base(&linked).unwrap();
    assert!(base.folder().canonicalize().unwrap().starts_with(base.root()));
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn a_submodule_is_as_the_base_had_it() {
    let (repo, library) = (Repo::with(&[]), Repo::with(&[("m.tf", "old")]));
    repo.git(&format!("submodule add {} vendor", library.path("").display()));
    let old = repo.commit(&[]);
    library.commit(&[("m.tf", "new")]);
    repo.git("-C vendor pull");
    repo.commit(&[]);
    let base = repo.at("").base(&old).unwrap();
    assert_eq!(read(&base, "vendor/m.tf").unwrap(), "old");
    assert!(!base.other_files_differ);
}

#[test]
fn the_fetch_that_an_error_gives_is_enough() {
    let origin = Repo::with(&[("main.tf", "old")]);
    let fork = origin.git("rev-parse HEAD");
    origin.commit(&[("main.tf", "new")]);
    assert_eq!(origin.cloned("").at("").base("main").unwrap().commit, fork);
    for (options, reference) in [
        ("--single-branch", "main"),
        ("--depth 1", "main"),
        ("--depth 1", "origin/main"),
        ("--depth 1", "HEAD~1"),
        ("--depth 1", &fork),
        ("--depth 1", &fork[..8]),
        ("--depth 1 --no-single-branch", "main"),
    ] {
        assert_eq!(origin.cloned(options).follow_advice(reference).commit, fork, "{reference}");
    }
}

#[test]
fn a_shallow_checkout_does_not_settle_for_an_older_common_commit() {
    let origin = Repo::with(&[]);
    origin.git("switch main");
    let latest = origin.commit(&[("main.tf", "")]);
    origin.git("switch -c long");
    for _ in 0..5 {
        origin.commit(&[]);
    }
    origin.git("switch change");
    origin.git("merge --no-ff long -m merge");
    origin.git("branch -D long");
    let clone = origin.cloned("--depth 3 --no-single-branch");
    assert_eq!(clone.follow_advice("main").commit, latest);
}

#[test]
fn a_reference_is_never_an_option() {
    let repo = Repo::with(&[]);
    for reference in ["--all", "--output=x", "-h", "^main", "main..change", "", "no such"] {
        let error = repo.at("").base(reference).unwrap_err();
        assert_eq!(error.summary, format!("git cannot find the revision `{reference}`"));
    }
    repo.git("switch --orphan alone");
    repo.commit(&[("other.tf", "")]);
    let error = repo.at("").base("main").unwrap_err();
    assert_eq!(error.summary, "`main` and HEAD have no commit in common");
}

#[test]
fn git_runs_in_the_environments_folder_with_its_variables() {
    let repo = Repo::with(&[("app/tracked", ""), ("ignores", "secret\n")]);
    let plain = environment(&repo.path("app"));
    assert!(tracks(&plain, "tracked") && !tracks(&plain, "secret"));
    assert!(would_add(&plain, "secret"));
    let ignoring = plain
        .with_variable("GIT_CONFIG_COUNT", "1")
        .with_variable("GIT_CONFIG_KEY_0", "core.excludesFile")
        .with_variable("GIT_CONFIG_VALUE_0", repo.path("ignores"));
    assert!(!would_add(&ignoring, "secret"));
}
