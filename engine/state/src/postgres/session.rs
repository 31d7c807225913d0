//! One connection, behind calls that block. Statements wait in a queue until an answer is needed,
//! so a commit takes two round trips however much it writes.

use std::cell::{self, RefCell};
use std::pin::pin;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::maybe_done;
use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::StateError;
use crate::database::{Cell, Row, Transaction, wrong_type};
use crate::error::Result;

/// How long the server may send nothing while an answer is due.
const PATIENCE: Duration = Duration::from_secs(90);
/// For statements that rewrite whole tables.
const LONG_PATIENCE: Duration = Duration::from_secs(3600);
const LONGEST_QUEUE: usize = 1_000;

/// The callers may be tasks of another runtime, or plain threads.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());

pub(super) struct Session {
    runtime: &'static Runtime,
    client: Arc<Client>,
    connection: AbortHandle,
    /// What takes the place of `#`.
    prefix: String,
    queue: RefCell<Vec<Request>>,
    patience: cell::Cell<Duration>,
    has_hit_limit: cell::Cell<bool>,
}

struct Request {
    statement: String,
    parameters: Vec<(Box<dyn ToSql + Send + Sync>, Type)>,
}

/// A row of the last statement, or `None` as a sign of life.
type Answer = Result<Option<tokio_postgres::Row>, Error>;

