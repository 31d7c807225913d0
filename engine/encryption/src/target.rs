//! What encrypts one kind of file: a method, and its fallbacks, which only read.

use esker_store::{Cipher, Opened, Result};
use esker_value::Diagnostic;

use crate::envelope::{Bytes, Envelope, VERSION, is_encrypted};
use crate::method::Method;

/// It has at least one method.
pub(crate) struct Target(pub Vec<Method>);

impl Cipher for Target {
    fn encrypts(&self) -> bool {
        !matches!(self.0[0], Method::Unencrypted)
    }

    fn seal(&self, contents: Vec<u8>, state: Option<(u64, &str)>) -> Result<Vec<u8>> {
        let (sealed, meta) = self.0[0].seal(contents)?;
        if meta.is_none() {
            return Ok(sealed);
        }
        Ok(serde_json::to_vec(&Envelope {
            serial: state.map(|it| it.0),
            lineage: state.map(|it| it.1.into()),
            meta,
            encrypted_data: Bytes(sealed),
            encryption_version: VERSION.into(),
        })?)
    }

    fn open(&self, file: Vec<u8>) -> Result<Opened> {
        if !is_encrypted(&file) {
            return match self.0.iter().position(|it| matches!(it, Method::Unencrypted)) {
                Some(at) => Ok(Opened { contents: file, is_outdated: at > 0 }),
                None => Err(Diagnostic::error("is not encrypted, but the `encryption` block requires encryption")
                    .help("to encrypt it with the next apply, add a `fallback` with the method `unencrypted`")),
            };
        }
        let envelope = serde_json::from_slice::<Envelope>(&file)
            .ok()
            .filter(|it| it.encryption_version == VERSION);
        let envelope = envelope
            .ok_or_else(|| Diagnostic::error("is encrypted in a form that Esker cannot read"))?;
        let mut failure =
            Diagnostic::error("is encrypted, and no method of the `encryption` block has its key");
        let meta = envelope.meta.unwrap_or_default();
        for (at, method) in self.0.iter().enumerate() {
            match method.open(&envelope.encrypted_data.0, &meta) {
                Ok(Some(contents)) => return Ok(Opened { contents, is_outdated: at > 0 }),
                Ok(None) => {}
                Err(error) => {
                    let detail = error.detail.iter().map(|it| format!(": {it}"));
                    failure =
                        failure.detail(detail.fold(error.summary.clone(), |all, it| all + &it));
                }
            }
        }
        Err(failure)
    }
}
