//! A folder to run Esker in, and what a run leaves behind.

use std::fmt;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

/// A temporary folder with a clean environment. Arguments are split into words as a shell does.
pub struct Project {
    folder: TempDir,
    program: PathBuf,
    environment: Vec<(String, String)>,
}

impl Project {
    /// A folder with no files.
    pub fn empty() -> Self {
        // Not the default prefix, which would make it a hidden folder.
        let folder = TempDir::with_prefix("esker-").unwrap();
        Self { folder, program: env!("CARGO_BIN_EXE_esker").into(), environment: Vec::new() }
    }

    /// A folder in which `hcl` is `main.tf`.
    pub fn new(hcl: &str) -> Self {
        let project = Self::empty();
        project.write("main.tf", hcl);
        project
    }

    /// The same, for the binary that also has the provider in `tests/lab`.
    pub fn lab(hcl: &str) -> Self {
        Self { program: example("lab"), ..Self::new(hcl) }
    }

    /// Runs another program in Esker's place.
    pub fn through(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    /// Sets a variable for every later run. For one run, use [`Project::command`].
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file, and any folders on the way to it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// The files at any depth that hold these bytes, sorted.
    pub fn files_holding(&self, text: &str) -> Vec<String> {
        let mut files = files_in(&self.path(""));
        files.retain(|file| {
            fs::read(file).unwrap().windows(text.len()).any(|it| it == text.as_bytes())
        });
        files
            .iter()
            .map(|it| it.strip_prefix(self.path("")).unwrap().display().to_string())
            .collect()
    }

    /// A command that is ready to spawn, with no input and both output streams piped.
    pub fn command(&self, arguments: &str) -> Command {
        let folder = self.folder.path().canonicalize().unwrap();
        let mut command = Command::new(&self.program);
        command.args(shlex::split(arguments).expect("balanced quotes")).current_dir(&folder);
        command.env_clear().env("HOME", &folder).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap());
        // No test may reach a real registry or repository.
        let settings = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/install/nowhere.tfrc");
        command.env("TF_CLI_CONFIG_FILE", settings).env("GIT_ALLOW_PROTOCOL", "file");
        for name in ["PATH", "SYSTEMROOT", "LLVM_PROFILE_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.finish(&mut self.command(arguments))
    }

    pub fn run_with_stdin(&self, arguments: &str, input: &str) -> Run {
        // A file, unlike a pipe, takes any amount before the reader starts.
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        self.finish(self.command(arguments).stdin(file))
    }

    /// Runs a command from [`Project::command`] to its end.
    pub fn finish(&self, command: &mut Command) -> Run {
        self.collect(command.output().unwrap())
    }

    /// Takes what `wait_with_output` gave for a command that ran in the background.
    pub fn collect(&self, output: Output) -> Run {
        Run {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            folder: self.folder.path().canonicalize().unwrap().display().to_string(),
        }
    }

    /// Runs git, which must succeed, and gives what it prints.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' '));
        self.finish(&mut git).success().stdout.trim().to_owned()
    }

    /// An apply that must succeed.
    #[track_caller]
    pub fn apply(&self, arguments: &str) -> Run {
        self.run(&format!("apply -auto-approve {arguments}")).success()
    }

    /// Saves a plan as `saved.plan`, and gives its `show -json`.
    #[track_caller]
    pub fn plan_json(&self, arguments: &str) -> Json {
        self.run(&format!("plan -out=saved.plan {arguments}")).success();
        self.run("show -json saved.plan").success().json()
    }

    /// What `state pull` prints.
    #[track_caller]
    pub fn state_json(&self) -> Json {
        self.run("state pull").success().json()
    }