impl Session {
    pub fn connect(config: &Config, tls: &MakeRustlsConnect, prefix: &str) -> Result<Self, String> {
        let runtime = RUNTIME.as_ref().map_err(ToString::to_string)?;
        let (config, tls, (sender, receiver)) = (config.clone(), tls.clone(), mpsc::channel());
        let hosts = config.get_hosts().len() as u32;
        let patience = config.get_connect_timeout().unwrap_or(&PATIENCE).saturating_mul(hosts);
        let task = runtime.spawn(async move {
            match config.connect(tls).await {
                Ok((client, connection)) => {
                    sender.send(Ok(client)).ok();
                    connection.await.ok()
                }
                Err(error) => sender.send(Err(describe(&error))).ok(),
            }
        });
        let answer = receiver.recv_timeout(patience).inspect_err(|_| task.abort());
        Ok(Self {
            runtime,
            client: Arc::new(answer.map_err(|_| "the server does not answer")??),
            connection: task.abort_handle(),
            prefix: prefix.into(),
            queue: RefCell::default(),
            patience: PATIENCE.into(),
            has_hit_limit: false.into(),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_closed() && !self.patience.get().is_zero()
    }

    /// Whether a value has been too large for an index since this was last asked.
    pub fn take_hit_limit(&self) -> bool {
        self.has_hit_limit.take()
    }

    /// Queues statements that end with semicolons. `@` is like `#`, but without the schema.
    pub fn execute_script(&self, script: &str) -> Result {
        let script =
            script.trim_end().replace('@', self.prefix.rsplit('.').next().unwrap_or_default());
        script.split_terminator(';').try_for_each(|statement| self.execute(statement, &[]))
    }

    pub fn be_patient(&self, is_patient: bool) {
        if self.is_open() {
            self.patience.set(if is_patient { LONG_PATIENCE } else { PATIENCE });
        }
    }

    /// Sends all that is queued and then this statement, and waits.
    pub fn run(&self, statement: &str) -> Result {
        self.query(statement, &[], &mut |_| Ok(()))
    }

    /// Ends any transaction, and drops what it has queued.
    pub fn roll_back(&self) -> Result {
        self.queue.take();
        self.run("ROLLBACK")
    }

    /// For a statement that has names in it which may hold `?` or `#`.
    pub fn execute_verbatim(&self, statement: String, parameters: &[Cell<'_>]) {
        let parameters = parameters.iter().map(|cell| -> (Box<dyn ToSql + Send + Sync>, _) {
            match *cell {
                Cell::Null => (Box::new(None::<String>), Type::UNKNOWN),
                Cell::Integer(number) => (Box::new(number), Type::INT8),
                Cell::Text(text) => (Box::new(text.to_owned()), Type::TEXT),
                Cell::Bytes(bytes) => (Box::new(bytes.to_vec()), Type::BYTEA),
            }
        });
        self.queue.borrow_mut().push(Request { statement, parameters: parameters.collect() });
    }

    /// Sends all that is queued, and hands over the rows of the last statement.
    pub fn flush(&self, each: &mut dyn FnMut(Row<'_>) -> Result) -> Result {
        let (client, requests, (sender, answers)) =
            (self.client.clone(), self.queue.take(), mpsc::channel());
        if !self.is_open() {
            return Err(StateError::Disconnected("the connection to PostgreSQL is closed".into()));
        }
        self.runtime.spawn(async move {
            if let Err(error) = exchange(&client, &requests, &sender).await {
                sender.send(Err(error)).ok();
            }
        });
        loop {
            let (cause, is_fatal) = match answers.recv_timeout(self.patience.get()) {
                Ok(Ok(None)) => continue,
                Ok(Ok(Some(row))) => {
                    each(Row(&cells(&row)?))?;
                    continue;
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                Err(mpsc::RecvTimeoutError::Timeout) => ("it does not answer".into(), true),
                Ok(Err(error)) => {
                    self.has_hit_limit.set(error.code() == Some(&SqlState::PROGRAM_LIMIT_EXCEEDED));
                    let severity = error.as_db_error().and_then(|it| it.parsed_severity());
                    (describe(&error), severity != Some(Severity::Error))
                }
            };
            if is_fatal {
                self.patience.set(Duration::ZERO);
                self.connection.abort();
                return Err(StateError::Disconnected(format!("PostgreSQL: {cause}")));
            }
            return Err(StateError::Storage(format!("PostgreSQL: {cause}")));
        }
    }

    fn enqueue(&self, statement: &str, parameters: &[Cell<'_>]) {
        self.execute_verbatim(statement.replace('?', "$").replace('#', &self.prefix), parameters);
    }
}

async fn exchange(
    client: &Client,
    requests: &[Request],
    sender: &Sender<Answer>,
) -> Result<(), Error> {
    let mut pending = Vec::new();
    for Request { statement, parameters } in requests {
        let parameters =
            parameters.iter().map(|(value, ty)| (&**value as &(dyn ToSql + Sync), ty.clone()));
        let parameters: Vec<_> = parameters.collect();
        let mut answer = Box::pin(maybe_done(client.query_typed_raw(statement, parameters)));
        // A request is sent when it is first polled, which keeps them in order.
        answer.as_mut().now_or_never();
        pending.push(answer);
    }
    for (following, mut answer) in (0..requests.len()).rev().zip(pending) {
        answer.as_mut().await;
        let Some(rows) = answer.as_mut().take_output() else { continue };
        let mut rows = pin!(rows?);
        while let Some(row) = rows.try_next().await? {
            sender.send(Ok((following == 0).then_some(row))).ok();
        }
        sender.send(Ok(None)).ok();
    }
    Ok(())
}

fn cells(row: &tokio_postgres::Row) -> Result<Vec<Cell<'_>>> {
    let cell = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(at).map(Cell::from),
        Type::BOOL => row.try_get::<_, Option<bool>>(at).map(|it| it.map(i64::from).into()),
        Type::BYTEA => row.try_get::<_, Option<&[u8]>>(at).map(Cell::from),
        _ => row.try_get::<_, Option<&str>>(at).map(Cell::from),
    };
    row.columns().iter().enumerate().map(|it| cell(it).map_err(|_| wrong_type())).collect()
}

/// It leaves out the server's details, which may quote a row.
pub(super) fn describe(error: &Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return refusal.message().into();
    }
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl Transaction for Session {
    fn query(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result,
    ) -> Result {
        self.enqueue(statement, parameters);
        self.flush(each)
    }

    fn execute(&self, statement: &str, parameters: &[Cell<'_>]) -> Result {
        self.enqueue(statement, parameters);
        let is_full = self.queue.borrow().len() >= LONGEST_QUEUE;
        if is_full { self.flush(&mut |_| Ok(())) } else { Ok(()) }
    }
}
