//! The `local-exec` provisioner.

use std::collections::VecDeque;
use std::process::{ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use esker_process::Group;
use esker_provider::protocol::CancellationToken;
use esker_value::schema::{Attribute, Block, Shape};
use esker_value::{Diagnostic, Environment, Quoted, Schema, Type, Value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;

/// The last lines of output, which an error repeats.
const LINES_KEPT: usize = 10;
/// A longer line is shown in pieces.
const LINE_BYTES: u64 = 8192;
/// How long to read on after the command ends, as something that it started may hold its output
/// open.
const LINGER: Duration = Duration::from_millis(250);

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let attribute = |(name, ty): (&str, Type)| {
        let mut attribute = Attribute::new(Shape::Plain(ty));
        (attribute.required, attribute.optional) = (name == "command", name != "command");
        (name.into(), attribute)
    };
    let arguments = [
        ("command", Type::STRING),
        ("environment", Type::map(Type::STRING)),
        ("interpreter", Type::list(Type::STRING)),
        ("quiet", Type::BOOL),
        ("working_dir", Type::STRING),
    ];
    Schema::new(Block::new(arguments.map(attribute)))
});

pub(crate) fn schema() -> &'static Schema {
    &SCHEMA
}

/// Runs the command, and gives `say` each line to show.
pub(crate) async fn run(
    environment: &Environment,
    arguments: &Value,
    say: impl Fn(String),
    abort: &CancellationToken,
) -> Result<(), Diagnostic> {
    let words = command_line(arguments)?;
    let is_secret = arguments.deep_marks().is_secret();
    if is_secret {
        say("(output hidden, as the arguments hold a sensitive value)".into());
    } else if arguments.get("quiet").and_then(Value::as_bool) != Some(true) {
        let quoted: Vec<String> = words.iter().map(|word| Quoted(word).to_string()).collect();
        say(format!("Executing: [{}]", quoted.join(" ")));
    }
    let tail = Mutex::new(VecDeque::new());
    let hear = |line: String| {
        if !is_secret {
            let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
            if tail.len() == LINES_KEPT {
                tail.pop_front();
            }
            tail.push_back(line.clone());
            say(line);
        }
    };
    let status =
        execute(command(environment, &words, arguments), &hear, abort).await.map_err(|error| {
            Diagnostic::error(format!("The `local-exec` command could not be started: {error}"))
                .help("check `interpreter` and `working_dir`")
        })?;
    if status.success() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("The `local-exec` command failed ({status})"));
    let tail = Vec::from(tail.into_inner().unwrap_or_else(PoisonError::into_inner));
    Err(if tail.is_empty() {
        error
    } else {
        error.detail(format!("Its output ended:\n{}", tail.join("\n")))
    })
}

/// The program and its arguments. The command is one of those, and is never spliced into another.
fn command_line(arguments: &Value) -> Result<Vec<&str>, Diagnostic> {
    let command =
        arguments.get("command").and_then(Value::as_str).filter(|command| !command.is_empty());
    let command =
        command.ok_or_else(|| Diagnostic::error("The `command` of `local-exec` is empty"))?;
    let interpreter = arguments.get("interpreter").map_or(&[][..], Value::items);
    let mut words: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
    if words.is_empty() {
        words.extend(if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] });
    }
    words.push(command);
    Ok(words)
}

fn command(environment: &Environment, words: &[&str], arguments: &Value) -> Command {
    let mut command = Command::from(environment.command(words[0]));
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let variables = arguments.get("environment").and_then(Value::as_fields).unwrap_or_default();
    command
        .envs(variables.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))));
    if let Some(folder) =
        arguments.get("working_dir").and_then(Value::as_str).filter(|it| !it.is_empty())
    {
        command.current_dir(environment.resolve(folder));
    }
    command
}

async fn execute(
    mut command: Command,
    hear: &impl Fn(String),
    abort: &CancellationToken,
) -> std::io::Result<ExitStatus> {
    let group = Group::around(command.as_std_mut(), None)?;
    let mut child = command.spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let mut reading =
        std::pin::pin!(async { tokio::join!(read_lines(stdout, hear), read_lines(stderr, hear)) });
    let finishing = async {
        tokio::select! {
            _ = &mut reading => child.wait().await,
            status = child.wait() => {
                let _ = tokio::time::timeout(LINGER, reading).await;
                status
            }
        }
    };
    let Some(status) = abort.run_until_cancelled(finishing).await else {
        drop(group);
        let _ = child.start_kill();
        return child.wait().await;
    };
    group.release();
    status
}

async fn read_lines(stream: Option<impl AsyncRead + Unpin>, hear: &impl Fn(String)) {
    let Some(mut stream) = stream.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while (&mut stream)
        .take(LINE_BYTES)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|bytes| bytes > 0)
    {
        hear(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned());
        line.clear();
    }
}
