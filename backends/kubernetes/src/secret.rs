//! The Secret that holds a state, compressed. Terraform puts what does not fit into further Secrets.

use std::io::{Read, Write};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::Error;
use esker_store::{Result, StoredFile};
use esker_value::Diagnostic;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value as Json, json};

use crate::namespace::{Kind, Namespace};

/// The most that one Secret holds.
const PART: usize = 1 << 20;

pub struct Secret {
    namespace: Arc<Namespace>,
    name: String,
    labels: Json,
}

impl Secret {
    pub fn new(namespace: Arc<Namespace>, name: String, labels: Json) -> Self {
        Self { namespace, name, labels }
    }

    pub fn location(&self) -> String {
        self.namespace.location(&self.name)
    }

    /// The tag is the first part's `resourceVersion`.
    pub async fn get(&self) -> Result<Option<StoredFile>> {
        let Some(first) = self.part(0).await? else {
            return self.namespace.refuse_absent().await.map(|()| None);
        };
        let (mut bytes, draft) = (self.join(&first).await?, self.draft(&first));
        if bytes.is_none()
            && let Some(first) = draft.part(0).await?
        {
            bytes = draft.join(&first).await?;
        }
        Ok(Some(StoredFile {
            bytes: bytes.ok_or_else(|| self.damaged())?,
            tag: version_of(&first),
        }))
    }

    /// Gives the new tag, or `None` if the Secret is no longer the one that `replaces` names.
    pub async fn put(&self, bytes: &[u8], replaces: Option<&str>) -> Result<Option<String>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes)?;
        let (compressed, first) = (encoder.finish()?, self.part(0).await?);
        if first.as_ref().and_then(version_of).as_deref() != replaces {
            return Ok(None);
        }
        let had_parts = first
            .as_ref()
            .map(|it| self.contents(it))
            .transpose()?
            .is_some_and(|it| it.len() == PART);
        let (parts, draft) = (
            Vec::from_iter(compressed.chunks(PART)),
            first.as_ref().filter(|_| had_parts).map(|it| self.draft(it)),
        );
        if let Some(draft) = draft.as_ref().filter(|_| parts.len() > 1) {
            draft.save_from(0, &parts).await?;
        }
        self.save_from(1, &parts).await?;
        let saved = match self.save(0, first, parts[0]).await {
            Err(error) if error.status() == Some(409) => return Ok(None),
            saved => saved?,
        };
        if let Some(draft) = draft {
            self.delete_from(parts.len()).await?;
            draft.delete().await?;
        }
        Ok(version_of(&saved))
    }

    /// Several Secrets cannot be replaced at once, so a whole copy is stored first, under no labels
    /// that Terraform looks for. It counts only until the first part, which is written last, changes.
    fn draft(&self, first: &Json) -> Self {
        let name = format!("{}-after-{}", self.name, version_of(first).unwrap_or_default());
        Self::new(self.namespace.clone(), name, json!({}))
    }

    /// `None` if the parts do not make a whole.
    async fn join(&self, first: &Json) -> Result<Option<Vec<u8>>> {
        let (mut compressed, mut parts) = (self.contents(first)?, 1);
        while compressed.len() == parts * PART
            && let Some(next) = self.part(parts).await?
        {
            compressed.extend(self.contents(&next)?);
            parts += 1;
        }
        let mut bytes = Vec::new();
        let is_whole = compressed.is_empty()
            || GzDecoder::new(&compressed[..]).read_to_end(&mut bytes).is_ok();
        Ok(is_whole.then_some(bytes))
    }

    async fn save_from(&self, start: usize, parts: &[&[u8]]) -> Result {
        for (index, part) in parts.iter().enumerate().skip(start) {
            let saved = self.save(index, self.part(index).await?, part).await;
            // An attempt whose answer was lost makes the next one conflict.
            if saved.is_err()
                && self.part(index).await?.map(|it| self.contents(&it)).transpose()?.as_deref()
                    != Some(part)
            {
                saved?;
            }
        }
        Ok(())
    }

    pub async fn delete(&self) -> Result {
        self.delete_from(0).await
    }

    async fn delete_from(&self, mut index: usize) -> Result {
        while self.namespace.delete(Kind::Secret, &self.part_name(index)).await? {
            index += 1;
        }
        Ok(())
    }

    async fn part(&self, index: usize) -> Result<Option<Json>> {
        self.namespace.get(Kind::Secret, &self.part_name(index)).await
    }

    async fn save(
        &self,
        index: usize,
        stored: Option<Json>,
        contents: &[u8],
    ) -> Result<Json, Error> {
        let mut secret = stored.unwrap_or_else(|| {
            let metadata = json!({"name": self.part_name(index), "labels": self.labels, "annotations": {"encoding": "gzip"}});
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
        });
        secret["data"]["tfstate"] = BASE64_STANDARD.encode(contents).into();
        self.namespace.save(Kind::Secret, &secret).await
    }

    fn part_name(&self, index: usize) -> String {
        if index == 0 { self.name.clone() } else { format!("{}-part-{index}", self.name) }
    }

    fn contents(&self, secret: &Json) -> Result<Vec<u8>> {
        BASE64_STANDARD
            .decode(secret["data"]["tfstate"].as_str().unwrap_or_default())
            .map_err(|_| self.damaged())
    }

    fn damaged(&self) -> Diagnostic {
        Diagnostic::error(format!("The state in {} is damaged or incomplete", self.location()))
    }
}

fn version_of(secret: &Json) -> Option<String> {
    secret["metadata"]["resourceVersion"].as_str().map(Into::into)
}
