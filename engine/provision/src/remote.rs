//! The `remote-exec` and `file` provisioners.

use std::path::PathBuf;

use esker_value::{Diagnostic, Environment, Value};

use crate::arguments::text;
use crate::ssh::{Platform, Session, Settings};
use crate::transcript::Transcript;

pub async fn execute(
    environment: &Environment,
    arguments: &Value,
    transcript: &Transcript<'_>,
) -> Result<(), Diagnostic> {
    let (scripts, settings) =
        (scripts(environment, arguments).await?, Settings::new(arguments, environment)?);
    let session = Session::open(&settings, transcript).await?;
    let is_unix = settings.platform == Platform::Unix;
    for mut script in scripts {
        if is_unix && !script.starts_with(b"#!") {
            script.splice(..0, *b"#!/bin/sh\n");
        }
        let path =
            settings.script_path.replace("%RAND%", &(rand::random::<u32>() >> 1).to_string());
        session.put_bytes(&path, &script).await?;
        // As in Terraform, the shell reads `script_path`.
        if is_unix && session.run(&format!("chmod 0700 {path}"), transcript).await? != 0 {
            return Err(transcript.failure("The script could not be made executable".into()));
        }
        let status = session.run(&path, transcript).await?;
        if status != 0 {
            return Err(transcript
                .failure(format!("The `remote-exec` script failed (exit status: {status})")));
        }
        // The script may hold a secret. It may also have restarted the machine, so this may fail.
        let _ = session.put_bytes(&path, b"").await;
    }
    session.close().await;
    Ok(())
}

pub async fn copy(
    environment: &Environment,
    arguments: &Value,
    transcript: &Transcript<'_>,
) -> Result<(), Diagnostic> {
    let settings = Settings::new(arguments, environment)?;
    let destination = text(arguments, "destination")
        .ok_or_else(|| Diagnostic::error("The `destination` of `file` is empty"))?;
    let source = arguments.get("source").and_then(Value::as_str);
    let source = source.map(|name| (name, local_path(environment, name)));
    // A missing file is reported before the wait for the machine.
    let is_folder = match &source {
        Some((name, path)) => {
            tokio::fs::metadata(path).await.map_err(|it| unreadable(name, &it))?.is_dir()
        }
        None => false,
    };
    let session = Session::open(&settings, transcript).await?;
    match source {
        Some((name, path)) if is_folder => {
            session.put_folder(destination, &path, name.ends_with('/')).await?
        }
        Some((_, path)) => session.put_file(destination, &path).await?,
        None => {
            session
                .put_bytes(destination, text(arguments, "content").unwrap_or_default().as_bytes())
                .await?
        }
    }
    session.close().await;
    Ok(())
}

async fn scripts(environment: &Environment, arguments: &Value) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let texts = |name: &str| {
        let items = arguments.get(name).map_or(&[][..], Value::items).iter();
        let texts: Option<Vec<&str>> =
            items.map(|it| it.as_str().filter(|it| !it.is_empty())).collect();
        texts.ok_or_else(|| {
            Diagnostic::error(format!("`{name}` contains a string that is null or empty"))
        })
    };
    if arguments.get("inline").is_some_and(|it| !it.is_null()) {
        return Ok(vec![(texts("inline")?.join("\n") + "\n").into()]);
    }
    let mut scripts = Vec::new();
    for name in texts("scripts")?.into_iter().chain(arguments.get("script").and_then(Value::as_str))
    {
        scripts.push(
            tokio::fs::read(environment.resolve(name)).await.map_err(|it| unreadable(name, &it))?,
        );
    }
    Ok(scripts)
}

fn local_path(environment: &Environment, name: &str) -> PathBuf {
    match name.strip_prefix("~/").zip(environment.home()) {
        Some((rest, home)) => home.join(rest),
        None => environment.resolve(name),
    }
}

fn unreadable(name: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot read `{name}`: {error}"))
        .help("a relative path starts at the root module")
}
