//! The data source `local_command`.

use std::io;
use std::process::{Output, Stdio};

use esker_process::Group;
use esker_provider::{
    DataSource, Diagnostic, Environment, Object, Op, Result, SchemaBuilder, Type, Value,
    async_trait, boolean, integer, list, string,
};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::content::{TEXT_LIMIT, within};

#[derive(Deserialize)]
pub(super) struct Command {
    command: String,
    arguments: Option<Vec<Option<String>>>,
    stdin: Option<String>,
    working_directory: Option<String>,
    allow_non_zero_exit_code: Option<bool>,
}

#[async_trait]
impl DataSource for Command {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let arguments = list(Type::STRING).optional();
        let tolerant = boolean()
            .optional()
            .description("Whether to allow a non-zero exit code instead of failing.");
        SchemaBuilder::new("Runs a program, without a shell, each time the data source is read. The program should have no side effects.")
            .attr("command", string().required().description("The program's name or path."))
            .attr("arguments", arguments.description("The program's arguments. Null elements are skipped."))
            .attr("stdin", string().optional().description("The program's standard input."))
            .attr("working_directory", string().optional().description("The program's working directory."))
            .attr("allow_non_zero_exit_code", tolerant)
            .attr("exit_code", integer().computed().description("The exit code, or -1 if a signal killed the program."))
            .attr("stdout", string().computed().description("The program's standard output, or null if empty."))
            .attr("stderr", string().computed().description("The program's standard error, or null if empty."))
    }

    async fn read((): &(), op: &mut Op<'_>) -> Result<Object> {
        let command: Self = op.inputs().parse()?;
        let failed = |what: String, detail: &str| {
            let summary = format!("The command `{}` {what}", command.command);
            Diagnostic::error(summary).detail(detail).on("command")
        };
        let output = op.cancellable(command.run(op.environment())).await?;
        let output =
            output.map_err(|error| failed("could not be run".into(), &error.to_string()))?;
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        if !output.status.success() && command.allow_non_zero_exit_code != Some(true) {
            return Err(failed(format!("failed ({})", output.status), stderr.trim_end())
                .help("if that is expected, set `allow_non_zero_exit_code = true`"));
        }
        let or_null = |text: &str| if text.is_empty() { Value::NULL } else { text.into() };
        op.planned()
            .with("exit_code", output.status.code().unwrap_or(-1))?
            .with("stdout", or_null(&stdout))?
            .with("stderr", or_null(&stderr))
    }
}

impl Command {
    async fn run(&self, environment: &Environment) -> io::Result<Output> {
        let mut command = tokio::process::Command::from(environment.command(&self.command));
        command.args(self.arguments.iter().flatten().flatten()).kill_on_drop(true);
        if let Some(folder) = self.working_directory.as_ref().filter(|it| !it.is_empty()) {
            command.current_dir(environment.resolve(folder));
        }
        let group = Group::around(command.as_std_mut(), None)?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            if let Some((mut pipe, text)) = stdin.zip(self.stdin.as_ref()) {
                // A program is free not to read its input.
                pipe.write_all(text.as_bytes()).await.ok();
            }
            Ok(())
        };
        let ((), stdout, stderr) = tokio::try_join!(feed, drain(stdout), drain(stderr))?;
        let status = child.wait().await?;
        group.release();
        Ok(Output { status, stdout, stderr })
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(TEXT_LIMIT + 1).read_to_end(&mut bytes).await?;
    }
    within(TEXT_LIMIT, bytes)
}
