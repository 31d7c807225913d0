//! Esker's whole command line, with a provider that keeps notes as files in a folder.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use esker::provider::validator::predicate;
use esker::provider::{
    Environment, Object, Op, Provider, ProviderBuilder, RequiresReplace, Resource, Result,
    SchemaBuilder, UseStateForUnknown, Value, async_trait, string,
};
use sha2::{Digest, Sha256};

/// The client, which the provider lends to each method. A real one would await its service.
struct Board {
    folder: PathBuf,
}

impl Board {
    fn new(settings: &Object, environment: &Environment) -> Result<Self> {
        // A relative path starts at the root module's folder, which `-chdir` can change.
        Ok(Self { folder: environment.resolve(settings.get::<String>("folder")?) })
    }

    fn path(&self, note: &Object) -> Result<PathBuf> {
        Ok(self.folder.join(note.get::<String>("id")?))
    }
}

struct Note;

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[async_trait]
impl Resource for Note {
    type Client = Board;

    fn schema() -> SchemaBuilder {
        let word = || {
            let is_word =
                |it: &Value| it.as_str().is_some_and(|it| it.chars().all(char::is_alphanumeric));
            string().validator(predicate("must be letters and digits", is_word))
        };
        SchemaBuilder::new("A note on the board.")
            .attr("id", string().computed().modifier(UseStateForUnknown))
            .attr("name", word().required().modifier(RequiresReplace))
            .attr("format", word().default("txt").modifier(RequiresReplace))
            // Plans and state hold only the digest.
            .attr("text", string().required().state_func(digest))
    }

    async fn create(board: &Board, op: &mut Op<'_>) -> Result<Object> {
        let (name, format): (String, String) =
            (op.inputs().get("name")?, op.inputs().get("format")?);
        let note = op.planned().with("id", format!("{name}.{format}"))?;
        fs::create_dir_all(&board.folder)?;
        let mut file = fs::File::create_new(board.path(&note)?)?;
        // From here on, a failure or a crash cannot lose track of the file.
        op.save(note.clone()).await?;
        file.write_all(op.inputs().get::<String>("text")?.as_bytes())?;
        Ok(note)
    }

    async fn read(board: &Board, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        match fs::read_to_string(board.path(prior)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => prior.clone().with("text", digest(&text?)).map(Some),
        }
    }

    async fn update(board: &Board, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        fs::write(board.path(prior)?, op.inputs().get::<String>("text")?)?;
        Ok(op.planned())
    }

    async fn delete(board: &Board, _: &mut Op<'_>, prior: &Object) -> Result<()> {
        match fs::remove_file(board.path(prior)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => Ok(removed?),
        }
    }
}

fn provider() -> Provider {
    ProviderBuilder::with_environment("example/notes", Board::new)
        .settings(|| SchemaBuilder::new("Notes.").attr("folder", string().default("board")))
        .resource::<Note>("notes_note")
        .build()
}

fn main() -> ExitCode {
    esker::command_line().provider(provider()).run()
}
