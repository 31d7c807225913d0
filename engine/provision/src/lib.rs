//! The provisioners: `local-exec`, and `remote-exec` and `file` over SSH. Internal.

mod arguments;
mod local_exec;
mod remote;
mod ssh;
mod transcript;

pub use arguments::{check, schema};
use esker_lang::ProvisionerKind;
use esker_value::{Diagnostic, Environment, Value};
use tokio_util::sync::CancellationToken;
use transcript::{Say, Transcript};

/// Runs a provisioner, and gives `say` each line to show. `arguments` have passed [`check`].
pub async fn run(
    kind: ProvisionerKind,
    environment: &Environment,
    arguments: &Value,
    say: Say<'_>,
    abort: &CancellationToken,
) -> Result<(), Diagnostic> {
    // A password or a key for the connection is not given to the command, which cannot repeat it.
    let mut own =
        arguments.as_fields().unwrap_or_default().iter().filter(|(name, _)| *name != "connection");
    let transcript = Transcript::new(say, own.any(|(_, it)| it.deep_marks().is_secret()));
    let remote = async {
        match kind {
            ProvisionerKind::File => remote::copy(environment, arguments, &transcript).await,
            _ => remote::execute(environment, arguments, &transcript).await,
        }
    };
    match kind {
        ProvisionerKind::LocalExec => {
            local_exec::run(environment, arguments, &transcript, abort).await
        }
        _ => {
            let stopped =
                || Err(Diagnostic::error(format!("The `{}` provisioner was stopped", kind.name())));
            abort.run_until_cancelled(Box::pin(remote)).await.unwrap_or_else(stopped)
        }
    }
}
