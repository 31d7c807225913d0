//! Records requests for `.ci/check-requests`, in the file that `ESKER_TEST_REQUESTS` names.

use std::fs::OpenOptions;
use std::io::{self, Write};

use serde_json::json;

use crate::Request;

pub(crate) fn append(service: &str, request: &Request) -> io::Result<()> {
    let Some(path) = std::env::var_os("ESKER_TEST_REQUESTS") else { return Ok(()) };
    let entry = json!({
        "service": service,
        "method": request.method,
        "target": request.target,
        "content_type": request.header("Content-Type"),
        "body": String::from_utf8_lossy(&request.body),
    });
    // One write for a line, since many servers append at once.
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(format!("{entry}\n").as_bytes())
}
