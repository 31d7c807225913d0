//! `local_file` and `local_sensitive_file`, as resources and as data sources.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, ErrorKind, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_provider::rule::exactly_one_of;
use esker_provider::validator::predicate;
use esker_provider::{
    Attr, DataSource, Diagnostic, Environment, Object, Op, RequiresReplace, Resource, Result,
    SchemaBuilder, Value, async_trait, string,
};

use super::content::{self, FILE_LIMIT, TEXT_LIMIT, schema_with_checksums, with_checksums};
use crate::blocking;

pub(super) struct File<const SENSITIVE: bool>;

impl<const SENSITIVE: bool> File<SENSITIVE> {
    fn content(description: &str) -> Attr {
        let attr = string().description(description);
        if SENSITIVE { attr.sensitive() } else { attr }
    }

    fn permission(description: &str) -> Attr {
        let octal = "must be three or four octal digits, from 000 to 0777";
        string()
            .default(if SENSITIVE { "0700" } else { "0777" })
            .description(description)
            .modifier(RequiresReplace)
            .validator(predicate(octal, |value| mode(value).is_some()))
    }
}

#[async_trait]
impl<const SENSITIVE: bool> Resource for File<SENSITIVE> {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let input = |attr: Attr| attr.optional().modifier(RequiresReplace);
        let filename = string().required().modifier(RequiresReplace);
        let schema = schema_with_checksums("A file on the machine that runs Esker.")
            .attr(
                "filename",
                filename.description("The file's path. Missing parent directories are created."),
            )
            .attr("content", input(Self::content("The file's content, as text.")))
            .attr("content_base64", input(Self::content("The file's content, in base64.")))
            .attr("source", input(string().description("The path of a file to copy.")))
            .attr(
                "file_permission",
                Self::permission("The permissions of a new file, before the umask is applied."),
            )
            .attr(
                "directory_permission",
                Self::permission(
                    "The permissions of new directories, before the umask is applied.",
                ),
            );
        if SENSITIVE {
            return schema.rule(exactly_one_of(["content", "content_base64", "source"]));
        }
        let secret = string().sensitive().deprecated("use a `local_sensitive_file`");
        schema
            .attr(
                "sensitive_content",
                input(secret.description("The file's content, as sensitive text.")),
            )
            .rule(exactly_one_of(["content", "sensitive_content", "content_base64", "source"]))
    }

    async fn create((): &(), op: &mut Op<'_>) -> Result<Object> {
        let (environment, planned) = (op.environment().clone(), op.planned());
        blocking(move || {
            let content = wanted_content(&environment, &planned)?;
            write(&environment, &planned, &content)
                .map_err(failure("write", &planned, "filename"))?;
            with_checksums(planned, &content)
        })
        .await
    }

    /// A file with other content counts as gone, so that it is written again.
    async fn read((): &(), op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let (environment, prior) = (op.environment().clone(), prior.clone());
        blocking(move || {
            let found =
                unless_missing(content::read(&environment, text(&prior, "filename"), FILE_LIMIT));
            let found = found.map_err(failure("read", &prior, "filename"))?;
            let is_intact = found.is_some_and(|it| content::id_of(&it) == text(&prior, "id"));
            Ok(is_intact.then_some(prior))
        })
        .await
    }

    /// Every argument replaces the file, so all that an update can do is to write it again.
    async fn update(client: &(), op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        if op.planned() == *prior { Ok(op.planned()) } else { Self::create(client, op).await }
    }

    async fn delete((): &(), op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let (environment, prior) = (op.environment().clone(), prior.clone());
        blocking(move || {
            let removed =
                unless_missing(std::fs::remove_file(environment.resolve(text(&prior, "filename"))));
            removed.map(drop).map_err(failure("delete", &prior, "filename"))
        })
        .await
    }
}

#[async_trait]
impl<const SENSITIVE: bool> DataSource for File<SENSITIVE> {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let content =
            Self::content("The file's content, as text. Invalid UTF-8 is replaced with U+FFFD.");
        schema_with_checksums("Reads a file on the machine that runs Esker.")
            .attr("filename", string().required().description("The file's path."))
            .attr("content", content.computed())
            .attr("content_base64", Self::content("The file's content, in base64.").computed())
    }

    async fn read((): &(), op: &mut Op<'_>) -> Result<Object> {
        let (environment, object) = (op.environment().clone(), op.planned());
        blocking(move || {
            let content = content::read(&environment, text(&object, "filename"), TEXT_LIMIT);
            let content = content.map_err(failure("read", &object, "filename"))?;
            with_checksums(object, &content)?
                .with("content", &*String::from_utf8_lossy(&content))?
                .with("content_base64", BASE64_STANDARD.encode(&content))
        })
        .await
    }
}

fn text<'a>(object: &'a Object, name: &str) -> &'a str {
    object[name].as_str().unwrap_or_default()
}

fn failure<'a>(
    verb: &'a str,
    object: &'a Object,
    name: &'a str,
) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| {
        let summary = format!("Cannot {verb} the file {}", object[name]);
        Diagnostic::error(summary).detail(error.to_string()).on(name)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn mode(permission: &Value) -> Option<u32> {
    let digits = permission.as_str().filter(|digits| (3..=4).contains(&digits.len()))?;
    u32::from_str_radix(digits, 8).ok().filter(|mode| *mode <= 0o777)
}

fn wanted_content(environment: &Environment, planned: &Object) -> Result<Vec<u8>> {
    if let Some(encoded) = planned["content_base64"].as_str() {
        // The decoder's own error quotes a byte, which may be part of a secret.
        let invalid =
            |_| Diagnostic::error("`content_base64` is not valid base64").on("content_base64");
        return BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(invalid);
    }
    if let Some(source) = planned["source"].as_str() {
        return content::read(environment, source, FILE_LIMIT)
            .map_err(failure("read", planned, "source"));
    }
    Ok(planned["sensitive_content"].as_str().unwrap_or(text(planned, "content")).into())
}

fn write(environment: &Environment, planned: &Object, content: &[u8]) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(mode(&planned["directory_permission"]).unwrap_or(0o700));
        file.mode(mode(&planned["file_permission"]).unwrap_or(0o700));
    }
    let path = environment.resolve(text(planned, "filename"));
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    file.write(true).create(true).truncate(true).open(path)?.write_all(content)
}
