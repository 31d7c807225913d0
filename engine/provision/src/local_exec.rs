//! The `local-exec` provisioner.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use esker_process::Group;
use esker_value::{Diagnostic, Environment, Quoted, Value};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::transcript::Transcript;

/// How long to read on after the command ends, as something that it started may hold its output
/// open.
const LINGER: Duration = Duration::from_millis(250);

pub async fn run(
    environment: &Environment,
    arguments: &Value,
    transcript: &Transcript<'_>,
    abort: &CancellationToken,
) -> Result<(), Diagnostic> {
    let words = command_line(arguments)?;
    if arguments.get("quiet").and_then(Value::as_bool) != Some(true) {
        let quoted: Vec<String> = words.iter().map(|word| Quoted(word).to_string()).collect();
        transcript.remark(format!("Executing: [{}]", quoted.join(" ")));
    }
    let status = execute(command(environment, &words, arguments), transcript, abort)
        .await
        .map_err(|error| {
            Diagnostic::error(format!("The `local-exec` command could not be started: {error}"))
                .help("check `interpreter` and `working_dir`")
        })?;
    match status.success() {
        true => Ok(()),
        false => Err(transcript.failure(format!("The `local-exec` command failed ({status})"))),
    }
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
    transcript: &Transcript<'_>,
    abort: &CancellationToken,
) -> std::io::Result<ExitStatus> {
    let group = Group::around(command.as_std_mut(), None)?;
    let mut child = command.spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let mut reading = std::pin::pin!(async {
        tokio::join!(transcript.follow(stdout), transcript.follow(stderr))
    });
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
