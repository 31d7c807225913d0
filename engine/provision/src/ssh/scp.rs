//! The sending side of the `scp` protocol. Terraform uses it too, so machines need no SFTP server.

use std::path::Path;

use russh::ChannelStream;
use russh::client::Msg;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

use super::Failure;

/// Links to folders are followed, and may form a loop.
const DEEPEST_FOLDER: usize = 64;
const LONGEST_COMPLAINT: u64 = 4096;

/// An `scp -t` that runs on the machine.
pub struct Sink(BufReader<ChannelStream<Msg>>);

impl Sink {
    pub async fn start(stream: ChannelStream<Msg>) -> Result<Self, Failure> {
        let mut sink = Self(BufReader::new(stream));
        sink.confirmation().await.map(|()| sink)
    }

    async fn confirmation(&mut self) -> Result<(), Failure> {
        let first = self
            .0
            .read_u8()
            .await
            .map_err(|_| "`scp` exited, or is not installed on the remote machine")?;
        if first == 0 {
            return Ok(());
        }
        // 1 and 2 begin its own errors. Anything else is what a login script prints.
        let mut complaint = Vec::from_iter((first > 2).then_some(first));
        (&mut self.0).take(LONGEST_COMPLAINT).read_until(b'\n', &mut complaint).await?;
        Err(String::from_utf8_lossy(&complaint).trim().into())
    }

    async fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.0.write_all(bytes).await?;
        self.confirmation().await
    }

    async fn announce(&mut self, start: &str, name: &str) -> Result<(), Failure> {
        if name.contains('\n') {
            return Err("`scp` cannot copy a file whose name has a line break".into());
        }
        self.send(format!("{start} {name}\n").as_bytes()).await
    }

    pub async fn content(
        &mut self,
        name: &str,
        size: u64,
        content: impl AsyncRead + Unpin,
    ) -> Result<(), Failure> {
        self.announce(&format!("C0644 {size}"), name).await?;
        if tokio::io::copy(&mut content.take(size), &mut self.0).await? < size {
            return Err(format!("`{name}` became shorter while it was sent").into());
        }
        self.send(&[0]).await
    }

    pub async fn file(&mut self, name: &str, path: &Path) -> Result<(), Failure> {
        let file = tokio::fs::File::open(path)
            .await
            .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
        self.content(name, file.metadata().await?.len(), file).await
    }

    /// Sends what is in a folder, within a new folder if there is a `name`.
    pub async fn folder(
        &mut self,
        name: Option<&str>,
        path: &Path,
        depth: usize,
    ) -> Result<(), Failure> {
        if depth > DEEPEST_FOLDER {
            return Err(format!(
                "folders are nested deeper than the limit of {DEEPEST_FOLDER} levels"
            )
            .into());
        }
        if let Some(name) = name {
            self.announce("D0755 0", name).await?;
        }
        let mut entries = tokio::fs::read_dir(path).await?;
        while let Some(entry) = entries.next_entry().await? {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            match path.is_dir() {
                true => Box::pin(self.folder(Some(&name), &path, depth + 1)).await?,
                false => self.file(&name, &path).await?,
            }
        }
        if name.is_some() { self.send(b"E\n").await } else { Ok(()) }
    }

    /// Waits for `scp` to end, since a script cannot be started while it is open for writing.
    pub async fn finish(mut self) -> Result<(), Failure> {
        self.0.shutdown().await?;
        Ok(tokio::io::copy(&mut self.0, &mut tokio::io::sink()).await.map(drop)?)
    }
}
