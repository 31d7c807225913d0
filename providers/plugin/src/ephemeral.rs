//! Ephemeral resources: opened, renewed for as long as the run needs them, and closed.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use esker_provider::protocol::{self, Answer, CancellationToken, DataRequest};
use esker_value::{Diagnostics, Mode};
use tokio::task::JoinHandle;

use crate::connection::Connection;
use crate::msgpack::{decode, encode};
use crate::process::{BACKGROUND, Process};
use crate::wire::{self, CAPABILITIES, Method, Timestamp, problems};

/// Keeps a provider whose deadline is always past from being asked without end.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

struct Lease {
    done: CancellationToken,
    keeper: JoinHandle<Diagnostics>,
}

pub async fn open(
    connection: &Connection,
    request: DataRequest<'_>,
) -> Result<(Answer, Option<Box<dyn protocol::Lease>>), Diagnostics> {
    let DataRequest { type_name, config, cancel, .. } = request;
    let ty = connection.schema(Mode::Ephemeral, type_name).await?.ty();
    let request = wire::Configuration {
        type_name: type_name.into(),
        config: encode(config, ty),
        capabilities: CAPABILITIES,
    };
    let wire::Opened { diagnostics, renew_at, result, private } =
        connection.process.call_until(Method::OPEN, request, cancel).await?;
    let mut problems = problems(diagnostics);
    problems.clone().or_ok(())?;
    let (lease, done) =
        (wire::Lease { type_name: type_name.into(), private }, CancellationToken::new());
    let keeper = BACKGROUND.spawn(keep(connection.process.clone(), lease, renew_at, done.clone()));
    let value = problems.keep(decode(result, ty)).unwrap_or(esker_value::Value::NULL);
    Ok((Answer::new(value.into(), problems), Some(Box::new(Lease { done, keeper }))))
}

async fn keep(
    process: Arc<Process>,
    mut lease: wire::Lease,
    mut renew_at: Option<Timestamp>,
    done: CancellationToken,
) -> Diagnostics {
    let mut found = Diagnostics::new();
    while let Some(time) = renew_at.take()
        && done.run_until_cancelled(tokio::time::sleep(pause_until(&time))).await.is_some()
        && let Some(reply) =
            found.keep(process.call::<wire::Renewed>(Method::RENEW, lease.clone()).await)
    {
        found.extend(problems(reply.diagnostics));
        (renew_at, lease.private) = (reply.renew_at, reply.private.or(lease.private));
    }
    done.cancelled().await;
    let closed = found.keep(process.call::<wire::Verdict>(Method::CLOSE, lease).await);
    found.extend(problems(closed.unwrap_or_default().diagnostics));
    found
}

fn pause_until(time: &Timestamp) -> Duration {
    let due = Duration::from_secs(time.seconds.try_into().unwrap_or(0))
        .saturating_add(Duration::from_nanos(time.nanos.try_into().unwrap_or(0)));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    due.saturating_sub(now).max(SHORTEST_PAUSE)
}

#[async_trait]
impl protocol::Lease for Lease {
    async fn close(self: Box<Self>) -> Diagnostics {
        self.done.cancel();
        self.keeper.await.unwrap_or_else(Into::into)
    }
}