    /// `main.tf` gives one plan in each of the ways that editors save it.
    #[track_caller]
    pub fn assert_same_plan_however_saved(&self) {
        let clean = self.read("main.tf");
        let plan = |bytes: &[u8]| {
            self.write("main.tf", bytes);
            let plan = self.plan_json("");
            ["resource_changes", "output_changes"].map(|part| plan[part].clone())
        };
        let (marked, expected) = (format!("\u{feff}{clean}"), plan(clean.as_bytes()));
        // Not within heredocs, whose indent is part of their text.
        let tabbed = Regex::new(r"(?m)^ +(\w+ += |\})").unwrap().replace_all(&clean, "\t$1");
        // A heredoc keeps its line ends too, as in Terraform.
        let line_end = Regex::new(r"(?s)(<<-?EOT\n.*?EOT)?\n").unwrap();
        let crlf = line_end.replace_all(&clean, "$1\r\n");
        for text in [&marked, &*crlf, &*tabbed, clean.trim_end()] {
            assert_eq!(plan(text.as_bytes()), expected, "{text:?}");
        }
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(plan(&wide), expected);
        self.write("main.tf", clean);
    }

    #[track_caller]
    pub fn assert_no_changes(&self, arguments: &str) {
        self.run(&format!("plan -detailed-exitcode {arguments}")).success();
    }
}

/// Every file in a folder, at any depth.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// A program that `cargo test` builds beside the tests.
pub fn example(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let file = format!("examples/{name}{}", std::env::consts::EXE_SUFFIX);
    let program = test.ancestors().nth(2).unwrap().join(file);
    assert!(program.exists(), "{} is missing: run `cargo build --examples`", program.display());
    program
}

/// Each change as `address actions reason`, leaving out no-ops that do not move.
pub fn changes(plan: &Json) -> Vec<String> {
    let all = plan["resource_changes"].as_array().into_iter().flatten();
    let all = all.filter(|it| {
        it["change"]["actions"] != json!(["no-op"]) || it["previous_address"].is_string()
    });
    all.map(|it| {
        let actions: Vec<_> = it["change"]["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap())
            .collect();
        let reason =
            it["action_reason"].as_str().or(it["previous_address"].as_str()).unwrap_or_default();
        format!("{} {} {reason}", it["address"].as_str().unwrap(), actions.join("+"))
            .trim_end()
            .to_owned()
    })
    .collect()
}

/// A finished command. Its `Display` is for snapshots, and masks ids, times and the folder.
pub struct Run {
    /// The exit code, or -1 after a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    folder: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts status 1, with each of the phrases on standard error.
    #[track_caller]
    pub fn error(self, phrases: &[&str]) -> Self {
        let run = self.exits(1);
        run.assert_in(&run.stderr, phrases);
        run
    }

    /// Asserts that each phrase is in one of the two streams.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        self.assert_in(&format!("{}{}", self.stdout, self.stderr), phrases);
        self
    }

    #[track_caller]
    pub fn never_says(self, phrase: &str) -> Self {
        let is_said = self.stdout.contains(phrase) || self.stderr.contains(phrase);
        assert!(!is_said, "did not expect {phrase:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "expected JSON\n{self}");
        parsed.unwrap()
    }

    /// Any run of white space matches any other, so alignment and wrapping do not matter.
    #[track_caller]
    fn assert_in(&self, text: &str, phrases: &[&str]) {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(squeeze(text).contains(&squeeze(phrase)), "expected {phrase:?}\n{self}");
        }
    }
}

static MASKS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        ("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[UUID]"),
        ("[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(Z|[+-][0-9:]{5})", "[TIME]"),
        ("after ([0-9.]+(ms|h|m|s))+", "after [DURATION]"),
        ("(id=|id += \")[0-9]{12,}", "${1}[ID]"),
    ]
    .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
});

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, stdout, stderr, folder } = self;
        let text =
            format!("status: {status}\n----- stdout -----\n{stdout}----- stderr -----\n{stderr}");
        let mask = |text: String, (pattern, mask): &(Regex, &str)| {
            pattern.replace_all(&text, *mask).into_owned()
        };
        f.write_str(&MASKS.iter().fold(text.replace(folder, "[PROJECT]"), mask))
    }
}
