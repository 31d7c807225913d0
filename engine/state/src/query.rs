//! A user's SQL, run on tables in memory. It can reach only what was put into them.

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, ErrorCode, Statement, params_from_iter};
use serde_json::Value as Json;

const RESULT_BYTES: usize = 256 << 20;
/// What a cell counts towards that, beside its text.
const CELL_BYTES: usize = 32;
const MILLIONS_OF_STEPS: u32 = 500;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("only one statement can be run, and it may only read")]
    NotReadOnly,
    #[error("it exceeds the limit of {MILLIONS_OF_STEPS} million steps")]
    TooLong,
    #[error("its result exceeds the limit of {} MiB", RESULT_BYTES >> 20)]
    TooLarge,
    #[error("{0}")]
    Invalid(String),
}

pub struct Query<'a> {
    connection: Connection,
    sql: &'a str,
    tables_read: Vec<String>,
}

/// Each cell is null, a number or a string.
pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Json>>,
}

impl<'a> Query<'a> {
    /// `tables` creates them, empty.
    pub fn new(tables: &str, sql: &'a str) -> Result<Self, QueryError> {
        let mut connection = Connection::open_in_memory()?;
        connection.execute_batch(&format!("PRAGMA temp_store = MEMORY; {tables}"))?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, RESULT_BYTES as i32)?;
        Ok(Self { tables_read: tables_read(&mut connection, sql)?, connection, sql })
    }

    /// A table that the query does not read need not be filled.
    pub fn reads(&self, table: &str) -> bool {
        self.tables_read.iter().any(|it| it == table)
    }

    pub fn insert(&self, table: &str, row: Vec<Json>) -> Result<(), QueryError> {
        let insert = format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(","));
        let cells = row.into_iter().map(|cell| match cell {
            Json::String(text) => Sql::Text(text),
            Json::Bool(flag) => flag.into(),
            other => other.as_i64().into(),
        });
        self.connection.prepare_cached(&insert)?.execute(params_from_iter(cells))?;
        Ok(())
    }

    pub fn run(mut self) -> Result<Answer, QueryError> {
        self.connection.authorizer(Some(allow_only_reads))?;
        let mut millions = 0;
        let is_over = move || {
            millions += 1;
            millions > MILLIONS_OF_STEPS
        };
        self.connection.progress_handler(1_000_000, Some(is_over))?;
        let mut statement = prepare(&self.connection, self.sql)?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let (mut found, mut rows, mut size) = (statement.query([])?, Vec::new(), 0);
        while let Some(row) = found.next()? {
            let cells = (0..columns.len()).map(|at| row.get_ref(at).map(cell));
            let cells: Vec<Json> = cells.collect::<Result<_, _>>()?;
            size +=
                cells.iter().map(|it| CELL_BYTES + it.as_str().map_or(0, str::len)).sum::<usize>();
            if size > RESULT_BYTES {
                return Err(QueryError::TooLarge);
            }
            rows.push(cells);
        }
        Ok(Answer { columns, rows })
    }
}

/// The tables without which a query is invalid. SQLite's authorizer does not name them all, since
/// it leaves out the columns of a natural join.
fn tables_read(connection: &mut Connection, sql: &str) -> Result<Vec<String>, QueryError> {
    let check = |connection: &mut Connection| {
        connection.authorizer(Some(allow_only_reads))?;
        let verdict = prepare(connection, sql).map(drop);
        connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
        verdict
    };
    check(connection)?;
    let names: Vec<String> = connection
        .prepare("SELECT name FROM sqlite_schema")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut read = Vec::new();
    for table in names {
        connection.execute_batch(&format!("BEGIN; DROP TABLE {table}"))?;
        read.extend(check(connection).is_err().then_some(table));
        connection.execute_batch("ROLLBACK")?;
    }
    Ok(read)
}

fn allow_only_reads(context: AuthContext<'_>) -> Authorization {
    use AuthAction::{Function, Read, Recursive, Select};
    match context.action {
        Read { .. } | Select | Recursive | Function { .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn prepare<'c>(connection: &'c Connection, sql: &str) -> Result<Statement<'c>, QueryError> {
    // `VACUUM INTO` asks for no authorization.
    let reads = |it: &Statement<'_>| it.readonly() && it.column_count() > 0;
    Some(connection.prepare(sql)?).filter(reads).ok_or(QueryError::NotReadOnly)
}

fn cell(value: ValueRef<'_>) -> Json {
    match value {
        ValueRef::Null => Json::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

impl From<rusqlite::Error> for QueryError {
    fn from(error: rusqlite::Error) -> Self {
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::AuthorizationForStatementDenied), _)
            | (_, rusqlite::Error::MultipleStatement) => Self::NotReadOnly,
            (Some(ErrorCode::OperationInterrupted), _) => Self::TooLong,
            (Some(ErrorCode::TooBig), _) => Self::TooLarge,
            (_, rusqlite::Error::SqlInputError { msg, .. }) => Self::Invalid(msg),
            (_, other) => Self::Invalid(other.to_string()),
        }
    }
}
